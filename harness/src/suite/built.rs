//! The tests that a build has given, found from the programs that were recorded in it.

use super::build_time;
use super::log::Log;
use super::program::{Kind, Program, program_name};
use super::workspace::{Unit, Workspace};
use crate::cargo::{Attempt, Compilation};
use crate::tools::Record;
use crate::working_copy::WorkingCopy;
use cargo_metadata::{Artifact, Target};
use repok_model::cargo::OwnTest;
use repok_model::{Error, Result};
use repok_source::cfg::{ALSO_WITHOUT_TEST, Cfg};
use repok_source::normalized;
use std::collections::BTreeSet;
use std::path::Path;

/// The tests of one build. A test's number is its position in `tests`.
pub struct Built {
    /// In the order of their full names.
    pub tests: Vec<OwnTest>,
    /// The doctests that fail before they run, each with what the compiler said.
    pub broken: Vec<(OwnTest, String)>,
    /// For each of the workspace's units, the options that it was built with, if it was built. A
    /// mutant's own build has none.
    pub options: Vec<Option<Cfg>>,
    /// For each of those too, how the compiler was called.
    pub(super) compilations: Vec<Option<Compilation>>,
    /// A digest of the code that ran during the build, and of what it made.
    pub build_time: String,
    pub(super) programs: Vec<Program>,
    /// For each test, a position in `programs`.
    pub(super) program_of: Vec<usize>,
}

impl Built {
    /// Drops the other tests, and numbers those that are kept anew.
    pub fn retain(&mut self, is_kept: impl Fn(&OwnTest) -> bool) {
        let tests = std::mem::take(&mut self.tests);
        let programs = std::mem::take(&mut self.program_of);
        for (test, program) in tests.into_iter().zip(programs) {
            if is_kept(&test) {
                self.tests.push(test);
                self.program_of.push(program);
            }
        }
        self.broken.retain(|(test, _)| is_kept(test));
    }

    /// Lists the tests of the judging packages. Those of a package that is only mutated are left
    /// out.
    pub(super) fn new(workspace: &Workspace, copy: &WorkingCopy, log: Log) -> Result<Built> {
        let is_tests = |it: &Artifact| it.profile.test && it.executable.is_some();
        if log.programs.is_empty() && log.attempt.artifacts.iter().any(is_tests) {
            let message = "cargo has built programs of tests, but has not handed any to repok";
            return Err(Error::bug(message));
        }
        let broken = broken_doctests(workspace, &log);

        // Each test is paired with the position of its program.
        let mut tests = Vec::new();
        let mut programs = Vec::new();
        for record in log.programs {
            let Some(package) = judging_package(workspace, &record) else {
                continue;
            };
            let Some(artifact) = artifact_at(&log.attempt, &record.path) else {
                continue;
            };

            let name = program_name(package, &artifact.target);
            let kind = Kind::of(&artifact.target, &log.attempt);
            let program = Program { record, kind };
            let arguments = &workspace.settings.test_arguments;
            for test_name in program.tests(&name, arguments, copy.control())? {
                tests.push((test(&name, &test_name), programs.len()));
            }
            programs.push(program);
        }

        for recorded in log.doctests {
            if let Some(package) = judging_package(workspace, &recorded.record)
                && workspace.doctested.contains(package)
            {
                tests.push((doctest(package, &recorded.name), programs.len()));
            }
            programs.push(Program {
                record: recorded.record,
                kind: Kind::Doctest {
                    should_panic: recorded.should_panic,
                },
            });
        }

        tests.sort_by_key(|(test, _)| test.full_name());
        let (tests, program_of) = tests.into_iter().unzip();
        Ok(Built {
            tests,
            broken,
            options: Vec::new(),
            compilations: Vec::new(),
            build_time: build_time::digest(&log.attempt),
            programs,
            program_of,
        })
    }

    pub(super) fn program_of(&self, test: u32) -> &Program {
        &self.programs[self.program_of[test as usize]]
    }
}

fn test(program: &str, name: &str) -> OwnTest {
    OwnTest {
        program: program.into(),
        name: name.into(),
        is_doctest: false,
        seconds: 0.0,
    }
}

fn doctest(package: &str, name: &str) -> OwnTest {
    OwnTest {
        is_doctest: true,
        ..test(package, name)
    }
}

/// The package of a recorded program, if its tests judge.
fn judging_package<'a>(workspace: &'a Workspace, record: &Record) -> Option<&'a String> {
    workspace.judges.get(record.package()?)
}

fn artifact_at<'a>(attempt: &'a Attempt, program: &Path) -> Option<&'a Artifact> {
    let mut artifacts = attempt.artifacts.iter();
    artifacts.find(|artifact| {
        artifact
            .executable
            .as_ref()
            .is_some_and(|path| path == program)
    })
}

fn broken_doctests(workspace: &Workspace, log: &Log) -> Vec<(OwnTest, String)> {
    let mut broken = Vec::new();
    for name in &log.broken {
        // It has no record to name its package, but its name starts with the path of its file.
        if let Some(package) = workspace.package_of(Path::new(name))
            && workspace.doctested.contains(package)
        {
            broken.push((doctest(package, name), log.report_on(name).into()));
        }
    }
    broken
}

/// The `cfg` options that hold in some build of a unit. `None` if it was not built at all.
pub(super) fn options_of(
    unit: &Unit,
    copy: &WorkingCopy,
    attempt: &Attempt,
) -> Result<Option<Cfg>> {
    let Some(target) = target_of(unit, copy, attempt) else {
        return Ok(None);
    };

    // A library is built once for its own tests, and once for those that link it.
    let mut options = BTreeSet::new();
    for compilation in attempt.compilations_of(target) {
        let mut of_build = compilation.options(copy.toolchain(), copy.control())?;
        if !of_build.remove("test") {
            options.insert(ALSO_WITHOUT_TEST.into());
        }
        options.append(&mut of_build);
    }

    // Cargo may have found it fresh from a build that a test has made without our wrapper.
    if options.is_empty() {
        return Ok(Some(unit.target.cfg.clone()));
    }
    Ok(Some(Cfg(options)))
}

/// The call that has built a unit as its users get it, or else for its own tests.
pub(super) fn compilation_of(
    unit: &Unit,
    copy: &WorkingCopy,
    attempt: &Attempt,
) -> Option<Compilation> {
    let calls = attempt.compilations_of(target_of(unit, copy, attempt)?);
    calls
        .min_by_key(|call| call.words.iter().any(|word| word == "--test"))
        .cloned()
}

fn target_of<'a>(unit: &Unit, copy: &WorkingCopy, attempt: &'a Attempt) -> Option<&'a Target> {
    let root_file = copy.place_of(&unit.target.root);
    let mut targets = attempt.artifacts.iter().map(|artifact| &artifact.target);
    targets.find(|target| normalized(target.src_path.as_std_path()) == root_file)
}
