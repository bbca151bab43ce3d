//! The items of one crate, as flat lists that refer to each other by id.

use crate::Resolved;
use crate::cfg::Cfg;
use crate::syntax::{self, last_segment};
use repok_model::Location;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, Range};

pub struct Crate {
    pub edition: u32,
    pub cfg: Cfg,
    pub files: Vec<File>,
    /// The first is the root.
    pub modules: Vec<Module>,
    pub types: Vec<TypeDef>,
    pub impls: Vec<Impl>,
    pub functions: Vec<Function>,
    pub constants: Vec<Constant>,
    pub macros: Vec<MacroItem>,
    /// Code that could not be read, and why.
    pub unread: Vec<(Location, String)>,
    /// What has been learnt or declared about making values, by the [head](crate::ty::Ty::head) of their type.
    pub makers: std::collections::BTreeMap<crate::ty::Ty, crate::ty::Maker>,
}

macro_rules! ids {
    ($($id:ident $item:ident $list:ident $all:ident;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub usize);

        impl Index<$id> for Crate {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0]
            }
        }

        impl Crate {
            pub fn $all(&self) -> impl Iterator<Item = $id> + use<> {
                (0..self.$list.len()).map($id)
            }
        }
    )*};
}

ids! {
    FileId File files file_ids;
    ModuleId Module modules module_ids;
    TypeId TypeDef types type_ids;
    ImplId Impl impls impl_ids;
    FunctionId Function functions function_ids;
}

pub const ROOT: ModuleId = ModuleId(0);

pub struct File {
    /// Relative to the workspace's root.
    pub path: String,
    pub text: String,
    pub(crate) line_starts: Vec<usize>,
    /// Whether the file holds the user's helpers, and so is no part of the crate under test.
    pub is_helper: bool,
}

/// Where an item is declared, and who can see it.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub module: ModuleId,
    pub file: FileId,
    /// The start of the name.
    pub offset: usize,
    /// The visibility as written. If there is none, an empty range where it would stand.
    pub visibility: Range<usize>,
    pub is_public: bool,
    /// Whether `cfg` keeps it.
    pub is_active: bool,
    pub is_test_only: bool,
}

pub struct Module {
    /// Its `module` is the parent. The root is its own parent.
    pub declared: Declaration,
    /// The file of its items, and where another can be added.
    pub end: (FileId, usize),
    pub(crate) types: BTreeMap<String, Resolved>,
    pub(crate) values: BTreeMap<String, Resolved>,
    pub(crate) imports: Vec<(String, Vec<String>)>,
    pub(crate) globs: Vec<Vec<String>>,
}

pub struct TypeDef {
    pub declared: Declaration,
    pub generics: syn::Generics,
    pub attributes: Vec<syn::Attribute>,
    pub body: TypeBody,
}

pub enum TypeBody {
    Struct(VariantDef),
    Enum(Vec<VariantDef>),
    Alias(Box<syn::Type>),
    Union,
}

/// A struct's fields, or a variant's. Those that `cfg` removes are left out.
pub struct VariantDef {
    pub name: Option<String>,
    pub braces: bool,
    pub fields: Vec<FieldDef>,
}

pub struct FieldDef {
    /// A name, or a position.
    pub name: String,
    pub ty: syn::Type,
    pub is_private: bool,
    /// Whether other crates can name it.
    pub is_public: bool,
    pub offset: usize,
}

/// An `impl` block, or the default methods of a trait.
pub struct Impl {
    pub module: ModuleId,
    pub generics: syn::Generics,
    pub self_ty: syn::Type,
    pub trait_path: Option<syn::Path>,
    /// The crate's own type that it is for, behind any reference.
    pub owner: Option<TypeId>,
    pub associated_types: Vec<(String, syn::Type)>,
}

pub struct Function {
    pub declared: Declaration,
    pub parent: Option<ImplId>,
    pub attributes: Vec<syn::Attribute>,
    pub signature: syn::Signature,
    pub body: syn::Block,
}

/// A `const` or a `static`.
pub struct Constant {
    pub declared: Declaration,
    pub parent: Option<ImplId>,
    pub value: syn::Expr,
}

/// A macro that is defined or called where items stand.
pub struct MacroItem {
    pub defines: Option<String>,
    pub calls: String,
    pub identifiers: BTreeSet<String>,
    pub location: Location,
}

impl File {
    pub fn location(&self, offset: usize) -> Location {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let before = repok_model::without_bom(&self.text[self.line_starts[line - 1]..offset]);
        Location {
            file: self.path.clone(),
            line: line as u32,
            column: before.chars().count() as u32 + 1,
        }
    }

    /// A node's text as written, on one line.
    pub fn excerpt(&self, node: &impl syn::spanned::Spanned) -> String {
        syntax::squeezed(&self.text[syntax::range(node)])
    }
}

impl TypeDef {
    pub fn variants(&self) -> &[VariantDef] {
        match &self.body {
            TypeBody::Struct(only) => std::slice::from_ref(only),
            TypeBody::Enum(variants) => variants,
            TypeBody::Alias(_) | TypeBody::Union => &[],
        }
    }

    /// Whether other crates can name all its fields.
    pub fn is_open(&self) -> bool {
        self.variants()
            .iter()
            .flat_map(|variant| &variant.fields)
            .all(|field| field.is_public)
    }

    /// As in `Node` or `Color::Red`.
    pub fn path_of(&self, variant: &VariantDef) -> String {
        let name = &self.declared.name;
        variant
            .name
            .as_ref()
            .map_or(name.clone(), |variant| format!("{name}::{variant}"))
    }
}

impl Module {
    /// Each name that a `use` brings in, with its path.
    pub fn imports(&self) -> &[(String, Vec<String>)] {
        &self.imports
    }

    /// The names that its `use` items bring in.
    pub fn imported_names(&self) -> impl Iterator<Item = &str> {
        self.imports.iter().map(|import| import.0.as_str())
    }
}

impl Function {
    /// Whether its documentation has a `# Panics` section.
    pub fn documents_panics(&self) -> bool {
        self.attributes
            .iter()
            .filter(|attribute| attribute.path().is_ident("doc"))
            .any(|attribute| {
                let Ok(syn::MetaNameValue {
                    value: syn::Expr::Lit(doc),
                    ..
                }) = attribute.meta.require_name_value()
                else {
                    return false;
                };
                let is_heading = |line: &str| {
                    line.trim().starts_with('#') && line.trim_matches(['#', ' ', ':']) == "Panics"
                };
                matches!(&doc.lit, syn::Lit::Str(text) if text.value().lines().any(is_heading))
            })
    }
}

impl Crate {
    pub fn location(&self, declared: &Declaration) -> Location {
        self[declared.file].location(declared.offset)
    }

    /// A module, its parent, and so on up to the root.
    pub fn ancestors(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(Some(module), |&module| {
            (module != ROOT).then(|| self[module].declared.module)
        })
    }

    /// The path from the crate's root, as in `tree::avl::Node`.
    pub fn path(&self, declared: &Declaration) -> String {
        let modules = self
            .ancestors(declared.module)
            .filter(|&module| module != ROOT);
        modules.fold(declared.name.clone(), |path, module| {
            format!("{}::{path}", self[module].declared.name)
        })
    }

    pub fn owner(&self, function: FunctionId) -> Option<TypeId> {
        self[self[function].parent?].owner
    }

    pub fn trait_of(&self, function: FunctionId) -> Option<&syn::Path> {
        self[self[function].parent?].trait_path.as_ref()
    }

    /// As in `Tree::insert`, or `rotate` for a free function.
    pub fn short_name(&self, function: FunctionId) -> String {
        self.short_name_of(&self[function].declared, self[function].parent)
    }

    pub fn short_name_of(&self, declared: &Declaration, parent: Option<ImplId>) -> String {
        let name = &declared.name;
        let Some(parent) = parent else {
            return name.clone();
        };
        match (self[parent].owner, &self[parent].self_ty) {
            (Some(owner), _) => format!("{}::{name}", self[owner].declared.name),
            (None, syn::Type::Path(ty)) => format!("{}::{name}", last_segment(&ty.path)),
            (None, ty) => format!("<{}>::{name}", self[declared.file].excerpt(ty)),
        }
    }

    /// As in `tree::Tree::insert`. A method has the module of its type.
    pub fn full_name(&self, function: FunctionId) -> String {
        self.full_name_of(&self[function].declared, self[function].parent)
    }

    pub fn full_name_of(&self, declared: &Declaration, parent: Option<ImplId>) -> String {
        match parent.and_then(|parent| self[parent].owner) {
            Some(owner) => format!("{}::{}", self.path(&self[owner].declared), declared.name),
            None => self.path(&Declaration {
                name: self.short_name_of(declared, parent),
                ..declared.clone()
            }),
        }
    }

    /// The traits that a type derives, each with its path as written.
    pub fn derives(&self, ty: TypeId) -> Vec<syn::Path> {
        let lists = self
            .cfg
            .effective(&self[ty].attributes)
            .into_iter()
            .filter(|meta| meta.path().is_ident("derive"));
        lists
            .flat_map(|list| crate::cfg::arguments(&list))
            .map(|meta| meta.path().clone())
            .collect()
    }

    /// Whether a type has a trait of this name, derived or written out.
    pub fn implements(&self, ty: TypeId, name: &str) -> bool {
        let written = self
            .impls
            .iter()
            .filter(|block| block.owner == Some(ty))
            .filter_map(|block| block.trait_path.clone());
        written
            .chain(self.derives(ty))
            .any(|path| last_segment(&path) == name)
    }

    /// Whether a function belongs to the code under test, as opposed to tests and helpers.
    pub fn is_product(&self, function: FunctionId) -> bool {
        let declared = &self[function].declared;
        !declared.is_test_only && !self[declared.file].is_helper
    }
}
