//! A patched file, with a map from each of its bytes back to what wrote it.

use super::site::SiteId;
use crate::ids::FileId;
use std::ops::Range;

/// The text of a file with its sites in it.
pub struct Rendered {
    pub file: FileId,
    pub path: String,
    pub text: String,
    /// In the order of `text`. An outer site comes before those inside it.
    pub(super) sites: Vec<RenderedSite>,
    /// All of `text`, in order.
    pub(super) stretches: Vec<Stretch>,
}

pub(super) struct RenderedSite {
    pub(super) id: SiteId,
    /// All that it wrote, with the original text and the other sites inside it.
    pub(super) output: Range<usize>,
}

/// Text with one origin. It ends where the next stretch starts.
pub(super) struct Stretch {
    pub(super) start: usize,
    pub(super) origin: Origin,
}

/// Where some patched text came from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// It was copied from this offset of the original.
    Source(usize),
    /// A site wrote it, outside its arms.
    Text(SiteId),
    /// It is this arm of a site.
    Arm(SiteId, u8),
}

impl Rendered {
    /// Where a byte of the patched text came from.
    pub(super) fn origin(&self, offset: usize) -> Option<Origin> {
        let started = self
            .stretches
            .partition_point(|stretch| stretch.start <= offset);
        let stretch = self.stretches[..started].last()?;
        Some(match stretch.origin {
            Origin::Source(start) => Origin::Source(start + offset - stretch.start),
            written => written,
        })
    }
}
