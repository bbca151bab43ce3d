//! Reads the crates of a workspace, and seeds their mutants.
//!
//! All crates of a build note what they reach in one table, so their probes share one range of
//! numbers. The entries of functions come first, and then the sites of each crate in turn.

use super::OwnTests;
use crate::Context;
use crate::seeding::{ItemFilter, Targets, seed};
use repok_harness::suite::{Edit, Unit, Workspace};
use repok_model::Result;
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_mutator::{Regions, Seeded};
use repok_source::cfg::Cfg;
use repok_source::patch::SiteId;
use repok_source::scaffold::Editor;
use repok_source::{Crate, FunctionId, MacroPart, RUNTIME, Target, Unread, UnreadCode, form};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::io;
use std::path::Path;

pub struct Crates<'a> {
    own_tests: &'a OwnTests,
    /// What each crate was read as.
    targets: Vec<Target>,
    /// One for each of the workspace's units.
    pub all: Vec<Crate>,
}

/// The edits that put all mutants into one build.
#[derive(Default)]
pub(super) struct Seeding<'a> {
    /// One for each crate that has mutants.
    pub edits: Vec<Edit<'a>>,
    /// For each edit, the position of its crate among the workspace's units.
    units: Vec<usize>,
    pub mutants: Vec<Placed>,
    /// In the order of their numbers.
    pub entries: Vec<Entry>,
    /// How many numbers are in use, for entries and sites together.
    pub numbers: u32,
}

/// A mutant, with the position of the edit that holds it.
pub(super) struct Placed {
    pub edit: usize,
    pub seeded: Seeded,
}

/// The probe that notes when a function is entered.
pub(super) struct Entry {
    pub edit: usize,
    pub function: FunctionId,
    pub site: SiteId,
}

struct Loaded {
    krate: Crate,
    /// Whether it has had to leave a file to an earlier unit.
    shares_files: bool,
}

impl<'a> Crates<'a> {
    /// Parses every unit, and checks the user's filters against them.
    pub fn read(context: &Context, own_tests: &'a OwnTests) -> Result<Crates<'a>> {
        let units = own_tests.workspace.units.iter();
        Crates::read_as(
            context,
            own_tests,
            units.map(|unit| unit.target.clone()).collect(),
        )
    }

    /// The crates once more, if the `options` that they were really built with have led the compiler
    /// to files that were not read. That takes a `#[cfg_attr(…, path = …)]`.
    pub(super) fn corrected(
        &self,
        context: &Context,
        options: &[Option<Cfg>],
    ) -> Result<Option<Crates<'a>>> {
        let mut targets = self.targets.clone();
        let mut has_missed_files = false;
        for (unit, (target, real)) in targets.iter_mut().zip(options).enumerate() {
            let Some(real) = real.as_ref().filter(|real| **real != target.cfg) else {
                continue;
            };
            target.cfg = real.clone();

            let read = &self.all[unit].files;
            if read.iter().any(|file| file.text.contains("cfg_attr")) {
                let mut compiled = self.load(unit, target)?.krate.files.into_iter();
                has_missed_files |= compiled.any(|file| read.iter().all(|it| it.path != file.path));
            }
        }

        let reread = || Crates::read_as(context, self.own_tests, targets);
        has_missed_files.then(reread).transpose()
    }

    fn read_as(
        context: &Context,
        own_tests: &'a OwnTests,
        targets: Vec<Target>,
    ) -> Result<Crates<'a>> {
        let workspace = &own_tests.workspace;
        let mut crates = Crates {
            own_tests,
            targets: targets.clone(),
            all: Vec::new(),
        };

        for (position, target) in targets.iter().enumerate() {
            let loaded = crates.load(position, target)?;
            for Unread { location, code } in &loaded.krate.unread {
                // A file that an earlier unit has is mutated there, and so is not skipped.
                if !(loaded.shares_files && matches!(code, UnreadCode::Module { .. })) {
                    context.status("Skipping", &format!("{location}: {code}"));
                }
            }
            crates.all.push(loaded.krate);
        }

        own_tests.selection.check(&workspace.root, &crates.all)?;
        Ok(crates)
    }

    /// The mutants that the user's filters leave.
    pub fn list(&self) -> Vec<Mutant> {
        self.all
            .iter()
            .flat_map(|krate| self.seed_crate(&mut Editor::for_own_tests(krate, 0)))
            .map(|seeded| seeded.mutant)
            .collect()
    }

    pub(super) fn seed(&self) -> Seeding<'_> {
        let functions = self.all.iter().map(|krate| krate.functions.len() as u32);
        let mut seeding = Seeding {
            numbers: functions.sum(),
            ..Seeding::default()
        };

        for (unit, krate) in self.all.iter().enumerate() {
            let edit = seeding.edits.len();
            let mut editor = Editor::for_own_tests(krate, seeding.numbers);
            let entries = probe_entries(&mut editor, edit, seeding.entries.len());
            let mutants = self.seed_crate(&mut editor);
            if mutants.is_empty() {
                continue;
            }

            seeding.numbers = editor.patch.number(editor.patch.next_id());
            seeding
                .mutants
                .extend(mutants.into_iter().map(|seeded| Placed { edit, seeded }));
            seeding.entries.extend(entries);
            seeding.units.push(unit);
            seeding.edits.push(Edit {
                krate,
                patch: editor.patch,
            });
        }
        seeding
    }

    /// The mutants that `cfg` removes, given the `options` that each unit was really built with.
    pub(super) fn inactive(
        &self,
        seeding: &Seeding,
        options: &[Option<Cfg>],
    ) -> Result<BTreeSet<MutantId>> {
        let mut inactive = seeding.left_out_by_macros();
        for (edit, &unit) in seeding.units.iter().enumerate() {
            let of_unit = seeding.mutants.iter().filter(|placed| placed.edit == edit);
            let of_unit = of_unit.map(|placed| &placed.seeded);
            let id = |seeded: &Seeded| seeded.mutant.id.clone();

            let target = &self.targets[unit];
            match &options[unit] {
                // The unit was not built at all.
                None => inactive.extend(of_unit.map(id)),
                Some(cfg) if *cfg == target.cfg => {
                    inactive.extend(of_unit.filter(|seeded| !seeded.is_active).map(id));
                }
                Some(cfg) => {
                    let active = self.active_under(unit, cfg)?;
                    inactive.extend(of_unit.map(id).filter(|id| !active.contains(id)));
                }
            }
        }
        Ok(inactive)
    }

    /// Reads a unit once more, with options that were not foreseen, such as a build script's.
    fn active_under(&self, unit: usize, cfg: &Cfg) -> Result<BTreeSet<MutantId>> {
        let target = Target {
            cfg: cfg.clone(),
            ..self.targets[unit].clone()
        };
        let krate = self.load(unit, &target)?.krate;

        let mutants = self.seed_crate(&mut Editor::for_own_tests(&krate, 0));
        let active = mutants.into_iter().filter(|seeded| seeded.is_active);
        Ok(active.map(|seeded| seeded.mutant.id).collect())
    }

    /// Parses a unit. A file can be edited only once, so it belongs to the first unit that has it.
    fn load(&self, unit: usize, target: &Target) -> Result<Loaded> {
        let shares_files = Cell::new(false);
        let read = |path: &Path| {
            let not_found = || io::Error::from(io::ErrorKind::NotFound);
            let mut earlier_files = self.all[..unit].iter().flat_map(|krate| &krate.files);
            if !earlier_files.any(|file| Path::new(&file.path) == path) {
                return self.own_tests.workspace.text(path).ok_or_else(not_found);
            }

            shares_files.set(true);
            // A crate cannot do without its root, so that reads as empty.
            if path == target.root {
                Ok(String::new())
            } else {
                Err(not_found())
            }
        };

        let krate = Crate::load_with_macros(target, &read)?;
        Ok(Loaded {
            krate,
            shares_files: shares_files.get(),
        })
    }

    fn seed_crate(&self, editor: &mut Editor) -> Vec<Seeded> {
        let krate = editor.krate;
        let root = &self.own_tests.workspace.root;
        let selection = &self.own_tests.selection;

        let is_wanted: &ItemFilter =
            &|declared, parent, code| selection.wants_item(root, krate, declared, parent, code);
        let mut mutants = seed(editor, Targets::Items(is_wanted));
        let mut regions = Regions::new(krate);
        mutants.retain(|seeded| selection.wants(root, &mut regions, seeded));
        mutants
    }
}

impl Seeding<'_> {
    /// The unit that an edit is of.
    pub fn unit<'w>(&self, workspace: &'w Workspace, edit: usize) -> &'w Unit {
        &workspace.units[self.units[edit]]
    }

    /// The position of that unit.
    pub fn unit_position(&self, edit: usize) -> usize {
        self.units[edit]
    }

    /// The mutants of the functions in macros that the compiler has never met. Those of an exported
    /// macro are there for other crates to compile.
    fn left_out_by_macros(&self) -> BTreeSet<MutantId> {
        let mut functions = BTreeSet::new();
        for entry in &self.entries {
            let Edit { krate, patch } = &self.edits[entry.edit];
            if let Some(code) = krate[entry.function].declared.in_macro
                && krate[code].part != (MacroPart::Rule { is_exported: true })
                && patch.is_present(entry.site)
                && !patch.warned.contains(&entry.site)
            {
                functions.insert((entry.edit, Some(entry.function)));
            }
        }

        let mutants = self.mutants.iter();
        let left_out = mutants.filter(|it| functions.contains(&(it.edit, it.seeded.function)));
        left_out.map(|it| it.seeded.mutant.id.clone()).collect()
    }

    /// Narrows the mutants that are judged. The others stay in the build.
    pub fn retain(&mut self, is_wanted: impl Fn(&Mutant) -> bool) {
        self.mutants
            .retain(|placed| is_wanted(&placed.seeded.mutant));
    }

    pub fn into_mutants(self) -> Vec<Mutant> {
        let mutants = self.mutants.into_iter();
        mutants.map(|placed| placed.seeded.mutant).collect()
    }
}

/// Adds a probe at the start of each function that is not test code, numbered from `first` on.
fn probe_entries(editor: &mut Editor, edit: usize, first: usize) -> Vec<Entry> {
    let krate = editor.krate;
    let functions = krate
        .function_ids()
        .filter(|&id| krate.is_product(id) && !krate[id].is_rule());

    let mut entries = Vec::new();
    for (number, function) in (first..).zip(functions) {
        let name = match krate[function].declared.in_macro {
            Some(_) => "took_in_macro",
            None => "took",
        };
        let probe = form![format!("{RUNTIME}::probe::{name}({number});")];
        entries.push(Entry {
            edit,
            function,
            site: editor.on_entry(function, vec![probe]),
        });
    }
    entries
}
