//! Holds the interpreter equal to native runs of `tests/fixtures/subject.rs`, and checks that IR
//! which is damaged only ever ends a path.

use crate::imprecision::Imprecision;
use crate::inputs::{Assignment, InputMaker, Seeded};
use crate::machine::{Ending, Literal, Machine, Program, Run};
use crate::term::Terms;
use repok_model::rng::Rng;
use repok_model::symbolic::{Budget, FLAGS, Piece, Seed};
use std::borrow::Cow;
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

/// The subject has this many routines, and each reads this many numbers.
const ROUTINES: usize = 12;
const NUMBERS: usize = 24;

static SUBJECT: LazyLock<Subject> = LazyLock::new(Subject::build);

struct Subject {
    ir: String,
    /// It holds the program `native`.
    folder: TempDir,
}

impl Subject {
    fn build() -> Subject {
        let folder = tempfile::tempdir().unwrap();
        let rustc = |flags: &[&str]| {
            Command::new("rustc")
                .arg(concat!(
                    env!("CARGO_MANIFEST_DIR"),
                    "/tests/fixtures/subject.rs"
                ))
                .args(["--edition=2024", "--cap-lints=allow"])
                .args(["-Coverflow-checks=on", "-Cdebug-assertions=on"])
                .arg("--out-dir")
                .arg(folder.path())
                .args(flags)
                .spawn()
                .unwrap()
        };

        let to_ir = [
            &FLAGS[..],
            &["-Clto=fat", "--emit=llvm-ir,link", "-Clinker=true"],
        ]
        .concat();
        for mut build in [
            rustc(&to_ir),
            rustc(&["--cfg=native", "--crate-name=native"]),
        ] {
            assert!(build.wait().unwrap().success());
        }

        let ir = std::fs::read_to_string(folder.path().join("subject.ll")).unwrap();
        Subject { ir, folder }
    }

    /// A line for each input: the trace, and whether the routine returned.
    fn run_natively(&self, routine: usize, inputs: &[Vec<i128>]) -> String {
        let output = Command::new(self.folder.path().join("native"))
            .arg(routine.to_string())
            .args(inputs.concat().iter().map(i128::to_string))
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    }
}

/// Numbers from a range that is as often tiny, so that they repeat, as it is wide.
fn random_numbers(rng: &mut Rng) -> Vec<i128> {
    let spread = [4, 12, 300, 1 << 32, u64::MAX][rng.below(5) as usize];
    let shift = if spread > 12 {
        100.min(spread as i64)
    } else {
        0
    };
    (0..NUMBERS)
        .map(|_| (rng.below(spread) as i64 - shift).into())
        .collect()
}

/// A run in which each number was a variable.
struct Interpreted {
    ending: Ending,
    run: Run,
    terms: Terms,
    assignment: Assignment,
}

fn interpret(
    program: &mut Program,
    routine: usize,
    numbers: &[i128],
    budget: &Budget,
) -> Interpreted {
    let range = (i64::MIN.into(), i64::MAX.into());
    let seed = numbers.iter().map(|&value| Piece::Number {
        value,
        ty: "i64".into(),
        range,
    });

    let mut terms = Terms::new();
    let mut assignment = Assignment::default();
    let parameters = vec![seed.collect()];
    let feed = Seeded::new(&[Seed {
        routine,
        parameters,
    }])
    .feed(&mut assignment, &mut terms)
    .unwrap();

    let mut machine = Machine::new(program, &mut terms, &feed, routine, budget);
    let ending = machine.execute(None);
    let run = machine.run;
    Interpreted {
        ending,
        run,
        terms,
        assignment,
    }
}

impl Interpreted {
    /// Asserts that each term has the value that the run gave it. Gives the number of conditions.
    fn check_terms(&self) -> usize {
        let variable = |number| self.assignment.variables[&number];
        let mut cache = Default::default();
        let mut evaluate = |term| self.terms.evaluate(term, &variable, &mut cache);

        for value in &self.run.computed {
            assert_eq!(evaluate(value.term), value.bits);
        }

        let mut conditions = 0;
        for literal in self.run.literals() {
            if let Literal::Holds(condition) = literal {
                assert_eq!(evaluate(condition.term), condition.holds.into());
                conditions += 1;
            }
        }
        conditions
    }
}

#[test]
fn the_interpreter_gives_what_native_runs_do_and_each_term_its_value() {
    let mut program = Program::new(&SUBJECT.ir).unwrap();
    let mut rng = Rng(7);
    let mut failures = 0;
    let mut conditions = 0;

    for routine in 0..ROUTINES {
        let inputs: Vec<_> = (0..40).map(|_| random_numbers(&mut rng)).collect();
        let native = SUBJECT.run_natively(routine, &inputs);
        assert_eq!(native.lines().count(), inputs.len());

        for (numbers, expected) in inputs.iter().zip(native.lines()) {
            let interpreted = interpret(&mut program, routine, numbers, &Budget::default());
            let Interpreted { ending, run, .. } = &interpreted;
            assert!(
                matches!(ending, Ending::Returned | Ending::Failed(_)),
                "{routine}: {ending:?}"
            );

            let has_returned = *ending == Ending::Returned;
            let found = format!("{:?} {has_returned}", run.trace);
            assert_eq!(found, expected, "{routine} on {numbers:?}");

            conditions += interpreted.check_terms();
            failures += u32::from(!has_returned);
        }
    }

    // The inputs are varied enough to be worth something.
    assert!(
        (10..200).contains(&failures) && conditions > 5000,
        "{failures} {conditions}"
    );
}

/// Replaces one word in about one line of 150. It spares what is needed to find the entry.
fn damage<'a>(line: &'a str, rng: &mut Rng) -> Cow<'a, str> {
    if rng.below(150) > 0 || line.starts_with("define") || line.contains("repok_routine") {
        return line.into();
    }

    let mut words: Vec<&str> = line.split(' ').collect();
    let at = rng.below(words.len() as u64) as usize;
    let other = words[rng.below(words.len() as u64) as usize];
    let replacements = [
        "",
        other,
        "i1",
        "i128",
        "ptr",
        "-1,",
        "<4 x i8>",
        "{",
        "99999999999",
        "%0,",
        "\"é",
    ];
    words[at] = replacements[rng.below(replacements.len() as u64) as usize];
    words.join(" ").into()
}

#[test]
fn no_damage_to_the_ir_makes_it_panic_or_run_on() {
    let is_code = |line: &&str| !line.starts_with('!') && !line.contains("#dbg");
    let lines: Vec<&str> = SUBJECT.ir.lines().filter(is_code).collect();
    let numbers = random_numbers(&mut Rng(1));
    let budget = Budget {
        steps: 50_000,
        ..Budget::default()
    };

    let mut ended_early = 0;
    for mut rng in (0..repok_fuzz::rounds(60)).map(Rng) {
        let damaged: Vec<_> = lines.iter().map(|line| damage(line, &mut rng)).collect();
        let ir = damaged.join("\n");
        let Ok(mut program) = Program::new(&ir) else {
            ended_early += 1;
            continue;
        };

        for routine in 0..ROUTINES {
            let interpreted = interpret(&mut program, routine, &numbers, &budget);
            interpreted.check_terms();
            ended_early += u32::from(matches!(interpreted.ending, Ending::Abandoned(_)));
        }
    }
    assert!(ended_early > 0);
}

/// A program that reads a variable into the `i64` called `%x`, and then runs one line of IR.
fn program_around(line: &str) -> String {
    let lines = [
        "declare i64 @repok_routine()",
        "declare void @repok_number(ptr)",
        "declare void @repok_phase(i32)",
        "declare void @repok_require(i32)",
        "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)",
        "declare ptr @memrchr(ptr, i32, i64)",
        "declare i64 @strlen(ptr)",
        "define i8 @increment(i8 %byte) {",
        "  %sum = add i8 %byte, 1",
        "  ret i8 %sum",
        "}",
        "define void @entry() {",
        "  %routine = call i64 @repok_routine()",
        "  %cell = alloca i128",
        "  call void @repok_number(ptr %cell)",
        "  call void @repok_phase(i32 3)",
        "  %x = load i64, ptr %cell",
        "  %byte = trunc i64 %x to i8",
        "  %wide = add i16 255, 1",
        &format!("  {line}"),
        "  br label %end",
        "end:",
        "  ret void",
        "}\n",
    ];
    lines.join("\n")
}

fn ending_of(line: &str) -> Ending {
    let ir = program_around(line);
    interpret(
        &mut Program::new(&ir).unwrap(),
        0,
        &[1000],
        &Budget::default(),
    )
    .ending
}

#[test]
fn a_value_that_is_used_at_another_width_ends_the_path() {
    assert_eq!(
        ending_of("%y = call i8 @increment(i8 %byte)"),
        Ending::Returned
    );

    let two_types = Ending::Abandoned(Imprecision::Unsupported("a value of two types".into()));
    for line in [
        "%y = add i8 %x, 1",
        "%y = add i128 %x, 1",
        "%y = add i8 %byte, %wide",
        "%y = trunc i128 %x to i96",
        "%y = select i1 %x, i8 1, i8 2",
        "%y = load i8, ptr %byte",
        "%y = call i8 @increment(i64 %x)",
        "store i8 %x, ptr %cell",
        "br i1 %x, label %end, label %end",
        "call void @repok_require(i64 %x)",
        "call void @llvm.memset.p0.i64(ptr %cell, i1 %x, i64 4, i1 false)",
    ] {
        assert_eq!(ending_of(line), two_types, "{line}");
    }
}

#[test]
fn no_concrete_operand_makes_the_interpreter_panic() {
    // The divisor is 256, which is zero in eight bits.
    assert_eq!(ending_of("%y = sdiv i8 1, %wide"), Ending::Returned);
    assert_eq!(ending_of("%y = srem i8 1, %wide"), Ending::Returned);

    for line in [
        "call i64 @strlen(i128 -1)",
        "call ptr @memrchr(i128 -1, i32 0, i64 9)",
    ] {
        assert!(matches!(ending_of(line), Ending::Failed(_)), "{line}");
    }
}

#[test]
fn a_register_that_is_read_too_early_holds_nothing_of_an_earlier_run() {
    let ir = program_around("%early = add i64 %late, 1\n  %late = mul i64 %x, %x");
    let mut program = Program::new(&ir).unwrap();

    let [first, second] = [(); 2].map(|()| interpret(&mut program, 0, &[7], &Budget::default()));
    assert_eq!(second.ending, Ending::Returned);
    assert_eq!(second.run.computed.len(), first.run.computed.len());
}
