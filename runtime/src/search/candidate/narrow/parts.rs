//! Writes some fields of the root struct as a *script* of choices, and holds a search to known scripts.
//!
//! A script follows a walk from those fields, and numbers objects as it comes to them. So it depends neither on
//! the checker nor on the other fields. An arena's length belongs to no part.

use super::{Window, bit};
use crate::protocol::FieldNote;
use crate::search::candidate::plan::Class;
use crate::search::candidate::{Candidate, Flow, Impossible};
use crate::shortcuts::Part;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The objects that a walk has come to, each with the class of the links that lead to it.
type Seen = Vec<(Class, u32)>;

fn objects(seen: &Seen, class: Class) -> impl Iterator<Item = u32> {
    seen.iter()
        .filter(move |each| each.0.kind() == class.kind())
        .map(|each| each.1)
}

impl Candidate {
    /// Calls `decide` on each choice below these fields, which must leave it decided.
    fn walk(
        &mut self,
        fields: &[u32],
        seen: &mut Seen,
        mut decide: impl FnMut(&mut Self, u32, &Seen) -> Flow,
    ) -> Flow {
        let mut stack: Vec<u32> = fields
            .iter()
            .rev()
            .map(|field| self.cells[0].children.start + field)
            .collect();
        while let Some(id) = stack.pop() {
            let (class, node) = (self.cells[id as usize].class, self.cells[id as usize].node);
            if self.plans[node as usize].arena.is_some() {
                continue;
            }
            if class != Class::Product {
                decide(self, id, seen)?;
            }
            for child in self.cells[id as usize].children.clone().rev() {
                if !class.is_link() || seen.iter().all(|known| known.1 != child) {
                    seen.extend(class.is_link().then_some((class, child)));
                    stack.push(child);
                }
            }
        }
        Ok(())
    }

    /// Decides all that is below these fields, and gives its script.
    pub(crate) fn script(&mut self, fields: &[u32]) -> Result<Vec<u32>, Impossible> {
        self.script_with_objects(fields).map(|(script, _)| script)
    }

    fn script_with_objects(&mut self, fields: &[u32]) -> Result<(Vec<u32>, Seen), Impossible> {
        let (mut script, mut seen) = (Vec::new(), Seen::new());
        self.walk(fields, &mut seen, |this, id, seen| {
            this.decide_apart(id)?;
            let cell = &this.cells[id as usize];
            let target = cell
                .children
                .clone()
                .next()
                .filter(|_| cell.class.is_link());
            let number = |target| {
                objects(seen, cell.class)
                    .take_while(|&object| object != target)
                    .count() as u64
            };
            script.push(
                target.map_or(cell.alternative, |target| this.nulls(id) + number(target)) as u32,
            );
            Ok(())
        })?;
        Ok((script, seen))
    }

    /// Decides the fields of each part, to one of its scripts.
    pub(crate) fn read_parts(&mut self, parts: &[Part]) -> Flow {
        let mut seen = Seen::new();
        for part in parts {
            let (earlier, mut scripts, mut at) = (seen.clone(), &part.scripts[..], 0);
            self.walk(&part.fields, &mut seen, |this, id, _| {
                // The objects of the earlier parts come first among a link's alternatives.
                let (class, nulls) = (this.cells[id as usize].class, this.nulls(id));
                let skipped = if class.is_link() {
                    objects(&earlier, class).count() as u64
                } else {
                    0
                };
                let alternative = |script: &Vec<u32>| {
                    let own = script.get(at).map_or(u64::MAX, |&own| own.into());
                    if own < nulls {
                        own
                    } else {
                        own.saturating_add(skipped)
                    }
                };
                if this.cells[id as usize].is_undecided {
                    let (mut window, mut rest) = (
                        Window {
                            first: 0,
                            end: 0,
                            mask: 0,
                        },
                        scripts,
                    );
                    while let Some(next) = rest.first().map(alternative) {
                        (window.end, window.mask) =
                            (next.saturating_add(1), window.mask | bit(next));
                        rest = &rest[rest.partition_point(|script| alternative(script) <= next)..];
                    }
                    this.decide_within(id, window)?;
                }
                let taken = this.cells[id as usize].alternative;
                scripts = &scripts[scripts.partition_point(|script| alternative(script) < taken)..];
                scripts =
                    &scripts[..scripts.partition_point(|script| alternative(script) == taken)];
                at += 1;
                if scripts.is_empty() {
                    Err(Impossible)
                } else {
                    Ok(())
                }
            })?;
        }
        Ok(())
    }

    /// Everything must have been read, and the first `read` choices by the checker.
    pub(crate) fn describe_fields(&mut self, read: usize) -> Vec<FieldNote> {
        let count = self.cells[0].children.len().min(64) as u32;
        let fields: Vec<_> = (0..count)
            .filter_map(|field| self.script_with_objects(&[field]).ok())
            .collect();
        let mut notes = Vec::new();
        for ((script, seen), field) in fields.iter().zip(0..) {
            let mut hasher = DefaultHasher::new();
            script.hash(&mut hasher);
            let is_shared = |other: &Seen| {
                other
                    .iter()
                    .any(|each| seen.iter().any(|own| own.1 == each.1))
            };
            let shared = fields
                .iter()
                .zip(0..)
                .filter(|(other, _)| is_shared(&other.1))
                .map(|(_, at)| bit(at));
            let mut is_read = false;
            let _ = self.walk(&[field], &mut Seen::new(), |this, id, _| {
                is_read |= this.frames.iter().take(read).any(|frame| frame.cell == id);
                Ok(())
            });
            notes.push(FieldNote {
                hash: hasher.finish(),
                shares: shared.sum(),
                is_read,
            });
        }
        notes
    }
}
