//! Finds the arm or the sites that one of the compiler's errors is due to.
//!
//! The easy case is an error inside text that a site wrote. But an edit can also cause an error in
//! untouched code: if `x = 1;` may be skipped, the compiler objects to a later use of `x`. So the
//! evidence is weighed from the most certain to the least, and the first that fits decides:
//!
//! 1. It is about a `break` or a `continue` that a site's labelled block is in the way of, or it is
//!    a macro's complaint about its tokens.
//! 2. The error points into an arm.
//! 3. It is about a function that a site took `const` from, or a type that one took a derive from.
//! 4. It is about a variable, and skipped code explains it.
//! 5. One of its other spans points into an arm.
//! 6. It points at or into a site.
//! 7. One of its other spans points at a site.
//! 8. Nothing explains it, so sites of its function are removed until it goes away.
//!
//! A wrong guess costs some sites, and another build. It never lets wrong code through.

use super::Patch;
use super::diagnostic::{Diagnostic, Span};
use super::rendered::{Origin, Rendered, RenderedSite};
use super::site::{LABEL, Piece, SiteId, Suspicion};
use super::skipped_code::VariableError;
use std::ops::Range;
use std::path::Path;

/// The code of the error "cannot call non-const function in constants".
const NON_CONST_CALL: &str = "E0015";

/// The code of the error "unlabeled `break` inside of a labeled block".
const UNLABELLED_JUMP: &str = "E0695";
/// The words of the error about a constant in a pattern, which has no code.
const UNDERIVED_PATTERN: &str = "constant of non-structural type";

/// What an error is due to.
pub(super) enum Blame {
    Arm(SiteId, u8),
    Sites(Vec<SiteId>, Remedy),
}

/// What is done to a site that is blamed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remedy {
    NextForm,
    Remove,
    /// Its change itself cannot compile, so its arms count as refused.
    RemoveAsUnviable,
    /// The error is one of its harmless ones, so no fallback has to make up for it.
    RemoveAsNeedless,
}

impl Patch {
    pub(super) fn blame(&self, files: &[Rendered], diagnostic: &Diagnostic) -> Option<Blame> {
        // An error in a macro may point into another crate first.
        let (span, file) = diagnostic.spans.iter().find_map(|span| {
            let file = files.iter().find(|file| span.is_in(file))?;
            Some((span, file))
        })?;
        let error = PlacedError {
            patch: self,
            diagnostic,
            file,
            span,
            position: self.original_position(file, span)?,
        };

        error
            .labelled_site()
            .or_else(|| error.refusing_macro())
            .or_else(|| error.arm_at(span))
            .or_else(|| blame_sites(self.needed_const(diagnostic), Remedy::NextForm))
            .or_else(|| blame_sites(self.needed_derives(diagnostic), Remedy::Remove))
            .or_else(|| error.skipping_sites())
            .or_else(|| error.related_arm())
            .or_else(|| error.nearest_site())
            .or_else(|| error.related_site())
            .or_else(|| error.sites_of_function())
    }

    /// The sites that took `const` from a function which this error says is called at compile time.
    pub(super) fn needed_const(&self, diagnostic: &Diagnostic) -> Vec<SiteId> {
        if diagnostic.code != NON_CONST_CALL {
            return Vec::new();
        }

        let is_needed = |&id: &SiteId| match &self.site(id).suspicion {
            Suspicion::Unconst(name) => names_function(&diagnostic.message, name),
            _ => false,
        };
        self.present_ids().filter(is_needed).collect()
    }

    /// The sites that replaced the derives of a type which this error says is in a pattern.
    fn needed_derives(&self, diagnostic: &Diagnostic) -> Vec<SiteId> {
        let Some(named) = diagnostic.message.strip_prefix(UNDERIVED_PATTERN) else {
            return Vec::new();
        };

        // The message goes on as in " `a::Point<u8>` in a pattern".
        let path = named.split(['`', '<']).nth(1).unwrap_or_default();
        let is_needed = |&id: &SiteId| match &self.site(id).suspicion {
            Suspicion::Underived(name) => path.rsplit("::").next() == Some(name),
            _ => false,
        };
        self.present_ids().filter(is_needed).collect()
    }

    /// The byte of the original at which a span starts. New text counts as the start of its site.
    fn original_position(&self, file: &Rendered, span: &Span) -> Option<usize> {
        Some(match file.origin(span.range.start)? {
            Origin::Source(offset) => offset,
            Origin::Text(id) | Origin::Arm(id, _) => self.site(id).range.start,
        })
    }
}

/// An error, with the place in the patched text that it points at.
struct PlacedError<'a> {
    patch: &'a Patch,
    diagnostic: &'a Diagnostic,
    file: &'a Rendered,
    /// The first of its spans that is in a patched file.
    span: &'a Span,
    /// Where that span starts in the original.
    position: usize,
}

impl PlacedError<'_> {
    /// The jump may be in an arm, but that arm would compile by itself.
    fn labelled_site(&self) -> Option<Blame> {
        if self.diagnostic.code != UNLABELLED_JUMP {
            return None;
        }

        let has_label = |id| {
            let mut pieces = self.patch.form(id).into_iter().flatten();
            pieces.any(|piece| matches!(piece, Piece::Text(text) if text.contains(LABEL)))
        };
        let mut sites = self.file.sites.iter();
        let site = sites
            .rfind(|site| site.output.contains(&self.span.range.start) && has_label(site.id))?;
        blame_sites(vec![site.id], Remedy::Remove)
    }

    /// An error of syntax has no code. The compiler gives one for each call of a macro, so to remove the
    /// sites one by one would take a build for each.
    fn refusing_macro(&self) -> Option<Blame> {
        let Diagnostic { code, message, .. } = self.diagnostic;
        let about_tokens = ["expected", "expressions", "macro", "token"];
        if !code.is_empty() || !about_tokens.iter().any(|word| message.contains(word)) {
            return None;
        }

        let holds_error = |&id: &SiteId| match &self.patch.site(id).suspicion {
            Suspicion::Macro { bytes, .. } => bytes.contains(&self.position),
            _ => false,
        };
        let ids = self.file.sites.iter().map(|site| site.id);
        blame_sites(ids.filter(holds_error).collect(), Remedy::Remove)
    }

    fn arm_at(&self, span: &Span) -> Option<Blame> {
        match self.file.origin(span.range.start)? {
            Origin::Arm(id, arm) => Some(Blame::Arm(id, arm)),
            _ => None,
        }
    }

    fn skipping_sites(&self) -> Option<Blame> {
        let file_name = Path::new(&self.file.path).file_name();
        let spans = self.diagnostic.spans.iter();
        let placed_spans = spans
            .filter(|span| Path::new(&span.file).file_name() == file_name)
            .filter_map(|span| Some((span, self.patch.original_position(self.file, span)?)));
        let error = VariableError::of(self.diagnostic, &self.file.text, placed_spans)?;

        let mut sites = self.sites_in_scope();
        sites.retain(|&id| error.follows_from(self.patch.site(id)));
        blame_sites(sites, Remedy::RemoveAsUnviable)
    }

    /// A value that an arm moved or borrowed is missed somewhere else.
    fn related_arm(&self) -> Option<Blame> {
        self.spans_in_file().find_map(|span| self.arm_at(span))
    }

    fn nearest_site(&self) -> Option<Blame> {
        if let Some(id) = self.site_at(self.span) {
            let harmless = self.patch.site(id).harmless;
            let remedy = if harmless.contains(&self.diagnostic.code.as_str()) {
                Remedy::RemoveAsNeedless
            } else {
                Remedy::NextForm
            };
            return blame_sites(vec![id], remedy);
        }

        // Inner sites come later, so the last one around the span is the innermost.
        let bytes = &self.span.range;
        let around = self
            .wrapping_sites()
            .rfind(|site| site.output.start <= bytes.start && bytes.end <= site.output.end)?;
        blame_sites(vec![around.id], Remedy::NextForm)
    }

    fn related_site(&self) -> Option<Blame> {
        let id = self.spans_in_file().find_map(|span| self.site_at(span))?;
        blame_sites(vec![id], Remedy::NextForm)
    }

    /// Removes as little as may help. If the error comes back, the next group goes: first the sites
    /// that skip code, then those that wrap code, and then all.
    fn sites_of_function(&self) -> Option<Blame> {
        let remove = |is_suspect: fn(&Suspicion) -> bool| {
            let mut sites = self.sites_in_scope();
            sites.retain(|&id| is_suspect(&self.patch.site(id).suspicion));
            blame_sites(sites, Remedy::Remove)
        };
        remove(|suspicion| matches!(suspicion, Suspicion::Skips { .. }))
            .or_else(|| remove(|suspicion| matches!(suspicion, Suspicion::Nearby)))
            .or_else(|| remove(|_| true))
    }

    /// The site that a span starts with, or else the one that wrote the span's first byte.
    fn site_at(&self, span: &Span) -> Option<SiteId> {
        let origin = self.file.origin(span.range.start)?;
        let mut sites = self.wrapping_sites();
        if let Some(site) = sites.find(|site| self.starts_with(&span.range, &site.output)) {
            return Some(site.id);
        }

        match origin {
            Origin::Text(id) => Some(id),
            _ => None,
        }
    }

    /// Whether a span starts with a site's output, perhaps after a borrow or a dereference, as in
    /// `&mut *(site).field`. The span may stop short of the site's closing parenthesis.
    fn starts_with(&self, span: &Range<usize>, output: &Range<usize>) -> bool {
        let is_covered = span.start <= output.start && output.end <= span.end + 1;
        if output.is_empty() || !is_covered {
            return false;
        }

        let before = &self.file.text[span.start..output.start];
        before
            .replace("mut", "")
            .chars()
            .all(|c| "&*( ".contains(c))
    }

    fn spans_in_file(&self) -> impl Iterator<Item = &Span> {
        let spans = self.diagnostic.spans.iter();
        spans.filter(|span| span.file == self.span.file)
    }

    /// The sites of the file that can cause errors in the code which they wrap, or just around it.
    fn wrapping_sites(&self) -> impl DoubleEndedIterator<Item = &RenderedSite> {
        let sites = self.file.sites.iter();
        sites.filter(|site| matches!(self.patch.site(site.id).suspicion, Suspicion::Nearby))
    }

    /// The sites of the function that the error is in.
    fn sites_in_scope(&self) -> Vec<SiteId> {
        let is_in_scope = |&id: &SiteId| match &self.patch.site(id).scope {
            Some(scope) => scope.contains(&self.position),
            None => false,
        };
        let ids = self.file.sites.iter().map(|site| site.id);
        ids.filter(is_in_scope).collect()
    }
}

/// `None` if there are no sites to blame.
fn blame_sites(sites: Vec<SiteId>, remedy: Remedy) -> Option<Blame> {
    if sites.is_empty() {
        return None;
    }
    Some(Blame::Sites(sites, remedy))
}

/// Whether a message has a function's name in backticks, perhaps with a path or generic arguments.
fn names_function(message: &str, name: &str) -> bool {
    let spellings = [
        format!("`{name}`"),
        format!("`{name}::<"),
        format!("::{name}`"),
        format!("::{name}::<"),
    ];
    spellings.iter().any(|spelling| message.contains(spelling))
}
