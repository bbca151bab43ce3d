//! Writes out a patched file, and remembers which bytes came from where.

use super::{Patch, Piece, SiteId};
use crate::{Crate, FileId};
use std::cmp::Reverse;
use std::ops::Range;

pub struct Rendered {
    pub file: FileId,
    pub path: String,
    pub text: String,
    /// Each site's whole output. Outer sites come before those inside them.
    pub(super) sites: Vec<(SiteId, Range<usize>)>,
    /// The stretches of `text` in order, each with its start.
    pub(super) stretches: Vec<(usize, Origin)>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// Copied from this offset of the original.
    Source(usize),
    Text(SiteId),
    Arm(SiteId, u8),
}

struct Tree {
    id: SiteId,
    range: Range<usize>,
    children: Vec<Tree>,
}

impl Patch {
    /// Every file of the crate, with its sites at their current forms.
    pub fn render(&self, krate: &Crate) -> Vec<Rendered> {
        let mut by_file = vec![Vec::new(); krate.files.len()];
        self.ids()
            .filter(|&id| self.is_present(id))
            .for_each(|id| by_file[self.sites[id.0 as usize].file.0].push(id));
        let render = |(file, mut ids): (FileId, Vec<SiteId>)| {
            let range = |id: SiteId| self.sites[id.0 as usize].range.clone();
            ids.sort_by_key(|&id| {
                (
                    range(id).start,
                    !range(id).is_empty(),
                    Reverse(range(id).end),
                    id,
                )
            });
            let trees = nest(
                &mut ids.into_iter().map(|id| (id, range(id))).peekable(),
                usize::MAX,
            );
            let source = &krate[file];
            let out = Rendered {
                file,
                path: source.path.clone(),
                text: String::new(),
                sites: Vec::new(),
                stretches: Vec::new(),
            };
            let mut writer = Writer {
                patch: self,
                source,
                out,
                line: 1,
            };
            writer.source(0..source.text.len(), &trees);
            writer.out
        };
        krate.file_ids().zip(by_file).map(render).collect()
    }
}

fn nest(
    sites: &mut std::iter::Peekable<impl Iterator<Item = (SiteId, Range<usize>)>>,
    end: usize,
) -> Vec<Tree> {
    let mut trees = Vec::new();
    while let Some((id, range)) = sites.next_if(|(_, range)| range.start < end) {
        trees.push(Tree {
            id,
            children: nest(sites, range.end),
            range,
        });
    }
    trees
}

struct Writer<'a> {
    patch: &'a Patch,
    source: &'a crate::File,
    out: Rendered,
    line: usize,
}

impl Writer<'_> {
    fn source(&mut self, range: Range<usize>, trees: &[Tree]) {
        let mut at = range.start;
        for tree in trees
            .iter()
            .filter(|tree| range.start <= tree.range.start && tree.range.end <= range.end)
        {
            self.copy(at..tree.range.start);
            self.site(tree);
            at = tree.range.end;
        }
        self.copy(at..range.end);
    }

    fn site(&mut self, tree: &Tree) {
        let (index, start) = (self.out.sites.len(), self.out.text.len());
        self.out.sites.push((tree.id, start..start));
        let dead = self.patch.states[tree.id.0 as usize].dead;
        for piece in self.patch.form(tree.id).into_iter().flatten() {
            match piece {
                Piece::Text(text) => self.push(text, Origin::Text(tree.id)),
                Piece::Arm(arm, text) if dead & 1 << arm == 0 => {
                    self.push(text, Origin::Arm(tree.id, *arm))
                }
                Piece::Arm(..) => {}
                Piece::Source(range) => {
                    self.catch_up(range.start);
                    self.source(range.clone(), &tree.children);
                }
            }
        }
        self.out.sites[index].1.end = self.out.text.len();
        self.catch_up(tree.range.end);
    }

    /// Adds the line breaks that a site left out before this offset of the original.
    fn catch_up(&mut self, offset: usize) {
        let line = self
            .source
            .line_starts
            .partition_point(|&start| start <= offset);
        self.out.text += &"\n".repeat(line.saturating_sub(self.line));
        self.line = self.line.max(line);
    }

    fn copy(&mut self, range: Range<usize>) {
        self.push(
            &self.source.text[range.clone()],
            Origin::Source(range.start),
        );
    }

    fn push(&mut self, text: &str, origin: Origin) {
        if !text.is_empty() {
            self.out.stretches.push((self.out.text.len(), origin));
            self.out.text += text;
            self.line += text.matches('\n').count();
        }
    }
}

impl Rendered {
    /// Where a byte of the output came from.
    pub(super) fn origin(&self, offset: usize) -> Option<Origin> {
        let (start, origin) = self.stretches[self
            .stretches
            .partition_point(|stretch| stretch.0 <= offset)
            .checked_sub(1)?];
        Some(if let Origin::Source(from) = origin {
            Origin::Source(from + offset - start)
        } else {
            origin
        })
    }
}

#[test]
fn sites_nest_and_lines_keep_their_numbers() {
    use super::Site;
    let krate = Crate::parse("fn f() { a\n+ b }\nfn g() {}").unwrap();
    let mut patch = Patch::default();
    let mut add = |range: Range<usize>, form| patch.add(Site::new(FileId(0), range, vec![form]));
    add(13..14, crate::form!["[", 13..14, "]"]);
    add(9..14, crate::form!["sum(", 9..10, ", ", 13..14, ")"]);
    add(9..9, crate::form!["first; "]);
    assert_eq!(
        patch.render(&krate)[0].text,
        "fn f() { first; sum(a, \n[b]) }\nfn g() {}"
    );
}
