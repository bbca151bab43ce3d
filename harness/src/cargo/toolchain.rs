//! The compiler that the user's cargo would call, and what it says of itself.

use super::config::Config;
use super::{check_writes, watch};
use crate::control::Control;
use crate::events::Activity;
use repok_model::{Error, Result};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Has LLVM turn each return into a jump to the runtime, which makes a resumed search faster: see
/// `resume/returns.rs` there.
const RETURN_FLAG: &str = "-Cllvm-args=-force-attribute=fn_ret_thunk_extern";

/// Cargo picks its configuration by the current folder, and rustup picks the toolchain by it. So
/// this is found where the user's own cargo would run.
#[derive(Clone, Default)]
pub(crate) struct Toolchain {
    pub(crate) folder: PathBuf,
    pub(crate) config: Config,
    /// What `rustc -vV` prints.
    pub(crate) version: String,
    /// The platform that the user has told cargo to build for, which may be this one.
    pub(crate) target: Option<String>,
    /// The `cfg` options that every crate is likely to have in a build of tests.
    pub(crate) options: BTreeSet<String>,
    /// Whether it takes [`RETURN_FLAG`]. LLVM makes no promise to keep its options.
    takes_return_flag: bool,
    /// Its name, if rustup has installed it.
    rustup_name: Option<OsString>,
}

impl Toolchain {
    pub(crate) fn find(workspace: &Path, control: &Control) -> Result<Toolchain> {
        // A database may be used from anywhere, and must then mean what it means in its workspace.
        let workspace = workspace.canonicalize().unwrap_or(workspace.into());
        let folder = std::env::current_dir().ok();
        let folder =
            folder.filter(|here| control.cargo.names_manifest || here.starts_with(&workspace));
        let folder = folder.unwrap_or(workspace);

        let mut toolchain = Toolchain {
            config: Config::read(&folder),
            folder,
            ..Toolchain::default()
        };
        toolchain.version = toolchain.ask(&["-vV".into()], control)?;

        toolchain.target = match toolchain.config.target() {
            Some(name) if name == "host-tuple" => Some(toolchain.host().into()),
            named => named,
        };

        // rustc has to be asked for its options anyway, so trying the flag costs nothing more.
        let trial = toolchain.learn_options(vec![RETURN_FLAG.into()], control);
        toolchain.takes_return_flag = trial.is_ok();
        if !toolchain.takes_return_flag {
            toolchain.learn_options(Vec::new(), control)?;
        }

        // Flags may be chosen by the options, and may set more of them.
        let config = &toolchain.config;
        let flags = config.rustflags(toolchain.platform(), &toolchain.options);
        if !flags.is_empty() {
            // The build says what is wrong with a flag, and tells the real options anyway.
            let _ = toolchain.learn_options(flags, control);
        }
        Ok(toolchain)
    }

    /// The name of the platform that the compiler runs on.
    pub(crate) fn host(&self) -> &str {
        let mut lines = self.version.lines();
        let host = lines.find_map(|line| line.strip_prefix("host: "));
        host.unwrap_or_default()
    }

    /// The name of the platform that tests run on.
    pub(crate) fn platform(&self) -> &str {
        self.target.as_deref().unwrap_or(self.host())
    }

    /// The flags that only make a search faster, for a worker and for its runtime.
    pub(crate) fn search_flags(&self) -> &'static [&'static str] {
        let has = |option| self.options.contains(option);
        let is_served = has(r#"target_arch="x86_64""#) && has(r#"target_os="linux""#);
        if is_served && self.takes_return_flag {
            &[RETURN_FLAG]
        } else {
            &[]
        }
    }

    pub(crate) fn rustc_command(&self) -> Command {
        let rustc = self.config.program("rustc", "RUSTC");
        let mut command = Command::new(rustc.unwrap_or("rustc".into()));
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    /// Has a command use this toolchain in any folder. Rustup's overrides go by the user's paths.
    pub(crate) fn pin(&self, command: &mut Command) {
        if let Some(name) = &self.rustup_name {
            command.env("RUSTUP_TOOLCHAIN", name);
        }
    }

    fn learn_options(&mut self, mut flags: Vec<String>, control: &Control) -> Result<()> {
        flags.extend(["--print=sysroot".into(), "--print=cfg".into()]);
        flags.extend(self.target.iter().map(|name| format!("--target={name}")));
        let printed = self.ask(&flags, control)?;

        let mut lines = printed.lines();
        let sysroot = Path::new(lines.next().unwrap_or_default());
        if sysroot.with_file_name("").ends_with("toolchains") {
            self.rustup_name = sysroot.file_name().map(Into::into);
        }
        self.options = lines.map(String::from).collect();
        Ok(())
    }

    fn ask(&self, question: &[String], control: &Control) -> Result<String> {
        run(
            self.rustc_command().args(question),
            Activity::ReadingWorkspace,
            &control.without_deadline(),
        )
    }
}

/// Gives what rustc prints. It compiles none of the user's code, so a failure is the toolchain's.
pub(crate) fn run(rustc: &mut Command, activity: Activity, control: &Control) -> Result<String> {
    let output = watch::output(rustc, activity, control)?;
    if !output.status.success() {
        check_writes(&format!("{}\n{}", output.stderr, output.status))?;

        let oldest = env!("CARGO_PKG_RUST_VERSION");
        let help = format!("the crate's toolchain must be Rust {oldest} or later");
        return Err(Error::usage(format!("rustc failed: {}", output.stderr.trim())).help(help));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
