//! Seeded programs do the same with and without repok's edits, and each mutant does what the same
//! edit of the source does.
//!
//! rustc is called directly, and one process runs all the mutants, so an edition costs three or four
//! small builds. `REPOK_FUZZ=N` tries N seeds.

use super::programs;
use crate::sandbox::{Sandbox, repository};
use repok_generator::decisions::Decisions;
use repok_model::mutant::{Mutant, Status};
use repok_model::protocol::Switch;
use repok_model::rng::Rng;
use repok_source::patch::{Diagnostic, Patch, Span};
use repok_source::scaffold::Editor;
use repok_source::{Crate, Target};
use serde_json::Value;
use std::collections::BTreeSet;

const LOGGING: &str = include_str!("../../fixtures/logging.rs");
const HEAD: &str = "extern crate logging; use logging::*; include!(\"runs.rs\");\n";
/// How many mutants of a program are compared with their edits.
const SAMPLED_MUTANTS: usize = 120;

#[test]
fn edits_keep_the_meaning_of_seeded_programs() {
    check_editions([2021, 2024]);
}

#[test]
#[ignore = "slow"]
fn edits_keep_the_meaning_of_seeded_programs_in_older_editions() {
    check_editions([2015, 2018]);
}

fn check_editions(editions: [u32; 2]) {
    let sandbox = Sandbox::empty("programs");
    sandbox.write("logging.rs", LOGGING);
    let library = "--crate-type=rlib --edition=2021 --cap-lints=allow";
    let runtime = repository("runtime/src/suite/root.rs");
    let runtime = format!(
        "'{}' --crate-name=runtime --cfg=repok_suite",
        runtime.display()
    );
    for source in ["logging.rs", &runtime] {
        let built = sandbox.program("rustc", &format!("{source} {library}"));
        assert_eq!(built.code, 0, "{}", built.err);
    }

    for seed in 0..repok_fuzz::rounds(1) {
        for edition in editions {
            let program = Program {
                sandbox: &sandbox,
                edition,
                functions: programs::functions(edition, seed),
            };
            program.check(Rng(seed));
        }
    }
}

/// Tracked reads need a worker. The checker accepts a value only if the functions do in that what
/// they do under `cargo test`.
#[test]
#[ignore = "slow"]
fn tracked_reads_keep_the_meaning_of_seeded_programs() {
    for edition in [2021, 2024] {
        let functions = programs::functions(edition, 0);
        let calls: String = (0..functions.len())
            .map(|n| format!("transcript(|a, b, q| f{n}(a, b, q))[0].clone() + \"\\n\","))
            .collect();
        let source = format!(
            "mod logging; use logging::*;
            pub struct Witness {{ key: bool }}
            impl Witness {{
                pub fn rep_ok(&self) -> bool {{ self.key && all() == include_str!(\"expected\") }}
            }}
            fn all() -> String {{ [{calls}].concat() }}
            #[test] fn record() {{ std::fs::write(\"src/expected\", all()).unwrap() }}
            {}",
            functions.concat()
        );

        let sandbox = Sandbox::with_edition(edition, &source);
        sandbox.write("src/logging.rs", LOGGING);
        sandbox.write("src/expected", "");
        let recorded = sandbox.program("cargo", "test --lib");
        assert_eq!(recorded.code, 0, "{}", recorded.err);

        assert_eq!(sandbox.count("--type Witness --scope 1").valid, 1);
    }
}

struct Program<'a> {
    sandbox: &'a Sandbox,
    edition: u32,
    functions: Vec<String>,
}

/// One function, as it is or with a mutant.
struct Run {
    function: String,
    mutant: Option<(Mutant, Switch)>,
}

impl Program<'_> {
    fn check(&self, mut rng: Rng) {
        let source = HEAD.to_string() + &self.functions.concat();
        let target = Target {
            root: "program.rs".into(),
            edition: self.edition,
            cfg: Default::default(),
        };
        let krate = Crate::load(&target, &|path| {
            Ok(if path == target.root {
                source.clone()
            } else {
                String::new()
            })
        })
        .unwrap();

        let functions: BTreeSet<_> = krate.function_ids().collect();
        let mut editor = Editor::for_own_tests(&krate, 0);
        Decisions::probe(&mut editor, &functions);
        let seeded = repok_mutator::seed(
            &mut editor,
            &functions,
            &BTreeSet::new(),
            repok_mutator::Reach::Wide,
        );
        let patched = self.settle(&krate, &mut editor.patch);

        // The meaning must not be bought with mutants.
        let is_skipped =
            |it: &&repok_mutator::Seeded| it.switch(&editor.patch) == Err(Status::Skipped);
        let skipped: Vec<_> = seeded
            .iter()
            .filter(is_skipped)
            .map(|it| &it.mutant)
            .collect();
        assert!(skipped.len() * 200 < seeded.len(), "{skipped:#?}");

        let mut runs = Vec::new();
        for number in 0..self.functions.len() {
            runs.push(Run {
                function: format!("f{number}"),
                mutant: None,
            });
        }
        for _ in 0..SAMPLED_MUTANTS {
            // Most mutants are of literals, which have no temporaries. So the operator is drawn first.
            let operators = repok_mutator::OPERATORS;
            let operator = operators[rng.below(operators.len() as u64) as usize];
            let mut built = Vec::new();
            for it in seeded.iter().filter(|it| it.mutant.operator == operator) {
                built.extend(it.switch(&editor.patch).map(|switch| (&it.mutant, switch)));
            }
            if let Some(&(mutant, switch)) = built.get(rng.below(built.len() as u64) as usize) {
                runs.push(Run {
                    function: mutant.function.clone(),
                    mutant: Some((mutant.clone(), switch)),
                });
            }
        }

        let expected = self.run_edited_sources(&source, &runs);
        let actual = self.run_switched(&patched, &runs);
        assert_eq!(expected.lines().count(), runs.len());
        assert_eq!(actual.lines().count(), runs.len());
        for ((run, expected), actual) in runs.iter().zip(expected.lines()).zip(actual.lines()) {
            let function = function_in(&source, &run.function);
            let Run { mutant, .. } = run;
            assert_eq!(
                actual, expected,
                "edition {}: {mutant:?}\n{function}",
                self.edition
            );
        }
    }

    /// Rolls back what does not compile, and gives the text that is left.
    fn settle(&self, krate: &Crate, patch: &mut Patch) -> String {
        self.sandbox.write("runs.rs", "fn main() {}");
        loop {
            let mut files = patch.render(krate);
            let errors = self.compile(&files[0].text, "--emit=metadata");
            if errors.is_empty() {
                return files.remove(0).text;
            }
            assert!(patch.roll_back(&files, &errors), "{}", errors[0].rendered);
        }
    }

    /// Runs the plain source, which gets an edited copy of a function for each mutant.
    fn run_edited_sources(&self, source: &str, runs: &[Run]) -> String {
        let mut copies = String::new();
        let mut calls = String::new();
        for (number, run) in runs.iter().enumerate() {
            let Some((mutant, _)) = &run.mutant else {
                calls += &run.printing(&run.function);
                continue;
            };
            let edited = mutant.applied(source).unwrap();
            let function = function_in(&edited, &run.function);
            copies += &format!("mod m{number} {{ use super::*; {function} }}\n");
            calls += &run.printing(&format!("m{number}::{}", run.function));
        }
        self.execute(&format!("{source}{copies}"), &calls)
    }

    fn run_switched(&self, patched: &str, runs: &[Run]) -> String {
        let mut calls = String::new();
        for run in runs {
            if let Some((_, Switch { site, arm })) = run.mutant {
                calls += &format!(
                    "let mut orders: __repok::channel::Orders = unsafe {{ std::mem::zeroed() }};
                    orders.mutant = {site} << 8 | {arm};
                    __repok::switch::obey(&orders);"
                );
            }
            calls += &run.printing(&run.function);
        }
        self.execute(patched, &calls)
    }

    fn execute(&self, source: &str, calls: &str) -> String {
        self.sandbox
            .write("runs.rs", &format!("fn main() {{ {calls} }}"));
        if let Some(error) = self.compile(source, "--emit=link").first() {
            panic!("{}", error.rendered);
        }

        let program = self.sandbox.root.join("program");
        let ran = self.sandbox.program(program.to_str().unwrap(), "");
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out
    }

    fn compile(&self, source: &str, flag: &str) -> Vec<Diagnostic> {
        self.sandbox.write("program.rs", source);
        let line = format!(
            "program.rs --edition={} {flag} --cap-lints=allow --error-format=json \
             --extern=logging=liblogging.rlib --extern=__repok=libruntime.rlib",
            self.edition
        );
        let compiled = self.sandbox.program("rustc", &line);

        let messages = compiled
            .err
            .lines()
            .map(|line| serde_json::from_str(line).unwrap());
        let errors = messages.filter(|message: &Value| message["level"] == "error");
        errors.map(|error| diagnostic(&error)).collect()
    }
}

impl Run {
    /// The statement that prints what a function does. An edit moves lines and columns, so those
    /// are left out for a mutant.
    fn printing(&self, function: &str) -> String {
        let parts = if self.mutant.is_some() { 1 } else { 2 };
        format!("println!(\"{{:?}}\", &transcript({function})[..{parts}]);\n")
    }
}

fn function_in<'a>(source: &'a str, name: &str) -> &'a str {
    let rest = &source[source.find(&format!("pub fn {name}(")).unwrap()..];
    let length = rest[1..].find("pub fn ").map_or(rest.len(), |at| at + 1);
    &rest[..length]
}

fn diagnostic(error: &Value) -> Diagnostic {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
    let byte = |value: &Value| value.as_u64().unwrap() as usize;
    let mut outermost: Vec<&Value> = error["spans"].as_array().unwrap().iter().collect();
    outermost.sort_by_key(|span| span["is_primary"] == false);

    let mut spans = Vec::new();
    for mut span in outermost {
        while span.is_object() {
            spans.push(Span {
                file: text(&span["file_name"]),
                range: byte(&span["byte_start"])..byte(&span["byte_end"]),
                label: text(&span["label"]),
            });
            span = &span["expansion"]["span"];
        }
    }
    Diagnostic {
        code: text(&error["code"]["code"]),
        message: text(&error["message"]),
        rendered: text(&error["rendered"]),
        spans,
    }
}
