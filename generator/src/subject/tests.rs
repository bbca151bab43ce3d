//! What is found in a crate and what is refused, from its source alone.

use super::{Making, Skipped, Subject, split};
use crate::bounds::Bounds;
use crate::layout::{Layout, Limits, Place, layout};
use crate::{facts, parts};
use repok_api::call::Passing;
use repok_model::Result;
use repok_model::settings::{Method, Settings};
use repok_model::shortcuts::Fact;
use repok_source::Crate;
use repok_source::ty::Style;

/// The settings that these flags give on the command line.
fn settings(flags: &[(&str, &str)]) -> Settings {
    let mut settings = Settings::default();
    for &(flag, value) in flags {
        let value = value.to_string();
        match flag {
            "--type" => settings.types.push(value),
            "--checker" => settings.checkers.push(value),
            "--routine" => settings.routines.push(value),
            "--skip-routine" => settings.skip_routines.push(value),
            "--post" => settings.post = Some(value),
            "--bound" => settings.bounds.push(value),
            "--fact" => settings.facts.push(value),
            "--part" => settings.parts.push(value),
            "--structure" => settings.structure = Some(value),
            _ => panic!("these tests do not know `{flag}`"),
        }
    }
    settings
}

fn subject_names(source: &str, flags: &[(&str, &str)]) -> Vec<String> {
    let krate = Crate::parse(source).unwrap();
    let subjects = split(&krate, &settings(flags), None).unwrap();
    subjects.into_iter().map(|(name, _)| name).collect()
}

/// The first subject that the settings ask for, and the crate with its helpers added.
fn resolve(source: &str, settings: &Settings) -> Result<(Crate, Subject)> {
    let mut krate = Crate::parse(source)?;
    let (_, settings) = split(&krate, settings, None)?.remove(0);
    let subject = Subject::resolve(&mut krate, &settings, None, Making::AsSet)?;
    Ok((krate, subject))
}

fn subject(source: &str, flags: &[(&str, &str)]) -> Subject {
    let (_, subject) = resolve(source, &settings(flags)).unwrap();
    subject
}

/// Takes every step that comes before a build: resolves the subject, lays its type out, and places
/// its shortcuts.
fn prepare(source: &str, flags: &[(&str, &str)]) -> Result<Layout> {
    let settings = settings(flags);
    let (krate, subject) = resolve(source, &settings)?;

    let bounds = Bounds::parse(&settings.bounds)?;
    let limits = Limits {
        scope: 1,
        bounds: &bounds,
        sealed: &Default::default(),
        made: &[],
    };
    let layout = layout(&krate, &subject.inputs[0].ty, &Place::default(), &limits)?;

    facts::resolve(&subject.shortcuts.facts, &layout)?;
    parts::resolve(&subject.shortcuts.parts, &layout)?;
    Ok(layout)
}

/// Checks that the flags are refused in these words, and with a next step.
#[track_caller]
fn check_refused(source: &str, flags: &[(&str, &str)], words: &str) {
    let Err(error) = prepare(source, flags) else {
        panic!("{flags:?} is accepted")
    };

    assert_eq!(error.kind, repok_model::ErrorKind::Usage, "{error}");
    assert!(
        error.to_string().contains(words),
        "`{words}` is not in\n{error}"
    );
    assert!(error.help.is_some(), "{error}");
}

const ANY_VALUE: (&str, &str) = ("--checker", "|_| true");

const SEVERAL: &str = "
    pub struct Sorted { items: Vec<u32> }
    impl Sorted {
        fn rep_ok(&self) -> bool { self.items.is_sorted() }
        pub fn len(&self) -> usize { self.items.len() }
        pub fn clear(&mut self) { self.items.clear() }
        fn hidden(&self) {}
    }
    pub struct Level(u8);
    impl Level {
        fn is_valid(&self) -> bool { self.0 < 3 }
        pub fn get(&self) -> u8 { self.0 }
    }
    pub struct Plain { n: u8 }
    pub struct Endless { next: Box<Endless> }
    mod a { pub struct Twin; }
    mod b { pub struct Twin; }
    pub fn lower(level: &mut Level) { level.0 = 0 }
    pub fn half(n: u8) -> u8 { n / 2 }";

#[test]
fn with_no_flags_each_type_that_has_a_checker_is_a_subject() {
    assert_eq!(subject_names(SEVERAL, &[]), ["Sorted", "Level"]);
}

#[test]
fn a_routine_or_a_checker_leads_to_its_type() {
    assert_eq!(subject_names(SEVERAL, &[("--routine", "len")]), ["Sorted"]);
    assert_eq!(subject_names(SEVERAL, &[("--routine", "lower")]), ["Level"]);
    assert_eq!(
        subject_names(SEVERAL, &[("--checker", "is_valid")]),
        ["Level"]
    );
}

#[test]
fn a_routine_that_takes_no_checked_type_is_a_subject_by_itself() {
    assert_eq!(
        subject_names(SEVERAL, &[("--routine", "half"), ("--routine", "len")]),
        ["Sorted", "half"]
    );
}

#[test]
fn the_routines_are_the_public_methods_unless_others_are_named() {
    let routines = |flags| -> Vec<String> {
        let routines = subject(SEVERAL, flags).routines.into_iter();
        routines.map(|routine| routine.name).collect()
    };

    assert_eq!(
        routines(&[("--type", "Sorted")]),
        ["Sorted::len", "Sorted::clear"]
    );
    assert_eq!(
        routines(&[("--type", "Sorted"), ("--skip-routine", "len")]),
        ["Sorted::clear"]
    );
    assert_eq!(routines(&[("--routine", "hidden")]), ["Sorted::hidden"]);
}

#[test]
fn a_checker_is_found_by_its_name_if_it_takes_one_value_and_answers() {
    let source = "
        pub struct N(u8);
        impl N {
            fn repOk(&self) -> bool { true }
            fn check_invariants(&self) -> Result<(), String> { Ok(()) }
            fn assert_valid(&self) {}
            fn validate(&self, _strict: bool) -> bool { true }
            fn invariant(&self) -> u8 { 0 }
            fn is_small(&self) -> bool { true }
            #[cfg(any())] fn is_valid(&self) -> bool { true }
        }
        fn well_formed(_: &N) -> bool { true }";

    let checkers = subject(source, &[]).checkers.into_iter();
    let checkers: Vec<String> = checkers.map(|checker| checker.name).collect();
    assert_eq!(
        checkers,
        [
            "N::repOk",
            "N::check_invariants",
            "N::assert_valid",
            "well_formed"
        ]
    );
}

#[test]
fn a_parameter_is_generated_as_the_owned_type_behind_its_reference() {
    let source = "pub fn fill(count: u8, text: &str, flags: &mut [bool]) {}";
    let (krate, subject) = resolve(source, &settings(&[("--routine", "fill")])).unwrap();
    let parameters = &subject.routines[0].parameters;

    let types = parameters
        .iter()
        .map(|parameter| krate.write(&subject.inputs[parameter.input].ty, Style::Short));
    assert_eq!(types.collect::<Vec<_>>(), ["u8", "String", "Vec<bool>"]);

    let passing = parameters.iter().map(|parameter| parameter.passing);
    assert!(passing.eq([Passing::Value, Passing::Shared, Passing::Mutable]));
}

#[test]
fn a_method_that_takes_a_closure_is_skipped_with_its_reason() {
    let source = "
        pub struct Set(Vec<u8>);
        impl Set {
            fn rep_ok(&self) -> bool { true }
            pub fn retain(&mut self, keep: impl Fn(&u8) -> bool) { self.0.retain(keep) }
        }";

    let subject = subject(source, &[]);
    assert!(subject.routines.is_empty());

    let Skipped {
        routine, reason, ..
    } = &subject.skipped[0];
    assert_eq!(routine, "Set::retain");
    assert!(reason.contains("it takes a closure"), "{reason}");
}

#[test]
fn a_type_with_no_checker_is_made_by_its_public_calls() {
    let source = "
        pub struct Log(Vec<u8>);
        impl Log {
            pub fn new() -> Log { Log(Vec::new()) }
            pub fn add(&mut self, n: u8) { self.0.push(n) }
            pub fn len(&self) -> usize { self.0.len() }
            fn forget(&mut self) { self.0.clear() }
        }";

    let calls = subject(source, &[]).calls.unwrap();
    assert_eq!(calls.names, ["`new`", "`add`"]);
    assert_eq!(calls.why.as_deref(), Some("it has no checker"));

    assert!(subject(source, &[ANY_VALUE]).calls.is_none());
}

#[test]
fn calls_cannot_make_a_type_that_has_no_constructor() {
    let settings = Settings {
        method: Some(Method::Calls),
        ..settings(&[("--type", "Level")])
    };

    let error = resolve(SEVERAL, &settings).err().unwrap();
    assert!(error.message.contains("no public constructor"), "{error}");
}

#[test]
fn a_method_that_takes_its_own_type_is_not_called_even_if_a_function_makes_that() {
    let source = "
        pub struct Span(u8);
        impl Span {
            pub fn new(end: u8) -> Span { Span(end) }
            pub fn join(&mut self, other: Span) { self.0 += other.0 }
        }";

    let subject = subject(source, &[("--bound", "Span=via(Span::new)")]);
    assert_eq!(subject.calls.unwrap().names, ["`new`"]);
}

#[test]
fn two_types_cannot_be_made_from_each_other() {
    let source = "
        pub struct Even(u8);
        pub struct Odd(u8);
        fn even(before: Odd) -> Even { Even(before.0 + 1) }
        fn odd(before: Even) -> Odd { Odd(before.0 + 1) }";

    let flags = [
        ("--type", "Even"),
        ANY_VALUE,
        ("--bound", "Even=via(even)"),
        ("--bound", "Odd=via(odd)"),
    ];
    check_refused(source, &flags, "must not hold links or recurse");
}

#[test]
fn a_name_that_finds_nothing_or_too_much_is_refused() {
    check_refused(SEVERAL, &[("--type", "Sortd")], "no type `Sortd`");
    check_refused(
        SEVERAL,
        &[("--routine", "Sorted::size")],
        "no function `Sorted::size`",
    );
    check_refused(
        SEVERAL,
        &[("--type", "Twin")],
        "crate::a::Twin\n  crate::b::Twin",
    );
}

#[test]
fn a_type_that_has_no_finite_value_is_refused() {
    check_refused(
        SEVERAL,
        &[("--type", "Endless"), ANY_VALUE],
        "no finite value",
    );
}

#[test]
fn code_in_a_flag_must_parse_and_fit_its_subject() {
    let sorted = ("--type", "Sorted");

    check_refused(
        SEVERAL,
        &[sorted, ("--checker", "|s")],
        "neither a path nor a closure",
    );
    check_refused(
        SEVERAL,
        &[("--routine", "len"), ("--post", "|s| true")],
        "'|this, result| …'",
    );
    check_refused(
        SEVERAL,
        &[sorted, ("--type", "Level"), ANY_VALUE],
        "more than one type",
    );
}

const TREE: &str = "
    use std::ptr::NonNull;
    pub struct Tree { root: Option<NonNull<Node>>, size: usize }
    struct Node { left: Option<NonNull<Node>>, right: Option<NonNull<Node>>, key: i32 }
    impl Tree { fn rep_ok(&self) -> bool { true } }";

#[test]
fn a_fact_must_name_fields_of_the_right_kind() {
    let cases = [
        (
            "tree(Node.lft)",
            "no value of `Tree` has a field `Node.lft`",
        ),
        ("tree(Node.key)", "`Node.key` is no pointer and no link"),
        (
            "ascending(Node.left,Node.key)",
            "must be in a `tree` fact too",
        ),
        ("Node.left=computed(|_| 1)", "not a plain integer"),
        ("forest(Node.left)", "malformed fact"),
    ];
    for (fact, words) in cases {
        check_refused(TREE, &[("--fact", fact)], words);
    }

    assert!(prepare(TREE, &[("--fact", "tree(Node.left,Node.right)")]).is_ok());
}

#[test]
fn the_key_of_an_ascending_fact_may_have_a_link_on_either_side() {
    let tree = "tree(Node.left,Node.right)";
    let layout = prepare(TREE, &[]).unwrap();
    let sides = |fact: &str| {
        let declared = facts::Declared::parse_all(&[tree.into(), fact.into()]).unwrap();
        let (facts, _) = facts::resolve(&declared, &layout).unwrap();
        let Fact::Ascending { before, after, .. } = facts[1] else {
            panic!("`{fact}` is not ascending")
        };
        [before, after].map(|side| side.map(|field| field.position))
    };

    assert_eq!(sides("ascending(Node.left,Node.key)"), [Some(0), None]);
    assert_eq!(sides("ascending(Node.key,Node.right)"), [None, Some(1)]);
    assert_eq!(
        sides("ascending(Node.left,Node.key,Node.right)"),
        [Some(0), Some(1)]
    );

    let key_first = ("--fact", "ascending(Node.key,Node.left,Node.right)");
    check_refused(
        TREE,
        &[("--fact", tree), key_first],
        "at most one link after the key",
    );
}

#[test]
fn a_part_or_a_structure_must_name_what_exists_and_no_field_twice() {
    let part = ("--part", "root=rep_ok");
    assert!(prepare(TREE, &[part]).is_ok());

    check_refused(TREE, &[part, part], "a second time");
    check_refused(
        TREE,
        &[("--part", "roots=rep_ok")],
        "the type has no field `roots`",
    );
    check_refused(TREE, &[("--structure", "nothing")], "no function `nothing`");
}

#[test]
fn a_link_needs_one_arena_and_a_null_that_is_no_index() {
    let source = "pub struct Chain { cells: [i8; 3], first: i8 }";
    let chain = ("--type", "Chain");
    let link = ("--bound", "i8=link(Chain.cells)");
    assert!(prepare(source, &[chain, ANY_VALUE, link]).is_ok());

    let null_is_an_index = ("--bound", "i8=link(Chain.cells, null=1)");
    check_refused(
        source,
        &[chain, ANY_VALUE, null_is_an_index],
        "cannot hold a different value",
    );
    check_refused(
        source,
        &[("--type", "Vec<Chain>"), ANY_VALUE, link],
        "exactly once",
    );
}
