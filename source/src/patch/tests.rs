//! Tests of rendering and rolling back, with made-up errors in place of a compiler.

use super::*;
use crate::{Crate, FileId, form};
use std::ops::Range;

/// A crate of one function, and its patch.
struct Build {
    krate: Crate,
    patch: Patch,
}

impl Build {
    fn of(source: &str) -> Build {
        Build {
            krate: Crate::parse(source).unwrap(),
            patch: Patch::default(),
        }
    }

    fn bytes_of(&self, code: &str) -> Range<usize> {
        find(&self.krate.files[0].text, code)
    }

    /// Adds a site on the first `code`. In a form, `$` stands for that code, and `|` starts an arm.
    fn add(&mut self, code: &str, forms: &[&str], suspicion: Suspicion) -> SiteId {
        let bytes = self.bytes_of(code);
        let parse_form = |form: &&str| {
            let mut parts = form.split('|');
            let (before, after) = parts.next().unwrap().split_once('$').unwrap();
            let mut form = form![before, bytes.clone(), after];
            form.extend(
                (1..)
                    .zip(parts)
                    .map(|(arm, text)| Piece::Arm(arm, text.into())),
            );
            form
        };

        let forms = forms.iter().map(parse_form).collect();
        self.patch.add(Site {
            scope: Some(0..self.krate.files[0].text.len()),
            suspicion,
            ..Site::new(FileId(0), bytes, forms)
        })
    }

    /// Rolls back errors that have this code and message. Each points at the first of some text.
    fn fail(&mut self, code: &str, message: &str, places: &[&str]) -> bool {
        let files = self.patch.render(&self.krate);
        let diagnostic = |place: &&str| Diagnostic {
            code: code.into(),
            message: message.into(),
            rendered: String::new(),
            spans: vec![Span {
                file: files[0].path.clone(),
                range: find(&files[0].text, place),
                label: String::new(),
            }],
        };
        let diagnostics: Vec<_> = places.iter().map(diagnostic).collect();
        self.patch.roll_back(&files, &diagnostics)
    }

    fn text(&self) -> String {
        self.patch.render(&self.krate).remove(0).text
    }
}

fn find(text: &str, part: &str) -> Range<usize> {
    let start = text.find(part).unwrap();
    start..start + part.len()
}

fn skips(place: &str) -> Suspicion {
    Suspicion::Skips {
        place: Some(place.into()),
        block: None,
    }
}

#[test]
fn sites_nest_and_lines_keep_their_numbers() {
    let mut build = Build::of("fn f() { a\n+ b }\nfn g() {}");
    let mut add = |bytes, form| build.patch.add(Site::new(FileId(0), bytes, vec![form]));
    add(13..14, form!["[", 13..14, "]"]);
    add(9..14, form!["sum(", 9..10, ", ", 13..14, ")"]);
    add(9..9, form!["first; "]);

    assert_eq!(build.text(), "fn f() { first; sum(a, \n[b]) }\nfn g() {}");
}

#[test]
fn an_error_in_an_arm_drops_only_that_arm_and_excuses_the_rest_of_its_function() {
    let mut build = Build::of("fn f() { a }");
    let site = build.add("a", &["wrap($)| one| two"], Suspicion::Nearby);

    assert!(build.fail("E0308", "", &["wrap", "two"]));
    assert_eq!(build.text(), "fn f() { wrap(a) one }");
    assert_eq!(build.patch.fate(site, 1), Fate::Built);
    assert_eq!(build.patch.fate(site, 2), Fate::Refused);
}

#[test]
fn a_site_moves_one_form_down_in_each_build_until_it_is_gone() {
    let mut build = Build::of("fn f() { a }");
    let site = build.add("a", &["best($)| one", "plain($)| one"], Suspicion::Nearby);

    assert!(build.fail("E0308", "first", &["best", "a)"]));
    assert_eq!(build.text(), "fn f() { plain(a) one }");

    assert!(build.fail("E0308", "second", &["plain"]));
    assert_eq!(build.text(), "fn f() { a }");
    assert_eq!(build.patch.fate(site, 1), Fate::Lost);
    assert_eq!(build.patch.error(site), Some("first"));
}

#[test]
fn an_unset_variable_is_blamed_on_the_deletion_of_its_assignment() {
    let mut build = Build::of("fn f() { x = 1; y = 2; g(x) }");
    let of_x = build.add("x = 1;", &["if keep() { $ }"], skips("x"));
    let of_y = build.add("y = 2;", &["if keep() { $ }"], skips("y"));

    assert!(build.fail(
        "E0381",
        "used binding `x` is possibly-uninitialized",
        &["x)"]
    ));
    assert_eq!(build.patch.fate(of_x, 1), Fate::Refused);
    assert_eq!(build.patch.fate(of_y, 1), Fate::Built);
}

#[test]
fn an_error_that_nothing_explains_removes_ever_more_sites() {
    let mut build = Build::of("fn f() { a; b; c; untouched }");
    build.add("a", &["A($)"], Suspicion::Never);
    build.add("b", &["B($)"], Suspicion::Nearby);
    build.add("c", &["C($)"], skips("c"));

    for left in ["A(a); B(b); c;", "A(a); b; c;", "a; b; c;"] {
        assert!(build.fail("E0308", "", &["untouched"]));
        assert_eq!(build.text(), format!("fn f() {{ {left} untouched }}"));
    }
    assert!(!build.fail("E0308", "", &["untouched"]));
}
