//! Finds the values of each part of a type, for `--part`, and suggests parts that would help.
//!
//! A part is a group of fields with a checker of its own. Its valid values are found once, each as
//! the *script* of choices that makes it. The real search then only combines scripts, where it
//! would otherwise search one part anew for each value of another.

use super::Searcher;
use super::need::Need;
use super::searched::{Caps, Cost, Searched, Way};
use crate::found::malformed;
use crate::too_large::past_limit;
use repok_generator::layout::{shrunk, with_objects};
use repok_generator::parts;
use repok_model::protocol::Goal;
use repok_model::shortcuts::Part;
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted, grouped};

/// The most values that one part may have.
const MAX_VALUES: u64 = 500_000;

/// Parts are looked for after a search of at least this many candidates.
const WORTH_SPLITTING: u64 = 10_000;
/// They are looked for in a space of this size, within this many candidates.
const SPLIT_SIZE: u32 = 3;
const SPLIT_CANDIDATES: u64 = 50_000;

pub(super) struct FoundParts {
    pub parts: Vec<Part>,
    cost: Cost,
}

impl Searcher<'_> {
    /// Tells the user if a search that rejected most of many candidates could be made in parts.
    pub fn suggest_parts(&mut self, need: &Need, searched: &Searched) -> Result<()> {
        let was_wasteful = searched.cost.explored >= WORTH_SPLITTING.max(3 * searched.valid);
        let could_be_split = need.is_of_subject()
            && self.plan().subject.shortcuts.parts.is_empty()
            && parts::structured_fields(&need.layout).len() > 1;
        if !was_wasteful || !could_be_split {
            return Ok(());
        }

        let small = need.reduced(shrunk, SPLIT_SIZE);
        let search = small.plain_search(Way::Resume, Goal::Fields);
        let caps = Caps::candidates(SPLIT_CANDIDATES);
        let sample = self.collect(&small, search, caps)?.searched;

        let answers = sample.answers.iter();
        let values: Vec<_> = answers
            .filter_map(|value| Vec::from_bytes(&value.0))
            .collect();
        let groups = parts::suggest(&small.layout, &values);
        if sample.is_complete && groups.len() > 1 {
            let flags: String = groups
                .iter()
                .map(|fields| format!(" --part '{}=CHECKER'", fields.join(",")))
                .collect();
            let text = format!(
                "a split: `{}` has parts that share no objects and vary by themselves. With a \
                 checker for each, fewer candidates are tried:\n            {flags}",
                self.type_name(need)
            );
            self.say_once("Suggesting", &text);
        }
        Ok(())
    }

    /// The values of each declared part. What finding them takes is added to `cost`.
    pub(super) fn parts(&mut self, need: &Need, cost: &mut Cost) -> Result<Vec<Part>> {
        let ty = self.type_name(need);
        let Some(found) = self.search_parts(need, self.preparation_caps())? else {
            let values = counted(MAX_VALUES, "value");
            let message = format!("a part of `{ty}` has more than {values}, or too long a search");
            return Err(past_limit(message));
        };

        if !found.parts.is_empty() {
            let count = |part: &Part| grouped(part.scripts.len() as u64);
            let counts: Vec<String> = found.parts.iter().map(count).collect();
            let text = format!(
                "the parts of `{ty}`: {} values from {}",
                counts.join(" and "),
                counted(found.cost.explored, "candidate")
            );
            self.say_once("Generated", &text);
        }
        *cost += found.cost;
        Ok(found.parts)
    }

    /// Searches for the values of each declared part. `None` if one search passes the caps.
    pub(super) fn search_parts(&mut self, need: &Need, caps: Caps) -> Result<Option<FoundParts>> {
        let declared = &self.plan().subject.shortcuts.parts;
        let caps = Caps {
            valid: MAX_VALUES,
            ..caps
        };

        let mut found = FoundParts {
            parts: Vec::new(),
            cost: Cost::default(),
        };
        for (part, fields) in declared.iter().zip(parts::resolve(declared, &need.layout)?) {
            let by_part = Need {
                input: part.input,
                ..need.clone()
            };
            let goal = Goal::Part {
                fields: fields.clone(),
            };
            let mut search = self.search_by_other(need, &by_part, goal)?;
            if let Some(most) = part.objects {
                search.space = with_objects(&need.layout.space, most);
            }
            let searched = self.collect(&by_part, search.clone(), caps)?.searched;
            if !searched.is_complete {
                return Ok(None);
            }

            // A limit on the part's objects is a claim too. One more object must add no value.
            if let Some(most) = part.objects {
                search.space = with_objects(&need.layout.space, most.saturating_add(1));
                let larger = self.collect(&by_part, search, caps)?.searched;
                if larger.answers.len() > searched.answers.len() || larger.valid > MAX_VALUES {
                    return Err(too_few_objects(&part.text, most));
                }
            }

            found.parts.push(Part {
                fields,
                scripts: sorted_scripts(&searched)?,
            });
            found.cost += searched.cost;
        }
        Ok(Some(found))
    }
}

fn sorted_scripts(searched: &Searched) -> Result<Vec<Vec<u32>>> {
    let mut scripts = Vec::new();
    for answer in &searched.answers {
        scripts.push(Vec::from_bytes(&answer.0).ok_or_else(malformed)?);
    }
    scripts.sort_unstable();
    Ok(scripts)
}

fn too_few_objects(part: &str, most: u32) -> Error {
    let objects = counted(most.into(), "object");
    Error::usage(format!(
        "the part `{part}` contradicts its checker, which accepts values of more than {objects}"
    ))
    .help("raise that number, or narrow the part's fields with --bound")
}
