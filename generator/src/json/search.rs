//! Korat's search on JSON: the slot that the checker read last is the first to get its next alternative.
//!
//! JSON is a tree, so no two candidates are the same but for the names of their objects.

use super::Shapes;
use super::candidate::{Candidate, Choices, Part};
use repok_model::rng::Rng;
use repok_model::{Error, Result};

/// The first rejections are all checked for reads that were left out, and after those one in so many.
const FIRST_CHECKED: u64 = 200;
const THEN_ONE_IN: u64 = 50;

pub struct Verdict {
    pub is_valid: bool,
    /// JSON Pointers, in the order of their first reading. `None` stands for everything.
    pub read: Option<Vec<String>>,
}

pub trait Checker {
    fn check(&mut self, value: &serde_json::Value) -> Result<Verdict>;

    /// Takes the candidate that has just been found valid.
    fn keep(&mut self, candidate: &Candidate) -> Result<()>;
}

struct Search<'a> {
    shapes: &'a Shapes,
    choices: Choices,
    /// The pointer and the slot of each choice, in the order in which they were read.
    stack: Vec<(String, usize)>,
    rejected: u64,
    rng: Rng,
}

impl Shapes {
    /// Gives the number of candidates that were explored.
    pub fn search(&self, checker: &mut dyn Checker) -> Result<u64> {
        let mut search = Search {
            shapes: self,
            choices: Choices::new(),
            stack: Vec::new(),
            rejected: 0,
            rng: Rng(0),
        };

        let mut explored = 0;
        loop {
            let candidate = self.build(&search.choices);
            if self.allows(&candidate.objects) {
                explored += 1;
                search.explore(&candidate, checker)?;
            } else if self.allows(&candidate.fixed_objects) {
                // Another alternative of some open slot may take its objects from another pool.
                let takes_objects =
                    |part: &&Part| part.is_open && self.slots[part.slot][0].cost > 0;
                search.choose(candidate.parts.iter().find(takes_objects));
                continue;
            }

            if !search.advance() {
                return Ok(explored);
            }
        }
    }

    fn allows(&self, objects: &[u32]) -> bool {
        self.pools
            .iter()
            .zip(objects)
            .all(|(pool, &count)| count <= pool.max)
    }
}

impl Search<'_> {
    fn explore(&mut self, candidate: &Candidate, checker: &mut dyn Checker) -> Result<()> {
        let Verdict { is_valid, read } = checker.check(&candidate.value)?;
        for pointer in read.iter().flatten() {
            // To read a part is to read all that hold it.
            let holds_it = |part: &&Part| {
                let rest = pointer.strip_prefix(&part.pointer);
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            self.choose(candidate.parts.iter().filter(holds_it));
        }

        if is_valid || read.is_none() {
            self.choose(&candidate.parts);
        } else {
            self.check_reads(candidate, checker)?;
        }

        let mut pools = self.shapes.pools.iter().zip(&candidate.objects);
        if is_valid && pools.all(|(pool, &count)| count >= pool.min) {
            checker.keep(candidate)?;
        }
        Ok(())
    }

    /// Gives each part that is open its first alternative, so that the others will be tried.
    fn choose<'p>(&mut self, parts: impl IntoIterator<Item = &'p Part>) {
        for part in parts {
            if part.is_open && !self.choices.contains_key(&part.pointer) {
                self.choices.insert(part.pointer.clone(), 0);
                self.stack.push((part.pointer.clone(), part.slot));
            }
        }
    }

    /// False if every choice has had its last alternative.
    fn advance(&mut self) -> bool {
        while let Some((pointer, slot)) = self.stack.pop() {
            let next = self.choices.remove(&pointer).map_or(0, |chosen| chosen + 1);
            if next < self.shapes.slots[slot].len() {
                self.choices.insert(pointer.clone(), next);
                self.stack.push((pointer, slot));
                return true;
            }
        }
        false
    }

    /// A checker that leaves a read out would have valid values skipped. So some of the candidates that
    /// its rejections prune are put to it all the same.
    fn check_reads(&mut self, rejected: &Candidate, checker: &mut dyn Checker) -> Result<()> {
        self.rejected += 1;
        let is_unread = |part: &&Part| part.is_open && !self.choices.contains_key(&part.pointer);
        let unread: Vec<&Part> = rejected.parts.iter().filter(is_unread).collect();
        if unread.is_empty()
            || (self.rejected > FIRST_CHECKED && !self.rejected.is_multiple_of(THEN_ONE_IN))
        {
            return Ok(());
        }

        let part = unread[self.rng.below(unread.len() as u64) as usize];
        let others = self.shapes.slots[part.slot].len() as u64 - 1;
        let mut choices = self.choices.clone();
        choices.insert(part.pointer.clone(), 1 + self.rng.below(others) as usize);

        let pruned = self.shapes.build(&choices);
        if !checker.check(&pruned.value)?.is_valid {
            return Ok(());
        }
        Err(Error::usage(format!(
            "the checker does not list `{}` as read, but that changes its answer\n  it rejects {}\n  it accepts {}",
            part.pointer, rejected.value, pruned.value
        ))
        .help("list every part that the answer depends on in `read`, or leave `read` out"))
    }
}
