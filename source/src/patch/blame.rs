//! Finds the sites that the compiler's errors are due to, and rolls them back.

use super::render::{Origin, Rendered};
use super::{Patch, SiteId, Suspicion};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

/// One error from the compiler.
#[derive(Clone, Debug, Default)]
pub struct Diagnostic {
    pub code: String,
    pub message: String,
    /// The error as the compiler would print it.
    pub rendered: String,
    /// Primary spans come first.
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub file: String,
    pub range: Range<usize>,
    pub label: String,
}

impl Span {
    pub fn is_in(&self, file: &Rendered) -> bool {
        Path::new(&file.path) == crate::load::normalized(Path::new(&self.file))
    }
}

enum Blame {
    Arm(SiteId, u8),
    /// Deletions that cannot compile.
    Skips(Vec<SiteId>),
    Demote {
        sites: Vec<SiteId>,
        harmless: bool,
    },
    /// No site explains the error, so these go, all of one function.
    Remove(Vec<SiteId>),
}

impl Patch {
    /// Rolls back what these errors are due to. False if no site could be blamed.
    pub fn roll_back(&mut self, files: &[Rendered], diagnostics: &[Diagnostic]) -> bool {
        let blames: Vec<_> = diagnostics
            .iter()
            .filter_map(|diagnostic| Some((self.blame(files, diagnostic)?, diagnostic)))
            .collect();
        // An arm that does not compile can upset inference all through its function. Other errors there
        // count only if they are still there without it.
        let scope = |patch: &Patch, id: SiteId| {
            let site = &patch.sites[id.0 as usize];
            site.scope.as_ref().map(|scope| (site.file, scope.start))
        };
        let arm_scope = |(blame, _): &(Blame, _)| {
            if let Blame::Arm(id, _) = blame {
                scope(self, *id)
            } else {
                None
            }
        };
        let upset: BTreeSet<_> = blames.iter().filter_map(arm_scope).collect();
        let mut moved = BTreeSet::new();
        for (blame, diagnostic) in &blames {
            let (sites, gone, harmless) = match blame {
                Blame::Arm(id, arm) => {
                    self.states[id.0 as usize].dead |= 1 << arm;
                    continue;
                }
                Blame::Demote { sites, harmless } => (sites, *harmless, *harmless),
                Blame::Skips(sites) | Blame::Remove(sites) => (sites, true, false),
            };
            for &id in sites {
                if scope(self, id).is_some_and(|scope| upset.contains(&scope)) || !moved.insert(id)
                {
                    continue;
                }
                let (site, state) = (&self.sites[id.0 as usize], &mut self.states[id.0 as usize]);
                state
                    .error
                    .get_or_insert_with(|| diagnostic.message.clone());
                state.form = if gone {
                    site.forms.len()
                } else {
                    state.form + 1
                };
                if let Blame::Skips(_) = blame {
                    state.dead = u16::MAX;
                }
                if let Some(fallback) = site
                    .fallback
                    .filter(|_| state.form == site.forms.len() && !harmless)
                {
                    let state = &mut self.states[fallback.0 as usize];
                    state.form = state.form.max(1);
                    state
                        .error
                        .get_or_insert_with(|| diagnostic.message.clone());
                }
            }
        }
        !blames.is_empty()
    }

    /// Gives `const` back to the functions that an error, in any crate, needs at compile time. False if there are none.
    pub fn keep_const(&mut self, diagnostic: &Diagnostic) -> bool {
        let sites = self.needed_const(diagnostic);
        sites.iter().for_each(|&id| self.demote(id));
        !sites.is_empty()
    }

    fn blame(&self, files: &[Rendered], diagnostic: &Diagnostic) -> Option<Blame> {
        let find = |span: &Span| files.iter().find(|file| span.is_in(file));
        let (file, span) = diagnostic
            .spans
            .iter()
            .find_map(|span| Some((find(span)?, span)))?;
        let others = || {
            diagnostic
                .spans
                .iter()
                .filter(|other| other.file == span.file)
        };
        let origin = file.origin(span.range.start)?;
        let arm_at = |span: &Span| match file.origin(span.range.start) {
            Some(Origin::Arm(id, arm)) => Some(Blame::Arm(id, arm)),
            _ => None,
        };
        if let Some(arm) = arm_at(span) {
            return Some(arm);
        }
        let demote = |sites: Vec<SiteId>| {
            (!sites.is_empty()).then_some(Blame::Demote {
                sites,
                harmless: false,
            })
        };
        if let Some(blame) = demote(self.needed_const(diagnostic)) {
            return Some(blame);
        }

        let position = self.original_position(origin);
        let in_scope: Vec<SiteId> = (file.sites.iter().map(|site| site.0))
            .filter(|id| {
                self.sites[id.0 as usize]
                    .scope
                    .as_ref()
                    .is_some_and(|scope| scope.contains(&position))
            })
            .collect();
        let skips: Vec<SiteId> = in_scope
            .iter()
            .copied()
            .filter(|&id| self.skip_explains(id, file, diagnostic))
            .collect();
        if !skips.is_empty() {
            return Some(Blame::Skips(skips));
        }
        // A value that an arm moved or borrowed is missed somewhere else.
        if let Some(arm) = others().find_map(arm_at) {
            return Some(arm);
        }
        if let Some((id, exact)) = self.nearest(file, &span.range, origin) {
            let harmless = exact
                && self.sites[id.0 as usize]
                    .harmless
                    .contains(&diagnostic.code.as_str());
            return Some(Blame::Demote {
                sites: vec![id],
                harmless,
            });
        }
        let wraps_related = |span: &Span| {
            self.nearest(file, &span.range, file.origin(span.range.start)?)
                .filter(|site| site.1)
        };
        if let Some((id, _)) = others().find_map(wraps_related) {
            return demote(vec![id]);
        }
        // Widen by steps: deletions, then the other sites that can act at a distance, then all.
        let those = |is: fn(&Suspicion) -> bool| {
            let sites: Vec<SiteId> = in_scope
                .iter()
                .copied()
                .filter(|id| is(&self.sites[id.0 as usize].suspicion))
                .collect();
            (!sites.is_empty()).then_some(Blame::Remove(sites))
        };
        those(|s| matches!(s, Suspicion::Skips { .. }))
            .or_else(|| those(|s| matches!(s, Suspicion::Nearby)))
            .or_else(|| those(|_| true))
    }

    fn original_position(&self, origin: Origin) -> usize {
        match origin {
            Origin::Source(offset) => offset,
            Origin::Text(id) | Origin::Arm(id, _) => self.sites[id.0 as usize].range.start,
        }
    }

    /// The sites that took `const` from a function which this error says is called at compile time.
    fn needed_const(&self, diagnostic: &Diagnostic) -> Vec<SiteId> {
        let names = |name: &str| {
            ["`", "::"].iter().any(|before| {
                ["`", "::<"].iter().any(|after| {
                    diagnostic
                        .message
                        .contains(&format!("{before}{name}{after}"))
                })
            })
        };
        let is_needed = |id: &SiteId| matches!(&self.sites[id.0 as usize].suspicion, Suspicion::Unconst(name) if names(name));
        if diagnostic.code == "E0015" {
            self.ids()
                .filter(|&id| self.is_present(id))
                .filter(is_needed)
                .collect()
        } else {
            Vec::new()
        }
    }

    /// Whether an error about a moved or unset variable follows from skipping a site's code.
    fn skip_explains(&self, id: SiteId, file: &Rendered, diagnostic: &Diagnostic) -> bool {
        let site = &self.sites[id.0 as usize];
        let Suspicion::Skips { place, block } = &site.suspicion else {
            return false;
        };
        if ![
            "E0381", "E0382", "E0384", "E0499", "E0502", "E0505", "E0506",
        ]
        .contains(&diagnostic.code.as_str())
        {
            return false;
        }
        let spans = diagnostic
            .spans
            .iter()
            .filter(|span| Path::new(&span.file).file_name() == Path::new(&file.path).file_name());
        let positions: Vec<_> = spans
            .filter_map(|span| Some((span, self.original_position(file.origin(span.range.start)?))))
            .collect();
        let Some(&(_, used)) = positions.first() else {
            return false;
        };
        let names = |text: &str| {
            place
                .as_ref()
                .is_some_and(|place| text.contains(&format!("`{place}`")))
        };
        let causes = || {
            positions[1..]
                .iter()
                .filter(|(span, _)| span.label.contains("moved") || span.label.contains("borrow"))
        };
        let refills = match diagnostic.code.as_str() {
            "E0381" => names(&diagnostic.message),
            // Without its `drop`, a variable lives on with what it borrows.
            _ if causes()
                .any(|(span, _)| names(&span.label) && span.label.contains("is dropped")) =>
            {
                true
            }
            "E0505" | "E0506" | "E0499" | "E0502"
                if !causes().any(|(span, _)| names(&span.label)) =>
            {
                false
            }
            _ => causes().any(|&(span, cause)| {
                let is_moved = names(&span.label)
                    || names(&diagnostic.message)
                    || place.as_deref() == file.text.get(span.range.clone());
                let in_loop = span.label.contains("loop");
                is_moved && cause < site.range.start && (in_loop || site.range.end <= used)
            }),
        };
        let leaves = |block: &Range<usize>| {
            let inside = positions[1..]
                .iter()
                .any(|(_, cause)| block.contains(cause));
            inside
                && (!block.contains(&used)
                    || positions[1..]
                        .iter()
                        .any(|(span, _)| span.label.contains("loop")))
        };
        refills || block.as_ref().is_some_and(leaves)
    }

    /// The site that an error's span points at, and whether the span starts where that site does.
    fn nearest(
        &self,
        file: &Rendered,
        span: &Range<usize>,
        origin: Origin,
    ) -> Option<(SiteId, bool)> {
        let is_nearby =
            |id: SiteId| matches!(self.sites[id.0 as usize].suspicion, Suspicion::Nearby);
        let leads = |out: &Range<usize>| {
            span.start <= out.start
                && out.end <= span.end + 1
                && file.text[span.start..out.start]
                    .replace("mut", "")
                    .chars()
                    .all(|c| "&*( ".contains(c))
        };
        let leading = file
            .sites
            .iter()
            .find(|(id, out)| is_nearby(*id) && !out.is_empty() && leads(out));
        if let Some((id, _)) = leading {
            return Some((*id, true));
        }
        if let Origin::Text(id) = origin {
            return Some((id, true));
        }
        let around = file
            .sites
            .iter()
            .rfind(|(id, out)| is_nearby(*id) && out.start <= span.start && span.end <= out.end);
        around.map(|(id, _)| (*id, false))
    }
}
