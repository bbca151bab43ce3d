//! Says which type meets a bound on one of the standard library's traits.

use super::{Filler, generic_arguments, is_known, small_integer};
use crate::build::{owner_of_unsized, string, vec_of};
use crate::generics::traits;
use crate::names::last_arguments;
use repok_source::syntax::last_segment;
use repok_source::ty::Ty;
use repok_source::{Namespace, Resolved};
use syn::{GenericArgument, PathArguments};

impl Filler<'_> {
    /// The type that these bounds call for, if they do. `name` is that of the bounded parameter.
    pub(super) fn suggested(
        &mut self,
        bounds: &[&syn::Path],
        name: Option<&str>,
    ) -> Result<Option<Ty>, String> {
        let mut foreign = bounds.to_vec();
        foreign.retain(|path| self.own_trait(path).is_none());

        // A cursor can be written to as well, so it meets `Write + Seek`.
        let reads =
            |path: &&syn::Path| matches!(last_segment(path).as_str(), "Read" | "BufRead" | "Seek");
        if foreign.iter().any(reads) {
            return Ok(Some(Ty::std(&["io", "Cursor"], vec![bytes()])));
        }

        for path in foreign {
            // A bound may be in terms of a parameter that waits for this one.
            if let Some(ty) = self.suggested_by(path, name)?.filter(is_known) {
                return Ok(Some(ty));
            }
        }
        Ok(None)
    }

    fn suggested_by(&mut self, path: &syn::Path, name: Option<&str>) -> Result<Option<Ty>, String> {
        if let PathArguments::Parenthesized(signature) = last_arguments(path) {
            let function = self.function(signature.inputs.iter(), &signature.output)?;
            return Ok(Some(function));
        }

        let trait_name = last_segment(path);
        Ok(match trait_name.as_str() {
            "IntoIterator" => Some(self.iterable(path, name)?),
            "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" | "FusedIterator" => {
                Some(Ty::std(&["vec", "IntoIter"], vec![self.item(path, name)?]))
            }
            "FromIterator" | "Extend" => self.first_argument(path)?.map(vec_of),
            "Into" | "TryInto" => self.first_argument(path)?,
            "AsRef" | "AsMut" | "Borrow" | "BorrowMut" | "Deref" | "DerefMut" => {
                let target = self.first_argument(path)?.unwrap_or_else(small_integer);
                Some(lender(&trait_name, target))
            }
            // A pair of bounds can stand for every kind of range.
            "RangeBounds" => self.first_argument(path)?.map(|item| {
                let bound = Ty::std(&["ops", "Bound"], vec![item]);
                Ty::Tuple(vec![bound.clone(), bound])
            }),
            "SliceIndex" => Some(Ty::Scalar("usize".into())),
            "Write" if self.is_in_module(path, "fmt") => Some(string()),
            "Write" => Some(bytes()),
            "Hasher" => Some(default_hasher()),
            "BuildHasher" => Some(steady_hasher()),
            "Error" => Some(Ty::std(&["fmt", "Error"], Vec::new())),
            // Numeric traits are other crates', but their names say what they are for.
            "Float" | "FloatCore" | "Real" => Some(Ty::Scalar("f64".into())),
            "Unsigned" => Some(Ty::Scalar("u32".into())),
            _ => None,
        })
    }

    /// A `Vec` for a bound `IntoIterator`, which may be on a reference to the parameter `name`.
    fn iterable(&mut self, path: &syn::Path, name: Option<&str>) -> Result<Ty, String> {
        let mut bounds = self.bounds.iter();
        let is_by_reference =
            bounds.any(|bound| std::ptr::eq(bound.path, path) && bound.ty.starts_with('&'));
        if !is_by_reference {
            return Ok(vec_of(self.item(path, name)?));
        }

        // The items are then references, and so is a parameter that stands for them.
        let borrowed = small_integer().borrowed();
        for argument in generic_arguments(path) {
            if let GenericArgument::AssocType(binding) = argument {
                self.fit(&self.pattern(&binding.ty), &borrowed);
            }
        }
        Ok(vec_of(self.item(path, name)?.dereferenced().clone()))
    }

    /// The `u8` of `Into<u8>` or of `Deref<Target = u8>`.
    fn first_argument(&mut self, path: &syn::Path) -> Result<Option<Ty>, String> {
        for argument in generic_arguments(path) {
            match argument {
                GenericArgument::Type(ty) => return self.input(ty).map(Some),
                GenericArgument::AssocType(binding) => return self.input(&binding.ty).map(Some),
                _ => {}
            }
        }
        Ok(None)
    }

    /// The items of an iterator with the bound `path`, which is on the parameter `name`.
    fn item(&mut self, path: &syn::Path, name: Option<&str>) -> Result<Ty, String> {
        let mut bounds = Vec::new();
        if let Some(name) = name {
            let projections = [format!("{name}::"), format!("<{name}as")];
            bounds = self.bounds_on(|bounded| {
                bounded.ends_with("::Item")
                    && projections.iter().any(|start| bounded.starts_with(start))
            });
        }

        // In `DoubleEndedIterator + Iterator<Item = u8>`, another bound names the items.
        let beside = self.bounds_on(|bounded| Some(bounded) == name);
        for argument in [path].into_iter().chain(beside).flat_map(generic_arguments) {
            match argument {
                GenericArgument::AssocType(binding) if binding.ident == "Item" => {
                    return self.input(&binding.ty);
                }
                GenericArgument::Constraint(constraint) if constraint.ident == "Item" => {
                    bounds.extend(traits(&constraint.bounds));
                }
                _ => {}
            }
        }
        self.meeting(&bounds)
    }

    fn is_in_module(&self, path: &syn::Path, module: &str) -> bool {
        match self.krate.resolve(self.module, path, Namespace::Type) {
            Some(Resolved::Foreign(segments)) => segments.iter().any(|segment| segment == module),
            _ => false,
        }
    }
}

/// Unlike `RandomState`, it gives the same hashes in every run.
pub(super) fn steady_hasher() -> Ty {
    Ty::std(&["hash", "BuildHasherDefault"], vec![default_hasher()])
}

/// The associated type `name` of a standard type, as far as those are known that fill parameters.
pub(super) fn associated(base: &Ty, name: &str) -> Option<Ty> {
    match (base, base.as_std(), name) {
        (Ty::Scalar(_), _, "Output" | "Owned") => Some(base.clone()),
        (Ty::Function { output, .. }, _, "Output") => Some(Ty::clone(output)),
        (Ty::Array(item, _), _, "Item") => Some(Ty::clone(item)),
        (_, Some(("Vec" | "IntoIter", [item])), "Item") => Some(item.clone()),
        (_, Some(("Vec" | "IntoIter", [item])), "IntoIter") => {
            Some(Ty::std(&["vec", "IntoIter"], vec![item.clone()]))
        }
        (_, Some(("BuildHasherDefault", [hasher])), "Hasher") => Some(hasher.clone()),
        (_, Some(("Box", [target])), "Target") => Some(target.clone()),
        _ => None,
    }
}

/// The items of those iterators of the standard library that crates often return.
pub(super) fn item_of_iterator(ty: &Ty) -> Option<Ty> {
    let scalar = |name: &str| Ty::Scalar(name.into());
    Some(match ty.as_std()? {
        ("Iterator" | "IntoIter" | "Drain" | "Range" | "RangeInclusive", [item]) => item.clone(),
        ("Iter", [item]) => item.clone().borrowed(),
        ("IterMut", [item]) => Ty::Reference {
            mutable: true,
            target: item.clone().into(),
        },
        ("Rev" | "Peekable" | "Take" | "Skip" | "Fuse", [inner]) => item_of_iterator(inner)?,
        ("Cloned" | "Copied", [inner]) => item_of_iterator(inner)?.dereferenced().clone(),
        ("Chars", _) => scalar("char"),
        ("Bytes", []) => scalar("u8"),
        _ => return None,
    })
}

/// A type that lends a `target` by the trait of this name.
fn lender(trait_name: &str, target: Ty) -> Ty {
    if target == Ty::Str && !trait_name.ends_with("Mut") {
        return target.borrowed();
    }
    match owner_of_unsized(&target) {
        Some(owner) => owner,
        None if trait_name.starts_with("Borrow") => target,
        None => Ty::std(&["boxed", "Box"], vec![target]),
    }
}

fn default_hasher() -> Ty {
    Ty::std(&["collections", "hash_map", "DefaultHasher"], Vec::new())
}

fn bytes() -> Ty {
    vec_of(Ty::Scalar("u8".into()))
}
