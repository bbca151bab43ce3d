//! Learns from the crate's own impls what may fill a parameter.

use super::{CONSTANT, Filler, generic_arguments, is_known, small_integer, standard};
use crate::functions::{is_offered, is_shipped};
use crate::generics::{has_word, left_open};
use repok_source::syntax::{last_segment, one_line};
use repok_source::ty::{Ty, parameter_name, unfilled};
use repok_source::{Crate, FunctionId, ImplId, Namespace, Resolved, TypeBody, TypeId};
use syn::{GenericArgument, GenericParam};

impl<'a> Filler<'a> {
    /// The path from the crate's root of the trait that a bound names, if that is the crate's own.
    pub(super) fn own_trait(&self, bound: &syn::Path) -> Option<String> {
        match self.krate.resolve(self.module, bound, Namespace::Type)? {
            Resolved::Trait(path) => Some(path),
            _ => None,
        }
    }

    /// A type that has each of the crate's traits among the bounds, or a small integer if there are
    /// none of those.
    pub(super) fn implementor(&mut self, bounds: &[&syn::Path]) -> Result<Ty, String> {
        let Some(&bound) = bounds.iter().find(|path| self.own_trait(path).is_some()) else {
            return Ok(small_integer());
        };

        for block in self.best_impls_of(bound) {
            if let Some(ty) = self.self_meeting(block, bound)
                && self.may_meet(&ty, bounds)
            {
                return Ok(ty);
            }
        }
        self.unseen_implementor(bound)
    }

    /// Has a trait's default method called on a type that does not override it.
    pub(in crate::call) fn inherit(&mut self, method: FunctionId) -> Result<(), String> {
        let krate = self.krate;
        let (Some(body), Some(path)) = (self.block, krate.trait_of(method)) else {
            return Ok(());
        };
        let overrides = |block: ImplId| {
            let mut functions = krate.functions.iter();
            functions.any(|function| {
                function.parent == Some(block)
                    && function.declared.name == krate[method].declared.name
            })
        };

        let blocks: Vec<ImplId> = self.best_impls_of(path).collect();
        if !blocks.is_empty() && blocks.iter().all(|&block| overrides(block)) {
            return Err("each type that has the trait overrides it".into());
        }
        for block in blocks.into_iter().filter(|&block| !overrides(block)) {
            let mut filler = Filler::of_impl(krate, block);
            if let Ok(Some(self_ty)) = filler.fill("Self")
                && let Some(Ok(arguments)) =
                    (krate[block].trait_path.as_ref()).map(|path| filler.arguments(path))
                && is_known(&self_ty)
            {
                let names = krate[body].generics.params.iter();
                self.filled
                    .extend(names.filter_map(parameter_name).zip(arguments));
                self.filled.insert("Self".into(), self_ty);
                return Ok(());
            }
        }

        let self_ty = self.unseen_implementor(path)?;
        self.filled.insert("Self".into(), self_ty);
        Ok(())
    }

    /// Whether each of the crate's traits among the bounds has an impl that may be for `ty`.
    pub(super) fn may_meet(&self, ty: &Ty, bounds: &[&syn::Path]) -> bool {
        bounds.iter().all(|bound| {
            let blocks = self.impls_of(bound);
            blocks.is_empty()
                || blocks
                    .iter()
                    .any(|&block| self.for_type(block, ty).is_some())
        })
    }

    /// The associated type `name` of `base`.
    pub(super) fn associated(&self, base: &Ty, name: &str) -> Option<Ty> {
        let krate = self.krate;
        let in_crate = krate.impl_ids().find_map(|block| {
            let mut types = krate[block].associated_types.iter();
            let (_, written) = types.find(|(own, _)| own == name)?;
            let mut filler = self.nested(self.for_type(block, base)?)?;
            filler.lower(written).ok().filter(is_known)
        });
        standard::associated(base, name).or(in_crate)
    }

    /// What a parameter usually is, going by the crate's type that it is an argument of.
    pub(super) fn usual(&mut self, name: &str) -> Option<Ty> {
        let open = Ty::Other(name.into());
        let patterns: Vec<Ty> = self.written.iter().map(|ty| self.pattern(ty)).collect();

        let mut places = Vec::new();
        for pattern in &patterns {
            pattern.walk(&mut |part| {
                if let Ty::User(id, arguments) = part
                    && let Some(position) = arguments.iter().position(|other| *other == open)
                {
                    places.push((*id, &arguments[..position]));
                }
            });
        }
        let mut places = places.into_iter();
        places.find_map(|(id, before)| self.usual_argument(id, before))
    }

    /// The argument of a type that follows those `before` it.
    fn usual_argument(&mut self, id: TypeId, before: &[Ty]) -> Option<Ty> {
        let position = before.len();
        let constructors = self.constructors(id);
        let steady = Some(standard::steady_hasher());
        let mut hashing = constructors
            .iter()
            .filter(|&&function| self.takes_hasher(function));
        if hashing.any(|&function| self.constructed(function, position) == steady) {
            return steady;
        }

        // A default may use the parameters before it.
        let mut given = Vec::new();
        for argument in before {
            given.push(match argument {
                Ty::Other(name) if has_default(self.krate, id, position) => {
                    self.fill(name).ok()??
                }
                _ => argument.clone(),
            });
        }
        let (defaults, _) = self.krate.bind(id, &given, unfilled);

        let aliased = aliased_argument(self.krate, id, position);
        let default = defaults.into_iter().nth(position);
        let constructed = (constructors.iter()).filter_map(|&it| self.constructed(it, position));
        let mut candidates = aliased.into_iter().chain(default).chain(constructed);
        candidates.find(is_known)
    }

    /// An impl without bounds must be called on a type that one of these can make.
    fn constructors(&self, id: TypeId) -> Vec<FunctionId> {
        let krate = self.krate;
        if self.depth > 0 {
            return Vec::new();
        }

        let mut constructors: Vec<FunctionId> = krate.function_ids().collect();
        constructors.retain(|&function| is_constructor(krate, function, id));
        constructors.sort_by_key(|&function| krate.trait_of(function).is_some());
        constructors
    }

    /// The argument at a position of the type that a constructor makes.
    fn constructed(&self, constructor: FunctionId, position: usize) -> Option<Ty> {
        let mut filler = self.nested(Filler::of_function(self.krate, constructor))?;
        // The default would hide that this constructor takes any hasher.
        filler.written.clear();
        let self_ty = filler.fill("Self").ok()??;
        self_ty.arguments().get(position).copied().cloned()
    }

    fn takes_hasher(&self, function: FunctionId) -> bool {
        let bounds = Filler::of_function(self.krate, function).bounds;
        (bounds.iter()).any(|bound| last_segment(bound.path) == "BuildHasher")
    }

    /// The impls of the trait that a bound names, if that is the crate's own.
    fn impls_of(&self, bound: &syn::Path) -> Vec<ImplId> {
        let krate = self.krate;
        let Some(wanted) = self.own_trait(bound).map(Resolved::Trait) else {
            return Vec::new();
        };
        let implements = |&id: &ImplId| {
            let block = &krate[id];
            let resolve = |path| krate.resolve(block.module, path, Namespace::Type);
            block.trait_path.as_ref().and_then(resolve).as_ref() == Some(&wanted)
                && !is_trait_body(krate, id)
        };
        krate.impl_ids().filter(implements).collect()
    }

    /// Those of them that users get, best first.
    fn best_impls_of(&self, bound: &syn::Path) -> impl Iterator<Item = ImplId> + use<'a> {
        let krate = self.krate;
        let mut blocks = self.impls_of(bound);
        blocks.sort_by_cached_key(|&block| Rank::of(krate, block));
        (blocks.into_iter()).filter(move |&block| is_impl_shipped(krate, block))
    }

    /// The type of an impl, filled so that it has the trait with the arguments of `bound`.
    fn self_meeting(&mut self, id: ImplId, bound: &syn::Path) -> Option<Ty> {
        let block = &self.krate[id];
        let mut filler = self.nested(Filler::of_impl(self.krate, id))?;

        let mut given = generic_arguments(block.trait_path.as_ref()?).into_iter();
        for argument in generic_arguments(bound) {
            let (own, wanted) = match (given.next(), argument) {
                (Some(GenericArgument::Type(own)), GenericArgument::Type(wanted)) => (own, wanted),
                (_, GenericArgument::AssocType(binding)) => {
                    let mut types = block.associated_types.iter();
                    let (_, own) = types.find(|(name, _)| binding.ident == name)?;
                    (own, &binding.ty)
                }
                _ => continue,
            };

            // Either side may leave it to the other.
            let own_pattern = filler.pattern(own);
            let fits = if is_known(&own_pattern) {
                self.fit(&self.pattern(wanted), &own_pattern)
            } else {
                filler.fit(&own_pattern, &self.lower(wanted).ok()?)
            };
            if !fits {
                return None;
            }
        }
        filler.fill("Self").ok()?.filter(is_known)
    }

    /// The parameters of an impl as they must be for it to be one for `ty`, if it can.
    fn for_type(&self, block: ImplId, ty: &Ty) -> Option<Filler<'a>> {
        let mut filler = Filler::of_impl(self.krate, block);
        let pattern = filler.pattern(&self.krate[block].self_ty);
        filler.fit(&pattern, ty).then_some(filler)
    }

    /// A macro that names the trait may implement it, and most such macros do so for the integers.
    fn unseen_implementor(&self, bound: &syn::Path) -> Result<Ty, String> {
        let name = last_segment(bound);
        let mut macros = self.krate.macros.iter();
        if macros.any(|item| item.identifiers.contains(&name)) {
            Ok(small_integer())
        } else {
            Err(format!("no type is known that has the trait `{name}`"))
        }
    }
}

/// How well the type of an impl serves as an argument, best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    SmallInteger,
    /// Literals of other numbers need a suffix, and 32 bits is a usual width.
    Unsigned,
    /// By how far the length is from the usual constant.
    Array(u128),
    Plain,
    /// It takes other types with bounds of their own, or it borrows.
    Composed,
    Unsized,
    Private,
}

impl Rank {
    fn of(krate: &Crate, id: ImplId) -> Rank {
        let block = &krate[id];
        let ty = Filler::of_impl(krate, id).pattern(&block.self_ty);
        let is_private = |owner: TypeId| !krate[owner].declared.is_public;

        match &ty {
            _ if block.owner.is_some_and(is_private) => Rank::Private,
            _ if ty == small_integer() => Rank::SmallInteger,
            Ty::Scalar(name) if name == "u32" => Rank::Unsigned,
            Ty::Array(_, len) => match **len {
                Ty::Constant(len) => Rank::Array(len.abs_diff(CONSTANT)),
                _ => Rank::Array(0),
            },
            Ty::Str | Ty::Slice(_) => Rank::Unsized,
            // `()` holds nothing to test with.
            Ty::Tuple(_) => Rank::Composed,
            _ if block.generics.params.is_empty() => Rank::Plain,
            _ => Rank::Composed,
        }
    }
}

/// Whether an impl stands for the default methods of a trait.
pub(in crate::call) fn is_trait_body(krate: &Crate, id: ImplId) -> bool {
    match (&krate[id].self_ty, &krate[id].trait_path) {
        (syn::Type::Path(ty), Some(path)) => ty.path == *path,
        _ => false,
    }
}

/// An impl has no declaration of its own, so this goes by its type and by its functions.
fn is_impl_shipped(krate: &Crate, id: ImplId) -> bool {
    let is_for_tests = |owner: TypeId| krate[owner].declared.is_test_only;
    let mut functions = (krate.function_ids())
        .filter(|&function| krate[function].parent == Some(id))
        .peekable();

    !krate[id].owner.is_some_and(is_for_tests)
        && (functions.peek().is_none() || functions.any(|function| is_shipped(krate, function)))
}

fn is_constructor(krate: &Crate, function: FunctionId, of: TypeId) -> bool {
    let signature = &krate[function].signature;
    let returns = |name| has_word(&one_line(&signature.output), name);

    krate.owner(function) == Some(of)
        && signature.receiver().is_none()
        && is_shipped(krate, function)
        && is_offered(krate, function)
        && (returns("Self") || returns(&krate[of].declared.name))
}

fn has_default(krate: &Crate, id: TypeId, position: usize) -> bool {
    let parameters = krate[id].generics.params.iter();
    let mut parameters = parameters.filter(|parameter| parameter_name(parameter).is_some());
    matches!(parameters.nth(position), Some(GenericParam::Type(it)) if it.default.is_some())
}

/// The argument that an alias of the same name gives a type, as in
/// `type Map<K> = raw::Map<K, DefaultBackend>`.
fn aliased_argument(krate: &Crate, id: TypeId, position: usize) -> Option<Ty> {
    let mut namesakes =
        (krate.types.iter()).filter(|alias| alias.declared.name == krate[id].declared.name);
    namesakes.find_map(|alias| {
        let TypeBody::Alias(target) = &alias.body else {
            return None;
        };
        match krate.lower(alias.declared.module, target, &left_open(&alias.generics)) {
            Ty::User(target, arguments) if target == id => arguments.into_iter().nth(position),
            _ => None,
        }
    })
}
