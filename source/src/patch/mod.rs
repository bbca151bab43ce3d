//! The one mechanism for changing source: edit by span, compile, and roll back what fails.
//!
//! A [`Site`] replaces a range of a file by one of its forms. It starts at the first form. Each compiler
//! error that is blamed on it drops one of its arms or moves it to the next form, and past the last form the
//! site is gone. Sites nest, and lines keep their numbers.

mod blame;
mod render;

pub use blame::{Diagnostic, Span};
pub use render::Rendered;

use crate::FileId;
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// Original text, with the sites inside it.
    Source(Range<usize>),
    /// Text that can be dropped alone.
    Arm(u8, String),
}

pub type Form = Vec<Piece>;

/// Builds a [`Form`] from strings, ranges and pieces.
#[macro_export]
macro_rules! form {
    ($($piece:expr),* $(,)?) => { vec![$($crate::patch::Piece::from($piece)),*] };
}

impl From<String> for Piece {
    fn from(text: String) -> Piece {
        Piece::Text(text)
    }
}

impl From<&str> for Piece {
    fn from(text: &str) -> Piece {
        Piece::Text(text.into())
    }
}

impl From<Range<usize>> for Piece {
    fn from(range: Range<usize>) -> Piece {
        Piece::Source(range)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SiteId(pub u32);

#[derive(Clone, Debug)]
pub struct Site {
    pub file: FileId,
    /// Of two sites with the same range, the one added first is the outer.
    pub range: Range<usize>,
    pub forms: Vec<Form>,
    /// The function that it is in. An error there that no site explains removes all its sites.
    pub scope: Option<Range<usize>>,
    /// It is left out unless that site is at its first form.
    pub requires: Option<SiteId>,
    /// Moves to its next form when this site is gone.
    pub fallback: Option<SiteId>,
    /// Error codes that remove the site without calling on the fallback.
    pub harmless: &'static [&'static str],
    pub suspicion: Suspicion,
}

/// Which errors outside its own text a site can cause.
#[derive(Clone, Debug)]
pub enum Suspicion {
    /// None.
    Never,
    /// Those in the code that it wraps, or just around it.
    Nearby,
    /// It skips code. That can leave `place` moved or unset, or let control run out of `block`.
    Skips {
        place: Option<String>,
        block: Option<Range<usize>>,
    },
    /// It takes `const` from the function of this name.
    Unconst(String),
}

impl Site {
    pub fn new(file: FileId, range: Range<usize>, forms: Vec<Form>) -> Site {
        Site {
            file,
            range,
            forms,
            scope: None,
            requires: None,
            fallback: None,
            harmless: &[],
            suspicion: Suspicion::Never,
        }
    }
}

/// How far the compiler has pushed a site.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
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
    /// It went with its site, through no fault of its own that is known.
    Lost,
}

#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// What its first site is called at run time, so that the patches of several crates can share a build.
    pub first: u32,
    sites: Vec<Site>,
    pub states: Vec<State>,
}

impl Patch {
    pub fn add(&mut self, site: Site) -> SiteId {
        self.sites.push(site);
        self.states.push(State::default());
        SiteId(self.sites.len() as u32 - 1)
    }

    /// The id that the next site will get.
    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id.0 as usize]
    }

    pub fn next_id(&self) -> SiteId {
        SiteId(self.sites.len() as u32)
    }

    /// Of its sites, whatever their states.
    pub fn digest(&self) -> String {
        repok_model::id::Digest::of(self.sites.iter().map(|site| format!("{site:?}"))).finish()
    }

    /// What a site is called at run time.
    pub fn number(&self, id: SiteId) -> u32 {
        self.first + id.0
    }

    /// Whether a site stands at its first form.
    pub fn is_intact(&self, id: SiteId) -> bool {
        self.states[id.0 as usize].form == 0 && self.form(id).is_some()
    }

    /// The position of the form that a site stands at.
    pub fn position(&self, id: SiteId) -> usize {
        self.states[id.0 as usize].form
    }

    pub fn is_present(&self, id: SiteId) -> bool {
        self.form(id).is_some()
    }

    /// Whether errors have pushed a site to the last of its forms, or beyond.
    pub fn is_at_last_form(&self, id: SiteId) -> bool {
        let form = self.states[id.0 as usize].form;
        form > 0 && form + 1 >= self.sites[id.0 as usize].forms.len()
    }

    /// The compiler's message that first moved a site.
    pub fn error(&self, id: SiteId) -> Option<&str> {
        self.states[id.0 as usize].error.as_deref()
    }

    /// Moves a site to its next form.
    pub fn demote(&mut self, id: SiteId) {
        self.states[id.0 as usize].form += 1;
    }

    pub fn fate(&self, id: SiteId, arm: u8) -> Fate {
        // A site that has no arms of its own, such as a deletion, stands or falls as one.
        let has_arm = |form: &Form| {
            let mut arms = form.iter().filter_map(|piece| {
                if let Piece::Arm(arm, _) = piece {
                    Some(*arm)
                } else {
                    None
                }
            });
            arms.clone().next().is_none() || arms.any(|present| present == arm)
        };
        match self.form(id) {
            _ if self.states[id.0 as usize].dead & 1 << arm != 0 => Fate::Refused,
            Some(form) if has_arm(form) => Fate::Built,
            _ => Fate::Lost,
        }
    }

    fn form(&self, id: SiteId) -> Option<&Form> {
        let site = &self.sites[id.0 as usize];
        site.forms
            .get(self.states[id.0 as usize].form)
            .filter(|_| site.requires.is_none_or(|other| self.is_intact(other)))
    }

    fn ids(&self) -> impl Iterator<Item = SiteId> + use<> {
        (0..self.sites.len() as u32).map(SiteId)
    }
}
