//! Asks the compiler whether `FromIterator` or `From` can make the types of other crates that a subject holds.

use crate::layout::{check_buildable, is_listable, string};
use crate::subject::Subject;
use repok_source::patch::{Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::ty::{Maker, Style, Ty};
use repok_source::{Crate, ROOT, RUNTIME};
use std::collections::BTreeMap;

/// For each type, a site whose forms compile only if one of its makers does.
pub struct Questions(Vec<(Ty, SiteId, Vec<Maker>)>);

impl Questions {
    /// `None` if there is nothing to ask.
    pub fn ask(krate: &Crate, subject: &Subject) -> Option<(Questions, Patch)> {
        let layouts = subject
            .inputs
            .iter()
            .filter_map(|input| check_buildable(krate, &input.ty, "").ok());
        let opaque = layouts
            .flat_map(|layout| layout.findings.defaults)
            .filter(|(_, ty)| ty.as_std().is_none());
        let opaque: BTreeMap<Ty, Ty> = opaque.map(|(_, ty)| (ty.head(), ty)).collect();
        if opaque.is_empty() {
            return None;
        }
        let (mut editor, mut questions) = (Editor::new(krate), Vec::new());
        for (number, (head, ty)) in opaque.into_iter().enumerate() {
            ty.walk(&mut |part| {
                if let Ty::User(id, _) = part {
                    editor.expose(&krate[*id].declared, subject.home);
                }
            });
            let (makers, bounds): (Vec<Maker>, Vec<String>) = ways(krate, &ty).into_iter().unzip();
            let written = krate.write(&ty, Style::Generated);
            let form = |bound| {
                format!(
                    "fn __repok_ask_{number}() {{ fn is<T: {bound}>() {{}} is::<{written}>() }}"
                )
            };
            questions.push((
                head,
                editor.append(subject.home, bounds.into_iter().map(form)),
                makers,
            ));
        }
        editor.append(ROOT, ["fn main() {}".into()]);
        Some((Questions(questions), editor.patch))
    }

    pub fn answers(self, patch: &Patch) -> impl Iterator<Item = (Ty, Maker)> {
        self.0.into_iter().filter_map(|(head, site, makers)| {
            Some((head, makers.get(patch.position(site))?.clone()))
        })
    }
}

/// The ways that might make a type, best first, each with the bound that it needs.
fn ways(krate: &Crate, ty: &Ty) -> Vec<(Maker, String)> {
    let arguments: Vec<Ty> = ty.arguments().into_iter().cloned().collect();
    let (first, byte) = (arguments.first().cloned(), Ty::Scalar("u8".into()));
    let ways = [
        (
            Maker::Entries,
            arguments.get(..2).map(|entry| Ty::Tuple(entry.to_vec())),
        ),
        (
            Maker::Items,
            first.clone().map(|item| {
                if let Ty::Array(item, _) = item {
                    *item
                } else {
                    item
                }
            }),
        ),
        (Maker::Inner, first),
        (Maker::From(string()), Some(string())),
        (Maker::From(byte.clone()), Some(byte)),
    ];
    let with_bound = |(maker, source): (Maker, Option<Ty>)| {
        let bound = if matches!(maker, Maker::Entries | Maker::Items) {
            "iter::FromIterator"
        } else {
            "convert::From"
        };
        Some((
            maker,
            format!(
                "{RUNTIME}::std::{bound}<{}>",
                krate.write(
                    &source.filter(|source| is_listable(krate, source, ty))?,
                    Style::Generated
                )
            ),
        ))
    };
    ways.into_iter().filter_map(with_bound).collect()
}
