//! Every mutant of a file that has each construct, with the code of its site. `UPDATE_EXPECT=1` rewrites the snapshots.
//!
//! A change of an id here loses the reasons in users' baselines.

use crate::{Seeded, seed, seed_wherever};
use expect_test::expect_file;
use repok_model::mutant::Status;
use repok_source::patch::{Patch, Piece, Suspicion};
use repok_source::scaffold::Editor;
use repok_source::syntax::squeezed;
use repok_source::{Crate, RUNTIME};
use std::collections::BTreeSet;

fn site(patch: &Patch, source: &str, seeded: &Seeded) -> String {
    let Ok((id, _)) = seeded.place else {
        return String::new();
    };
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Source(at) => format!("«{}»", squeezed(&source[at.clone()])),
        Piece::Arm(arm, text) => format!("‹{arm}: {text}›"),
    };
    let site = patch.site(id);
    let suspicion = match &site.suspicion {
        Suspicion::Skips { place, block } => {
            format!("Skips {place:?} {:?}", block.clone().map(|at| &source[at]))
        }
        other => format!("{other:?}"),
    };
    let forms = site.forms.iter().map(|form| {
        format!(
            "  {}\n",
            String::from_iter(form.iter().map(piece)).replace('\n', "⏎")
        )
    });
    let scope = site.scope.clone().map_or(0, |scope| scope.len());
    // Without the site's number, a new line of the fixture changes only its own part of the snapshot.
    let text = format!(
        "  {suspicion}, in {scope} bytes\n{}",
        String::from_iter(forms)
    )
    .replace(&format!("{RUNTIME}::"), "");
    text.replace(&format!("({}", patch.number(id)), "(#")
}

fn listing(patch: &Patch, source: &str, all: &[Seeded], shows_sites: bool) -> String {
    let is_together = |a: &Seeded, b: &Seeded| {
        a.mutant.original == b.mutant.original
            && a.place.map(|own| own.0) == b.place.map(|own| own.0)
    };
    let group = |own: &[Seeded]| {
        let change = |seeded: &Seeded| {
            let place = seeded.switch(patch).map_or_else(
                |status: Status| status.name().into(),
                |switch| switch.arm.to_string(),
            );
            format!(
                "    {} {} {place}: {}\n",
                seeded.mutant.id,
                seeded.mutant.operator,
                squeezed(&seeded.mutant.replacement)
            )
        };
        let (first, site) = (
            &own[0].mutant,
            if shows_sites {
                site(patch, source, &own[0])
            } else {
                String::new()
            },
        );
        let inactive = if own[0].is_active { "" } else { " (inactive)" };
        format!(
            "{}{inactive}: {}\n{site}{}",
            first.function,
            squeezed(&first.original),
            String::from_iter(own.iter().map(change))
        )
    };
    all.chunk_by(is_together).map(group).collect()
}

#[test]
fn sites() {
    let source = include_str!("../fixtures/sites.rs");
    let krate = Crate::parse(source).unwrap();
    let (mut editor, all) = (
        Editor::new(&krate),
        BTreeSet::from_iter(krate.function_ids()),
    );
    let checkers = BTreeSet::from_iter(
        all.iter()
            .copied()
            .filter(|&id| krate[id].declared.name == "rep_ok"),
    );
    let seeded = seed(&mut editor, &all, &checkers);
    expect_file!["../fixtures/sites.txt"].assert_eq(&listing(&editor.patch, source, &seeded, true));
    assert_eq!(
        editor.patch.render(&krate)[0]
            .text
            .matches("unwatched")
            .count(),
        1
    );
    assert!(
        seeded
            .iter()
            .all(|own| own.is_in(&all) && !own.is_in(&checkers))
    );
}

#[test]
fn values() {
    let source = include_str!("../fixtures/values.rs");
    let krate = Crate::parse(source).unwrap();
    let mut editor = Editor::for_own_tests(&krate, 0);
    let seeded = seed_wherever(&mut editor, |declared, _, _| {
        !declared.name.eq_ignore_ascii_case("unwanted")
    });
    expect_file!["../fixtures/values.txt"].assert_eq(&listing(
        &editor.patch,
        source,
        &seeded,
        false,
    ));
}
