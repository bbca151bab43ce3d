//! What a caller sees of one run, in a form that is the same for every version of the crate.

use super::runner::Runner;
use super::workers::Outcome;
use crate::faults::describe;
use repok_api::generics::has_word;
use repok_api::view::Access;
use repok_generator::subject::{Format, Routine};
use repok_model::difference::Aspect;
use repok_model::expression::{call, record, tuple};
use repok_model::observed::{Observed, Source};
use repok_model::protocol::Fault;
use repok_source::ty::Ty;
use repok_source::{Crate, TypeId};
use std::collections::BTreeSet;
use std::fmt;

pub(super) enum Behaviour {
    /// The result, which has no name, and then each argument that it may have changed.
    Gives(Vec<Part>),
    Panics(String),
    /// It hangs or crashes, in these words. Which of the two can depend on the size of the stack.
    NeverReturns(String),
    KeepsLaw,
    BreaksLaw(String),
}

/// A value with its name, which is empty if only its position tells it from the others.
type Part = (String, Seen);

#[derive(Clone)]
pub(super) enum Seen {
    Plain(String),
    /// A text that is meant for people.
    Wording(Aspect, String),
    Unknown,
    /// A struct, a variant or a tuple.
    Composite {
        /// As it is written. The type may have another name in another version.
        path: String,
        variant: Option<String>,
        parts: Vec<Part>,
    },
    List {
        is_set: bool,
        items: Vec<Seen>,
    },
}

/// Reads the outcomes of one routine of one version.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    runner: &'a Runner<'a>,
    routine: &'a Routine,
    errors: &'a ErrorTypes,
    alike: Alike,
    is_in_error: bool,
}

/// The names of the error types of one version.
pub struct ErrorTypes(BTreeSet<String>);

/// What the two versions of a routine have in common.
#[derive(Clone, Copy)]
pub(super) struct Alike {
    pub(super) error_type: bool,
    pub(super) dependencies: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        runner: &'a Runner<'a>,
        errors: &'a ErrorTypes,
        routine: usize,
        alike: Alike,
    ) -> Reader<'a> {
        let plan = runner.program.plan;
        let routine = &plan.subject.routines[routine];
        let owner = plan.krate.owner(routine.function);
        Reader {
            runner,
            routine,
            errors,
            alike,
            is_in_error: owner.is_some_and(|owner| errors.has(&plan.krate[owner].declared.name)),
        }
    }

    /// `None` if the routine was never called, or if the run says nothing of it.
    pub(super) fn read(self, outcome: &Outcome) -> Option<Behaviour> {
        let plan = self.runner.program.plan;
        Some(match (outcome, &self.routine.law) {
            (Outcome::Unmade | Outcome::FailsInMaking(_), _) => return None,
            _ if outcome.is_forbidden() => return None,

            (Outcome::Gives(_), Some(_)) => Behaviour::KeepsLaw,
            (Outcome::Fails(Fault::Panic { message, .. }), Some(law)) if *message == law.breach => {
                Behaviour::BreaksLaw(message.clone())
            }
            (Outcome::Fails(fault @ (Fault::DroppedTwice | Fault::Leak)), _) => {
                Behaviour::BreaksLaw(describe(plan, fault))
            }
            // The functions that a law calls have routines of their own.
            (_, Some(_)) => return None,

            (Outcome::Gives(bytes), None) => Behaviour::Gives(self.results(bytes)?),
            (Outcome::Refuses(message) | Outcome::Fails(Fault::Panic { message, .. }), None) => {
                Behaviour::Panics(message.clone())
            }
            (Outcome::Fails(fault), None) => Behaviour::NeverReturns(describe(plan, fault)),
        })
    }

    fn results(self, bytes: &[u8]) -> Option<Vec<Part>> {
        let observed = Observed::decode(bytes, &self.runner.program.glue.records)?;
        let changed = self.routine.parameters.iter().filter(|it| it.can_change);
        let names = [""].into_iter().chain(changed.map(|it| it.name.as_str()));

        let mut parts: Vec<Part> = (names.map(String::from).zip(&observed))
            .map(|(name, value)| (name, self.value(value)))
            .collect();
        if matches!(self.routine.format, Some(Format::Receiver(string)) if string.contains('?')) {
            let (_, text) = parts.first_mut()?;
            *text = Seen::Wording(Aspect::Debug, text.to_string());
        }
        Some(parts)
    }

    fn value(self, observed: &Observed) -> Seen {
        let values = |items: &[Observed]| items.iter().map(|it| self.value(it)).collect();
        let variant = |name: &str, parts: Vec<Seen>| Seen::Composite {
            path: name.into(),
            variant: Some(name.into()),
            parts: parts.into_iter().map(|it| (String::new(), it)).collect(),
        };

        match observed {
            Observed::Literal(text) if !text.starts_with('"') => Seen::Plain(text.clone()),
            Observed::Literal(text) | Observed::Display(text) | Observed::Debug(text)
                if self.is_in_error =>
            {
                Seen::Wording(Aspect::Message, text.clone())
            }
            Observed::Debug(text) if self.may_show_private_fields(text) => {
                Seen::Wording(Aspect::Debug, text.clone())
            }
            Observed::Literal(text) | Observed::Display(text) | Observed::Debug(text) => {
                Seen::Plain(text.clone())
            }

            Observed::None => variant("None", Vec::new()),
            Observed::Wrapped("Err", _) if !self.alike.error_type => {
                variant("Err", vec![Seen::Unknown])
            }
            Observed::Wrapped("Err", error) => variant("Err", vec![self.in_error().value(error)]),
            Observed::Wrapped(name, inner) => variant(name, vec![self.value(inner)]),
            Observed::Tuple(items) => variant("", values(items)),
            Observed::List(source, items) => Seen::List {
                is_set: *source == Source::Set,
                items: values(items),
            },
            Observed::Record(number, fields) => self.record(*number, fields),
            Observed::Deref(inner) => self.value(inner),
            Observed::Opaque | Observed::Cycle | Observed::Panicked => Seen::Unknown,
        }
    }

    fn record(mut self, number: usize, fields: &[Observed]) -> Seen {
        let glue = &self.runner.program.glue;
        let path = glue.records[number].path.clone();
        let (ty, variant) = path.split_once("::").unzip();
        self.is_in_error |= self.errors.has(ty.unwrap_or(&path));

        let (names, values) = match (glue.looks.get(&number), fields) {
            (Some(looks), [Observed::Tuple(seen)]) => {
                let names = looks.iter().map(|look| match &look.access {
                    Access::Method(name) if looks.len() > 1 => format!("{name}()"),
                    Access::Field(name) => name.clone(),
                    Access::Sliced | Access::Target if looks.len() > 1 => "*".into(),
                    _ => String::new(),
                });
                (names.collect(), &seen[..])
            }
            _ if glue.records[number].braces => (glue.records[number].fields.clone(), fields),
            _ => (vec![String::new(); fields.len()], fields),
        };
        Seen::Composite {
            parts: (names.into_iter().zip(values))
                .map(|(name, value)| (name, self.value(value)))
                .collect(),
            variant: variant.map(String::from),
            path,
        }
    }

    fn in_error(self) -> Reader<'a> {
        Reader {
            is_in_error: true,
            ..self
        }
    }

    /// `Debug` is all that can be seen of a `Duration`, and tells its value. Of the crate's own types it may
    /// tell anything, and another version of a dependency may word it otherwise.
    fn may_show_private_fields(self, text: &str) -> bool {
        let mut is_unknown = false;
        self.routine.call.output.walk(&mut |part| {
            is_unknown |= match part {
                Ty::Foreign(..) => part.as_std().is_none() && !self.alike.dependencies,
                other => matches!(other, Ty::Other(_)),
            };
        });

        let mut types = self.runner.program.plan.krate.types.iter();
        is_unknown || types.any(|ty| has_word(text, &ty.declared.name))
    }
}

impl ErrorTypes {
    pub fn of(krate: &Crate) -> ErrorTypes {
        let name = |ty: TypeId| &krate[ty].declared.name;
        let is_error = |&ty: &TypeId| name(ty).ends_with("Error") || krate.implements(ty, "Error");
        ErrorTypes(
            krate
                .type_ids()
                .filter(is_error)
                .map(name)
                .cloned()
                .collect(),
        )
    }

    fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }
}

impl Behaviour {
    /// The most that a caller would notice if this became `other`. A panic's message is not noticed.
    pub(super) fn gap_to(&self, other: &Behaviour) -> Option<Aspect> {
        match (self, other) {
            (Behaviour::Gives(ours), Behaviour::Gives(theirs)) => {
                gap_in_order(ours.iter().map(|it| &it.1), theirs.iter().map(|it| &it.1))
            }
            (Behaviour::BreaksLaw(ours), Behaviour::BreaksLaw(theirs)) if ours != theirs => {
                Some(Aspect::Result)
            }
            _ if std::mem::discriminant(self) == std::mem::discriminant(other) => None,
            _ => Some(Aspect::Result),
        }
    }

    /// What sort of thing it does. Differences with other gists are likely to have other causes.
    pub(super) fn gist(&self) -> &'static str {
        match self {
            Behaviour::Gives(parts) => match parts.first() {
                Some((_, Seen::Composite { path, .. })) if path == "None" || path == "Err" => {
                    "fails"
                }
                _ => "gives",
            },
            Behaviour::Panics(_) => "panics",
            Behaviour::NeverReturns(_) => "never returns",
            Behaviour::KeepsLaw => "keeps",
            Behaviour::BreaksLaw(_) => "breaks",
        }
    }
}

impl Seen {
    /// Values that are seen in different ways cannot be compared, and so have no gap.
    fn gap_to(&self, other: &Seen) -> Option<Aspect> {
        use Seen::{Composite, List, Plain, Wording};
        match (self, other) {
            (Plain(ours), Plain(theirs)) => (ours != theirs).then_some(Aspect::Result),
            (Wording(aspect, ours), Wording(_, theirs) | Plain(theirs))
            | (Plain(ours), Wording(aspect, theirs)) => (ours != theirs).then_some(*aspect),

            (
                Composite {
                    variant: Some(ours),
                    ..
                },
                Composite {
                    variant: Some(theirs),
                    ..
                },
            ) if ours != theirs => Some(Aspect::Result),
            (Composite { parts: ours, .. }, Composite { parts: theirs, .. }) => {
                let gaps = ours.iter().enumerate().map(|(position, (name, value))| {
                    let partner = match name.as_str() {
                        "" => theirs.get(position),
                        _ => theirs.iter().find(|(other, _)| other == name),
                    };
                    value.gap_to(&partner?.1)
                });
                gaps.max().flatten()
            }

            (List { is_set, items }, List { items: theirs, .. }) => {
                gap_in_lists(items, theirs, *is_set)
            }
            _ => None,
        }
    }
}

fn gap_in_lists(ours: &[Seen], theirs: &[Seen], is_set: bool) -> Option<Aspect> {
    if ours.len() != theirs.len() {
        return Some(Aspect::Result);
    }
    let in_order = gap_in_order(ours, theirs)?;

    let [ours, theirs] = [ours, theirs].map(|items| {
        let mut sorted: Vec<&Seen> = items.iter().collect();
        sorted.sort_by_cached_key(|item| item.to_string());
        sorted
    });
    let sorted = gap_in_order(ours, theirs);
    if is_set {
        sorted
    } else {
        sorted.max(Some(Aspect::Order)).min(Some(in_order))
    }
}

fn gap_in_order<'s>(
    ours: impl IntoIterator<Item = &'s Seen>,
    theirs: impl IntoIterator<Item = &'s Seen>,
) -> Option<Aspect> {
    let pairs = ours.into_iter().zip(theirs);
    pairs.filter_map(|(ours, theirs)| ours.gap_to(theirs)).max()
}

impl fmt::Display for Behaviour {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Behaviour::Gives(parts) => {
                let mut texts = Vec::new();
                for (name, value) in parts {
                    texts.push(match name.as_str() {
                        "" => value.to_string(),
                        _ => format!("`{name}` becomes {value}"),
                    });
                }
                if texts.len() > 1 && texts[0] == "()" {
                    texts.remove(0);
                }
                write!(out, "{}", texts.join(", and "))
            }
            Behaviour::Panics(message) => {
                write!(
                    out,
                    "panics: {}",
                    message.lines().next().unwrap_or_default()
                )
            }
            Behaviour::KeepsLaw => write!(out, "keeps that law"),
            Behaviour::NeverReturns(words) | Behaviour::BreaksLaw(words) => write!(out, "{words}"),
        }
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Seen::Plain(text) | Seen::Wording(_, text) => text,
            Seen::Unknown => "_",
            Seen::Composite { path, parts, .. } => {
                let values: Vec<String> = parts.iter().map(|(_, it)| it.to_string()).collect();
                let names = parts.iter().map(|(name, _)| name.as_str());
                &match parts.first() {
                    _ if path.is_empty() => tuple(&values),
                    None => path.clone(),
                    Some((name, _)) if name.is_empty() => call(path, &values),
                    Some(_) => record(path, true, names.zip(values)),
                }
            }
            Seen::List { is_set, items } => {
                let items: Vec<String> = items.iter().map(Seen::to_string).collect();
                &match is_set {
                    true => format!("{{{}}}", items.join(", ")),
                    false => format!("[{}]", items.join(", ")),
                }
            }
        };
        out.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(is_set: bool, numbers: &[u8]) -> Seen {
        let items = numbers
            .iter()
            .map(|it| Seen::Plain(it.to_string()))
            .collect();
        Seen::List { is_set, items }
    }

    #[test]
    fn another_order_is_told_from_other_items() {
        let gap = |is_set, numbers| list(is_set, &[1, 2]).gap_to(&list(is_set, numbers));
        assert_eq!(gap(false, &[1, 2]), None);
        assert_eq!(gap(false, &[2, 1]), Some(Aspect::Order));
        assert_eq!(gap(false, &[2, 2]), Some(Aspect::Result));
        assert_eq!(gap(false, &[1, 2, 3]), Some(Aspect::Result));
        assert_eq!(gap(true, &[2, 1]), None);
    }

    #[test]
    fn fields_are_compared_by_name_where_both_have_them() {
        let point = |fields: &[(&str, &str)]| Seen::Composite {
            path: "Point".into(),
            variant: None,
            parts: (fields.iter())
                .map(|&(name, value)| (name.into(), Seen::Plain(value.into())))
                .collect(),
        };
        let old = point(&[("x", "1"), ("y", "2")]);
        assert_eq!(
            old.gap_to(&point(&[("z", "0"), ("y", "2"), ("x", "1")])),
            None
        );
        assert_eq!(
            old.gap_to(&point(&[("y", "1"), ("x", "2")])),
            Some(Aspect::Result)
        );
    }
}
