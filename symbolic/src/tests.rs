//! Holds the interpreter equal to native runs of `tests/subject.rs`.

use crate::inputs::{Assignment, Inputs, Seeded};
use crate::machine::{Ending, Literal, Machine, Program};
use crate::term::Terms;
use repok_model::rng::Rng;
use repok_model::symbolic::{Budget, Piece};
use std::process::Command;
use std::sync::LazyLock;

const ROUTINES: usize = 12;
const NUMBERS: usize = 24;

/// The IR, and the folder of the native program.
static BUILT: LazyLock<(String, tempfile::TempDir)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let common = [
        "--edition=2024",
        "--cap-lints=allow",
        "-Coverflow-checks=on",
        "-Cdebug-assertions=on",
        "--out-dir",
    ];
    let build = |flags: &[&str]| {
        Command::new("rustc")
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/fixtures/subject.rs"
            ))
            .args(common)
            .arg(folder.path())
            .args(flags)
            .spawn()
            .unwrap()
    };
    let builds = [
        build(
            &[
                &repok_model::symbolic::FLAGS[..],
                &["-Clto=fat", "--emit=llvm-ir,link", "-Clinker=true"],
            ]
            .concat(),
        ),
        build(&["--cfg=native", "--crate-name=native"]),
    ];
    builds
        .into_iter()
        .for_each(|mut rustc| assert!(rustc.wait().unwrap().success()));
    (
        std::fs::read_to_string(folder.path().join("subject.ll")).unwrap(),
        folder,
    )
});

fn numbers(rng: &mut Rng) -> Vec<i128> {
    let spread = [4, 12, 300, 1 << 32, u64::MAX][rng.below(5) as usize];
    (0..NUMBERS)
        .map(|_| {
            i128::from(
                rng.below(spread) as i64
                    - if spread > 12 {
                        100.min(spread as i64)
                    } else {
                        0
                    },
            )
            .clamp(i64::MIN.into(), i64::MAX.into())
        })
        .collect()
}

fn pieces(numbers: &[i128]) -> Vec<Piece> {
    numbers
        .iter()
        .map(|&value| Piece::Number {
            value,
            ty: "i64".into(),
            range: (i64::MIN.into(), i64::MAX.into()),
        })
        .collect()
}

#[test]
fn the_interpreter_gives_what_native_runs_do_and_each_term_its_value() {
    let (mut program, mut rng, budget) =
        (Program::new(&BUILT.0).unwrap(), Rng(7), Budget::default());
    let (mut failed, mut conditions) = (0, 0);
    for routine in 0..ROUTINES {
        let all = Vec::from_iter((0..40).map(|_| numbers(&mut rng)));
        let native = Command::new(BUILT.1.path().join("native"))
            .arg(routine.to_string())
            .args(all.concat().iter().map(i128::to_string))
            .output()
            .unwrap();
        let native = String::from_utf8(native.stdout).unwrap();
        assert_eq!(native.lines().count(), all.len());
        for (numbers, expected) in all.iter().zip(native.lines()) {
            let (mut terms, mut assignment) = (Terms::new(), Assignment::default());
            let feed = Seeded::new(&[pieces(numbers)])
                .feed(&mut assignment, &mut terms)
                .unwrap();
            let mut machine = Machine::new(&mut program, &mut terms, &feed, routine, &budget);
            let (ending, run) = (machine.execute(None), machine.run);
            assert!(
                matches!(ending, Ending::Returned | Ending::Failed(_)),
                "{routine}: {ending:?}"
            );
            assert_eq!(
                format!("{:?} {}", run.trace, ending == Ending::Returned),
                expected,
                "{routine} on {numbers:?}"
            );
            let (variable, mut known) =
                (|number| assignment.variables[&number], Default::default());
            run.results.iter().for_each(|value| {
                assert_eq!(
                    terms.evaluate(value.term, &variable, &mut known),
                    value.bits
                )
            });
            for step in &run.steps {
                if let Literal::Holds(term, holds) = step.literal {
                    assert_eq!(terms.evaluate(term, &variable, &mut known), holds.into());
                    conditions += 1;
                }
            }
            failed += u32::from(ending != Ending::Returned);
        }
    }
    assert!(
        (10..200).contains(&failed) && conditions > 5000,
        "{failed} {conditions}"
    );
}

#[test]
fn no_damage_to_the_ir_makes_it_panic_or_run_on() {
    let rounds = repok_fuzz::rounds(60);
    let kept = BUILT
        .0
        .lines()
        .filter(|line| !line.starts_with('!') && !line.contains("#dbg"));
    let (lines, budget) = (
        Vec::from_iter(kept),
        Budget {
            steps: 50_000,
            ..Budget::default()
        },
    );
    let pieces = [pieces(&numbers(&mut Rng(1)))];
    let ended_early = (0..rounds).filter(|&seed| {
        let mut rng = Rng(seed);
        let damaged = lines.iter().map(|&line| {
            if rng.below(150) > 0 || line.starts_with("define") || line.contains("repok_routine") {
                return std::borrow::Cow::Borrowed(line);
            }
            let mut words = Vec::from_iter(line.split(' '));
            let (at, other) = (
                rng.below(words.len() as u64) as usize,
                words[rng.below(words.len() as u64) as usize],
            );
            words[at] = [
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
            ][rng.below(11) as usize];
            words.join(" ").into()
        });
        let text = Vec::from_iter(damaged).join("\n");
        let (mut terms, Ok(mut program)) = (Terms::new(), Program::new(&text)) else {
            return true;
        };
        let feed = Seeded::new(&pieces)
            .feed(&mut Assignment::default(), &mut terms)
            .unwrap();
        (0..ROUTINES)
            .filter(|&routine| {
                matches!(
                    Machine::new(&mut program, &mut terms, &feed, routine, &budget).execute(None),
                    Ending::Abandoned(_)
                )
            })
            .count()
            > 0
    });
    assert!(ended_early.count() > 0);
}
