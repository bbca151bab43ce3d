//! The impls beside each of the user's types that build it from a tape and observe it.

use crate::generics::{impl_header, symbolic, with_fields};
use crate::layout::{Build, build_of};
use crate::subject::Subject;
use repok_source::ty::{Style, Ty, parameter_name};
use repok_source::{Crate, RUNTIME, TypeId};

/// The mirror of a type, as `Shape` wants it. A type parameter `T` has the mirror `__T`.
pub(super) fn mirror(krate: &Crate, ty: &Ty) -> String {
    let of = |inner: String| format!("{RUNTIME}::shape::Of<{inner}>");
    let tuple = |items: Vec<&Ty>| {
        of(format!("({})", items.iter().map(|item| mirror(krate, item) + ",").collect::<String>()))
    };
    match build_of(ty) {
        Build::Scalar | Build::Text => of("()".into()),
        Build::Tuple(items) => tuple(items.iter().collect()),
        Build::Result(ok, error) => tuple(vec![ok, error]),
        Build::Array(item, _) | Build::Boxed(item) | Build::Sequence { item, .. } | Build::Option(item) => {
            of(mirror(krate, item))
        }
        Build::User(id, arguments) => tuple(
            built_parameters(krate, id, &[]).iter().map(|&(position, _)| &arguments[position]).collect(),
        ),
        Build::Phantom | Build::Default => format!("{RUNTIME}::shape::Fixed"),
        Build::Impossible => format!("__{}", krate.write(ty, Style::Short)),
    }
}

fn generic_fields(krate: &Crate, id: TypeId) -> Vec<Vec<Ty>> {
    let arguments: Vec<Ty> =
        krate[id].generics.params.iter().filter_map(parameter_name).map(Ty::Other).collect();
    krate[id].variants().iter().map(|variant| krate.field_types(id, &arguments, variant)).collect()
}

/// Calls `visit` on each part of a type that is built from no other: a parameter, or another crate's type.
fn leaves<'a>(krate: &Crate, ty: &'a Ty, pending: &[TypeId], visit: &mut impl FnMut(&'a Ty)) {
    let parts: Vec<&Ty> = match build_of(ty) {
        Build::Impossible | Build::Default => return visit(ty),
        Build::Phantom => Vec::new(),
        Build::Sequence { item, .. } => vec![item],
        Build::User(id, arguments) => {
            built_parameters(krate, id, pending).iter().map(|&(position, _)| &arguments[position]).collect()
        }
        _ => ty.arguments(),
    };
    parts.into_iter().for_each(|part| leaves(krate, part, pending, visit));
}

/// The type parameters that a type holds values of, each with its position.
fn built_parameters(krate: &Crate, id: TypeId, pending: &[TypeId]) -> Vec<(usize, String)> {
    if pending.contains(&id) {
        return Vec::new();
    }
    let (fields, pending, mut held) = (generic_fields(krate, id), [pending, &[id]].concat(), Vec::new());
    fields.iter().flatten().for_each(|ty| leaves(krate, ty, &pending, &mut |leaf| held.push(leaf)));
    let names = krate[id].generics.params.iter().filter_map(parameter_name);
    names.enumerate().filter(|(_, name)| held.contains(&&Ty::Other(name.clone()))).collect()
}

pub(super) fn shape(krate: &Crate, id: TypeId) -> String {
    let (variants, fields) = (krate[id].variants(), generic_fields(krate, id));
    let built: Vec<String> = built_parameters(krate, id, &[]).into_iter().map(|(_, name)| name).collect();
    let mirrors: Vec<String> = built.iter().map(|name| format!("__{name}")).collect();
    let mut predicates: Vec<String> =
        built.iter().map(|name| format!("{name}: {RUNTIME}::shape::Shape<__{name}>")).collect();
    // The `Default` of another crate's generic type may ask something of its arguments.
    let parameters = symbolic(&krate[id].generics);
    for ty in fields.iter().flatten() {
        leaves(krate, ty, &[], &mut |leaf| {
            let mut is_generic = false;
            leaf.walk(&mut |part| is_generic |= parameters.values().any(|parameter| parameter == part));
            if is_generic && matches!(leaf, Ty::Foreign(..)) {
                predicates.push(format!(
                    "{}: {RUNTIME}::std::default::Default",
                    krate.write(leaf, Style::Generated)
                ));
            }
        });
    }
    let (mut builds, mut writes, mut parts) = (String::new(), String::new(), String::new());
    for (index, (variant, types)) in variants.iter().zip(&fields).enumerate() {
        let case = if index + 1 == variants.len() { "_".into() } else { index.to_string() };
        builds += &format!(
            "{case} => {},",
            with_fields(krate, id, variant, |n| format!("tape.take::<_, {}>()", mirror(krate, &types[n])))
        );
        let places: String = (0..types.len())
            .map(|n| {
                format!("parts.push({RUNTIME}::shape::Place::of::<_, {}>(f{n}));", mirror(krate, &types[n]))
            })
            .collect();
        let tag = variant.name.iter().map(|_| format!("{RUNTIME}::shape::write_index({index}, tape);"));
        let written = (0..types.len())
            .map(|n| format!("{RUNTIME}::shape::Shape::<{}>::write(f{n}, tape);", mirror(krate, &types[n])));
        let pattern = with_fields(krate, id, variant, |n| format!("f{n}"));
        writes += &format!("{pattern} => {{ {} }}", tag.chain(written).collect::<String>());
        parts += &format!("{pattern} => {{ {places} }}");
    }
    let index = if variants[0].name.is_some() { "tape.index()" } else { "()" };
    let implemented = format!(
        "{RUNTIME}::shape::Shape<{RUNTIME}::shape::Of<({})>>",
        mirrors.iter().map(|name| format!("{name},")).collect::<String>()
    );
    format!(
        "{} {{ fn build(tape: &mut {RUNTIME}::shape::Tape) -> Self {{ match {index} {{ {builds} }} }} \
         fn write(&self, tape: &mut {RUNTIME}::std::vec::Vec<u8>) {{ match self {{ {writes} }} }} \
         fn parts(&self, parts: &mut {RUNTIME}::std::vec::Vec<{RUNTIME}::shape::Place>) {{ match self {{ {parts} }} }} }}",
        impl_header(krate, id, &implemented, &mirrors, &predicates)
    )
}

/// The type parameters that are observed: all but those named like one that holds another crate's type.
pub fn observed_parameters(krate: &Crate, subject: &Subject, id: TypeId) -> Vec<String> {
    let mut foreign = Vec::new();
    for input in &subject.inputs {
        input.ty.walk(&mut |ty| {
            let Ty::User(owner, arguments) = ty else { return };
            let names = krate[*owner].generics.params.iter().filter_map(parameter_name);
            foreign.extend(
                names
                    .zip(arguments)
                    .filter(|(_, argument)| matches!(build_of(argument), Build::Default))
                    .map(|(name, _)| name),
            );
        });
    }
    krate[id]
        .generics
        .type_params()
        .map(|parameter| parameter.ident.to_string())
        .filter(|name| !foreign.contains(name))
        .collect()
}

/// `first` is the number of the record for the type's first variant.
pub(super) fn observe(krate: &Crate, subject: &Subject, id: TypeId, first: usize) -> String {
    let implemented = format!("{RUNTIME}::observe::Observe");
    let predicates: Vec<String> =
        observed_parameters(krate, subject, id).iter().map(|name| format!("{name}: {implemented}")).collect();
    let arm = |(variant, number): (&repok_source::VariantDef, usize)| {
        let looks: String =
            (0..variant.fields.len()).map(|n| format!("{RUNTIME}::look!(f{n}, sink);")).collect();
        format!(
            "{} => {{ sink.record({number}); {looks} }}",
            with_fields(krate, id, variant, |n| format!("f{n}"))
        )
    };
    let arms: String = krate[id].variants().iter().zip(first..).map(arm).collect();
    let header = impl_header(krate, id, &implemented, &[], &predicates);
    format!(
        "{header} {{ fn observe(&self, sink: &mut {RUNTIME}::observe::Sink) {{ match self {{ {arms} }} }} }}"
    )
}
