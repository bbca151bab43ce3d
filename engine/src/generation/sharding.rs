//! Generates one shard's part of a subject.
//!
//! Where it can, a shard takes a slice of every search, and leaves drafts of the tests for
//! `repok merge` to complete. Where searches cannot be sliced, whole routines are dealt out.

use super::{Generated, Generator};
use crate::search::Need;
use crate::stored::StoredSubject;
use repok_data::{Database, Draft, Piece};
use repok_model::Result;
use repok_model::settings::Method;
use repok_model::shard::Shard;
use repok_model::values::Setting;

/// Shards are for large runs, so their tests are limited only by what the database can count.
const MAX_TESTS: u64 = i64::MAX as u64;

impl Generator<'_> {
    /// Stores a shard's part of the subject, whose position in the command is `subject`.
    pub fn store_shard(
        &mut self,
        database: &Database,
        shard: Shard,
        subject: usize,
    ) -> Result<StoredSubject> {
        if self.can_be_sliced() {
            self.store_slices(database, shard)
        } else {
            self.store_dealt_routines(database, shard, subject)
        }
    }

    fn can_be_sliced(&self) -> bool {
        let plan = self.plan();
        let settings = &plan.settings;
        let is_by_fields = plan.subject.calls.is_none()
            && settings
                .method
                .is_none_or(|method| method == Method::Fields);

        // Each of these needs all the values of a search at once.
        let has_precondition = |&routine: &usize| plan.subject.routines[routine].pre.is_some();
        let filters = settings.prune_by.is_some()
            || !settings.choose.is_empty()
            || self.routines.iter().any(has_precondition);
        is_by_fields && !filters
    }

    /// Routines are dealt from the subject's position on, so that when many subjects have one
    /// routine each, they do not all fall to the first shard.
    fn store_dealt_routines(
        &mut self,
        database: &Database,
        shard: Shard,
        subject: usize,
    ) -> Result<StoredSubject> {
        // The chosen scope depends on all the routines, so it is settled before any is dropped.
        self.scope = Some(self.scope()?);

        let has_work = if self.routines.is_empty() {
            shard.has_position(subject)
        } else {
            self.routines = (subject..)
                .zip(&self.routines)
                .filter(|&(position, _)| shard.has_position(position))
                .map(|(_, &routine)| routine)
                .collect();
            !self.routines.is_empty()
        };
        if has_work {
            return self.store(database, MAX_TESTS);
        }

        self.note_work();
        Ok(StoredSubject::default())
    }

    fn store_slices(&mut self, database: &Database, shard: Shard) -> Result<StoredSubject> {
        let plan = self.plan();
        self.note_work();
        plan.note_source(database)?;

        let mut scoped = self.prepare(MAX_TESTS, Some(database))?;
        for need in scoped.needs.iter_mut().flatten() {
            need.shard = Some(shard);
        }
        let setting = self.setting(database, &scoped)?;

        let mut generated = Generated::default();
        for (position, needs) in scoped.needs.iter().enumerate() {
            self.generate(database, needs, &setting, &mut generated)?;
            if let Some(&routine) = self.routines.get(position) {
                let draft = self.draft(routine, needs, &setting);
                database.put_piece(
                    &format!("{setting:?} {}", draft.routine),
                    shard,
                    &setting.subject,
                    &plan.fingerprint,
                    &Piece::Draft(Box::new(draft)),
                )?;
            }
        }
        Ok(StoredSubject {
            generations: generated.into_generations(),
            sets: Vec::new(),
        })
    }

    fn draft(&self, routine: usize, needs: &[Need], setting: &Setting) -> Draft {
        let plan = self.plan();
        let routine = &plan.subject.routines[routine];
        let parameters = routine.parameters.iter().zip(needs);
        Draft {
            setting: setting.clone(),
            routine: routine.name.clone(),
            parameters: parameters
                .map(|(parameter, need)| (parameter.name.clone(), need.name_under(setting)))
                .collect(),
            recipe: plan.recipe(),
            fingerprint: plan.routine_fingerprint(routine),
        }
    }
}
