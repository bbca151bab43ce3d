//! A crate as flat lists of items, and the simple questions about them.

use crate::cfg::{self, Cfg};
use crate::file::File;
use crate::ids::{FileId, FunctionId, ImplId, MacroCodeId, ModuleId, ROOT, TypeId};
use crate::items::{
    Constant, Declaration, Function, Impl, MacroCode, MacroItem, Module, TestFunction, TypeDef,
    documentation,
};
use crate::macros::Macros;
use crate::syntax::{formatted, last_segment, one_line};
use crate::template::with_variables;
use crate::ty::{Maker, Ty};
use crate::unread::Unread;
use repok_model::Location;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, Range};

/// The items of one crate, in the order in which they were read.
pub struct Crate {
    pub edition: u32,
    pub cfg: Cfg,
    pub files: Vec<File>,
    /// The first is the root.
    pub modules: Vec<Module>,
    pub types: Vec<TypeDef>,
    pub traits: Vec<Declaration>,
    /// The attributes that each method has where its trait declares it, by the names of the two.
    pub(crate) trait_methods: BTreeMap<(String, String), Vec<syn::Attribute>>,
    pub impls: Vec<Impl>,
    pub functions: Vec<Function>,
    /// They are not among the `functions`.
    pub tests: Vec<TestFunction>,
    pub constants: Vec<Constant>,
    pub macros: Vec<MacroItem>,
    /// Empty unless it was [asked for](Crate::load_with_macros).
    pub macro_code: Vec<MacroCode>,
    pub unread: Vec<Unread>,
    /// The short names that methods of several impls have.
    pub(crate) shared_names: BTreeSet<String>,
    pub(crate) unexpanded: Macros,
    /// What has been learnt or declared about making values, by their type. An entry for the
    /// [head](Ty::head) of a type holds for all its generic arguments.
    pub makers: BTreeMap<Ty, Maker>,
}

/// Makes `krate[id]` work for one of the lists, and adds a method that gives all of its ids.
macro_rules! index {
    ($list:ident[$id:ident] -> $item:ident, $all_ids:ident) => {
        impl Index<$id> for Crate {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0]
            }
        }

        impl Crate {
            pub fn $all_ids(&self) -> impl Iterator<Item = $id> + use<> {
                (0..self.$list.len()).map($id)
            }
        }
    };
}

index!(files[FileId] -> File, file_ids);
index!(modules[ModuleId] -> Module, module_ids);
index!(types[TypeId] -> TypeDef, type_ids);
index!(impls[ImplId] -> Impl, impl_ids);
index!(functions[FunctionId] -> Function, function_ids);
index!(macro_code[MacroCodeId] -> MacroCode, macro_code_ids);

impl Crate {
    /// Where an item's name stands.
    pub fn location(&self, declared: &Declaration) -> Location {
        self[declared.file].location(declared.offset)
    }

    /// A module, its parent, and so on up to the root.
    pub fn ancestors(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(Some(module), |&module| {
            (module != ROOT).then(|| self[module].declared.module)
        })
    }

    /// The declarations of the modules around an item, from the innermost out. The root has none.
    pub fn modules_around(&self, declared: &Declaration) -> impl Iterator<Item = &Declaration> {
        self.ancestors(declared.module)
            .filter(|&module| module != ROOT)
            .map(|module| &self[module].declared)
    }

    /// The path from the crate's root, as in `tree::avl::Node`.
    pub fn path(&self, declared: &Declaration) -> String {
        self.qualified(declared.name.clone(), declared)
    }

    /// The crate's own type that a function is a method of.
    pub fn owner(&self, function: FunctionId) -> Option<TypeId> {
        self[self[function].parent?].owner
    }

    /// The trait that a function is a method of, as written.
    pub fn trait_of(&self, function: FunctionId) -> Option<&syn::Path> {
        self[self[function].parent?].trait_path.as_ref()
    }

    /// A function's attributes, and those that it has in the crate's trait which it implements.
    pub fn attributes(&self, function: FunctionId) -> impl Iterator<Item = &syn::Attribute> {
        let name = &self[function].declared.name;
        let key = self
            .trait_of(function)
            .map(|path| (last_segment(path), name.clone()));
        let in_trait = key.and_then(|key| self.trait_methods.get(&key));
        self[function]
            .attributes
            .iter()
            .chain(in_trait.into_iter().flatten())
    }

    /// The doc comments among a function's [attributes](Self::attributes), a line each.
    pub fn docs(&self, function: FunctionId) -> String {
        let lines: Vec<String> = self
            .attributes(function)
            .filter_map(documentation)
            .collect();
        lines.join("\n")
    }

    /// As in `Tree::insert`, or `rotate` for a free function.
    pub fn short_name(&self, function: FunctionId) -> String {
        self.short_name_of(&self[function].declared, self[function].parent)
    }

    /// The [short name](Self::short_name) of a function or a constant.
    pub fn short_name_of(&self, declared: &Declaration, parent: Option<ImplId>) -> String {
        let name = &declared.name;
        let Some(parent) = parent else {
            return name.clone();
        };

        match (self[parent].owner, &self[parent].self_ty) {
            (Some(owner), _) => format!("{}::{name}", self[owner].declared.name),
            (None, syn::Type::Path(ty)) => {
                format!("{}::{name}", with_variables(&last_segment(&ty.path)))
            }
            (None, ty) if declared.is_expanded => format!("<{}>::{name}", formatted(&one_line(ty))),
            (None, ty) => format!("<{}>::{name}", self[declared.file].excerpt(ty)),
        }
    }

    /// The short name, or `<Size as Display>::fmt` if the method of another impl has that too.
    pub fn distinct_name(&self, function: FunctionId) -> String {
        self.distinct_name_of(&self[function].declared, self[function].parent)
    }

    /// The [distinct name](Self::distinct_name) of a function or a constant.
    pub fn distinct_name_of(&self, declared: &Declaration, parent: Option<ImplId>) -> String {
        let short_name = self.short_name_of(declared, parent);
        let Some(block) = parent.map(|parent| &self[parent]) else {
            return short_name;
        };
        let Some(mut implemented) = block
            .trait_path
            .clone()
            .filter(|_| self.shared_names.contains(&short_name))
        else {
            return short_name;
        };

        let [ty, implemented] = [
            one_line(&block.self_ty),
            one_line(&implemented.segments.pop()),
        ]
        .map(|tokens| with_variables(&formatted(&tokens)));
        format!("<{ty} as {implemented}>::{}", declared.name)
    }

    pub(crate) fn find_shared_names(&self) -> BTreeSet<String> {
        let mut parents: BTreeMap<String, BTreeSet<Option<ImplId>>> = BTreeMap::new();
        for id in self
            .function_ids()
            .filter(|&id| !self[id].declared.is_test_only)
        {
            parents
                .entry(self.short_name(id))
                .or_default()
                .insert(self[id].parent);
        }

        parents.retain(|_, parents| parents.len() > 1);
        parents.into_keys().collect()
    }

    /// Whether some bytes of an item can be edited, which in a macro not all can.
    pub fn can_edit(&self, item: &Declaration, bytes: &Range<usize>) -> bool {
        item.in_macro
            .is_none_or(|id| self[id].seams.can_edit(bytes))
    }

    /// As in `tree::Tree::insert`. A method has the module of its type, wherever its `impl` is.
    pub fn full_name(&self, function: FunctionId) -> String {
        self.full_name_of(&self[function].declared, self[function].parent)
    }

    /// The [full name](Self::full_name) of a function or a constant.
    pub fn full_name_of(&self, declared: &Declaration, parent: Option<ImplId>) -> String {
        match parent.and_then(|parent| self[parent].owner) {
            Some(owner) => format!("{}::{}", self.path(&self[owner].declared), declared.name),
            None => self.qualified(self.short_name_of(declared, parent), declared),
        }
    }

    /// The traits that a type derives, each with its path as written.
    pub fn derives(&self, ty: TypeId) -> Vec<syn::Path> {
        self.cfg
            .effective(&self[ty].attributes)
            .iter()
            .filter(|attribute| attribute.path().is_ident("derive"))
            .flat_map(cfg::arguments)
            .map(|derived| derived.path().clone())
            .collect()
    }

    /// Whether a type has a trait of this name, derived or written out.
    pub fn implements(&self, ty: TypeId, name: &str) -> bool {
        let derived = self.derives(ty);
        self.impls
            .iter()
            .filter(|block| block.owner == Some(ty))
            .filter_map(|block| block.trait_path.as_ref())
            .chain(&derived)
            .any(|path| last_segment(path) == name)
    }

    /// Whether a function belongs to the code under test, as opposed to tests and helpers. One that
    /// a macro declares does not, since it can hold no probe and no mutant.
    pub fn is_product(&self, function: FunctionId) -> bool {
        let declared = &self[function].declared;
        !declared.is_test_only && !declared.is_expanded && !self[declared.file].is_helper
    }

    /// A crate with no items, and not yet a root.
    pub(crate) fn empty(edition: u32, cfg: Cfg) -> Crate {
        Crate {
            edition,
            cfg,
            files: Vec::new(),
            modules: Vec::new(),
            types: Vec::new(),
            traits: Vec::new(),
            trait_methods: BTreeMap::new(),
            impls: Vec::new(),
            functions: Vec::new(),
            tests: Vec::new(),
            constants: Vec::new(),
            macros: Vec::new(),
            macro_code: Vec::new(),
            unread: Vec::new(),
            shared_names: BTreeSet::new(),
            unexpanded: Macros::default(),
            makers: BTreeMap::new(),
        }
    }

    /// Puts the modules around an item before `name`.
    fn qualified(&self, name: String, declared: &Declaration) -> String {
        let mut path = name;
        for module in self.modules_around(declared) {
            path = format!("{}::{path}", module.name);
        }
        path
    }
}
