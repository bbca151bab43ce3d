//! Reads the crates of a workspace, and seeds their mutants.

use super::Own;
use crate::Context;
use repok_harness::suite::Edit;
use repok_model::Result;
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_mutator::Seeded;
use repok_source::cfg::Cfg;
use repok_source::patch::SiteId;
use repok_source::scaffold::Editor;
use repok_source::{Crate, FunctionId, RUNTIME, Target, form};
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

/// One for each of the workspace's units.
pub struct Crates<'a> {
    own: &'a Own,
    pub all: Vec<Crate>,
}

/// The crates that have mutants, with their edits.
#[derive(Default)]
pub(super) struct Seeding<'a> {
    pub(super) edits: Vec<Edit<'a>>,
    /// For each edit, its position among the units.
    pub(super) units: Vec<usize>,
    /// Each with the position of its edit.
    pub(super) mutants: Vec<(usize, Seeded)>,
    /// The site that notes each function's entry, in the order of their numbers.
    pub(super) entries: Vec<(usize, FunctionId, SiteId)>,
    /// The numbers that are in use, for entries and sites.
    pub(super) numbers: u32,
}

impl<'a> Crates<'a> {
    pub fn read(context: &Context, own: &'a Own) -> Result<Crates<'a>> {
        let mut crates = Crates {
            own,
            all: Vec::new(),
        };
        for unit in &own.workspace.units {
            let (krate, is_shared) = crates.load(crates.all.len(), &unit.target)?;
            for (location, why) in krate
                .unread
                .iter()
                .filter(|(_, why)| !is_shared || !why.contains("used twice"))
            {
                context.status("Skipping", &format!("{location}: {why}"));
            }
            crates.all.push(krate);
        }
        own.selection
            .check(&own.workspace.root, &crates.all)
            .map(|()| crates)
    }

    /// A file belongs to the first unit that has it. True if this one has had to leave one.
    fn load(&self, unit: usize, target: &Target) -> Result<(Crate, bool)> {
        let is_shared = std::cell::Cell::new(false);
        let read = |path: &Path| {
            if self.all[..unit]
                .iter()
                .flat_map(|krate| &krate.files)
                .any(|file| Path::new(&file.path) == path)
            {
                is_shared.set(true);
                return if path == target.root {
                    Ok(String::new())
                } else {
                    Err(ErrorKind::NotFound.into())
                };
            }
            self.own
                .workspace
                .text(path)
                .ok_or(ErrorKind::NotFound.into())
        };
        Ok((Crate::load(target, &read)?, is_shared.get()))
    }

    fn seed_one(&self, editor: &mut Editor) -> Vec<Seeded> {
        let (krate, root, selection) =
            (editor.krate, &self.own.workspace.root, &self.own.selection);
        let mut mutants = repok_mutator::seed_wherever(editor, |declared, parent, code| {
            selection.wants_item(root, krate, declared, parent, code)
        });
        mutants.retain(|seeded| selection.wants(root, &seeded.mutant));
        mutants
    }

    pub fn list(&self) -> Vec<Mutant> {
        self.all
            .iter()
            .flat_map(|krate| self.seed_one(&mut Editor::for_own_tests(krate, 0)))
            .map(|seeded| seeded.mutant)
            .collect()
    }

    pub(super) fn seed(&self) -> Seeding<'_> {
        let functions = self
            .all
            .iter()
            .map(|krate| krate.functions.len() as u32)
            .sum();
        let mut seeding = Seeding {
            numbers: functions,
            ..Seeding::default()
        };
        for (unit, krate) in self.all.iter().enumerate() {
            let (mut editor, edit, first) = (
                Editor::for_own_tests(krate, seeding.numbers),
                seeding.edits.len(),
                seeding.entries.len(),
            );
            let entry = |(function, number)| {
                (
                    edit,
                    function,
                    editor.on_entry(
                        function,
                        vec![form![format!("{RUNTIME}::probe::took({number});")]],
                    ),
                )
            };
            let entries = Vec::from_iter(
                krate
                    .function_ids()
                    .filter(|&id| krate.is_product(id))
                    .zip(first..)
                    .map(entry),
            );
            let mutants = self.seed_one(&mut editor);
            if !mutants.is_empty() {
                seeding.numbers = editor.patch.number(editor.patch.next_id());
                seeding
                    .mutants
                    .extend(mutants.into_iter().map(|mutant| (edit, mutant)));
                seeding.entries.extend(entries);
                seeding.edits.push(Edit {
                    krate,
                    patch: editor.patch,
                });
                seeding.units.push(unit);
            }
        }
        seeding
    }

    /// The mutants that `cfg` removes, given the options that each unit was really built with.
    pub(super) fn inactive(
        &self,
        seeding: &Seeding,
        options: &[Option<Cfg>],
    ) -> Result<BTreeSet<MutantId>> {
        let mut inactive = BTreeSet::new();
        for (edit, &unit) in seeding.units.iter().enumerate() {
            let own = seeding
                .mutants
                .iter()
                .filter(|mutant| mutant.0 == edit)
                .map(|mutant| &mutant.1);
            let (target, id) = (&self.own.workspace.units[unit].target, |seeded: &Seeded| {
                seeded.mutant.id.clone()
            });
            match &options[unit] {
                None => inactive.extend(own.map(id)),
                Some(cfg) if *cfg == target.cfg => {
                    inactive.extend(own.filter(|seeded| !seeded.is_active).map(id))
                }
                Some(cfg) => {
                    let (krate, _) = self.load(
                        unit,
                        &Target {
                            cfg: cfg.clone(),
                            ..target.clone()
                        },
                    )?;
                    let again = self.seed_one(&mut Editor::for_own_tests(&krate, 0));
                    let active =
                        BTreeSet::from_iter(again.iter().filter(|seeded| seeded.is_active).map(id));
                    inactive.extend(own.map(id).filter(|id| !active.contains(id)));
                }
            }
        }
        Ok(inactive)
    }
}
