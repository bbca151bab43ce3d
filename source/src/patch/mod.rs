//! The one mechanism for changing source: edit by span, compile, and roll back what fails.
//!
//! Probes, glue and mutants are all written without knowing types, so some will not compile. To
//! find out which, one at a time, would take a build each. Instead all go into one [`Patch`], and
//! each of the compiler's errors is traced back to the edit that caused it. A few builds usually
//! settle a whole crate.
//!
//! # Sites, forms and arms
//!
//! A [`Site`] replaces a range of a file. It has a *ladder* of [`Form`]s, which are ways to write
//! it, best first. It starts at the top, and past the last form it is gone and the original text is
//! back. A form may have *arms*, which are parts that can be dropped alone. Take a site on `a + b`:
//!
//! ```text
//! form 0:  match (a, b) { (l, r) => match on(7) { 0 => l + r, 1 => l - r, 2 => l * r } }
//! form 1:  match on(7) { 0 => a + b, 1 => a - b, 2 => a * b }
//! ```
//!
//! If these are durations, the compiler objects to `l * r`, and arm 2 is dropped from every form.
//! If it objects to the code around the arms, the site moves down to form 1.
//!
//! # The loop
//!
//! The caller repeats three steps until the build succeeds, or no error can be blamed on a site:
//!
//! 1. [`Patch::render`] writes each file, and notes where each byte came from.
//! 2. The compiler runs, and its errors are turned into [`Diagnostic`]s.
//! 3. [`Patch::roll_back`] blames each error on an arm or on some sites, and moves those down.
//!
//! Sites only ever move down, so the loop ends.

mod blame;
mod diagnostic;
mod render;
mod rendered;
mod rollback;
mod site;
mod skipped_code;

pub use diagnostic::{Diagnostic, Span};
pub use rendered::Rendered;
pub use site::{Form, LABEL, Piece, Site, SiteId, Suspicion};

use repok_model::id::Digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// All the edits to one crate, and how far each has been rolled back.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// The number of its first site at run time. The patches of several crates can share a build if
    /// their numbers do not overlap.
    pub first: u32,
    sites: Vec<Site>,
    /// One for each site. They can be stored, so that a later build need not meet the same errors.
    pub states: Vec<State>,
    /// The sites that the last build has warned of, and so has compiled.
    pub warned: BTreeSet<SiteId>,
}

/// How far the compiler has pushed a site.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// Its position on its ladder of forms.
    form: usize,
    /// The arms that do not compile, one bit each.
    dead: u16,
    /// The first error that moved it.
    error: Option<String>,
}

/// What became of one arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Built,
    /// The compiler refused the arm itself.
    Refused,
    /// It went with its form or its site, through no known fault of its own.
    Lost,
}

impl Patch {
    pub fn add(&mut self, site: Site) -> SiteId {
        let id = self.next_id();
        self.sites.push(site);
        self.states.push(State::default());
        id
    }

    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id.index()]
    }

    /// The id that the next site will get.
    pub fn next_id(&self) -> SiteId {
        SiteId(self.sites.len() as u32)
    }

    /// The number of a site at run time.
    pub fn number(&self, id: SiteId) -> u32 {
        self.first + id.0
    }

    /// A digest of the sites, whatever their states.
    pub fn digest(&self) -> String {
        Digest::of(self.sites.iter().map(|site| format!("{site:?}"))).finish()
    }

    /// Whether a site is in the text, at any of its forms.
    pub fn is_present(&self, id: SiteId) -> bool {
        self.form(id).is_some()
    }

    /// Whether a site is in the text, at its first form.
    pub fn is_intact(&self, id: SiteId) -> bool {
        self.position(id) == 0 && self.is_present(id)
    }

    /// Whether a site is in a function that the compiler calls too. It does nothing there.
    pub fn stays_const(&self, id: SiteId) -> bool {
        let removal = self.site(id).const_removal;
        removal.is_some_and(|removal| !self.is_intact(removal))
    }

    /// The position of the form that a site stands at.
    pub fn position(&self, id: SiteId) -> usize {
        self.state(id).form
    }

    /// Whether errors have pushed a site to the last of its forms, or beyond.
    pub fn is_at_last_form(&self, id: SiteId) -> bool {
        let position = self.position(id);
        position > 0 && position + 1 >= self.site(id).forms.len()
    }

    /// The compiler's message that first moved a site.
    pub fn error(&self, id: SiteId) -> Option<&str> {
        self.state(id).error.as_deref()
    }

    /// Moves a site to its next form.
    pub fn demote(&mut self, id: SiteId) {
        self.state_mut(id).form += 1;
    }

    pub fn fate(&self, id: SiteId, arm: u8) -> Fate {
        if self.state(id).is_dead(arm) {
            return Fate::Refused;
        }
        match self.form(id) {
            Some(form) if provides(form, arm) => Fate::Built,
            _ => Fate::Lost,
        }
    }

    /// The form that a site is written in, unless it is gone.
    fn form(&self, id: SiteId) -> Option<&Form> {
        let site = self.site(id);
        if site.requires.is_some_and(|other| !self.is_intact(other)) {
            return None;
        }
        site.forms.get(self.position(id))
    }

    fn present_ids(&self) -> impl Iterator<Item = SiteId> {
        (0..self.sites.len() as u32)
            .map(SiteId)
            .filter(|&id| self.is_present(id))
    }

    fn state(&self, id: SiteId) -> &State {
        &self.states[id.index()]
    }

    fn state_mut(&mut self, id: SiteId) -> &mut State {
        &mut self.states[id.index()]
    }
}

impl State {
    fn is_dead(&self, arm: u8) -> bool {
        self.dead & (1 << arm) != 0
    }
}

/// Whether a form has an arm. One without any arms, such as a deletion, stands or falls as a whole.
fn provides(form: &Form, wanted: u8) -> bool {
    let mut has_arms = false;
    for piece in form {
        match piece {
            Piece::Arm(arm, _) if *arm == wanted => return true,
            Piece::Arm(..) => has_arms = true,
            _ => {}
        }
    }
    !has_arms
}

#[cfg(test)]
mod tests;
