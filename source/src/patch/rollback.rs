//! Moves the sites that were blamed for errors down their ladders.

use super::Patch;
use super::blame::{Blame, Remedy};
use super::diagnostic::Diagnostic;
use super::rendered::{Origin, Rendered};
use super::site::{SiteId, Suspicion};
use crate::ids::FileId;
use std::collections::BTreeSet;

impl Patch {
    /// Rolls back what these errors are due to. False if no site could be blamed for any.
    ///
    /// `files` must be the text that was compiled.
    pub fn roll_back(&mut self, files: &[Rendered], diagnostics: &[Diagnostic]) -> bool {
        let blames: Vec<(&Diagnostic, Blame)> = diagnostics
            .iter()
            .filter_map(|diagnostic| Some((diagnostic, self.blame(files, diagnostic)?)))
            .collect();

        // An arm that does not compile can upset inference all through its function. Other errors
        // there count only if they come back in the next build, which is without that arm.
        let mut upset_functions = BTreeSet::new();
        for (_, blame) in &blames {
            if let Blame::Arm(id, arm) = *blame {
                self.state_mut(id).dead |= 1 << arm;
                upset_functions.extend(self.function_of(id));
            }
        }

        // One bad form often causes several errors. Its site must still move only one step.
        let mut moved = BTreeSet::new();
        for (diagnostic, blame) in &blames {
            let Blame::Sites(sites, remedy) = blame else {
                continue;
            };
            for &id in sites {
                let function = self.function_of(id);
                let is_upset = function.is_some_and(|function| upset_functions.contains(&function));
                if !is_upset && moved.insert(id) {
                    self.apply(id, *remedy, diagnostic);
                }
            }
        }

        !blames.is_empty()
    }

    /// Counts each arm that one of these warnings points into as refused. A warning about other
    /// text moves nothing.
    ///
    /// `files` must be the text that was compiled.
    pub fn refuse_arms(&mut self, files: &[Rendered], warnings: &[Diagnostic]) {
        for origin in origins(files, warnings) {
            if let Origin::Arm(id, arm) = origin {
                self.state_mut(id).dead |= 1 << arm;
            }
        }
    }

    /// Notes the sites whose own text one of these warnings points into.
    pub fn note_warned(&mut self, files: &[Rendered], warnings: &[Diagnostic]) {
        for origin in origins(files, warnings) {
            if let Origin::Text(id) = origin {
                self.warned.insert(id);
            }
        }
    }

    /// Removes the sites of the macros whose names are `wanted`. That is the last resort for an error
    /// which points only at a call. False if there are none.
    pub fn leave_macros(&mut self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let is_left = |&id: &SiteId| matches!(&self.site(id).suspicion, Suspicion::Macro { name, .. } if is_wanted(name));
        let sites: Vec<SiteId> = self.present_ids().filter(is_left).collect();
        for &id in &sites {
            self.demote(id);
        }
        !sites.is_empty()
    }

    /// Gives `const` back to the functions that an error, in any crate, needs at compile time.
    /// False if there are none.
    pub fn keep_const(&mut self, diagnostic: &Diagnostic) -> bool {
        let sites = self.needed_const(diagnostic);
        for &id in &sites {
            self.demote(id);
        }
        !sites.is_empty()
    }

    fn apply(&mut self, id: SiteId, remedy: Remedy, diagnostic: &Diagnostic) {
        let gone = self.site(id).forms.len();
        let position = match remedy {
            Remedy::NextForm => self.position(id) + 1,
            Remedy::Remove | Remedy::RemoveAsUnviable | Remedy::RemoveAsNeedless => gone,
        };
        self.move_to(id, position, diagnostic);

        if remedy == Remedy::RemoveAsUnviable {
            self.state_mut(id).dead = u16::MAX;
        }
        if position == gone
            && remedy != Remedy::RemoveAsNeedless
            && let Some(fallback) = self.site(id).fallback
        {
            self.move_to(fallback, self.position(fallback).max(1), diagnostic);
        }
    }

    fn move_to(&mut self, id: SiteId, position: usize, cause: &Diagnostic) {
        let state = self.state_mut(id);
        state.form = position;
        state.error.get_or_insert_with(|| cause.message.clone());
    }

    /// The function that a site is in, told by its file and its first byte.
    fn function_of(&self, id: SiteId) -> Option<(FileId, usize)> {
        let site = self.site(id);
        Some((site.file, site.scope.as_ref()?.start))
    }
}

/// What wrote the text that each warning points at first.
fn origins(files: &[Rendered], warnings: &[Diagnostic]) -> impl Iterator<Item = Origin> {
    warnings.iter().filter_map(|warning| {
        let span = warning.spans.first()?;
        let file = files.iter().find(|file| span.is_in(file))?;
        file.origin(span.range.start)
    })
}
