//! What is kept of each kind of item: modules, types, impls, functions, constants and macros.

use crate::ids::{FileId, FunctionId, ImplId, MacroCodeId, ModuleId, TypeId};
use crate::template::Seams;
use repok_model::Location;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Where an item is declared, and who can see it.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    /// The module that it is in.
    pub module: ModuleId,
    pub file: FileId,
    /// The byte at which its name starts.
    pub offset: usize,
    /// The bytes of its visibility. If it has none, an empty range where one would stand.
    pub visibility: Range<usize>,
    /// Whether its visibility is a plain `pub`.
    pub is_public: bool,
    /// Whether `cfg` keeps it.
    pub is_active: bool,
    /// Whether it exists only for tests.
    pub is_test_only: bool,
    /// Whether a macro declares it. It has no text to edit then, and stands at the macro's call.
    pub is_expanded: bool,
    /// The macro in whose text it stands, or its module does. Only the compiler can tell whether such
    /// an item is built.
    pub in_macro: Option<MacroCodeId>,
}

pub struct Module {
    /// Its `module` is the parent. The root is its own parent.
    pub declared: Declaration,
    /// The file of its items, which may not be that of its declaration.
    pub file: FileId,
    /// The byte of that file at which another item can be added.
    pub end: usize,
    /// The types, traits, modules and external crates that it declares, by name.
    pub(crate) types: BTreeMap<String, Resolved>,
    /// The functions and the constants that it declares, by name.
    pub(crate) values: BTreeMap<String, Resolved>,
    /// Each name that a `use` brings in, with its path. A leading `::` is an empty first segment.
    pub(crate) imports: Vec<(String, Vec<String>)>,
    /// The path before the `*` of each glob import.
    pub(crate) globs: Vec<Vec<String>>,
}

/// What a name or a path stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Resolved {
    Module(ModuleId),
    Type(TypeId),
    /// A variant, or an associated item, of one of the crate's types.
    Member(TypeId, String),
    Function(FunctionId),
    /// A constant's value, with the module in which that is written.
    Constant(ModuleId, Box<syn::Expr>),
    /// One of the crate's traits, by its path from the root.
    Trait(String),
    /// An item of another crate, or of the prelude if the path has one segment.
    Foreign(Vec<String>),
}

/// A struct, an enum, a union or an alias. Only those that `cfg` keeps are listed.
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
    /// `None` for a struct.
    pub name: Option<String>,
    /// Whether a value is written with braces. An empty `S()` can be written as `S {}`.
    pub braces: bool,
    pub fields: Vec<FieldDef>,
    /// The code of a variant's attributes, and of what follows its `=`.
    pub(crate) extras: String,
}

pub struct FieldDef {
    /// Its name, or else its position.
    pub name: String,
    pub ty: syn::Type,
    /// Whether only its own module can name it. A `pub(crate)` field is neither private nor public.
    pub is_private: bool,
    /// Whether other crates can name it.
    pub is_public: bool,
    /// The byte at which its name starts, or else its type.
    pub offset: usize,
}

/// An `impl` block, or the default methods of a trait. For those, `self_ty` is the trait.
pub struct Impl {
    pub module: ModuleId,
    pub generics: syn::Generics,
    pub self_ty: syn::Type,
    pub trait_path: Option<syn::Path>,
    /// The crate's own type that it is for, behind any reference or alias.
    pub owner: Option<TypeId>,
    pub associated_types: Vec<(String, syn::Type)>,
}

/// A free function or a method, whether or not `cfg` keeps it.
pub struct Function {
    pub declared: Declaration,
    pub parent: Option<ImplId>,
    pub attributes: Vec<syn::Attribute>,
    pub signature: syn::Signature,
    pub body: syn::Block,
}

/// A function with an attribute such as `#[test]`.
pub struct TestFunction {
    pub declared: Declaration,
    pub attributes: Vec<syn::Attribute>,
}

/// A `const` or a `static`.
pub struct Constant {
    pub declared: Declaration,
    pub parent: Option<ImplId>,
    pub ty: syn::Type,
    pub value: syn::Expr,
}

/// A macro that is defined or called where items stand. Unless it is expanded, only the names in
/// it are known.
pub struct MacroItem {
    /// The name that it defines, if it is a `macro_rules!`.
    pub defines: Option<String>,
    /// The name before the `!`.
    pub calls: String,
    pub identifiers: BTreeSet<String>,
    /// What stands between its brackets, without comments and layout.
    pub code: String,
    pub location: Location,
}

/// Some text of a macro that may hold code.
pub struct MacroCode {
    pub name: String,
    pub part: MacroPart,
    pub file: FileId,
    pub bytes: Range<usize>,
    pub seams: Seams,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MacroPart {
    /// The body of one rule of a `macro_rules!`.
    Rule { is_exported: bool },
    /// What a call is given, where items stand.
    Arguments,
}

impl Module {
    /// Each name that a `use` brings in, with its path.
    pub fn imports(&self) -> &[(String, Vec<String>)] {
        &self.imports
    }

    /// The path before the `*` of each glob import.
    pub fn globs(&self) -> &[Vec<String>] {
        &self.globs
    }

    /// The names that its `use` items bring in.
    pub fn imported_names(&self) -> impl Iterator<Item = &str> {
        self.imports.iter().map(|(name, _)| name.as_str())
    }

    /// A module without items, whose text ends at this byte of this file.
    pub(crate) fn new(declared: Declaration, file: FileId, end: usize) -> Module {
        Module {
            declared,
            file,
            end,
            types: BTreeMap::new(),
            values: BTreeMap::new(),
            imports: Vec::new(),
            globs: Vec::new(),
        }
    }
}

impl TypeDef {
    /// A struct has one variant, and an alias or a union has none.
    pub fn variants(&self) -> &[VariantDef] {
        match &self.body {
            TypeBody::Struct(only) => std::slice::from_ref(only),
            TypeBody::Enum(variants) => variants,
            TypeBody::Alias(_) | TypeBody::Union => &[],
        }
    }

    /// Whether other crates can name all its fields.
    pub fn is_open(&self) -> bool {
        self.fields().all(|field| field.is_public)
    }

    /// As in `Node` or `Color::Red`.
    pub fn path_of(&self, variant: &VariantDef) -> String {
        let name = &self.declared.name;
        match &variant.name {
            Some(variant) => format!("{name}::{variant}"),
            None => name.clone(),
        }
    }

    /// The fields of all its variants.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &FieldDef> {
        self.variants().iter().flat_map(|variant| &variant.fields)
    }

    /// The type that it stands for, if it is an alias.
    pub(crate) fn aliased(&self) -> Option<&syn::Type> {
        match &self.body {
            TypeBody::Alias(target) => Some(target),
            _ => None,
        }
    }
}

impl Function {
    /// Whether it stands for a macro's rule, which is named as in `twice!`. Its body may be pasted
    /// anywhere, so nothing can be put first in it, or be returned from it.
    pub fn is_rule(&self) -> bool {
        self.declared.name.ends_with('!')
    }

    /// Whether its documentation has a `# Panics` section.
    pub fn documents_panics(&self) -> bool {
        let is_heading = |line: &str| {
            line.trim().starts_with('#') && line.trim_matches(['#', ' ', ':']) == "Panics"
        };
        self.attributes
            .iter()
            .filter_map(documentation)
            .any(|text| text.lines().any(is_heading))
    }
}

/// The text of an attribute that is a doc comment.
pub(crate) fn documentation(attribute: &syn::Attribute) -> Option<String> {
    if let syn::Meta::NameValue(pair) = &attribute.meta
        && pair.path.is_ident("doc")
        && let syn::Expr::Lit(literal) = &pair.value
        && let syn::Lit::Str(text) = &literal.lit
    {
        return Some(text.value());
    }
    None
}
