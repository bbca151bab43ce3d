//! Pins every mutant of two files that have each construct. `UPDATE_EXPECT=1` rewrites the
//! snapshots.
//!
//! New lines in a snapshot are fine. A changed id is not: it loses the reasons in users' baselines.

use crate::{Reach, Seeded, seed, seed_wherever};
use expect_test::expect_file;
use repok_source::patch::{Patch, Piece, SiteId, Suspicion};
use repok_source::scaffold::Editor;
use repok_source::syntax::squeezed;
use repok_source::{Crate, RUNTIME};
use std::collections::BTreeSet;

/// The mutants for generated tests, with the forms of their sites.
#[test]
fn sites() {
    let source = include_str!("../fixtures/sites.rs");
    let krate = Crate::parse(source).unwrap();
    let functions: BTreeSet<_> = krate.function_ids().collect();
    let mut checkers = functions.clone();
    checkers.retain(|&id| krate[id].declared.name == "rep_ok");

    let mut editor = Editor::new(&krate);
    let mutants = seed(&mut editor, &functions, &checkers, Reach::Fixed);

    let patch = &editor.patch;
    let listing = listing(patch, &mutants, |site| describe_site(patch, source, site));
    expect_file!["../fixtures/sites.txt"].assert_eq(&listing);

    let patched = &patch.render(&krate)[0].text;
    assert_eq!(patched.matches("unwatched").count(), 1);
    for seeded in &mutants {
        assert!(seeded.is_in(&functions) && !seeded.is_in(&checkers));
    }
}

/// The mutants for a crate's own tests, which include those of constants.
#[test]
fn values() {
    let krate = Crate::parse(include_str!("../fixtures/values.rs")).unwrap();
    let mut editor = Editor::for_own_tests(&krate, 0);
    let mutants = seed_wherever(&mut editor, |declared, _, _| {
        !declared.name.eq_ignore_ascii_case("unwanted")
    });

    let listing = listing(&editor.patch, &mutants, |_| String::new());
    expect_file!["../fixtures/values.txt"].assert_eq(&listing);
}

/// For each site: a heading with the original code, the site's description, and its mutants.
fn listing(patch: &Patch, mutants: &[Seeded], describe: impl Fn(SiteId) -> String) -> String {
    let share_site =
        |a: &Seeded, b: &Seeded| a.site == b.site && a.mutant.original == b.mutant.original;

    let mut listing = String::new();
    for group in mutants.chunk_by(share_site) {
        let first = &group[0];
        let function = &first.mutant.function;
        let inactive = if first.is_active { "" } else { " (inactive)" };
        let original = squeezed(&first.mutant.original);
        listing += &format!("{function}{inactive}: {original}\n");

        if let Ok(site) = first.site {
            listing += &describe(site);
        }
        for seeded in group {
            listing += &describe_mutant(patch, seeded);
        }
    }
    listing
}

fn describe_mutant(patch: &Patch, seeded: &Seeded) -> String {
    let arm = match seeded.switch(patch) {
        Ok(switch) => switch.arm.to_string(),
        Err(status) => status.name().into(),
    };
    let mutant = &seeded.mutant;
    let replacement = squeezed(&mutant.replacement);
    format!(
        "    {} {} {arm}: {replacement}\n",
        mutant.id, mutant.operator
    )
}

/// A site's suspicion and the size of its scope, and then one line for each form.
fn describe_site(patch: &Patch, source: &str, id: SiteId) -> String {
    let site = patch.site(id);
    let suspicion = match &site.suspicion {
        Suspicion::Skips { place, block } => {
            let block = block.clone().map(|bytes| &source[bytes]);
            format!("Skips {place:?} {block:?}")
        }
        other => format!("{other:?}"),
    };
    let scope = site.scope.clone().unwrap_or_default();

    let mut text = format!("  {suspicion}, in {} bytes\n", scope.len());
    for form in &site.forms {
        let code: String = form
            .iter()
            .map(|piece| describe_piece(piece, source))
            .collect();
        text += &format!("  {}\n", code.replace('\n', "⏎"));
    }

    // Without the site's number, a new line of the fixture changes only its own part of the
    // snapshot.
    text.replace(&format!("{RUNTIME}::"), "")
        .replace(&format!("({}", patch.number(id)), "(#")
}

fn describe_piece(piece: &Piece, source: &str) -> String {
    match piece {
        Piece::Text(text) => text.clone(),
        Piece::Source(bytes) => format!("«{}»", squeezed(&source[bytes.clone()])),
        Piece::Arm(arm, text) => format!("‹{arm}: {text}›"),
    }
}
