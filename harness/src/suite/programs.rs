//! Lists the tests of each program that cargo built.

use super::log::Log;
use super::tools::Record;
use super::{Builder, Unit};
use crate::manifest::read_manifest;
use crate::process;
use cargo_metadata::{Artifact, Target};
use repok_model::cargo::OwnTest;
use repok_model::{Error, ErrorKind, Result};
use repok_source::cfg::{ALSO_WITHOUT_TEST, Cfg};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

const LISTING_TIME: Duration = Duration::from_secs(60);

pub(super) struct Program {
    pub(super) record: Record,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It takes the names of its tests.
    Harness,
    /// It is one test, with a `main` of its own.
    Whole,
    Doctest {
        should_panic: bool,
    },
}

impl Program {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.record.path);
        command.env_clear().envs(
            self.record
                .variables
                .iter()
                .map(|(name, value)| (name, value)),
        );
        command
            .current_dir(&self.record.folder)
            .stdin(Stdio::null());
        command
    }
}

pub struct Built {
    /// By their programs and their names.
    pub tests: Vec<OwnTest>,
    /// The doctests that fail before they run, each with what the compiler said.
    pub broken: Vec<(OwnTest, String)>,
    /// For each of the workspace's units, the options that it was built with, if it was built.
    pub options: Vec<Option<Cfg>>,
    pub(super) programs: Vec<Program>,
    /// For each test, a position in `programs`.
    pub(super) program_of: Vec<usize>,
}

impl Built {
    pub(super) fn new(builder: &Builder, mut log: Log) -> Result<Built> {
        let (workspace, mut programs, mut tests) = (builder.workspace, Vec::new(), Vec::new());
        let test = |program: &str, name: &str, is_doctest| OwnTest {
            program: program.into(),
            name: name.into(),
            is_doctest,
            seconds: 0.0,
        };
        let package = |record: &Record| {
            let name = record
                .variables
                .iter()
                .find(|own| own.0 == "CARGO_PKG_NAME")?
                .1
                .to_str()?;
            workspace.judges.get(name)
        };
        for record in std::mem::take(&mut log.programs) {
            let artifact = log.artifacts.iter().find(|own| {
                own.executable
                    .as_ref()
                    .is_some_and(|path| *path == record.path)
            });
            let (Some(package), Some(artifact)) = (package(&record), artifact) else {
                continue;
            };
            let (name, program) = (
                program_name(package, &artifact.target),
                Program {
                    record,
                    kind: kind(artifact),
                },
            );
            let names = if program.kind == Kind::Harness {
                list(builder, &program, &name)?
            } else {
                vec!["main".into()]
            };
            tests.extend(
                names
                    .iter()
                    .map(|own| (test(&name, own, false), programs.len())),
            );
            programs.push(program);
        }
        for (name, record, should_panic) in std::mem::take(&mut log.doctests) {
            tests.extend(
                package(&record).map(|package| (test(package, &name, true), programs.len())),
            );
            programs.push(Program {
                record,
                kind: Kind::Doctest { should_panic },
            });
        }
        tests.sort_by_key(|(test, _)| test.full_name());
        // The name of a doctest starts with its file.
        let owner = |name: &str| workspace.judges.get(workspace.package_of(Path::new(name))?);
        let broken = log
            .broken
            .iter()
            .filter_map(|name| Some((test(owner(name)?, name, true), log.report_on(name).into())));
        let (tests, program_of) = tests.into_iter().unzip();
        Ok(Built {
            broken: broken.collect(),
            options: workspace
                .units
                .iter()
                .map(|unit| options(builder, &log, unit))
                .collect(),
            tests,
            programs,
            program_of,
        })
    }

    pub fn retain(&mut self, is_kept: impl Fn(&OwnTest) -> bool) {
        let all = std::mem::take(&mut self.tests)
            .into_iter()
            .zip(std::mem::take(&mut self.program_of));
        (self.tests, self.program_of) = all.filter(|(test, _)| is_kept(test)).unzip();
        self.broken.retain(|(test, _)| is_kept(test));
    }
}

/// As nextest has it.
pub(super) fn program_name(package: &str, target: &Target) -> String {
    match () {
        () if target.is_test() => format!("{package}::{}", target.name),
        () if target.is_bin() || target.is_bench() || target.is_example() => {
            format!("{package}::{}/{}", target.kind[0], target.name)
        }
        () => package.into(),
    }
}

fn kind(
    Artifact {
        target,
        manifest_path,
        ..
    }: &Artifact,
) -> Kind {
    let manifest = read_manifest(manifest_path.as_std_path()).unwrap_or_default();
    let own = match manifest
        .get(&target.kind[0].to_string())
        .and_then(toml::Value::as_array)
    {
        Some(all) => all
            .iter()
            .find(|own| own.get("name").and_then(toml::Value::as_str) == Some(&target.name)),
        None => manifest
            .get("lib")
            .filter(|_| crate::project::is_library(target)),
    };
    if own.and_then(|own| own.get("harness")?.as_bool()) == Some(false) {
        Kind::Whole
    } else {
        Kind::Harness
    }
}

/// The user's arguments, without those that say how tests are run and reported.
pub(super) fn choosing(arguments: &[String]) -> Vec<&str> {
    let (mut kept, mut all) = (Vec::new(), arguments.iter().map(String::as_str));
    while let Some(argument) = all.next() {
        match argument.split('=').next().unwrap_or_default() {
            flag @ ("--test-threads" | "--format" | "--color") => {
                if flag == argument {
                    all.next();
                }
            }
            "--nocapture" | "--no-capture" | "--show-output" | "--quiet" | "-q" => {}
            _ => kept.push(argument),
        }
    }
    kept
}

/// The tests that `cargo test` would run with the user's arguments.
fn list(builder: &Builder, program: &Program, name: &str) -> Result<Vec<String>> {
    let arguments = choosing(&builder.workspace.settings.test_arguments);
    let listed = |more: &[&str]| {
        let failed = |error| Error::io("list the tests of", name, error);
        let (file, mut command) = (tempfile::tempfile().map_err(failed)?, program.command());
        command
            .args(["--list", "--format=terse"])
            .args(&arguments)
            .args(more);
        command
            .stdout(file.try_clone().map_err(failed)?)
            .stderr(file.try_clone().map_err(failed)?);
        let status = process::run(&mut command, builder.control, Some(LISTING_TIME))?;
        let text = process::read_back(file).map_err(failed)?;
        let text = String::from_utf8_lossy(&text);
        if !status.is_some_and(|status| status.success()) {
            let kind = if arguments.is_empty() {
                ErrorKind::Build
            } else {
                ErrorKind::Usage
            };
            return Err(Error::new(
                kind,
                format!("`{name}` does not list its tests: {}", text.trim()),
            )
            .help("after `--`, give only what `cargo test --` takes"));
        }
        Ok(Vec::from_iter(
            text.lines()
                .filter_map(|line| {
                    line.strip_suffix(": test")
                        .or(line.strip_suffix(": benchmark"))
                })
                .map(String::from),
        ))
    };
    let mut names = listed(&[])?;
    if !arguments
        .iter()
        .any(|own| ["--ignored", "--include-ignored"].contains(own))
    {
        let ignored = listed(&["--ignored"])?;
        names.retain(|name| !ignored.contains(name));
    }
    Ok(names)
}

fn options(builder: &Builder, log: &Log, unit: &Unit) -> Option<Cfg> {
    let root = builder.copy.join(&unit.target.root);
    let builds = Vec::from_iter(
        log.artifacts
            .iter()
            .filter(|own| own.target.src_path == root),
    );
    let (first, mut options) = (builds.first()?, builder.workspace.options.clone());
    options.extend(
        builds
            .iter()
            .flat_map(|own| &own.features)
            .map(|name| format!("feature={name:?}")),
    );
    options.extend(
        log.scripts
            .iter()
            .filter(|own| own.package_id == first.package_id)
            .flat_map(|own| own.cfgs.clone()),
    );
    options.extend(
        builds
            .iter()
            .any(|own| !own.profile.test)
            .then(|| ALSO_WITHOUT_TEST.into()),
    );
    options.retain(|option| {
        option != "debug_assertions" || builds.iter().any(|own| own.profile.debug_assertions)
    });
    Some(Cfg(options))
}
