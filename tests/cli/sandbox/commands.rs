//! Running repok and other programs in a sandbox.
//!
//! Arguments are given as one line, which is split at spaces except between single quotes. No
//! shell reads it.

use super::{DATABASE, Sandbox, files_below, scratch};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

pub const REPOK: &str = env!("CARGO_BIN_EXE_repok");

impl Sandbox {
    /// Runs a command of repok's, and checks that it succeeds.
    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        self.exits(0, line)
    }

    /// Runs a command of repok's, and checks its exit code.
    ///
    /// The command works on `suite.db`, unless the line names another database or needs none.
    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> Ran {
        let (command, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let needs_no_database = matches!(command, "list" | "init" | "clean" | "completions")
            || arguments.contains("--count");
        let database = if needs_no_database || arguments.contains(".db") {
            ""
        } else {
            DATABASE
        };

        let ran = self.program(REPOK, &format!("{command} {database} {arguments}"));
        assert_eq!(ran.code, code, "repok {line}\n{}\n{}", ran.out, ran.err);
        ran
    }

    /// Runs a command of repok's with its workers under valgrind, which must find no error.
    #[track_caller]
    pub fn check_under_valgrind(&self, line: &str) -> Ran {
        let log_folder = self.root.with_extension("valgrind");
        let _ = fs::remove_dir_all(&log_folder);
        fs::create_dir(&log_folder).unwrap();

        // valgrind replaces `%p` with the id of the process, so each worker has its own log.
        let runner = format!(
            "'REPOK_RUNNER=valgrind --log-file={}/%p'",
            log_folder.display()
        );
        let ran = self.program("env", &format!("{runner} '{REPOK}' {line} --jobs 1"));
        assert_eq!(ran.code, 0, "{}", ran.err);

        let logs = files_below(&log_folder);
        assert!(!logs.is_empty());
        for log in logs.into_values() {
            let log = String::from_utf8(log).unwrap();
            assert!(log.contains("ERROR SUMMARY: 0 errors"), "{line}\n{log}");
        }
        ran
    }

    /// Runs any program to its end, whatever its exit code.
    pub fn program(&self, program: &str, line: &str) -> Ran {
        let output = self.command(program, line).output().unwrap();
        Ran {
            code: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Prepares a command, for a test that has to adjust it or to watch it run.
    ///
    /// All sandboxes share one target directory, so that the runtime is compiled once.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(split_arguments(line))
            .current_dir(&self.root)
            .env_remove("GITHUB_STEP_SUMMARY")
            .env("XDG_CACHE_HOME", scratch("cache"))
            .env("CARGO_TARGET_DIR", scratch("target"))
            .env("PATH", path_with_toolchain());
        command
    }
}

/// How a program ended, and what it printed.
#[derive(Debug)]
pub struct Ran {
    /// The exit code, or -1 if a signal ended the program.
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Checks that these words are on one of the two streams.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Ran {
        let Ran { out, err, .. } = self;
        assert!(self.contains(words), "`{words}` is not in\n{out}\n{err}");
        self
    }

    /// Checks that these words are on neither stream.
    #[track_caller]
    pub fn never_says(&self, words: &str) -> &Ran {
        let Ran { out, err, .. } = self;
        assert!(!self.contains(words), "`{words}` is in\n{out}\n{err}");
        self
    }

    fn contains(&self, words: &str) -> bool {
        self.out.contains(words) || self.err.contains(words)
    }
}

fn split_arguments(line: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    for (index, piece) in line.split('\'').enumerate() {
        let is_quoted = index % 2 == 1;
        if is_quoted {
            arguments.push(piece);
        } else {
            arguments.extend(piece.split_whitespace());
        }
    }
    arguments
}

/// The `PATH` with the toolchain's folder first, so that no call of rustc starts rustup's proxy.
fn path_with_toolchain() -> OsString {
    let toolchain = Path::new(env!("CARGO")).with_file_name("");
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths([toolchain].into_iter().chain(env::split_paths(&inherited))).unwrap()
}
