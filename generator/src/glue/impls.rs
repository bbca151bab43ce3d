//! The impls beside each of the user's types that build it from a tape and observe it.

use crate::generics::{impl_header, with_fields};
use crate::layout::{Build, build_of};
use crate::subject::Subject;
use repok_model::schema::Pointer;
use repok_source::ty::{Style, Ty, parameter_name};
use repok_source::{Crate, RUNTIME, TypeId};

/// The mirror of every type that a function of the user's makes. It stands at the crate's root.
pub(super) const VIA: &str = "__RepokVia";

/// The mirror of a type, as `Shape` wants it. A type parameter `T` has the mirror `__T`.
pub(super) fn mirror(krate: &Crate, ty: &Ty) -> String {
    let of = |inner: String| format!("{RUNTIME}::shape::Of<{inner}>");
    let tuple = |items: Vec<&Ty>| {
        of(format!(
            "({})",
            items
                .iter()
                .map(|item| mirror(krate, item) + ",")
                .collect::<String>()
        ))
    };
    let made = |by: &str, source: &Ty| {
        format!(
            "{RUNTIME}::shape::{by}<{}, {}>",
            krate.write(source, Style::Generated),
            mirror(krate, source)
        )
    };
    match build_of(krate, ty) {
        Build::Scalar | Build::NonZero(_) | Build::Text => of("()".into()),
        Build::Tuple(items) => tuple(items.iter().collect()),
        Build::Result(first, second)
        | Build::Keyed {
            key: first,
            value: Some(second),
            ..
        } => tuple(vec![first, second]),
        Build::Pointer {
            form: Pointer::Box,
            target,
            ..
        } => {
            format!("{RUNTIME}::shape::Owning<{}>", mirror(krate, target))
        }
        Build::Array(item, _)
        | Build::Boxed(item)
        | Build::Wrapper { item, .. }
        | Build::Range { item, .. }
        | Build::Sequence { item, .. }
        | Build::Keyed { key: item, .. }
        | Build::Pointer { target: item, .. }
        | Build::Option(item) => of(mirror(krate, item)),
        Build::Collected(item) => made("Collected", &item),
        Build::Converted(source) => made("Converted", &source),
        Build::Via(_) | Build::Calls(_) => format!("crate::{VIA}"),
        Build::User(id, arguments) => tuple(
            built_parameters(krate, id, &[])
                .iter()
                .map(|&(position, _)| &arguments[position])
                .collect(),
        ),
        Build::Phantom | Build::Default => format!("{RUNTIME}::shape::Fixed"),
        Build::Impossible => format!("__{}", krate.write(ty, Style::Short)),
    }
}

fn own_parameters(krate: &Crate, id: TypeId) -> Vec<Ty> {
    krate[id]
        .generics
        .params
        .iter()
        .filter_map(parameter_name)
        .map(Ty::Other)
        .collect()
}

fn generic_fields(krate: &Crate, id: TypeId) -> Vec<Vec<Ty>> {
    let arguments = own_parameters(krate, id);
    krate[id]
        .variants()
        .iter()
        .map(|variant| krate.field_types(id, &arguments, variant))
        .collect()
}

/// Calls `visit` on a type, and on each part that is built for it outside the crate's own types.
fn walk_built(krate: &Crate, ty: &Ty, pending: &[TypeId], visit: &mut impl FnMut(&Ty)) {
    visit(ty);
    let parts: Vec<Ty> = match build_of(krate, ty) {
        Build::Impossible | Build::Default | Build::Phantom | Build::Via(_) | Build::Calls(_) => {
            Vec::new()
        }
        Build::Sequence { item, .. } => vec![item.clone()],
        Build::Keyed { key, value, .. } => [key].into_iter().chain(value).cloned().collect(),
        Build::Collected(source) | Build::Converted(source) => vec![source],
        Build::User(id, arguments) => built_parameters(krate, id, pending)
            .iter()
            .map(|&(position, _)| arguments[position].clone())
            .collect(),
        _ => ty.arguments().into_iter().cloned().collect(),
    };
    parts
        .iter()
        .for_each(|part| walk_built(krate, part, pending, visit));
}

/// What the impl of a generic type must ask of its parameters, for the parts that it holds to be built.
fn requirements(
    krate: &Crate,
    id: TypeId,
    arguments: &[Ty],
    pending: &[TypeId],
    all: &mut Vec<String>,
) {
    let (std, write) = (format!("{RUNTIME}::std"), |ty: &Ty| {
        krate.write(ty, Style::Generated)
    });
    let pending = [pending, &[id]].concat();
    for field in krate[id]
        .variants()
        .iter()
        .flat_map(|variant| krate.field_types(id, arguments, variant))
    {
        walk_built(krate, &field, &[], &mut |part| {
            let mut is_generic = false;
            part.walk(&mut |inner| is_generic |= matches!(inner, Ty::Other(_)));
            match build_of(krate, part) {
                _ if !is_generic => {}
                Build::Default => all.push(format!("{}: {std}::default::Default", write(part))),
                Build::Keyed {
                    key, hasher: None, ..
                } => all.push(format!("{}: {std}::cmp::Ord", write(key))),
                Build::Keyed {
                    key,
                    hasher: Some(hasher),
                    ..
                } => {
                    all.push(format!(
                        "{}: {std}::hash::Hash + {std}::cmp::Eq",
                        write(key)
                    ));
                    let bounds =
                        format!("{std}::hash::BuildHasher + {std}::default::Default + 'static");
                    all.extend(hasher.map(|hasher| format!("{}: {bounds}", write(hasher))));
                }
                Build::Collected(_) | Build::Converted(_) | Build::Via(_) | Build::Calls(_) => {
                    all.push(format!(
                        "{}: {RUNTIME}::shape::Shape<{}>",
                        write(part),
                        mirror(krate, part)
                    ));
                }
                Build::User(inner, arguments) if !pending.contains(&inner) => {
                    requirements(krate, inner, arguments, &pending, all)
                }
                _ => {}
            }
        });
    }
}

/// The type parameters that a type holds values of, each with its position.
fn built_parameters(krate: &Crate, id: TypeId, pending: &[TypeId]) -> Vec<(usize, String)> {
    if pending.contains(&id) {
        return Vec::new();
    }
    let (fields, pending, mut held) = (
        generic_fields(krate, id),
        [pending, &[id]].concat(),
        Vec::new(),
    );
    fields
        .iter()
        .flatten()
        .for_each(|ty| walk_built(krate, ty, &pending, &mut |part| held.push(part.clone())));
    let names = krate[id].generics.params.iter().filter_map(parameter_name);
    names
        .enumerate()
        .filter(|(_, name)| held.contains(&Ty::Other(name.clone())))
        .collect()
}

pub(super) fn shape(krate: &Crate, id: TypeId) -> String {
    let (variants, fields) = (krate[id].variants(), generic_fields(krate, id));
    let built: Vec<String> = built_parameters(krate, id, &[])
        .into_iter()
        .map(|(_, name)| name)
        .collect();
    let mirrors: Vec<String> = built.iter().map(|name| format!("__{name}")).collect();
    let mut predicates: Vec<String> = built
        .iter()
        .map(|name| format!("{name}: {RUNTIME}::shape::Shape<__{name}>"))
        .collect();
    requirements(krate, id, &own_parameters(krate, id), &[], &mut predicates);
    let (mut builds, mut writes, mut parts) = (String::new(), String::new(), String::new());
    for (index, (variant, types)) in variants.iter().zip(&fields).enumerate() {
        let case = if index + 1 == variants.len() {
            "_".into()
        } else {
            index.to_string()
        };
        builds += &format!(
            "{case} => {},",
            with_fields(krate, id, variant, |n| format!(
                "tape.take::<_, {}>()",
                mirror(krate, &types[n])
            ))
        );
        let places: String = (0..types.len())
            .map(|n| {
                format!(
                    "parts.push({RUNTIME}::shape::Place::of::<_, {}>(f{n}));",
                    mirror(krate, &types[n])
                )
            })
            .collect();
        let tag = variant.name.iter().map(|_| format!("tape.index({index});"));
        let written = (0..types.len()).map(|n| {
            format!(
                "{RUNTIME}::shape::Shape::<{}>::write(f{n}, tape);",
                mirror(krate, &types[n])
            )
        });
        let pattern = with_fields(krate, id, variant, |n| format!("f{n}"));
        writes += &format!(
            "{pattern} => {{ {} }}",
            tag.chain(written).collect::<String>()
        );
        parts += &format!("{pattern} => {{ {places} }}");
    }
    let index = if variants[0].name.is_some() {
        "tape.index()"
    } else {
        "()"
    };
    let implemented = format!(
        "{RUNTIME}::shape::Shape<{RUNTIME}::shape::Of<({})>>",
        mirrors
            .iter()
            .map(|name| format!("{name},"))
            .collect::<String>()
    );
    format!(
        "{} {{ #[inline] fn build(tape: &mut {RUNTIME}::shape::Tape) -> Self {{ match {index} {{ {builds} }} }} \
         fn write(&self, tape: &mut {RUNTIME}::shape::Writer) {{ match self {{ {writes} }} }} \
         fn parts(&self, parts: &mut {RUNTIME}::std::vec::Vec<{RUNTIME}::shape::Place>) {{ match self {{ {parts} }} }} }}",
        impl_header(krate, id, &implemented, &mirrors, &predicates)
    )
}

/// The type parameters that are observed: all but those named like one that holds another crate's type.
pub fn observed_parameters(krate: &Crate, subject: &Subject, id: TypeId) -> Vec<String> {
    let mut foreign = Vec::new();
    for input in &subject.inputs {
        input.ty.walk(&mut |ty| {
            let Ty::User(owner, arguments) = ty else {
                return;
            };
            let names = krate[*owner]
                .generics
                .params
                .iter()
                .filter_map(parameter_name);
            foreign.extend(
                names
                    .zip(arguments)
                    .filter(|(_, argument)| {
                        matches!(argument, Ty::Foreign(..)) && argument.as_std().is_none()
                            || matches!(build_of(krate, argument), Build::Default)
                    })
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

/// `first` is the number of the record for the type's first variant. Raw pointers to a linked type are followed.
pub(super) fn observe(
    krate: &Crate,
    subject: &Subject,
    id: TypeId,
    first: usize,
    is_linked: bool,
) -> String {
    let implemented = format!("{RUNTIME}::observe::Observe");
    let predicates: Vec<String> = observed_parameters(krate, subject, id)
        .iter()
        .map(|name| format!("{name}: {implemented}"))
        .collect();
    let arm = |(variant, number): (&repok_source::VariantDef, usize)| {
        let looks: String = (0..variant.fields.len())
            .map(|n| format!("{RUNTIME}::look!(f{n}, sink);"))
            .collect();
        format!(
            "{} => {{ sink.record({number}); {looks} }}",
            with_fields(krate, id, variant, |n| format!("f{n}"))
        )
    };
    let arms: String = krate[id].variants().iter().zip(first..).map(arm).collect();
    let header = impl_header(krate, id, &implemented, &[], &predicates);
    let (mut body, mut marker) = (format!("match self {{ {arms} }}"), String::new());
    if is_linked {
        body = format!("sink.shared(self, |_, sink| {body})");
        marker = impl_header(
            krate,
            id,
            &format!("{RUNTIME}::observe::Linked"),
            &[],
            &predicates,
        ) + " {}";
    }
    format!(
        "{header} {{ fn observe(&self, sink: &mut {RUNTIME}::observe::Sink) {{ {body} }} }} {marker}"
    )
}
