//! A crate in a folder of its own, and the programs run on it.

use repok_model::id::Digest;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, ops};

pub const REPOK: &str = env!("CARGO_BIN_EXE_repok");

pub struct Sandbox {
    pub root: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row(BTreeMap<String, String>);

impl ops::Index<&str> for Row {
    type Output = str;

    fn index(&self, column: &str) -> &str {
        &self.0[column]
    }
}

impl Row {
    pub fn number(&self, column: &str) -> u64 {
        self[column].parse().unwrap()
    }
}

pub fn parse_csv(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes())
        .into_deserialize()
        .map(|row: Result<BTreeMap<String, String>, _>| {
            Row(row
                .unwrap()
                .into_iter()
                .map(|(column, cell)| (column, repok_model::table::unguarded(&cell).into()))
                .collect())
        })
        .collect()
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A place among the files that tests leave below cargo's target directory.
fn scratch(path: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(path)
}

/// The `PATH` with the toolchain's own folder first, which saves a start of rustup's proxy on each call of rustc.
fn path_with_toolchain() -> OsString {
    let toolchain = Path::new(env!("CARGO")).with_file_name("");
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths([toolchain].into_iter().chain(env::split_paths(&inherited))).unwrap()
}

/// Splits at spaces, except between single quotes.
fn words(line: &str) -> Vec<String> {
    let split = |(n, part): (usize, &str)| {
        if n % 2 == 1 {
            vec![part.into()]
        } else {
            part.split_whitespace().map(String::from).collect()
        }
    };
    line.split('\'').enumerate().flat_map(split).collect()
}

impl Sandbox {
    /// An empty folder, named after the running test and `name`.
    pub fn empty(name: &str) -> Sandbox {
        let test = std::thread::current().name().unwrap().replace("::", "-");
        let root = scratch("crates").join(test).join(name);
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        Sandbox { root }
    }

    pub fn with_edition(edition: u32, source: &str) -> Sandbox {
        let sandbox = Sandbox::empty(&format!("e{edition}"));
        sandbox.write(
            "Cargo.toml",
            &format!(
                "[package]\nname = \"subject\"\nversion = \"0.1.0\"\nedition = \"{edition}\"\n[workspace]\n"
            ),
        );
        sandbox.write("src/lib.rs", source);
        sandbox
    }

    pub fn new(source: &str) -> Sandbox {
        Sandbox::with_edition(2021, source)
    }

    pub fn study(name: &str) -> Sandbox {
        let sandbox = Sandbox::empty(name);
        let read =
            |file: &str| fs::read_to_string(repository("studies").join(name).join(file)).unwrap();
        sandbox.write("Cargo.toml", &(read("Cargo.toml") + "[workspace]\n"));
        for file in fs::read_dir(repository("studies").join(name).join("src")).unwrap() {
            let path = format!("src/{}", file.unwrap().file_name().display());
            sandbox.write(&path, &read(&path));
        }
        sandbox
    }

    /// Shares this crate with every test that has the same files, so that repok's cache serves them all with one build.
    ///
    /// The result is an empty folder inside the shared crate, for this test's databases. Commands that run there find
    /// the crate above them. It is for tests of generated suites that neither read nor change the crate's files.
    pub fn shared(self) -> Sandbox {
        let mut digest = Digest::default();
        for (path, bytes) in self.files() {
            digest.add(path.strip_prefix(&self.root).unwrap().to_str().unwrap());
            digest.add(bytes);
        }
        let shared_crate = scratch("shared").join(digest.finish::<String>());

        // The crate appears whole or not at all. The move fails if another test has put the same files there.
        fs::create_dir_all(scratch("shared")).unwrap();
        let _ = fs::rename(&self.root, &shared_crate);

        // repok ignores what is below `target`, so one test's files do not outdate another's builds.
        let test_folder = self.root.strip_prefix(scratch("crates")).unwrap();
        let root = shared_crate.join("target").join(test_folder);
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        Sandbox { root }
    }

    /// A target directory that no other test uses, for a test of the default database.
    ///
    /// It starts with the runtimes that other tests have compiled, since one takes longer to build than most tests do.
    pub fn private_target(&self) -> PathBuf {
        let target = self.root.join("target");
        for entry in fs::read_dir(scratch("target/repok"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let runtime = entry.path().join("librepok_runtime.rlib");
            if runtime.exists() {
                let folder = target.join("repok").join(entry.file_name());
                fs::create_dir_all(&folder).unwrap();
                fs::copy(&runtime, folder.join(runtime.file_name().unwrap())).unwrap();
            }
        }
        target
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        assert!(self.read(path).contains(from), "`{from}` is not in {path}");
        self.write(path, &self.read(path).replacen(from, to, 1));
    }

    /// Every file with its bytes.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let files = walkdir::WalkDir::new(&self.root)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| (entry.path().into(), fs::read(entry.path()).unwrap()))
            .collect()
    }

    /// All sandboxes share one target directory, so that the runtime is compiled once.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(words(line))
            .current_dir(&self.root)
            .env("XDG_CACHE_HOME", scratch("cache"))
            .env("CARGO_TARGET_DIR", scratch("target"))
            .env("PATH", path_with_toolchain());
        command
    }

    pub fn program(&self, program: &str, line: &str) -> Ran {
        let output = self.command(program, line).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).to_string();
        Ran {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    /// Runs a command of repok's on `suite.db`, and checks its exit code.
    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> Ran {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        let database = if matches!(command, "list" | "init" | "clean" | "completions")
            || rest.contains(".db")
            || rest.contains("--count")
        {
            ""
        } else {
            "suite.db"
        };
        let ran = self.program(
            env!("CARGO_BIN_EXE_repok"),
            &format!("{command} {database} {rest}"),
        );
        assert_eq!(ran.code, code, "repok {line}\n{}\n{}", ran.out, ran.err);
        ran
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        self.exits(0, line)
    }

    /// The candidates and the values of a type, and the way in which they were found.
    #[track_caller]
    pub fn count(&self, flags: &str) -> (u64, u64, String) {
        let ran = self.run(&format!("generate --count --message-format json {flags}"));
        let row = &serde_json::from_str::<serde_json::Value>(&ran.out).unwrap()["rows"][0];
        (
            row["explored"].as_u64().unwrap(),
            row["valid"].as_u64().unwrap(),
            row["search"].as_str().unwrap().into(),
        )
    }

    /// Runs a command with its workers under valgrind, and checks that it finds no error.
    #[track_caller]
    pub fn check_under_valgrind(&self, line: &str) -> Ran {
        let logs = self.root.with_extension("valgrind");
        let _ = fs::remove_dir_all(&logs);
        fs::create_dir(&logs).unwrap();
        let runner = format!("'REPOK_RUNNER=valgrind --log-file={}/%p'", logs.display());
        let ran = self.program(
            "env",
            &format!("{runner} '{}' {line} --jobs 1", env!("CARGO_BIN_EXE_repok")),
        );
        assert_eq!(ran.code, 0, "{}", ran.err);
        let workers: Vec<_> = (Sandbox { root: logs })
            .files()
            .into_values()
            .map(|log| String::from_utf8(log).unwrap())
            .collect();
        assert!(!workers.is_empty());
        for log in workers {
            assert!(log.contains("ERROR SUMMARY: 0 errors"), "{line}\n{log}");
        }
        ran
    }

    /// A report table. Flags may follow its name.
    #[track_caller]
    pub fn table(&self, name: &str) -> Vec<Row> {
        parse_csv(&self.run(&format!("report --format csv --table {name}")).out)
    }

    /// Every table of a database as text, without the columns of timings.
    #[track_caller]
    pub fn tables(&self, database: &str) -> BTreeMap<String, String> {
        let all: serde_json::Map<_, _> =
            serde_json::from_str(&self.run(&format!("report {database} --format json")).out)
                .unwrap();
        let line = |row: &serde_json::Value| {
            let cells = row
                .as_object()
                .unwrap()
                .iter()
                .filter(|cell| !cell.0.ends_with("seconds"));
            String::from_iter(cells.map(|(column, cell)| format!("{column}={cell} "))) + "\n"
        };
        all.into_iter()
            .map(|(name, rows)| (name, rows.as_array().unwrap().iter().map(line).collect()))
            .collect()
    }

    #[track_caller]
    pub fn check_same_tables(&self, database: &str, expected: &BTreeMap<String, String>) {
        for (name, text) in self.tables(database) {
            let differing = text
                .lines()
                .zip(expected[&name].lines())
                .find(|(own, other)| own != other);
            assert_eq!(
                (differing, text.lines().count()),
                (None, expected[&name].lines().count()),
                "`{name}` of {database}"
            );
        }
    }

    /// The only row of a table that has these cells.
    #[track_caller]
    pub fn row(&self, table: &str, cells: &[(&str, &str)]) -> Row {
        let mut rows = self.table(table);
        rows.retain(|row| cells.iter().all(|(column, value)| row[column] == **value));
        assert_eq!(rows.len(), 1, "{cells:?} in {:#?}", self.table(table));
        rows.remove(0)
    }

    /// The distinct statuses of a function's mutants that compile.
    #[track_caller]
    pub fn statuses(&self, function: &str) -> String {
        let rows = self
            .table("mutants")
            .into_iter()
            .filter(|row| row["function"] == *function && &row["status"] != "unviable");
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            rows.map(|row| row["status"].to_string()),
        ))
        .join(" ")
    }

    /// The one mutant that makes this change.
    #[track_caller]
    pub fn mutant(&self, original: &str, replacement: &str) -> Row {
        self.row(
            "mutants",
            &[("original", original), ("replacement", replacement)],
        )
    }

    /// A file outside the crate that does not exist yet, for its tests to write to.
    pub fn outside(&self, name: &str) -> PathBuf {
        let path = self.root.with_extension(name);
        let _ = fs::remove_file(&path);
        path
    }

    /// One column of the listing of a suite's tests.
    pub fn listed(&self, flags: &str, column: &str) -> Vec<String> {
        let listing: serde_json::Value =
            serde_json::from_str(&self.run(&format!("show --message-format json {flags}")).out)
                .unwrap();
        listing["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row[column].as_str().unwrap().to_string())
            .collect()
    }
}

impl Ran {
    #[track_caller]
    pub fn says(&self, words: &str) -> &Ran {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "`{words}` is not in\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn never_says(&self, words: &str) -> &Ran {
        assert!(
            !self.out.contains(words) && !self.err.contains(words),
            "`{words}` is in\n{}\n{}",
            self.out,
            self.err
        );
        self
    }
}
