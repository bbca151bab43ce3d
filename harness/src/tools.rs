//! repok as cargo calls it back: around the compiler, and as the runner of tests.
//!
//! Through these, a build gets all that it needs of repok's with no change to any manifest. Each
//! hands on to the user's own program for that place, if there is one.
//!
//! Each tool is a link to repok's own program, which tells by the name that it was started under
//! what it is to do. Shell scripts would not do, because a shell may drop variables such as
//! `CARGO_BIN_EXE_my-tool`.

use crate::cargo::{Compilation, PANIC_LINTS, config};
use crate::process::reaper;
use crate::working_copy::{WorkingCopy, link_what_is_missing};
use crate::{doctests, files};
use repok_model::id::Digest;
use repok_model::{Error, Result};
use repok_source::RUNTIME;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

const RUSTC: &str = "repok-rustc";
const RECORD: &str = "repok-record";
const TOOLS: [&str; 2] = [RUSTC, RECORD];

/// The folder of the tools, in that of the working copy.
const FOLDER: &str = "tools";
/// The variable that names the file with the [`Setup`].
const SETUP: &str = "REPOK_SETUP";
/// What stands before a [`Record`] in the log.
pub(crate) const MARK: &str = "<repok-record>";

/// A flag for the compiler's wrapper. The crate keeps `cfg(test)`, but brings its own `main`.
pub(crate) const NO_HARNESS: &str = "--cfg=repok_no_harness";

/// The runtime marks code with this lint, to learn whether the compiler has met it.
pub(crate) const COMPILED_LINT: &str = "deprecated";

/// Does the work of a tool or of the reaper, if this process was started under the name of one.
/// Any program that uses the harness must call this first.
pub fn act_as_tool() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let started_as = PathBuf::from(arguments.next()?);
    if started_as.ends_with(reaper::NAME) {
        reaper::serve();
        return Some(ExitCode::SUCCESS);
    }

    let tool = TOOLS.into_iter().find(|tool| started_as.ends_with(tool))?;
    let arguments = arguments.collect();
    let outcome = Setup::inherited().and_then(|setup| match tool {
        RUSTC => setup.compile(arguments),
        _ => setup.record(arguments),
    });

    if let Err(error) = outcome {
        eprintln!("{tool}: {error}");
        return Some(ExitCode::FAILURE);
    }
    Some(ExitCode::SUCCESS)
}

/// What the tools are to do in one build.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tools {
    /// The folders in the copy of the packages under test.
    pub(crate) packages: Vec<PathBuf>,
    pub(crate) lints: Lints,
    /// What every crate of the copy is given, if anything.
    pub(crate) runtimes: Option<Runtimes>,
    pub(crate) recording: Option<Recording>,
}

/// Whether a lint can fail a package under test.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Lints {
    AsWritten,
    Allowed,
    /// None fails it, but [`PANIC_LINTS`] give warnings.
    WarnOfPanics,
}

/// The runtime's libraries. They differ only where the user builds for another platform.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Runtimes {
    pub(crate) host: PathBuf,
    pub(crate) target: PathBuf,
}

/// Where programs of tests are noted, in place of being run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Recording {
    /// It is cargo's standard output too.
    pub(crate) log: PathBuf,
    /// If the programs are [`doctests`], the folder that they are noted in.
    pub(crate) doctests: Option<PathBuf>,
}

impl Recording {
    /// Our cargo says so in the log after its last build script, and before its first test.
    fn is_build_finished(&self) -> bool {
        let log = fs::read(&self.log).unwrap_or_default();
        let mut lines = log.rsplit(|&byte| byte == b'\n');
        lines.any(|line| line.starts_with(br#"{"reason":"build-finished""#))
    }
}

/// How cargo would have run a program.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    /// The user's runner with its arguments, or nothing.
    #[serde(default)]
    pub(crate) runner: Vec<OsString>,
    pub(crate) path: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) variables: Vec<(OsString, OsString)>,
}

impl Record {
    /// The program with no arguments, as cargo would have started it.
    pub(crate) fn command(&self) -> Command {
        let mut command = command(&[&self.runner[..], &[self.path.clone().into()]].concat());
        command
            .env_clear()
            .envs(self.variables.iter().cloned())
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        command
    }

    pub(crate) fn variable(&self, wanted: &str) -> Option<&OsStr> {
        let (_, value) = self.variables.iter().find(|(name, _)| name == wanted)?;
        Some(value)
    }

    /// The name of the package that the program belongs to.
    pub(crate) fn package(&self) -> Option<&str> {
        self.variable("CARGO_PKG_NAME")?.to_str()
    }
}

impl Tools {
    /// The compiler's wrapper, once the tools are installed in this copy.
    pub(crate) fn wrapper(copy: &WorkingCopy) -> PathBuf {
        copy.folder().join(FOLDER).join(RUSTC)
    }

    /// Has a call of cargo in this copy use the tools.
    pub(crate) fn install(self, copy: &WorkingCopy, cargo: &mut Command) -> Result<()> {
        let folder = copy.folder().join(FOLDER);
        for tool in TOOLS {
            let link = folder.join(tool);
            env::current_exe()
                .and_then(|repok| files::link(&repok, &link))
                .map_err(|error| Error::unwritten(&link, error))?;
        }

        let setup = Setup::new(self, copy);
        let file = folder.join("setup.json");
        let json = serde_json::to_string(&setup).map_err(|error| Error::io("use", &file, error))?;
        files::write(&file, &json)?;
        cargo
            .env(SETUP, file)
            .env("RUSTC_WRAPPER", folder.join(RUSTC));

        if setup.tools.recording.is_some() {
            // Only a variable can replace both a text and an array in the user's files.
            cargo.env(&setup.runner_variable, folder.join(RECORD));

            // Cargo splits it at spaces, so a path that has any must be found on the `PATH`.
            if folder.to_string_lossy().contains(char::is_whitespace) {
                let mut path = env::var_os("PATH").unwrap_or_default();
                path.extend([OsStr::new(":"), folder.as_os_str()]);
                cargo.env("PATH", path).env(&setup.runner_variable, RECORD);
            }
        }
        Ok(())
    }
}

/// All that a tool must know of the build that it is part of.
#[derive(Serialize, Deserialize)]
struct Setup {
    tools: Tools,
    /// What stands for `/` in the working copy.
    top: PathBuf,
    /// The same in its overlay, if any source is instrumented.
    overlay: Option<PathBuf>,
    /// The user's programs in whose places the tools stand.
    wrapper: Option<PathBuf>,
    runner: Vec<OsString>,
    /// The variable that makes cargo use our runner, and what the user has in it.
    runner_variable: String,
    runner_variable_before: Option<OsString>,
    /// A digest of each variable that repok has. What they hold may be secret.
    inherited: BTreeSet<String>,
}

impl Setup {
    fn new(tools: Tools, copy: &WorkingCopy) -> Setup {
        let toolchain = copy.toolchain();
        let wrapper = toolchain.config.program("rustc-wrapper", "RUSTC_WRAPPER");

        let platform = toolchain.platform();
        let mut runner = toolchain.config.runner(platform, &toolchain.options);
        if let Some(program) = runner.first_mut() {
            *program = copy.copy_of_program(PathBuf::from(&*program)).into();
        }
        let runner_variable = config::variable_for(&["target", platform, "runner"]);

        Setup {
            tools,
            top: copy.isolation().top().into(),
            overlay: copy.overlay(),
            wrapper: wrapper.map(|program| copy.copy_of_program(program)),
            runner,
            runner_variable_before: env::var_os(&runner_variable),
            runner_variable,
            inherited: env::vars_os().map(|variable| digest(&variable)).collect(),
        }
    }

    fn inherited() -> io::Result<Setup> {
        let unset = || io::Error::other(format!("{SETUP} is not set"));
        let file = env::var_os(SETUP).ok_or_else(unset)?;
        Ok(serde_json::from_slice(&fs::read(file)?)?)
    }

    /// Becomes the compiler, and returns only if that fails. Cargo has given us a whole command,
    /// which may start with a wrapper for the workspace's members.
    fn compile(&self, mut words: Vec<OsString>) -> io::Result<()> {
        if let Some(wrapper) = &self.wrapper {
            words.insert(0, wrapper.into());
        }
        if self.is_under_test() && words.iter().any(|word| word == "--error-format=json") {
            eprintln!("{}", self.describe(&words)?.to_note()?);
        }

        if words.iter().any(|word| word == NO_HARNESS)
            && let Some(flag) = words.iter_mut().find(|word| *word == "--test")
        {
            *flag = "--cfg=test".into();
        }

        // A crate that uses this one needs the runtime too. The compiler finds it among the other
        // libraries, even when it is a test that calls the compiler.
        if let Some(runtime) = self.runtime(&words)
            && let Some(folder) = value_of("--out-dir", &words)
        {
            let name = runtime.file_name().unwrap_or_default();
            match symlink(runtime, Path::new(folder).join(name)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }

        self.add_flags(&mut words);
        if let Some(overlay) = &self.overlay
            && self.sees_overlay(&words)
        {
            self.enter(overlay, &mut words)?;
        }
        Err(command(&words).exec())
    }

    /// Whether the crate that is being compiled gets instrumented source.
    fn sees_overlay(&self, words: &[OsString]) -> bool {
        let has = |is_wanted: fn(&str) -> bool| {
            words.iter().flat_map(|word| word.to_str()).any(is_wanted)
        };
        if has(|word| word == NO_HARNESS) {
            return true;
        }

        // No mutant is ever on in a build script, or in what is only checked. A test may compare
        // the errors of such a check, which quote the source, with those that it expects.
        let is_script = value_of("--crate-name", words)
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"build_script_"))
            && value_of("--crate-type", words).is_some_and(|kind| kind == "bin")
            && env::var_os("CARGO_BIN_NAME").is_none();
        let is_only_checked = has(|word| word == "--emit=dep-info,metadata");
        self.runtime(words).is_some() && !is_script && !is_only_checked
    }

    /// Has the compiler read from the overlay, and name each file as if it were the copy's.
    fn enter(&self, overlay: &Path, words: &mut Vec<OsString>) -> io::Result<()> {
        let counterpart = |path: &Path| {
            let place = overlay.join(path.strip_prefix(&self.top).ok()?);
            place.exists().then_some(place)
        };

        // A build script may have written more source since the overlay was made.
        if env::var_os("OUT_DIR").is_some()
            && let Some(package) = compiled_package()
            && let Some(place) = counterpart(&package)
        {
            link_what_is_missing(&place, &package)?;
        }

        // Cargo names a crate's first file from the current folder, if it lies below that.
        if let Some(place) = counterpart(&env::current_dir()?) {
            env::set_current_dir(place)?;
        }
        for word in words
            .iter_mut()
            .filter(|word| files::is_rust(Path::new(word)))
        {
            if let Some(place) = counterpart(Path::new(word)) {
                *word = place.into();
            }
        }

        let renaming = format!("{}={}", overlay.display(), self.top.display());
        words.push(format!("--remap-path-prefix={renaming}").into());
        Ok(())
    }

    /// Adds a [`Record`] to the log, in place of running a program.
    fn record(&self, words: Vec<OsString>) -> io::Result<()> {
        // A cargo that a build script has started calls us too, for a program that must run.
        let recording = self.tools.recording.as_ref();
        let Some(recording) = recording.filter(|it| it.is_build_finished()) else {
            return Err(command(&[&self.runner[..], &words].concat()).exec());
        };

        let mut variables: Vec<_> = env::vars_os().collect();
        variables.retain(|(name, _)| *name != *self.runner_variable);
        if let Some(before) = &self.runner_variable_before {
            variables.push((self.runner_variable.clone().into(), before.clone()));
        }

        let record = Record {
            runner: self.runner.clone(),
            path: words.first().cloned().unwrap_or_default().into(),
            folder: env::current_dir()?,
            variables,
        };
        if let Some(folder) = &recording.doctests {
            let runner = env::args_os().next().unwrap_or_default();
            return doctests::record(record, folder, &recording.log, Path::new(&runner));
        }

        let line = format!("{MARK}{}\n", serde_json::to_string(&record)?);
        let mut log = fs::File::options().append(true).open(&recording.log)?;
        log.write_all(line.as_bytes())
    }

    fn add_flags(&self, words: &mut Vec<OsString>) {
        if let Some(runtime) = self.runtime(words) {
            words.push(format!("--extern={RUNTIME}={}", runtime.display()).into());
        }

        let lints = self.tools.lints;
        if self.is_under_test() && self.tools.recording.is_some() && lints != Lints::AsWritten {
            words.push(format!("--force-warn={COMPILED_LINT}").into());
        }

        // The compiler refuses to be given this flag twice.
        let caps_lints = |flag: &OsString| flag.as_encoded_bytes().starts_with(b"--cap-lints");
        if !self.is_under_test() || lints == Lints::AsWritten || words.iter().any(caps_lints) {
            return;
        }
        words.push("--cap-lints=allow".into());

        if lints == Lints::WarnOfPanics {
            for lint in PANIC_LINTS {
                // A flag that names it is the user's own level for it, from `[lints]` or the like.
                let names_lint =
                    |flag: &OsString| flag.to_string_lossy().replace('-', "_").ends_with(lint);
                if !words.iter().any(names_lint) {
                    words.push(format!("--force-warn={lint}").into());
                }
            }
        }
    }

    /// The runtime for the crate that is being compiled. Any crate of the copy may name it, since
    /// `#[path]` can bring in another's file.
    fn runtime(&self, words: &[OsString]) -> Option<&PathBuf> {
        let runtimes = self.tools.runtimes.as_ref()?;
        if !compiled_package()?.starts_with(&self.top) {
            return None;
        }
        match value_of("--target", words) {
            Some(_) => Some(&runtimes.target),
            None => Some(&runtimes.host),
        }
    }

    fn is_under_test(&self) -> bool {
        compiled_package().is_some_and(|folder| self.tools.packages.contains(&folder))
    }

    fn describe(&self, words: &[OsString]) -> io::Result<Compilation> {
        // This names pipes that only cargo's own children have.
        let variables = self.added_variables();
        let variables = variables.filter(|(name, _)| name != "CARGO_MAKEFLAGS");

        Ok(Compilation {
            words: words
                .iter()
                .map(|word| word.to_string_lossy().into())
                .collect(),
            folder: env::current_dir()?,
            variables: variables.collect(),
        })
    }

    /// The variables of this process that repok itself does not have.
    fn added_variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        env::vars_os().filter(|variable| !self.inherited.contains(&digest(variable)))
    }
}

/// The folder of the package that cargo is compiling. `None` if cargo or a build script is only
/// asking the compiler a question.
fn compiled_package() -> Option<PathBuf> {
    env::var_os("CARGO_CRATE_NAME")?;
    env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from)
}

fn value_of<'a>(flag: &str, words: &'a [OsString]) -> Option<&'a OsString> {
    words.iter().skip_while(|word| *word != flag).nth(1)
}

fn command(words: &[OsString]) -> Command {
    let mut words = words.iter();
    let mut command = Command::new(words.next().cloned().unwrap_or_default());
    command.args(words);
    command
}

fn digest((name, value): &(OsString, OsString)) -> String {
    Digest::of([name.as_encoded_bytes(), value.as_encoded_bytes()]).finish()
}
