//! One edit: the text that it replaces, the ways to write it, and the errors that it may cause.
//!
//! The `Debug` form of a site is hashed into the keys of cached builds.

use crate::RUNTIME;
use crate::ids::FileId;
use std::ops::Range;

/// The start of each label that a form gives to a block.
pub const LABEL: &str = "'__repok";

/// The position of a site in its patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SiteId(pub u32);

#[derive(Clone, Debug)]
pub struct Site {
    pub file: FileId,
    /// The bytes that it replaces. Sites may nest. Of two with the same range, the one that was
    /// added first is the outer, unless only the other keeps its text in one piece.
    pub range: Range<usize>,
    /// Whether it is the outer one even of sites with its range that were added before it.
    pub is_outermost: bool,
    /// The ways to write it, best first.
    pub forms: Vec<Form>,
    /// The bytes of the function that it is in. An error there that no site explains may remove it.
    pub scope: Option<Range<usize>>,
    /// It is left out unless that site is at its first form.
    pub requires: Option<SiteId>,
    /// The site that takes `const` from its function. Once that is gone, this one calls the part of the
    /// runtime that a `const fn` can.
    pub const_removal: Option<SiteId>,
    /// A site that leaves its first form when this one is gone, to make up for it. For example, a
    /// function in which one read cannot be tracked counts as reading everything.
    pub fallback: Option<SiteId>,
    /// The codes of errors which show that the site is not needed. Those remove it without calling
    /// on the fallback.
    pub harmless: &'static [&'static str],
    pub suspicion: Suspicion,
}

/// One way to write a site.
pub type Form = Vec<Piece>;

#[derive(Clone, Debug)]
pub enum Piece {
    /// New text.
    Text(String),
    /// These bytes of the original, with the sites inside them.
    Source(Range<usize>),
    /// New text that can be dropped alone, with its number. That must be below 16.
    Arm(u8, String),
}

/// Which errors outside its own text a site can cause.
#[derive(Clone, Debug)]
pub enum Suspicion {
    /// None.
    Never,
    /// Those in the code that it wraps, or just around it.
    Nearby,
    /// It may skip code, which can cause errors anywhere in its function.
    Skips {
        /// What the skipped code assigns or drops. That may be left unset, moved or borrowed.
        place: Option<String>,
        /// The block that the skipped code jumps out of. Control may now run on past its end.
        block: Option<Range<usize>>,
    },
    /// It takes `const` from the function of this name, which fails where that is called at compile
    /// time.
    Unconst(String),
    /// It writes the `PartialEq` of the type of this name in place of a derive, which fails where a
    /// constant of that type is a pattern.
    Underived(String),
    /// It writes nothing, and all sites in these bytes of a macro require it. A macro can refuse their
    /// tokens, or paste them where no call may stand, as in a pattern.
    Macro { name: String, bytes: Range<usize> },
}

/// Builds a [`Form`] from strings, ranges and pieces: `form!["f(", 10..15, ")"]`.
#[macro_export]
macro_rules! form {
    ($($piece:expr),* $(,)?) => { vec![$($crate::patch::Piece::from($piece)),*] };
}

impl SiteId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Site {
    /// A site that is blamed only for errors in its own text.
    pub fn new(file: FileId, range: Range<usize>, forms: Vec<Form>) -> Site {
        Site {
            file,
            range,
            is_outermost: false,
            forms,
            scope: None,
            requires: None,
            const_removal: None,
            fallback: None,
            harmless: &[],
            suspicion: Suspicion::Never,
        }
    }
}

impl Piece {
    /// The same, with another path in place of the runtime's name.
    pub(crate) fn with_runtime(&self, path: &str) -> Piece {
        let renamed = |text: &str| text.replace(&format!("{RUNTIME}::"), &format!("{path}::"));
        match self {
            Piece::Text(text) => Piece::Text(renamed(text)),
            Piece::Arm(arm, text) => Piece::Arm(*arm, renamed(text)),
            Piece::Source(_) => self.clone(),
        }
    }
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
