//! Writes out the patched files.
//!
//! Every line of the original keeps its number, so panics and errors point at the user's own lines.
//! Forms add no line breaks before original text, and those that a form leaves out are put back.

use super::Patch;
use super::rendered::{Origin, Rendered, RenderedSite, Stretch};
use super::site::{Piece, SiteId};
use crate::RUNTIME;
use crate::file::File;
use crate::ids::FileId;
use crate::krate::Crate;
use std::cmp::Reverse;
use std::iter::Peekable;
use std::ops::Range;

impl Patch {
    /// Every file of the crate, with its sites at their current forms.
    pub fn render(&self, krate: &Crate) -> Vec<Rendered> {
        let mut sites_by_file = vec![Vec::new(); krate.files.len()];
        for id in self.present_ids() {
            sites_by_file[self.site(id).file.0].push(id);
        }

        krate
            .file_ids()
            .zip(sites_by_file)
            .map(|(file, sites)| self.render_file(file, &krate[file], sites))
            .collect()
    }

    fn render_file(&self, id: FileId, original: &File, mut sites: Vec<SiteId>) -> Rendered {
        // Of the sites that start at one byte, insertions come first, and then outer before inner.
        sites.sort_by_key(|&id| {
            let site = self.site(id);
            let range = &site.range;
            let width = Reverse((range.end, site.is_outermost, self.keeps_whole(id)));
            (range.start, !range.is_empty(), width, id)
        });
        let trees = self.nest(&mut sites.into_iter().peekable(), usize::MAX);

        let mut writer = Writer {
            patch: self,
            original,
            out: Rendered {
                file: id,
                path: original.path.clone(),
                text: String::new(),
                sites: Vec::new(),
                stretches: Vec::new(),
            },
            line: 1,
        };
        writer.write_source(0..original.text.len(), &trees);
        writer.out
    }

    /// A site that takes its text apart has no room for another with the same range.
    fn keeps_whole(&self, id: SiteId) -> bool {
        let range = &self.site(id).range;
        let mut pieces = self.form(id).into_iter().flatten();
        pieces.any(|piece| matches!(piece, Piece::Source(kept) if kept == range))
    }

    /// Takes the sorted sites that start before the byte `end`, and puts each below the one around
    /// it.
    fn nest(&self, sites: &mut Peekable<impl Iterator<Item = SiteId>>, end: usize) -> Vec<Tree> {
        let mut trees = Vec::new();
        while let Some(id) = sites.next_if(|&id| self.site(id).range.start < end) {
            let range = self.site(id).range.clone();
            let children = self.nest(sites, range.end);
            trees.push(Tree {
                id,
                range,
                children,
            });
        }
        trees
    }
}

/// A site, and those inside it.
struct Tree {
    id: SiteId,
    range: Range<usize>,
    children: Vec<Tree>,
}

struct Writer<'a> {
    patch: &'a Patch,
    original: &'a File,
    out: Rendered,
    /// The line that is being written, counted from 1.
    line: usize,
}

impl Writer<'_> {
    /// Writes some bytes of the original, with those of the sites that lie within them.
    fn write_source(&mut self, range: Range<usize>, sites: &[Tree]) {
        let mut copied_to = range.start;
        for site in sites {
            if range.start <= site.range.start && site.range.end <= range.end {
                self.copy(copied_to..site.range.start);
                self.write_site(site);
                copied_to = site.range.end;
            }
        }
        self.copy(copied_to..range.end);
    }

    fn write_site(&mut self, site: &Tree) {
        // It is listed before the sites inside it, though its end is not known until after them.
        let id = site.id;
        let position = self.out.sites.len();
        let start = self.out.text.len();
        self.out.sites.push(RenderedSite {
            id,
            output: start..start,
        });

        let is_const = self.patch.stays_const(id);
        for piece in self.patch.form(id).into_iter().flatten() {
            let in_const = is_const.then(|| piece.with_runtime(&format!("{RUNTIME}::constant")));
            match in_const.as_ref().unwrap_or(piece) {
                Piece::Text(text) => self.push(text, Origin::Text(id)),
                Piece::Arm(arm, _) if self.patch.state(id).is_dead(*arm) => {}
                Piece::Arm(arm, text) => self.push(text, Origin::Arm(id, *arm)),
                Piece::Source(range) => {
                    self.catch_up(range.start);
                    self.write_source(range.clone(), &site.children);
                }
            }
        }

        self.out.sites[position].output.end = self.out.text.len();
        self.catch_up(site.range.end);
    }

    /// Adds the line breaks that a site left out before this byte of the original.
    fn catch_up(&mut self, offset: usize) {
        let line = self.original.line_of(offset);
        while self.line < line {
            self.out.text.push('\n');
            self.line += 1;
        }
    }

    fn copy(&mut self, range: Range<usize>) {
        let origin = Origin::Source(range.start);
        self.push(&self.original.text[range], origin);
    }

    fn push(&mut self, text: &str, origin: Origin) {
        if text.is_empty() {
            return;
        }

        let start = self.out.text.len();
        self.out.stretches.push(Stretch { start, origin });
        self.out.text += text;
        self.line += text.matches('\n').count();
    }
}
