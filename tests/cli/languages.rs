//! Checkers that are other programs.

use crate::sandbox::{Sandbox, repository};

/// A copy of the Python examples, beside the module that they need.
pub fn python_examples() -> Sandbox {
    let sandbox = Sandbox::empty("python");
    let folder = repository("python").display().to_string();
    sandbox.program(
        "cp",
        &format!("-r '{folder}/examples/.' '{folder}/repok.py' ."),
    );
    sandbox
}

fn with_numbers() -> Sandbox {
    let sandbox = Sandbox::empty("numbers");
    sandbox.write(
        "number.json",
        r#"{ "type": "integer", "not": { "const": 1 } }"#,
    );
    sandbox
}

#[test]
#[ignore = "needs python3, and is slow"]
fn checkers_in_python_find_the_values_that_those_in_rust_do() {
    let python = python_examples();
    let generate = |module: &str, scope: u32, checker: &str| {
        python.remove_database();
        python.run(&format!(
            "generate --schema {module}.json --scope {scope} --checker-command '{checker}'"
        ));
        python.table("generation").remove(0)
    };

    for (study, module, ty) in [
        ("search-tree", "search_tree", "SearchTree"),
        ("red-black", "red_black", "RedBlackTree"),
    ] {
        let rust = Sandbox::study(study).shared();
        for scope in 2..=4 {
            let found = generate(
                module,
                scope,
                &format!("python3 -m repok check {module}:is_valid"),
            );
            let expected = rust.count(&format!("--type {ty} --scope {scope}"));
            assert_eq!(found.number("valid"), expected.valid, "{ty} at {scope}");
        }
    }

    let pruned = generate("red_black", 3, "python3 -m repok check red_black:is_valid");
    let whole = generate("red_black", 3, "sed -u s/.*/false/");
    assert_eq!(
        whole.number("explored"),
        4 * (1 + 8 + 2 * 8 * 8 + 5 * 8 * 8 * 8)
    );
    assert!(pruned.number("explored") * 10 < whole.number("explored"));
}

#[test]
#[ignore = "needs python3"]
fn python_that_reads_in_any_way_loses_no_value() {
    let sandbox = python_examples();
    sandbox.write(
        "bag.json",
        r#"{ "properties": { "items": { "type": "array", "items": { "type": "integer" } }, "tag": { "type": "boolean" } },
             "required": ["items"] }"#,
    );
    sandbox.write(
        "bag.py",
        "import copy, helper, json
def by_sorting(bag): print('noise'); return bag['items'] == sorted(bag['items'])
def by_name(items): return items[:1] + items[1:] == sorted(items)
def by_attribute(bag): return bag.items == sorted(bag.items)
def by_default(items, tag=False): return tag and items == sorted(items)
def by_keys(bag): return len(bag) == 2 and by_sorting(bag)
def by_text(bag): return 'true' in json.dumps(dict(bag)) and by_sorting(bag)
def by_changing(bag):
    copy = list(bag['items']); bag['items'].sort(); assert copy == bag['items']
    return bag.get('tag')
def by_copying(bag): return by_default(copy.deepcopy(bag.items), bag.get('tag'))
def by_catching(bag):
    try: return by_default(bag.items.copy(), bag.get('tag'))
    except Exception: return False
def by_catching_text(bag):
    try: return by_default(json.loads(json.dumps(bag.items)), bag.get('tag'))
    except TypeError: return False
def by_asking(bag): return hasattr(bag.items, 'sort') and by_default(bag.items, bag.get('tag'))
def by_setting(bag): bag.tag = not bag.get('tag'); return bag.tag and by_sorting(bag)
def by_extending(bag): items = bag.items; items += [2]; return len(bag.items) > 0 and by_default(items, bag.get('tag'))
def by_helper(bag): return helper.is_list(bag.items) and by_default(bag.items, bag.get('tag'))
def all_defaults(bag=None): return bag is None or by_sorting(bag)
def named_as_optional(tag): return True
def lazily(items): return {'all': (6 // item for item in items)}
",
    );

    sandbox.write("helper.py", "def is_list(it): return type(it) is list");

    // Ten lists of up to two of 0..=2 are sorted.
    for (checker, tags) in [
        ("by_sorting", 3),
        ("by_name", 3),
        ("by_attribute", 3),
        ("by_default", 1),
        ("by_keys", 2),
        ("by_text", 1),
        ("by_changing", 1),
        ("by_copying", 1),
        ("by_catching", 1),
        ("by_catching_text", 1),
        ("by_asking", 1),
        ("by_setting", 2),
        ("by_extending", 1),
        ("by_helper", 1),
    ] {
        sandbox.run(&format!("generate --schema bag.json --scope 2 --checker-command 'python3 -m repok check bag:{checker}'"));
        assert_eq!(
            sandbox.column("generation", "valid"),
            [(10 * tags).to_string()],
            "{checker}"
        );
    }

    let generate =
        "generate --schema bag.json --scope 2 --checker-command 'python3 -m repok check bag";
    for checker in ["all_defaults", "named_as_optional"] {
        sandbox
            .exits(2, &format!("{generate}:{checker}'"))
            .says("takes the whole value or its properties");
    }
    sandbox
        .exits(
            1,
            &format!("{generate}:by_name' --routine-command 'python3 -m repok run bag:lazily'"),
        )
        .says("ZeroDivisionError");
}

#[test]
#[ignore = "needs node"]
fn a_checker_in_javascript_gives_classes_and_its_routine_failures() {
    let sandbox = with_numbers();
    let program = |answer: &str| {
        format!(
            "require('readline').createInterface({{ input: process.stdin }})
                .on('line', line => {{ const n = JSON.parse(line); console.log(JSON.stringify({answer})) }})"
        )
    };
    sandbox.write(
        "check.js",
        &program("{ valid: n != 2, trace: [n % 2 ? 'odd' : 'even'] }"),
    );
    sandbox.write(
        "run.js",
        &program("n > 4 ? { failure: `${n} is too large` } : { result: [n] }"),
    );
    sandbox.write(
        "repok.toml",
        "[subject.numbers]\nschema = 'number.json'\nchecker-command = 'node check.js'\nroutine-command = 'node run.js'\n",
    );

    sandbox
        .exits(1, "generate --scope 6")
        .says("fails: 5 is too large")
        .says("on 2 tests")
        .says(" 5 | node run.js");
    sandbox.run("reduce --criterion decision --pick first");
    sandbox
        .run("export --suite decision/first --format jsonl")
        .says(r#""result":[3],"failure":null,"inputs":{"value":3}"#);
    assert_eq!(sandbox.column("sizes", "tests"), ["5", "2"]);

    sandbox.run("report --format html").says("node run.js");
    for refused in [
        "reduce -c routine",
        "reduce -c condition",
        "generate --count",
        "generate --shard 1/2",
    ] {
        sandbox.exits(2, refused).says("schema");
    }
}

#[test]
fn a_program_that_dies_or_talks_nonsense_is_named_with_its_candidate_and_loses_nothing() {
    let sandbox = with_numbers();
    let generate =
        |checker: &str| format!("generate --schema number.json --checker-command '{checker}'");
    sandbox.run(&generate("while read n; do echo true; done"));
    assert_eq!(
        sandbox.listed("--suite full", "input"),
        ["value = 0", "value = 2", "value = 3"]
    );

    let before = sandbox.tables("suite.db");
    let faults = [
        (
            "read n; echo true; read n; exit 7",
            "ends with exit status: 7 and no answer, on\n  2",
        ),
        (
            "while read n; do echo True; done",
            "answers `True`, on\n  0",
        ),
        (
            "while read n; do echo true; echo true; done",
            "more lines than it was given",
        ),
    ];
    for (checker, words) in faults {
        sandbox.exits(2, &generate(checker)).says(words);
    }
    sandbox.exits(3, &(generate("sleep 100") + " --time-limit 1s"));
    sandbox.check_same_tables("suite.db", &before);
}

#[test]
fn tests_that_the_routine_has_not_answered_are_not_exported_with_results() {
    let sandbox = with_numbers();
    let generate =
        "generate --schema number.json --checker-command 'while read n; do echo true; done'";

    sandbox
        .exits(2, &format!("{generate} --routine-command 'exit 7'"))
        .says("what it printed above");
    sandbox
        .exits(2, "export --suite full --format jsonl")
        .says("has not answered");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn a_program_that_hangs_is_named_with_its_candidate() {
        with_numbers()
            .exits(
                2,
                "generate --schema number.json --checker-command 'read n; echo true; sleep 100'",
            )
            .says("no answer in 10 seconds, on\n  2");
    }
}
