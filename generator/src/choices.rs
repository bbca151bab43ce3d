//! Parses `--choose`, which says which of a parameter's values are taken.

use crate::layout::Place;
use repok_model::suite::is_called;
use repok_model::{Error, Result};
use std::cell::Cell;

/// The most values that a choice may ask for.
const MAX_COUNT: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    All,
    Random(u64),
    /// In the order of the search, and with at most this size.
    First(u64, Option<u64>),
    Smallest(u64),
    Depth(u32),
}

#[derive(Default)]
pub struct Choices(Vec<Entry>);

struct Entry {
    text: String,
    /// A parameter's name, with its routine if that is given. Empty for every parameter.
    target: String,
    choice: Choice,
    used: Cell<bool>,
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

    fn parse(text: &str) -> Option<Choice> {
        if text == "all" {
            return Some(Choice::All);
        }
        let (name, numbers) = text.strip_suffix(')')?.split_once('(')?;
        let numbers: Vec<u64> = numbers
            .split(',')
            .map(|n| n.replace('_', "").parse().ok())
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

impl Choices {
    /// Of two choices for one thing, the later wins.
    pub fn parse(texts: &[String]) -> Result<Choices> {
        let mut entries: Vec<Entry> = Vec::new();
        for given in texts {
            let text = given.replace(char::is_whitespace, "");
            let (target, choice) = text.split_once('=').unwrap_or(("", &text));
            let choice = Choice::parse(choice).ok_or_else(|| {
                Error::usage(format!("malformed choice `{given}`")).help(format!(
                    "write random(N), smallest(N), first(N), first(N, SIZE), depth(D) or all, with N from 1 to {}; \
                     for one parameter, as in insert.key=smallest(5)",
                    repok_model::grouped(MAX_COUNT)
                ))
            })?;
            entries.retain(|earlier| earlier.target != target);
            entries.push(Entry {
                target: target.into(),
                choice,
                used: Cell::new(target.is_empty()),
                text,
            });
        }
        entries.sort_by(|a, b| a.text.cmp(&b.text));
        Ok(Choices(entries))
    }

    /// The choice that names a parameter most closely.
    pub fn of(&self, parameter: &Place) -> Option<Choice> {
        let is_on = |entry: &&Entry| match entry.target.rsplit_once('.') {
            Some((routine, name)) => {
                name == parameter.name && parameter.owners.iter().any(|own| is_called(own, routine))
            }
            None => entry.target.is_empty() || entry.target == parameter.name,
        };
        let all = self
            .0
            .iter()
            .filter(is_on)
            .inspect(|entry| entry.used.set(true));
        all.max_by_key(|entry| entry.target.len())
            .map(|entry| entry.choice)
    }

    /// Each choice, and whether a parameter has asked for it.
    pub fn usage(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0
            .iter()
            .map(|entry| (entry.text.as_str(), entry.used.get()))
    }
}

#[test]
fn the_closest_choice_wins_and_malformed_ones_are_refused() {
    let choices =
        Choices::parse(&["random(5)", "key=all", "add.key = first(2, 9)"].map(String::from))
            .unwrap();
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
