//! Writes some fields of the root struct as a *script* of choices, and holds a search to scripts
//! that are known.
//!
//! Fields that share no objects with the rest can be searched by themselves, as a *part*. The
//! search for the whole value then takes each part from its list of scripts.
//!
//! A script follows a walk from those fields, and numbers objects as it comes to them. So it
//! depends neither on the checker nor on the other fields. An arena's length belongs to no part.

use super::window::{Window, bit};
use crate::protocol::FieldNote;
use crate::search::candidate::plan::Role;
use crate::search::candidate::{Candidate, CellId, Flow, Impossible, ROOT};
use crate::shortcuts::Part;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The objects that a walk has come to, in that order.
#[derive(Clone, Default)]
struct Seen(Vec<SeenObject>);

#[derive(Clone)]
struct SeenObject {
    cell: CellId,
    /// The role of the link that first led to it.
    link: Role,
}

impl Seen {
    fn contains(&self, cell: CellId) -> bool {
        self.0.iter().any(|object| object.cell == cell)
    }

    fn overlaps(&self, other: &Seen) -> bool {
        other.0.iter().any(|object| self.contains(object.cell))
    }

    /// Those that a link of this role could lead to.
    fn targets_of(&self, link: Role) -> impl Iterator<Item = CellId> + use<'_> {
        let targets = self
            .0
            .iter()
            .filter(move |object| object.link.targets() == link.targets());
        targets.map(|object| object.cell)
    }
}

/// What a walk from some fields has found.
#[derive(Default)]
struct Walked {
    script: Vec<u32>,
    seen: Seen,
}

impl Candidate {
    /// Decides all that is below these fields, and gives its script.
    pub(crate) fn script(&mut self, fields: &[u32]) -> Result<Vec<u32>, Impossible> {
        Ok(self.write_script(fields)?.script)
    }

    /// Decides the fields of each part, to one of its scripts.
    pub(crate) fn read_parts(&mut self, parts: &[Part]) -> Flow {
        let mut seen = Seen::default();
        for part in parts {
            self.read_part(part, &mut seen)?;
        }
        Ok(())
    }

    /// Describes the first 64 fields of the root. Everything must have been read, and the first
    /// `read_depth` choices by the checker.
    pub(crate) fn describe_fields(&mut self, read_depth: usize) -> Vec<FieldNote> {
        let count = self.cells[ROOT as usize].children.len().min(64) as u32;
        let walks: Vec<Walked> = (0..count)
            .filter_map(|field| self.write_script(&[field]).ok())
            .collect();

        let mut notes = Vec::new();
        for (walked, field) in walks.iter().zip(0..) {
            let mut hasher = DefaultHasher::new();
            walked.script.hash(&mut hasher);

            let mut shares = 0;
            for (other, position) in walks.iter().zip(0..) {
                if walked.seen.overlaps(&other.seen) {
                    shares |= bit(position);
                }
            }

            let is_read = self.is_field_read(field, read_depth);
            notes.push(FieldNote {
                hash: hasher.finish(),
                shares,
                is_read,
            });
        }
        notes
    }

    /// Whether one of the first `depth` choices lies below a field.
    fn is_field_read(&mut self, field: u32, depth: usize) -> bool {
        let mut is_read = false;
        let _ = self.walk(&[field], &mut Seen::default(), |candidate, id, _| {
            is_read |= candidate
                .frames
                .iter()
                .take(depth)
                .any(|frame| frame.cell == id);
            Ok(())
        });
        is_read
    }

    fn write_script(&mut self, fields: &[u32]) -> Result<Walked, Impossible> {
        let mut walked = Walked::default();
        self.walk(fields, &mut walked.seen, |candidate, id, seen| {
            candidate.decide_apart(id)?;

            let cell = &candidate.cells[id as usize];
            let alternative = match cell.target() {
                Some(target) if cell.role.is_link() => {
                    let earlier = seen
                        .targets_of(cell.role)
                        .take_while(|&object| object != target);
                    candidate.nulls(id) + earlier.count() as u64
                }
                _ => cell.alternative,
            };
            walked.script.push(alternative as u32);
            Ok(())
        })?;
        Ok(walked)
    }

    /// The scripts are sorted, so they serve as a trie: those that agree with the choices made so
    /// far are one slice, and what they have next are the alternatives of the next choice.
    fn read_part(&mut self, part: &Part, seen: &mut Seen) -> Flow {
        let of_earlier_parts = seen.clone();
        let mut scripts = &part.scripts[..];
        let mut position = 0;

        self.walk(&part.fields, seen, |candidate, id, _| {
            // The objects of the earlier parts come first among a link's alternatives.
            let role = candidate.cells[id as usize].role;
            let nulls = candidate.nulls(id);
            let skipped = if role.is_link() {
                of_earlier_parts.targets_of(role).count() as u64
            } else {
                0
            };
            let alternative = |script: &Vec<u32>| {
                let written = script
                    .get(position)
                    .map_or(u64::MAX, |&written| written.into());
                if written < nulls {
                    written
                } else {
                    written.saturating_add(skipped)
                }
            };

            if candidate.cells[id as usize].is_undecided {
                candidate.decide_within(id, window_of(scripts, alternative))?;
            }

            let taken = candidate.cells[id as usize].alternative;
            scripts = &scripts[scripts.partition_point(|script| alternative(script) < taken)..];
            scripts = &scripts[..scripts.partition_point(|script| alternative(script) == taken)];
            position += 1;
            if scripts.is_empty() {
                Err(Impossible)
            } else {
                Ok(())
            }
        })
    }

    /// Calls `decide` on each choice below these fields, depth first. It must leave that decided.
    fn walk(
        &mut self,
        fields: &[u32],
        seen: &mut Seen,
        mut decide: impl FnMut(&mut Self, CellId, &Seen) -> Flow,
    ) -> Flow {
        let first_field = self.cells[ROOT as usize].children.start;
        let mut stack: Vec<CellId> = fields
            .iter()
            .rev()
            .map(|field| first_field + field)
            .collect();

        while let Some(id) = stack.pop() {
            let cell = &self.cells[id as usize];
            let role = cell.role;
            if self.plans[cell.node as usize].arena.is_some() {
                continue;
            }
            if role != Role::Product {
                decide(self, id, seen)?;
            }

            let cell = &self.cells[id as usize];
            if !role.is_link() {
                stack.extend(cell.children.clone().rev());
            } else if let Some(target) = cell.target().filter(|&target| !seen.contains(target)) {
                seen.0.push(SeenObject {
                    cell: target,
                    link: role,
                });
                stack.push(target);
            }
        }
        Ok(())
    }
}

/// The alternatives that some script takes. The scripts must be sorted by those.
fn window_of(mut scripts: &[Vec<u32>], alternative: impl Fn(&Vec<u32>) -> u64) -> Window {
    let mut window = Window::EMPTY;
    while let Some(next) = scripts.first().map(&alternative) {
        window.end = next.saturating_add(1);
        window.mask |= bit(next);
        scripts = &scripts[scripts.partition_point(|script| alternative(script) <= next)..];
    }
    window
}
