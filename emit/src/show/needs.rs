//! Works out which impls of `Show` a file needs, so that it is no longer than it must be.

use super::Shown;
use crate::Setting;
use repok_model::observed::{Observed, Source};
use repok_source::syntax::identifiers;
use repok_source::ty::Ty;
use repok_source::{Crate, TypeId};
use std::collections::{BTreeMap, BTreeSet};

/// Stands among the names for raw pointers, which have none.
pub(super) const RAW_POINTER: &str = "*";

#[derive(Default)]
pub(super) struct Needs<'a> {
    /// The crate's own types that may be in a shown value.
    pub(super) user_types: BTreeSet<TypeId>,
    /// The names of the standard library's types that may be in one, among other words. They
    /// are spelled as `std_impls` lists them, and a word that it does not know does no harm.
    pub(super) names: BTreeSet<String>,
    pub(super) tuple_lengths: BTreeSet<usize>,
    /// Whether some `Debug` text may hold an address, which differs from run to run.
    pub(super) has_addresses: bool,
    /// Whether some iterator's items are shown by their `Debug`.
    pub(super) has_debug_items: bool,
    /// The fields of one value of each variant that was seen, by its type and its position.
    samples: BTreeMap<(TypeId, usize), &'a [Observed]>,
    /// The user's types whose fields have yet to be looked at.
    unvisited: Vec<TypeId>,
}

impl<'a> Needs<'a> {
    pub(super) fn of(setting: Setting, shown: &Shown<'a>) -> Needs<'a> {
        let mut needs = Needs::default();
        for value in &shown.values {
            value.walk(&mut |part| needs.add_value(setting, part));
        }

        // A type needs its impl even if no value of it was seen, as with the nodes of an empty
        // tree. But if one of the user's is shown by another way, only its arguments may.
        for ty in &shown.types {
            match ty {
                Ty::User(..) => needs.add_arguments_of(ty),
                _ => needs.add_type(ty),
            }
        }

        // The type that `--observe` gives is not known, and may hold any of those in the inputs.
        if setting.subject.observe.is_some() {
            for input in &setting.subject.inputs {
                needs.add_arguments_of(&input.ty);
            }
        }

        // This follows only the variants that have a sample, so all values must be in by now.
        needs.add_fields(setting.krate);
        needs.add_names_in_code(setting);
        if !setting.glue.linked.is_empty() {
            needs.names.insert(RAW_POINTER.into());
        }
        needs
    }

    /// The fields of some value of a variant, if one was seen.
    pub(super) fn sample(&self, id: TypeId, variant: usize) -> Option<&'a [Observed]> {
        self.samples.get(&(id, variant)).copied()
    }

    pub(super) fn has_sample_of(&self, id: TypeId) -> bool {
        self.samples.keys().any(|&(sampled, _)| sampled == id)
    }

    pub(super) fn may_have_cycles(&self) -> bool {
        let pointers = ["Rc", "Arc", RAW_POINTER];
        pointers.iter().any(|&name| self.names.contains(name))
    }

    /// Adds what a value needs for itself, whatever is inside it.
    fn add_value(&mut self, setting: Setting, value: &'a Observed) {
        match value {
            Observed::Record(number, fields) => {
                let (id, variant) = setting.glue.variants[*number];
                self.samples.insert((id, variant), fields);
                self.add_user_type(id);
            }
            Observed::Tuple(items) if !items.is_empty() => {
                self.tuple_lengths.insert(items.len());
            }
            Observed::Debug(text) => self.has_addresses |= text.contains("0x"),
            Observed::List(Source::Drained, items) => {
                self.has_debug_items |= matches!(items.first(), Some(Observed::Debug(_)));
            }
            _ => {}
        }
    }

    fn add_arguments_of(&mut self, ty: &Ty) {
        for argument in ty.arguments() {
            self.add_type(argument);
        }
    }

    fn add_type(&mut self, ty: &Ty) {
        ty.walk(&mut |part| match part {
            Ty::User(id, _) => self.add_user_type(*id),
            Ty::Tuple(items) if !items.is_empty() => {
                self.tuple_lengths.insert(items.len());
            }
            Ty::Foreign(path, arguments) if part.as_std().is_some() => {
                self.add_std_type(path, arguments);
            }
            _ => {}
        });
    }

    fn add_user_type(&mut self, id: TypeId) {
        if self.user_types.insert(id) {
            self.unvisited.push(id);
        }
    }

    fn add_std_type(&mut self, path: &[String], arguments: &[Ty]) {
        let name = &path[path.len() - 1];
        self.names.insert(name.clone());

        match (name.as_str(), arguments) {
            // A weak pointer is shown as the strong one that it upgrades to.
            ("Weak", _) if path.iter().any(|module| module == "sync") => {
                self.names.extend(["sync::Weak".into(), "Arc".into()]);
            }
            ("Weak", _) => self.names.extend(["rc::Weak".into(), "Rc".into()]),
            // `NonZero<u8>` goes by its alias, `NonZeroU8`.
            ("NonZero", [Ty::Scalar(integer)]) => {
                let (sign, size) = integer.split_at(1);
                let alias = format!("NonZero{}{size}", sign.to_uppercase());
                self.names.insert(alias);
            }
            _ => {}
        }
    }

    /// Adds the types of the fields of each variant that was seen. The others' are never shown.
    fn add_fields(&mut self, krate: &Crate) {
        while let Some(id) = self.unvisited.pop() {
            for (position, variant) in krate[id].variants().iter().enumerate() {
                if self.sample(id, position).is_some() {
                    for field in krate.field_types(id, &[], variant) {
                        self.add_type(&field);
                    }
                }
            }
        }
    }

    /// Adds the words of the code whose types are not all known: that of `--observe`, and the
    /// signatures of the routines and the observers.
    fn add_names_in_code(&mut self, setting: Setting) {
        if let Some(code) = &setting.subject.observe {
            identifiers(code.text.parse().unwrap_or_default(), &mut self.names);
        }

        let routines = setting.subject.routines.iter();
        let observers = setting.observers.iter();
        let functions = routines
            .map(|routine| routine.function)
            .chain(observers.map(|observer| observer.function));
        for function in functions {
            let signature = &setting.krate[function].signature;
            identifiers(quote::quote!(#signature), &mut self.names);
        }
    }
}
