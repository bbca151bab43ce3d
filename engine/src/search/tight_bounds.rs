//! Works out tight bounds, for `--structure`.
//!
//! A first search runs only the checker of the structure, and notes which alternatives each place
//! takes in some value that it accepts. The real search then tries no others.

use super::Searcher;
use super::need::Need;
use super::searched::{Caps, Cost};
use super::shortcuts::MAX_EXPLORED;
use crate::found::malformed;
use crate::too_large::past_limit;
use repok_data::Database;
use repok_model::id::{Digest, Fingerprint};
use repok_model::protocol::Goal;
use repok_model::shortcuts::TightBounds;
use repok_model::values::StoredBounds;
use repok_model::wire::Wire;
use repok_model::{Result, counted};

pub(super) struct FoundBounds {
    pub stored: StoredBounds,
    cpu_seconds: f64,
}

impl Searcher<'_> {
    /// The tight bounds of a need, from the database if it has them.
    pub(super) fn tight_bounds(
        &mut self,
        need: &Need,
        structure: &str,
        database: Option<&Database>,
        cost: &mut Cost,
    ) -> Result<TightBounds> {
        let fingerprint = self.bounds_fingerprint(need, structure);
        let mut reusable = None;
        if let Some(database) = database {
            let mut stored = database.tight_bounds(&fingerprint)?.into_iter();
            reusable = stored.find(|stored| stored.fits(&need.layout.space));
        }

        let (verb, stored) = match reusable {
            Some(stored) => ("Reusing", stored),
            None => {
                let Some(found) = self.search_tight_bounds(need, self.preparation_caps())? else {
                    let candidates = counted(MAX_EXPLORED, "candidate");
                    let message = format!("--structure `{structure}` has more than {candidates}");
                    return Err(past_limit(message));
                };
                if let Some(database) = database {
                    database.put_tight_bounds(&fingerprint, &found.stored)?;
                }
                cost.cpu_seconds += found.cpu_seconds;
                ("Computed", found.stored)
            }
        };
        // The candidates of reused bounds count too, so that `explored` is the same in every run.
        cost.explored += stored.explored;

        let text = format!(
            "tight bounds on {} of `{}`, from {}",
            counted(stored.bounds.count(), "field"),
            self.type_name(need),
            counted(stored.explored, "candidate")
        );
        self.say_once(verb, &text);
        Ok(stored.bounds)
    }

    /// Searches for the tight bounds of a need. `None` if that passes the caps.
    pub(super) fn search_tight_bounds(
        &mut self,
        need: &Need,
        caps: Caps,
    ) -> Result<Option<FoundBounds>> {
        let Some(input) = self.plan().subject.shortcuts.structure else {
            return Ok(None);
        };
        let by_structure = Need {
            input,
            ..need.clone()
        };
        let search = self.search_by_other(need, &by_structure, Goal::Bounds)?;
        let searched = self.collect(&by_structure, search, caps)?.searched;

        // Each batch answers with the bounds of its own values.
        let mut bounds = TightBounds::default();
        for answer in &searched.answers {
            bounds.add(&TightBounds::from_bytes(&answer.0).ok_or_else(malformed)?);
        }
        if !searched.is_complete {
            return Ok(None);
        }

        Ok(Some(FoundBounds {
            stored: StoredBounds {
                bounds,
                space: by_structure.layout.space,
                read_nodes: searched.read_nodes.into_iter().collect(),
                explored: searched.cost.explored,
            },
            cpu_seconds: searched.cost.cpu_seconds,
        }))
    }

    /// A digest of all that the bounds depend on, apart from the space.
    fn bounds_fingerprint(&self, need: &Need, structure: &str) -> Fingerprint {
        let plan = self.plan();
        let mut digest = Digest::of([
            &plan.fingerprint.0,
            &self.probed.program.executable.inputs,
            structure,
            &self.type_name(need),
        ]);
        for fact in &plan.subject.shortcuts.facts {
            digest.add(&fact.text);
        }
        digest.finish()
    }
}
