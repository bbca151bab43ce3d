//! Tells which types and functions of two versions of a crate are the same to their users.
//!
//! Each gets a *key*: a text that is equal in both versions if a user's code would not notice the
//! difference. So it has no private module, no lifetime, and no name of a parameter.

use crate::call::{Call, declared_generics};
use crate::functions::{is_in_interface, shipped_functions};
use crate::paths::{Viewpoint, public_paths};
use crate::step::{Action, Step, Yields};
use repok_source::syntax::{last_segment, one_line};
use repok_source::ty::{Generics, Style, Ty, parameter_name};
use repok_source::{Crate, Declaration, FunctionId};
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

/// The keys of one version.
pub struct Keys<'a> {
    pub krate: &'a Crate,
    /// By the path of its declaration, that by which users name an item.
    names: BTreeMap<String, String>,
}

/// The public functions of two versions, side by side.
#[derive(Default)]
pub struct Interfaces {
    pub pairs: Vec<Pair>,
    pub removed: Vec<FunctionId>,
    pub added: Vec<FunctionId>,
}

/// One function in both versions.
pub struct Pair {
    pub base: FunctionId,
    pub new: FunctionId,
    pub has_same_signature: bool,
}

impl<'a> Keys<'a> {
    /// An item that has several public paths is known by one that both versions have.
    pub fn new(krate: &'a Crate, other: &Crate) -> Keys<'a> {
        let first_paths = |krate| {
            let paths = items(krate).filter_map(|item| public_paths(krate, item).next());
            BTreeSet::from_iter(paths)
        };
        let unmoved = &first_paths(krate) & &first_paths(other);

        let mut other_paths = BTreeSet::new();
        for item in items(other) {
            let paths = public_paths(other, item);
            other_paths.extend(paths.take_while(|path| !unmoved.contains(path)));
        }

        let mut names = BTreeMap::new();
        for item in items(krate) {
            let mut paths = public_paths(krate, item).peekable();
            let name = match paths.peek().cloned() {
                None => item.name.clone(),
                Some(first) if unmoved.contains(&first) => first,
                Some(first) => {
                    let shared = paths.filter(|path| other_paths.contains(path));
                    shared.min().unwrap_or(first)
                }
            };
            names.insert(krate.path(item), name);
        }
        Keys { krate, names }
    }

    pub fn of_type(&self, ty: &Ty) -> String {
        self.krate.write(&self.renamed(ty), Style::Short)
    }

    /// The same, but all that is known only as written, such as `impl Iterator`, is alike.
    pub fn of_result(&self, ty: &Ty) -> String {
        self.of_type(&blanked(ty))
    }

    /// Two steps with one key take the same tape, and make the same call.
    pub fn of_step(&self, step: &Step) -> String {
        let krate = self.krate;
        let action = match &step.action {
            Action::Call(id, call) => self.of_call(*id, call),
            Action::Associated(name) | Action::Method(name) => name.to_string(),
            Action::Constant(text) | Action::Written(text) => text.clone(),
            Action::FreeConstant(position) => self.name(&krate.constants[*position].declared),
            Action::Field(id, position) | Action::Variant(id, position) => {
                let variant = &krate[*id].variants()[*position];
                let fields: Vec<&String> = variant.fields.iter().map(|it| &it.name).collect();
                format!("{:?} {fields:?}", variant.name)
            }
        };
        let yields = match step.yields {
            Yields::Value | Yields::Some | Yields::Ok { .. } => "value",
            Yields::Err { .. } => "error",
            Yields::Receiver => "receiver",
        };

        let types = self.of_types(step.parameters.iter().map(|parameter| &parameter.ty));
        format!("{action}({types}) -> {yields}")
    }

    pub fn of_types<'t>(&self, types: impl Iterator<Item = &'t Ty>) -> String {
        let keys: Vec<String> = types.map(|ty| self.of_type(ty)).collect();
        keys.join(", ")
    }

    /// A function with the types that fill its impl.
    pub fn of_call(&self, id: FunctionId, call: &Call) -> String {
        let types = self.of_types(call.self_ty.iter().chain(&call.trait_ty));
        format!("{types} {}", self.of_function(id))
    }

    /// It stays the same when the function's signature changes.
    fn of_function(&self, id: FunctionId) -> String {
        let krate = self.krate;
        let declared = &krate[id].declared;
        let Some(block) = krate[id].parent.map(|block| &krate[block]) else {
            return self.name(declared);
        };

        let generics = self.numbered_generics(id);
        let owner = match (block.owner, &block.trait_path) {
            (Some(owner), None) => self.name(&krate[owner].declared),
            _ => self.of_type(&generics["Self"]),
        };
        let last = block.trait_path.as_ref().and_then(|it| it.segments.last());
        let implemented = last.map(|last| {
            let arguments = krate.lower_arguments(declared.module, &last.arguments, &generics);
            format!("{}<{}>", last.ident, self.of_types(arguments.iter()))
        });
        format!("{owner} {implemented:?} {}", declared.name)
    }

    fn of_signature(&self, id: FunctionId) -> String {
        let function = &self.krate[id];
        let generics = self.numbered_generics(id);
        let lower = |ty| self.krate.lower(function.declared.module, ty, &generics);

        let mut types = Vec::from_iter(generics.get("Self").cloned());
        for input in &function.signature.inputs {
            types.push(match input {
                syn::FnArg::Receiver(receiver) => lower(&receiver.ty),
                syn::FnArg::Typed(typed) => lower(&typed.ty),
            });
        }
        types.push(match &function.signature.output {
            syn::ReturnType::Default => Ty::Tuple(Vec::new()),
            syn::ReturnType::Type(_, ty) => lower(ty),
        });
        self.of_result(&Ty::Tuple(types))
    }

    /// Each generic parameter stands for its position, so that it may be renamed.
    fn numbered_generics(&self, id: FunctionId) -> Generics {
        let krate = self.krate;
        let lists = declared_generics(krate, id).into_iter();
        let names = lists
            .flat_map(|list| &list.params)
            .filter_map(parameter_name);
        let mut generics: Generics = (names.zip(0..))
            .map(|(name, position)| (name, Ty::Scalar(format!("T{position}"))))
            .collect();

        if let Some(block) = krate[id].parent.map(|block| &krate[block]) {
            let self_ty = krate.lower(block.module, &block.self_ty, &generics);
            generics.insert("Self".into(), self_ty);
            for (name, written) in &block.associated_types {
                let ty = krate.lower(block.module, written, &generics);
                generics.insert(format!("Self::{name}"), ty);
            }
        }
        generics
    }

    fn name(&self, item: &Declaration) -> String {
        let name = self.names.get(&self.krate.path(item));
        name.unwrap_or(&item.name).clone()
    }

    fn renamed(&self, ty: &Ty) -> Ty {
        let Ok(ty) = ty.try_map(|part| Ok::<_, Infallible>(self.renamed(part)));
        match ty {
            Ty::User(id, arguments) => {
                Ty::Foreign(vec![self.name(&self.krate[id].declared)], arguments)
            }
            Ty::Foreign(path, arguments) if path[0] == "crate" => {
                let name = self.names.get(&path[1]).unwrap_or(&path[1]);
                Ty::Foreign(vec![name.clone()], arguments)
            }
            other => other,
        }
    }
}

impl Interfaces {
    pub fn of(base: &Keys, new: &Keys, viewpoint: Viewpoint) -> Interfaces {
        let public = |krate| {
            shipped_functions(krate).filter(move |&id| is_in_interface(krate, viewpoint, id))
        };
        let mut unpaired: BTreeMap<String, Vec<FunctionId>> = BTreeMap::new();
        for id in public(base.krate) {
            unpaired.entry(base.of_function(id)).or_default().push(id);
        }

        // Several impls of one type may have a method of one name, so equal signatures go first.
        let mut interfaces = Interfaces {
            added: public(new.krate).collect(),
            ..Interfaces::default()
        };
        for has_same_signature in [true, false] {
            interfaces.added.retain(|&id| {
                let namesakes = unpaired.entry(new.of_function(id)).or_default();
                let fits = |&old: &FunctionId| {
                    !has_same_signature || base.of_signature(old) == new.of_signature(id)
                };
                let position = namesakes.iter().position(fits);
                interfaces.pairs.extend(position.map(|position| Pair {
                    base: namesakes.remove(position),
                    new: id,
                    has_same_signature,
                }));
                position.is_none()
            });
        }

        interfaces.removed = unpaired.into_values().flatten().collect();
        interfaces.removed.sort();
        interfaces
    }
}

/// Whether a method of a trait is in another version too, though not in its source: the type
/// derives the trait there, or leaves the method to the trait's default.
pub fn is_implied(keys: &Keys, id: FunctionId, other: &Keys) -> bool {
    let krate = keys.krate;
    let (Some(owner), Some(implemented)) = (krate.owner(id), krate.trait_of(id)) else {
        return false;
    };
    let has_arguments = (implemented.segments.iter()).any(|it| !it.arguments.is_none());

    let name = keys.name(&krate[owner].declared);
    let mut types = other.krate.type_ids();
    !has_arguments
        && types.any(|ty| {
            other.name(&other.krate[ty].declared) == name
                && other.krate.implements(ty, &last_segment(implemented))
        })
}

/// A function's signature, for people.
pub fn signature(krate: &Crate, id: FunctionId) -> String {
    let function = &krate[id];
    if function.declared.is_expanded {
        return one_line(&function.signature);
    }

    let written = krate[function.declared.file].excerpt(&function.signature);
    written.replace("( ", "(").replace(", )", ")")
}

/// The types, the traits, and the functions and constants that belong to no type.
fn items(krate: &Crate) -> impl Iterator<Item = &Declaration> {
    let functions = krate.functions.iter().filter(|it| it.parent.is_none());
    let constants = krate.constants.iter().filter(|it| it.parent.is_none());

    (krate.types.iter().map(|it| &it.declared))
        .chain(&krate.traits)
        .chain(functions.map(|it| &it.declared))
        .chain(constants.map(|it| &it.declared))
        .filter(|declared| declared.is_active && !declared.is_test_only)
}

fn blanked(ty: &Ty) -> Ty {
    if let Ty::Other(_) = ty {
        return Ty::Scalar("_".into());
    }
    let Ok(blanked) = ty.try_map(|part| Ok::<_, Infallible>(blanked(part)));
    blanked
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How each function has fared, by its name.
    fn fates(base: &str, new: &str) -> Vec<String> {
        let [base, new] = [base, new].map(|source| Crate::parse(source).unwrap());
        let [base_keys, new_keys] = [Keys::new(&base, &new), Keys::new(&new, &base)];
        let interfaces = Interfaces::of(&base_keys, &new_keys, Viewpoint::Outside("lib"));

        let mut fates = Vec::new();
        for pair in interfaces.pairs {
            let fate = if pair.has_same_signature { "=" } else { "~" };
            fates.push(format!("{fate}{}", new.short_name(pair.new)));
        }
        let removed = interfaces.removed.into_iter();
        fates.extend(removed.map(|id| format!("-{}", base.short_name(id))));
        let added = interfaces.added.into_iter();
        fates.extend(added.map(|id| format!("+{}", new.short_name(id))));
        fates
    }

    #[test]
    fn what_users_do_not_see_is_no_change() {
        let base = "pub struct A<T>(T); impl<T> A<T> { pub fn get(&self, at: u8) -> &T {} }
                    pub fn make() -> A<u8> {}";
        let new = "pub use inner::{B as A, make};
            pub mod inner {
                pub struct B<U>(U);
                impl<U> B<U> { pub fn get<'a>(&'a self, index: u8) -> &'a U {} }
                pub fn make() -> B<u8> {}
            }";
        assert_eq!(fates(base, new), ["=B::get", "=make"]);
    }

    #[test]
    fn other_types_and_other_public_paths_are() {
        let base = "pub fn widen(n: u8) {} pub fn moved() {} pub fn hidden() {}";
        let new = "pub fn widen(n: u16) {} pub mod away { pub fn moved() {} } fn hidden() {}";
        assert_eq!(fates(base, new), ["~widen", "-moved", "-hidden", "+moved"]);
    }
}
