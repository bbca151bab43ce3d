//! The choices of `--choose`, which say which of a parameter's values are taken.

use crate::layout::Place;
use repok_model::{Error, Result, grouped};
use std::cell::Cell;

/// The most values that a choice may ask for.
const MAX_COUNT: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    All,
    /// This many, drawn at random.
    Random(u64),
    /// This many in the order of the search, and with at most this size.
    First(u64, Option<u64>),
    /// This many, the smallest first.
    Smallest(u64),
    /// All that are at most this deep.
    Depth(u32),
}

impl Choice {
    /// The most values that it takes, if it says.
    pub fn count(self) -> Option<u64> {
        match self {
            Choice::Random(count) | Choice::First(count, _) | Choice::Smallest(count) => {
                Some(count)
            }
            Choice::All | Choice::Depth(_) => None,
        }
    }

    /// Parses a text with no spaces, such as `first(3,9)`.
    fn parse(text: &str) -> Option<Choice> {
        if text == "all" {
            return Some(Choice::All);
        }

        let (name, arguments) = text.strip_suffix(')')?.split_once('(')?;
        let numbers: Vec<u64> = arguments
            .split(',')
            .map(|number| number.replace('_', "").parse().ok())
            .collect::<Option<_>>()?;

        Some(match (name, &numbers[..]) {
            ("depth", &[depth]) => Choice::Depth(depth.try_into().ok()?),
            ("random", &[count @ 1..=MAX_COUNT]) => Choice::Random(count),
            ("smallest", &[count @ 1..=MAX_COUNT]) => Choice::Smallest(count),
            ("first", &[count @ 1..=MAX_COUNT]) => Choice::First(count, None),
            ("first", &[count @ 1..=MAX_COUNT, size]) => Choice::First(count, Some(size)),
            _ => return None,
        })
    }
}

/// All the user's choices. Each notes whether a parameter asked for it, to catch typos.
#[derive(Default)]
pub struct Choices(Vec<Entry>);

impl Choices {
    /// Of two choices for one thing, the later wins.
    pub fn parse(texts: &[String]) -> Result<Choices> {
        let mut entries: Vec<Entry> = Vec::new();
        for text in texts {
            let entry = Entry::parse(text).ok_or_else(|| malformed(text))?;
            entries.retain(|earlier| earlier.target != entry.target);
            entries.push(entry);
        }

        entries.sort_by(|a, b| a.text.cmp(&b.text));
        Ok(Choices(entries))
    }

    /// The choice that names a parameter most closely: `insert.key=…` wins over `key=…`, and that
    /// over a choice for every parameter.
    pub fn of(&self, parameter: &Place) -> Option<Choice> {
        let fitting = self.0.iter().filter(|entry| entry.is_on(parameter));
        for entry in fitting.clone() {
            entry.is_used.set(true);
        }

        let closest = fitting.max_by_key(|entry| entry.target.len())?;
        Some(closest.choice)
    }

    /// Each choice, and whether a parameter has asked for it.
    pub fn usage(&self) -> impl Iterator<Item = (&str, bool)> {
        let entries = self.0.iter();
        entries.map(|entry| (entry.text.as_str(), entry.is_used.get()))
    }
}

struct Entry {
    /// What the user wrote, without spaces.
    text: String,
    /// A parameter's name, with its routine if that is given. Empty for every parameter.
    target: String,
    choice: Choice,
    is_used: Cell<bool>,
}

impl Entry {
    fn parse(text: &str) -> Option<Entry> {
        let text = text.replace(char::is_whitespace, "");
        let (target, choice) = text.split_once('=').unwrap_or(("", &text));

        Some(Entry {
            target: target.into(),
            choice: Choice::parse(choice)?,
            // With no name in it, there is nothing that could be misspelt.
            is_used: Cell::new(target.is_empty()),
            text,
        })
    }

    fn is_on(&self, parameter: &Place) -> bool {
        match self.target.rsplit_once('.') {
            Some((routine, name)) => parameter.is_called(routine, name),
            None => self.target.is_empty() || self.target == parameter.name,
        }
    }
}

fn malformed(text: &str) -> Error {
    Error::usage(format!("malformed choice `{text}`")).help(format!(
        "write random(N), smallest(N), first(N), first(N, SIZE), depth(D) or all, with N from 1 \
         to {}; for one parameter, as in insert.key=smallest(5)",
        grouped(MAX_COUNT)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_choice_wins() {
        let texts = ["random(5)", "key=all", "add.key = first(2, 9)"].map(String::from);
        let choices = Choices::parse(&texts).unwrap();
        let of = |routine: &str, name: &str| {
            choices.of(&Place {
                owners: vec![routine.into()],
                name: name.into(),
                location: None,
            })
        };

        assert_eq!(of("Set::add", "key"), Some(Choice::First(2, Some(9))));
        assert_eq!(of("Set::has", "key"), Some(Choice::All));
        assert_eq!(of("Set::add", "self"), Some(Choice::Random(5)));
    }

    #[test]
    fn malformed_choices_are_refused() {
        for text in [
            "",
            "random",
            "random()",
            "random(0)",
            "random(-1)",
            "first(1,2,3)",
            "k=best(3)",
            "smallest(2000000)",
        ] {
            assert!(Choices::parse(&[text.into()]).is_err(), "{text}");
        }
    }
}
