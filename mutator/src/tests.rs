use super::*;
use repok_source::Crate;

fn mutants(source: &str) -> Vec<Seeded> {
    let krate = Crate::parse(source).unwrap();
    let mut editor = Editor::new(&krate);
    let seeded = seed(
        &mut editor,
        &krate.function_ids().collect(),
        &BTreeSet::new(),
    );
    let patched = &editor.patch.render(&krate)[0].text;
    syn::parse_file(patched).unwrap_or_else(|error| panic!("{error} in {patched}"));
    assert_eq!(patched.lines().count(), source.lines().count(), "{patched}");
    seeded
}

/// Checks the replacements that one operator makes in a function's body.
#[track_caller]
fn check(operator: &str, body: &str, expected: &[&str]) {
    let all = mutants(&format!("enum Color {{ Red, Black }}\nfn f() {{ {body} }}"));
    let found: Vec<&str> = all
        .iter()
        .filter(|each| each.mutant.operator == operator)
        .map(|each| each.mutant.replacement.as_str())
        .collect();
    assert_eq!(found, expected);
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
    check("condition", "if let Some(a) = b && a {}", &[]);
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
    let all = mutants("fn f() -> Option<(bool, u8)> { g() }");
    let found: Vec<&str> = all
        .iter()
        .map(|each| each.mutant.replacement.as_str())
        .collect();
    assert_eq!(
        found,
        ["{ None }", "{ Some((true, 0)) }", "{ Some((false, 1)) }"]
    );
}

#[test]
fn tests_messages_and_debug_assertions_are_left_alone() {
    let all = mutants(
        "#[cfg(test)] fn t() { 1 + 1; }\nfn f() -> ! { debug_assert!(a < 1); x.expect(\"y\").0; panic!(\"{}\", 2) }",
    );
    assert!(all.is_empty());
}

#[test]
fn code_that_cfg_removes_is_inactive() {
    let all = mutants("fn f() -> ! {\n#[cfg(windows)]\ng(true);\n}");
    assert_eq!(
        all.iter().map(|each| each.place.err()).collect::<Vec<_>>(),
        [Some(Status::Inactive); 2]
    );
}

#[test]
fn ids_are_distinct_and_survive_unrelated_changes() {
    let ids = |source: &str| {
        mutants(source)
            .into_iter()
            .filter(|each| each.mutant.function == "f")
            .map(|each| each.mutant.id)
            .collect::<BTreeSet<_>>()
    };
    let function = "fn f() { g(a <\n b); g(a < b); }";
    assert_eq!(ids(function).len(), mutants(function).len());
    assert_eq!(
        ids(function),
        ids(&format!("fn e() {{ a < b; }}\n\n{function}"))
    );
}

#[test]
fn columns_count_characters_after_a_byte_order_mark_and_crlf() {
    let all = mutants("\u{feff}fn f() -> ! {\r\n(\"é\", a << b) }");
    let shift = &all
        .iter()
        .find(|each| each.mutant.operator == "shift")
        .unwrap()
        .mutant;
    assert_eq!(
        (
            shift.location.line,
            shift.location.column,
            shift.original.as_str()
        ),
        (2, 7, "a << b")
    );
}

#[test]
fn a_mark_skips_its_lines_and_the_files_of_its_module() {
    let root = "#[mutants::skip]\nmod gone;\nmod kept;\nfn f() -> ! {\nlet a = true; // repok: skip\nlet b = false;\n}";
    let target = repok_source::Target {
        root: "lib.rs".into(),
        edition: 2021,
        cfg: Default::default(),
    };
    let krate = Crate::load(&target, &|path| {
        Ok(if path == target.root {
            root
        } else {
            "fn g() -> ! { true }"
        }
        .into())
    })
    .unwrap();
    let mut editor = Editor::for_own_tests(&krate, 0);
    let before = editor.patch.next_id().0;
    let places = Vec::from_iter(
        seed_wherever(&mut editor, |_, _, _| true)
            .iter()
            .map(|own| own.mutant.location.to_string()),
    );
    assert_eq!(
        (places, editor.patch.next_id().0 - before),
        (vec!["kept.rs:1:15".to_string(), "lib.rs:6:9".into()], 2)
    );
}

#[test]
fn sites_past_the_switchs_last_are_skipped() {
    let krate = Crate::parse("static A: fn() = || [true, true];").unwrap();
    let places = |first: usize| {
        let mut editor = Editor::for_own_tests(&krate, first as u32);
        let all = seed_wherever(&mut editor, |_, _, _| true);
        Vec::from_iter(all.iter().map(|own| {
            own.place
                .ok()
                .map(|(site, _)| editor.patch.site(site).scope.clone())
        }))
    };
    let last = repok_model::switch::MAX_SITES - 1;
    assert_eq!(
        [places(last), places(last + 2)],
        [[Some(Some(17..32)), None], [None, None]]
    );
}

#[test]
fn a_site_has_no_more_arms_than_the_switch() {
    let last = sites::numbered("literal", std::iter::repeat(String::new()))
        .pop()
        .unwrap();
    assert_eq!(last.arm, repok_model::switch::MAX_ARM);
}

#[test]
fn an_operand_in_one_file_puts_no_parentheses_in_another() {
    let target = repok_source::Target {
        root: "lib.rs".into(),
        edition: 2021,
        cfg: Default::default(),
    };
    let krate = Crate::load(&target, &|path| {
        Ok(if path == target.root {
            "fn f() -> ! { a & b | c } mod m;"
        } else {
            "fn g() -> ! { a & b }"
        }
        .into())
    })
    .unwrap();
    let all = seed_wherever(&mut Editor::for_own_tests(&krate, 0), |_, _, _| true);
    assert!(
        all.iter()
            .any(|own| own.mutant.function == "g" && own.mutant.replacement == "a | b")
    );
}
