//! Tests of each operator, and of what all mutants have in common.

use super::*;
use repok_model::mutant::Status;
use repok_model::switch::MAX_SITES;
use repok_source::{Crate, Target};

/// Checks the replacements that one operator makes in a function's body.
#[track_caller]
fn check(operator: &str, body: &str, expected: &[&str]) {
    let source = format!("enum Color {{ Red, Black }}\nfn f() {{ {body} }}");
    let mut mutants = mutants(&source);
    mutants.retain(|seeded| seeded.mutant.operator == operator);
    assert_eq!(replacements(&mutants), expected);
}

/// The mutants of a file. With their sites in it, the file must still parse and keep its lines.
fn mutants(source: &str) -> Vec<Seeded> {
    let krate = Crate::parse(source).unwrap();
    let functions = krate.function_ids().collect();
    let mut editor = Editor::new(&krate);
    let mutants = seed(&mut editor, &functions, &BTreeSet::new(), Reach::Wide);

    let patched = &editor.patch.render(&krate)[0].text;
    syn::parse_file(patched).unwrap_or_else(|error| panic!("{error} in {patched}"));
    assert_eq!(patched.lines().count(), source.lines().count(), "{patched}");
    mutants
}

fn replacements(mutants: &[Seeded]) -> Vec<&str> {
    mutants
        .iter()
        .map(|seeded| seeded.mutant.replacement.as_str())
        .collect()
}

fn seed_everywhere(editor: &mut Editor) -> Vec<Seeded> {
    seed_wherever(editor, |_, _, _| true)
}

/// A crate with this root, in which the file of every other module has the text `module`.
fn crate_with_modules(root: &str, module: &str) -> Crate {
    let target = Target {
        root: "lib.rs".into(),
        edition: 2021,
        cfg: Default::default(),
    };
    Crate::load(&target, &|path| {
        let text = if path == target.root { root } else { module };
        Ok(text.into())
    })
    .unwrap()
}

#[test]
fn operators_are_replaced_within_their_family() {
    check(
        "relational",
        "a < b",
        &["a <= b", "a > b", "a >= b", "a == b", "a != b"],
    );
    check("logical", "a && b", &["a || b"]);
    check("bitwise", "a & b", &["a | b", "a ^ b"]);
    check("shift", "a << b", &["a >> b"]);
    check(
        "assignment",
        "a += b;",
        &["a -= b", "a *= b", "a /= b", "a %= b"],
    );
}

#[test]
fn a_replacement_keeps_the_shape_of_the_tree() {
    check(
        "bitwise",
        "a | b & c",
        &["a & (b & c)", "a ^ (b & c)", "(b | c)", "(b ^ c)"],
    );
    check("shift", "a as u8 >> b", &["(a as u8) << b"]);
}

#[test]
fn operands_and_signs_are_deleted_and_inserted() {
    check("operand-deletion", "a + b", &["a", "b"]);
    check("operand-deletion", "a << b", &["a"]);
    check("operand-deletion", "a + v.pop()", &["a", "v.pop()"]);
    check("operand-deletion", "a + m.lock().n", &["m.lock().n"]);
    check("unary-deletion", "(-a, !b, *c)", &["a", "b"]);
    check(
        "unary-insertion",
        "a * 2; b & 1; if c.ok() {}",
        &["-a", "!b", "!c.ok()"],
    );
}

#[test]
fn literals_stay_inside_their_type() {
    check(
        "literal",
        "(0, 5u8, 255, -128, true, \"a\")",
        &[
            "1", "0u8", "4u8", "6u8", "0", "254", "0", "-127", "false", "\"\"",
        ],
    );
}

#[test]
fn control_flow_is_changed() {
    check(
        "condition",
        "if a {} while b {} match c { _ if d => {} _ => {} }",
        &["true", "false", "true", "false", "true", "false"],
    );
    check(
        "condition",
        "if let Some(a) = b && a {}",
        &["{}", "true", "false"],
    );
    check(
        "condition",
        "if let Some(a) = b { f(a) } else { g() }",
        &[""],
    );
    check("condition", "while let Some(a) = b {}", &["{}"]);
    check(
        "jump",
        "loop { if a { break; } continue; }",
        &["continue", "break"],
    );
    check("range", "a..=b", &["a + 1", "a - 1", "b + 1", "b - 1"]);
    check(
        "statement-deletion",
        "let a = 1; a = 2; g(); if a { return; } h()",
        &["", "", ""],
    );
    check(
        "arm-deletion",
        "match a { A => 1, B => 2, _ => 3 }; match b { A => 1, B => 2 }",
        &["", ""],
    );
    check("field-deletion", "S { a: x, ..base }", &["S {  ..base }"]);
}

#[test]
fn a_chain_with_let_is_not_replaced() {
    check("logical", "if let Some(a) = b && a {}", &[]);
}

#[test]
fn a_part_that_is_passed_over_does_not_hide_the_next() {
    check("range", "1..b", &["b + 1", "b - 1"]);
    check(
        "arm-deletion",
        "match a { A if b => 1, B => 2, _ => 3 }",
        &[""],
    );
}

#[test]
fn names_are_swapped_for_their_opposites() {
    check(
        "swap",
        "(a.min(b), v.any(p), Some(a), None, Color::Red)",
        &[
            "a.max(b)",
            "v.all(p)",
            "None",
            "Some(Default::default())",
            "Color::Black",
        ],
    );
}

#[test]
fn bodies_are_replaced_by_values_of_their_type() {
    let mutants = mutants("fn f() -> Option<(bool, u8)> { g() }");
    assert_eq!(
        replacements(&mutants),
        ["{ None }", "{ Some((true, 0)) }", "{ Some((false, 1)) }"]
    );
}

#[test]
fn an_empty_iterator_is_no_trait_object() {
    let mutants = mutants("fn f() -> Box<dyn Iterator<Item = u8>> { g() }");
    assert_eq!(replacements(&mutants), ["{ Box::new(Default::default()) }"]);
}

#[test]
fn tests_messages_and_debug_assertions_are_left_alone() {
    let source = r#"
        #[cfg(test)] fn t() { 1 + 1; }
        fn f() -> ! { debug_assert!(a < 1); x.expect("y").0; panic!("{}", 2) }"#;
    assert!(mutants(source).is_empty());
}

#[test]
fn code_that_cfg_removes_is_inactive() {
    let mutants = mutants("fn f() -> ! {\n#[cfg(windows)]\ng(true);\n}");
    let sites: Vec<_> = mutants.iter().map(|seeded| seeded.site).collect();
    assert_eq!(sites, [Err(Status::Inactive); 2]);
}

#[test]
fn ids_are_distinct_and_survive_unrelated_changes() {
    let ids_in_f = |source: &str| -> BTreeSet<_> {
        mutants(source)
            .into_iter()
            .filter(|seeded| seeded.mutant.function == "f")
            .map(|seeded| seeded.mutant.id)
            .collect()
    };
    let alone = "fn f() { g(a <\n b); g(a < b); }";
    let after_another = format!("fn e() {{ a < b; }}\n\n{alone}");

    assert_eq!(ids_in_f(alone).len(), mutants(alone).len());
    assert_eq!(ids_in_f(alone), ids_in_f(&after_another));
}

#[test]
fn columns_count_characters_after_a_byte_order_mark_and_crlf() {
    let mut mutants = mutants("\u{feff}fn f() -> ! {\r\n(\"é\", a << b) }");
    mutants.retain(|seeded| seeded.mutant.operator == "shift");

    let shift = &mutants[0].mutant;
    assert_eq!(shift.original, "a << b");
    assert_eq!([shift.location.line, shift.location.column], [2, 7]);
}

#[test]
fn a_mark_skips_its_lines_and_the_files_of_its_module() {
    let root = "#[mutants::skip]\nmod gone;\nmod kept;\n\
        fn f() -> ! {\nlet a = true; // repok: skip\nlet b = false;\n}";
    let krate = crate_with_modules(root, "fn g() -> ! { true }");
    let mut editor = Editor::for_own_tests(&krate, 0);
    let sites_before = editor.patch.next_id().0;

    let locations: Vec<String> = seed_everywhere(&mut editor)
        .iter()
        .map(|seeded| seeded.mutant.location.to_string())
        .collect();
    assert_eq!(locations, ["kept.rs:1:15", "lib.rs:6:9"]);
    assert_eq!(editor.patch.next_id().0, sites_before + 2);
}

#[test]
fn sites_past_the_switchs_last_are_skipped() {
    let krate = Crate::parse("static A: fn() = || [true, true];").unwrap();
    let scopes = |first_site: usize| -> Vec<_> {
        let mut editor = Editor::for_own_tests(&krate, first_site as u32);
        seed_everywhere(&mut editor)
            .iter()
            .map(|seeded| seeded.site.map(|id| editor.patch.site(id).scope.clone()))
            .collect()
    };

    const SKIPPED: Result<Option<Range<usize>>, Status> = Err(Status::Skipped);
    assert_eq!(scopes(MAX_SITES - 1), [Ok(Some(17..32)), SKIPPED]);
    assert_eq!(scopes(MAX_SITES + 1), [SKIPPED, SKIPPED]);
}

#[test]
fn an_operand_in_one_file_puts_no_parentheses_in_another() {
    // `a & b` has the same bytes in both files, and is an operand only in the first.
    let krate = crate_with_modules("fn f() -> ! { a & b | c } mod m;", "fn g() -> ! { a & b }");
    let mut mutants = seed_everywhere(&mut Editor::for_own_tests(&krate, 0));
    mutants.retain(|seeded| seeded.mutant.function == "g");
    assert!(replacements(&mutants).contains(&"a | b"));
}

#[test]
fn a_macros_values_are_mutated_and_its_messages_are_not() {
    let both = ["a >> b", "c >> d"];
    check("shift", r#"assert!(a << b, "{}", c << d);"#, &both[..1]);
    check(
        "shift",
        r#"assert_eq!(a << b, c << d, "{}", e << f);"#,
        &both,
    );
    check("shift", r#"write!(e << f, "{}{}", a << b, c << d);"#, &both);
    check("shift", r#"format!("{}{}", a << b, c << d);"#, &both);
    check("shift", r#"println!("{}{}", a << b, c << d);"#, &both);
}

#[test]
fn a_break_with_a_value_does_not_become_a_continue() {
    check("jump", "loop { break 1 };", &[]);
}

/// The bytes of the patched file, and of what its mutants quote.
fn cost(source: &str) -> usize {
    let krate = Crate::parse(source).unwrap();
    let mut editor = Editor::for_own_tests(&krate, 0);
    let mutants = seed_everywhere(&mut editor);

    let quoted = |seeded: &Seeded| seeded.mutant.original.len() + seeded.mutant.replacement.len();
    editor.patch.render(&krate)[0].text.len() + mutants.iter().map(quoted).sum::<usize>()
}

#[test]
fn long_code_costs_in_proportion_to_its_length() {
    // Each is the start of a body, a part to repeat with its number for `#`, and the end.
    let bodies = [
        ["match a {", "# => 7,", "_ => 0 }"],
        ["&[", "#, ", "]"],
        ["", "if a == # { b } else ", "{ c }"],
        ["a", " || some_long_function_name(an_argument) == #", ""],
        ["a", ".min(some_long_function_name(an_argument, #))", ""],
        ["a", " + some_long_function_name(an_argument, #)", ""],
    ];
    let check = move || {
        for [start, part, end] in bodies {
            let cost_of = |count: u32| {
                let parts = (1000..1000 + count).map(|n| part.replace('#', &n.to_string()));
                cost(&format!(
                    "fn f() {{ {start}{}{end} }}",
                    parts.collect::<String>()
                ))
            };
            assert!(cost_of(400) < cost_of(200) * 21 / 10, "{part}");
        }
    };

    // A chain is a deep tree, so it gets the stack of a main thread.
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    thread.spawn(check).unwrap().join().unwrap();
}

#[test]
fn the_arms_of_a_long_table_are_deleted_without_a_guard_each() {
    let guards_and_skips = |last_arms: &str| {
        let arms: String = (0..1100).map(|n| format!("{n} => a,")).collect();
        let source = format!("fn f() -> ! {{ match b {{ {arms} {last_arms} }} }}");
        let krate = Crate::parse(&source).unwrap();
        let mut editor = Editor::for_own_tests(&krate, 0);
        let mutants = seed_everywhere(&mut editor);

        let patched = &editor.patch.render(&krate)[0].text;
        let skipped = mutants.iter().filter(|seeded| seeded.site.is_err());
        [patched.matches(") => a").count(), skipped.count()]
    };

    assert_eq!(guards_and_skips("2000..=2001 => c, _ => d"), [1000, 0]);
    // Without its arm, 1099 would not come to the catch-all.
    assert_eq!(guards_and_skips("1099..=2001 => c, _ => d"), [1000, 101]);
    assert_eq!(guards_and_skips("other => other"), [1000, 100]);
}

#[test]
fn code_over_several_lines_moves_no_later_line() {
    mutants("fn f() -> ! {\na\n.b\n+= c;\n\"a\nb\".min(r\"c\nd\");\n-a\n.b()\n}");
}

#[test]
fn a_site_that_no_form_would_keep_the_meaning_of_is_skipped() {
    let statuses = |body: &str| -> Vec<_> {
        let mutants = mutants(&format!("fn f() -> ! {{ {body} }}"));
        mutants.iter().map(|seeded| seeded.site.err()).collect()
    };

    assert_eq!(statuses("let a = (Some(&g(b)), c);"), [None]);
    assert_eq!(statuses("let a = Some(&g(h().b));"), [None]);
    assert_eq!(
        statuses("let a = (Some(&g(h().b)), c);"),
        [Some(Status::Skipped)]
    );
}

#[test]
fn a_closure_leaves_the_code_after_it_as_it_found_it() {
    let krate = Crate::parse("fn f() { g(|| 1); a << b; }").unwrap();
    let mut editor = Editor::new(&krate);
    let mutants = seed_everywhere(&mut editor);

    let shift = mutants
        .iter()
        .find(|seeded| seeded.mutant.operator == "shift");
    assert!(shift.unwrap().switch(&editor.patch).is_ok());
}
