//! Decides which of a crate's functions a test can call, and how it comes by their arguments.
//!
//! Each of the crate's types is made as its users would make it, so that no value breaks an
//! invariant: by public fields, constants, constructors and parsers, and then by its methods.
//! Every error here says why a function cannot be called, or why a type cannot be made.

use crate::build::{Build, build_of, owner_of_unsized};
use crate::call::Call;
use crate::closures::closures;
use crate::functions::{is_offered, shipped_functions, trait_name};
use crate::io::{self, does_io};
use crate::makers;
use crate::paths::Viewpoint;
use crate::standard::{self, associated};
use crate::step::{Action, Step};
use repok_model::schema::Pointer;
use repok_source::ty::{Calls, Coverage, Maker, Source, Style, Ty};
use repok_source::{Crate, Declaration, FunctionId, TypeId};
use std::collections::{BTreeMap, BTreeSet};

/// These end the work on a generic type whose methods give ever larger types.
const MAX_TYPES: usize = 2000;
const LONGEST_TYPE_NAME: usize = 2000;

/// A test would spell out each item of a longer array.
const LONGEST_ARRAY: i128 = 32;
/// A function that returns a longer one may overflow the stack through no fault of its own.
const LONGEST_RETURNED_ARRAY: i128 = 1 << 16;

/// What a crate offers to the tests that stand at one viewpoint.
pub struct Offer<'a> {
    krate: &'a Crate,
    viewpoint: Viewpoint<'a>,
    skipped: BTreeSet<FunctionId>,
    does_io: BTreeSet<FunctionId>,
    /// For each type that has been met, why it cannot be made.
    verdicts: BTreeMap<Ty, Result<(), String>>,
    makers: BTreeMap<Ty, Maker>,
}

impl<'a> Offer<'a> {
    /// The `skipped` functions are not called, for their results or to make values. Nor are those
    /// that lead to them.
    pub fn new(
        krate: &'a Crate,
        viewpoint: Viewpoint<'a>,
        skipped: BTreeSet<FunctionId>,
    ) -> Offer<'a> {
        Offer {
            krate,
            viewpoint,
            does_io: does_io(krate, |id| skipped.contains(&id)),
            skipped,
            verdicts: BTreeMap::new(),
            makers: BTreeMap::new(),
        }
    }

    /// How a test calls a function, if it may. Its arguments are left to [`Offer::supply`].
    pub fn call(&self, id: FunctionId) -> Result<Call, String> {
        self.check_allowed(id)?;
        let call = Call::drawn(self.krate, id)?;
        self.check_nameable(id, &call)?;

        let mut is_too_large = false;
        call.output.walk(&mut |part| {
            is_too_large |= matches!(part, Ty::Array(_, len)
                if matches!(**len, Ty::Constant(len) if len > LONGEST_RETURNED_ARRAY));
        });
        if is_too_large {
            return Err("its result may not fit on the stack".into());
        }
        Ok(call)
    }

    /// Finds the ways to make each argument of a call.
    pub fn supply(&mut self, call: &Call) -> Result<(), String> {
        for parameter in &call.parameters {
            self.make(&parameter.ty)
                .map_err(|why| format!("`{}` cannot be made: {why}", parameter.name))?;
        }
        Ok(())
    }

    /// How the arguments that were supplied are made, for [`Crate::makers`].
    pub fn into_makers(self) -> BTreeMap<Ty, Maker> {
        self.makers
    }

    pub(crate) fn krate(&self) -> &'a Crate {
        self.krate
    }

    pub(crate) fn may_call(&self, id: FunctionId) -> bool {
        self.check_allowed(id).is_ok()
    }

    /// Whether a type has a trait, and a test may call all that is written in that impl.
    pub(crate) fn may_call_impl(&self, owner: TypeId, implemented: &str) -> bool {
        let krate = self.krate;
        let mut methods = shipped_functions(krate).filter(|&id| {
            krate.owner(id) == Some(owner)
                && trait_name(krate, id).is_some_and(|it| it == implemented)
        });
        krate.implements(owner, implemented) && methods.all(|id| self.may_call(id))
    }

    pub(crate) fn can_name(&self, ty: &Ty) -> bool {
        self.check_type_named(ty).is_ok()
    }

    fn check_allowed(&self, id: FunctionId) -> Result<(), String> {
        let krate = self.krate;
        let declared = &krate[id].declared;
        if self.skipped.contains(&id) {
            return Err("it is skipped".into());
        }
        if !is_offered(krate, id) && !self.viewpoint.sees(krate, declared) {
            return Err("it is private".into());
        }
        if self.does_io.contains(&id) {
            return Err(format!("{}, or call what is skipped", io::REASON));
        }
        Ok(())
    }

    fn check_nameable(&self, id: FunctionId, call: &Call) -> Result<(), String> {
        if call.self_ty.is_none() {
            self.check_named(&self.krate[id].declared)?;
        }
        let written = call.self_ty.iter().chain(&call.trait_ty);
        written
            .chain(&call.arguments)
            .try_for_each(|ty| self.check_type_named(ty))
    }

    /// Fails if a type, or a trait that is held as one, is written with a name that is out of reach.
    fn check_type_named(&self, ty: &Ty) -> Result<(), String> {
        let krate = self.krate;
        let mut items = Vec::new();
        ty.walk(&mut |part| match part {
            Ty::User(id, _) => items.push(&krate[*id].declared),
            Ty::Foreign(path, _) if path[0] == "crate" => {
                let mut traits = krate.traits.iter();
                items.extend(traits.find(|declared| krate.path(declared) == path[1]));
            }
            _ => {}
        });
        items
            .into_iter()
            .try_for_each(|item| self.check_named(item))
    }

    fn check_named(&self, item: &Declaration) -> Result<(), String> {
        match self.viewpoint.path_to(self.krate, item) {
            Some(_) => Ok(()),
            None => Err(format!("`{}` is private", item.name)),
        }
    }

    fn make(&mut self, ty: &Ty) -> Result<(), String> {
        if let Some(verdict) = self.verdicts.get(ty) {
            return verdict.clone();
        }
        let name = self.krate.write(ty, Style::Short);
        if self.verdicts.len() > MAX_TYPES || name.len() > LONGEST_TYPE_NAME {
            return Err("it has too many parts".into());
        }

        // Its makers may take the type itself, so it counts as made while they are looked for. If
        // that turns out wrong, those who relied on it are left with a type that has no value.
        self.verdicts.insert(ty.clone(), Ok(()));
        let verdict = self.find_way(ty, &name);
        if verdict.is_err() {
            self.record_calls(ty, Vec::new());
        }
        self.verdicts.insert(ty.clone(), verdict.clone());
        verdict
    }

    fn find_way(&mut self, ty: &Ty, name: &str) -> Result<(), String> {
        if *ty == Ty::Str.borrowed() {
            self.makers.insert(ty.clone(), Maker::Literal);
            return Ok(());
        }

        if let Ty::Reference { .. } = ty {
            self.makers.insert(ty.clone(), Maker::Lent);
            let target = ty.arguments()[0];
            let made = self.make(&owner_of_unsized(target).unwrap_or_else(|| target.clone()));

            // A crate may offer a type only by reference, as in `pub const DIGITS: &Set`.
            if made.is_err() && self.record_calls(ty, makers::public_constants(self.krate, ty)) > 0
            {
                return Ok(());
            }
            return made;
        }

        let cannot = || format!("repok cannot make a `{name}`");
        let sources = match build_of(self.krate, ty) {
            Build::User(id, _) => return self.find_calls(ty, id),
            Build::Array(_, len) if !matches!(len, Ty::Constant(0..=LONGEST_ARRAY)) => {
                return Err(cannot());
            }
            Build::Pointer {
                form: Pointer::Box | Pointer::Strong,
                target,
                ..
            } => vec![associated("new", vec![target.clone()], ty)],
            Build::Default => standard::sources(ty),
            Build::Impossible => self.closures(ty)?,
            Build::Pointer { .. } => Vec::new(),
            Build::Collected(part) | Build::Converted(part) => return self.make(&part),
            Build::Sequence { item, .. } => return self.make(item),
            Build::Keyed { key, value, .. } => {
                return [key]
                    .into_iter()
                    .chain(value)
                    .try_for_each(|part| self.make(part));
            }
            Build::Phantom | Build::NonZero(_) => return Ok(()),
            _ => {
                return ty
                    .arguments()
                    .into_iter()
                    .try_for_each(|part| self.make(part));
            }
        };

        match self.record_calls(ty, sources) {
            0 => Err(cannot()),
            _ => Ok(()),
        }
    }

    /// The closures of a type, if it is a function pointer.
    fn closures(&self, ty: &Ty) -> Result<Vec<Source>, String> {
        let Ty::Function { inputs, output } = ty else {
            return Ok(Vec::new());
        };
        self.check_type_named(ty)?;

        let closures = closures(self.krate, inputs, output).into_iter();
        Ok(closures.map(Source::Written).collect())
    }

    fn find_calls(&mut self, ty: &Ty, id: TypeId) -> Result<(), String> {
        let krate = self.krate;
        let definition = &krate[id];
        self.check_type_named(ty)?;

        let mut sources = makers::sources(krate, ty, id);
        if self.is_sealed_struct(id) {
            sources.retain(|source| !matches!(source, Source::Variant(_)));
        }
        // A derived `Clone` may be the only way into the code of a private part.
        let is_cloned = krate.implements(id, "Clone") && !krate.implements(id, "Copy");
        let clones = usize::from(is_cloned && !definition.is_open());
        if clones > 0 {
            sources.push(associated("clone", vec![ty.clone().borrowed()], ty));
        }

        // An `OccupiedEntry` can be had only by matching on an `Entry`.
        let mut constructors = self.record_calls(ty, sources.clone());
        if constructors <= clones {
            sources.extend(makers::holders(krate, ty));
            constructors = self.record_calls(ty, sources);
        }

        if constructors <= clones {
            let name = &definition.declared.name;
            return Err(format!(
                "no function that can be called gives values of `{name}`"
            ));
        }
        Ok(())
    }

    /// Whether `#[non_exhaustive]` keeps the tests from writing out a struct.
    fn is_sealed_struct(&self, id: TypeId) -> bool {
        let definition = &self.krate[id];
        let is_struct = matches!(definition.variants(), [only] if only.name.is_none());
        let mut attributes = definition.attributes.iter();

        matches!(self.viewpoint, Viewpoint::Outside(_))
            && is_struct
            && attributes.any(|attribute| attribute.path().is_ident("non_exhaustive"))
    }

    /// Has a type made by those of the sources that can be used, and counts its constructors.
    fn record_calls(&mut self, ty: &Ty, sources: Vec<Source>) -> usize {
        let mut calls = Calls {
            constructors: Vec::new(),
            methods: Vec::new(),
            left_out: Vec::new(),
            coverage: Coverage::Drawn,
        };
        for source in sources {
            match self.usable_step(ty, &source) {
                Ok(step) if step.receiver.is_some() => calls.methods.push(source),
                Ok(_) => calls.constructors.push(source),
                Err(_) => {}
            }
        }

        let constructors = calls.constructors.len();
        self.makers.insert(ty.clone(), Maker::Calls(calls));
        constructors
    }

    fn usable_step(&mut self, ty: &Ty, source: &Source) -> Result<Step, String> {
        let step = Step::of(self.krate, ty, source, Coverage::Drawn)?;
        if let Action::Call(id, call) = &step.action {
            self.check_allowed(*id)?;
            self.check_nameable(*id, call)?;
        }
        if let Source::FreeConstant(position) = source {
            self.check_named(&self.krate.constants[*position].declared)?;
        }
        if *source == Source::Default && self.has_barred_default(ty) {
            return Err(io::REASON.into());
        }

        for parameter in &step.parameters {
            self.make(&parameter.ty)?;
        }
        Ok(step)
    }

    /// Whether a type's `default` is written out, and must not be called.
    fn has_barred_default(&self, ty: &Ty) -> bool {
        let krate = self.krate;
        let mut barred = self.does_io.iter();
        barred.any(|&id| krate.owner(id) == ty.definition() && krate[id].declared.name == "default")
    }
}
