//! Asks the compiler how to make the types of other crates that a subject holds.
//!
//! The source of those types is not read, so it is not known which traits they have. Each type
//! gets a site in a patch, with one form for each way that might make it. For a
//! `SmallVec<[u8; 4]>`, one form is in effect
//!
//! ```text
//! fn __repok_ask_0() { fn is<T: FromIterator<u8>>() {} is::<SmallVec<[u8; 4]>>() }
//! ```
//!
//! A form that does not compile gives way to the next. So once the patch builds, the form that a
//! site has come to is the answer.

use crate::layout::{check_buildable, is_listable};
use crate::subject::Subject;
use repok_api::build::{collected_item, string};
use repok_source::patch::{Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::ty::{Maker, Style, Ty};
use repok_source::{Crate, ROOT, RUNTIME};
use std::collections::BTreeMap;

pub struct Questions(Vec<Question>);

/// How can this type be made?
struct Question {
    /// The type without its generic arguments.
    head: Ty,
    site: SiteId,
    /// What each form of the site stands for.
    makers: Vec<Maker>,
}

impl Questions {
    /// The questions, and the patch to build for their answers. `None` if there is nothing to ask.
    pub fn ask(krate: &Crate, subject: &Subject) -> Option<(Questions, Patch)> {
        let opaque = opaque_types(krate, subject);
        if opaque.is_empty() {
            return None;
        }

        let mut editor = Editor::new(krate);
        let mut questions = Vec::new();
        for (number, (head, ty)) in opaque.into_iter().enumerate() {
            ty.walk(&mut |part| {
                if let Ty::User(id, _) = part {
                    editor.expose(&krate[*id].declared, subject.home);
                }
            });

            let ways = ways_to_make(krate, &ty);
            let forms = ways.iter().map(|way| way.form(krate, &ty, number));
            questions.push(Question {
                head,
                site: editor.append(subject.home, forms),
                makers: ways.into_iter().map(|way| way.maker).collect(),
            });
        }

        editor.append(ROOT, ["fn main() {}".into()]);
        Some((Questions(questions), editor.patch))
    }

    /// The maker of each type that has one, given the patch as it was when it built.
    pub fn answers(self, patch: &Patch) -> impl Iterator<Item = (Ty, Maker)> {
        self.0.into_iter().filter_map(|question| {
            let maker = question.makers.get(patch.position(question.site))?;
            Some((question.head, maker.clone()))
        })
    }
}

/// The types from outside the standard library that the inputs would leave at their `Default`,
/// by their heads.
fn opaque_types(krate: &Crate, subject: &Subject) -> BTreeMap<Ty, Ty> {
    let mut opaque = BTreeMap::new();
    for input in &subject.inputs {
        let Ok(layout) = check_buildable(krate, &input.ty, "") else {
            continue;
        };
        for (_, ty) in layout.findings.defaults {
            if ty.as_std().is_none() {
                opaque.insert(ty.head(), ty);
            }
        }
    }
    opaque
}

/// A way that might make a type.
struct Way {
    maker: Maker,
    /// The argument of the `FromIterator` or the `From` that it needs.
    source: Ty,
}

impl Way {
    /// A function that compiles only if `ty` can be made in this way.
    fn form(&self, krate: &Crate, ty: &Ty, number: usize) -> String {
        let needed = match self.maker {
            Maker::Entries | Maker::Items => "iter::FromIterator",
            _ => "convert::From",
        };
        let source = krate.write(&self.source, Style::Generated);
        let bound = format!("{RUNTIME}::std::{needed}<{source}>");

        let ty = krate.write(ty, Style::Generated);
        format!("fn __repok_ask_{number}() {{ fn is<T: {bound}>() {{}} is::<{ty}>() }}")
    }
}

/// The best way comes first.
fn ways_to_make(krate: &Crate, ty: &Ty) -> Vec<Way> {
    let arguments: Vec<Ty> = ty.arguments().into_iter().cloned().collect();
    let entry = arguments.get(..2).map(|pair| Ty::Tuple(pair.to_vec()));
    let byte = Ty::Scalar("u8".into());

    let candidates = [
        (Maker::Entries, entry),
        (Maker::Items, collected_item(ty)),
        (Maker::Inner, arguments.first().cloned()),
        (Maker::From(string()), Some(string())),
        (Maker::From(byte.clone()), Some(byte)),
    ];

    let mut ways = Vec::new();
    for (maker, source) in candidates {
        if let Some(source) = source
            && is_listable(krate, &source, ty)
        {
            ways.push(Way { maker, source });
        }
    }
    ways
}
