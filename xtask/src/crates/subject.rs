//! A published crate that repok is checked on, and how its files are laid out.

use crate::Result;
use crate::published::Release;
use std::fs;
use std::path::Path;
use toml::{Table, Value};

/// One crate, or the crates of one workspace.
pub struct Subject {
    pub name: &'static str,
    pub form: Form,
    pub kinds: &'static [Kind],
    /// Whether its verdicts are also compared with edits that are built alone.
    pub is_sampled: bool,
}

pub enum Form {
    Package {
        version: &'static str,
    },
    /// Cargo publishes no workspace, so this one is put together again from published members.
    Workspace {
        members: &'static [Release<'static>],
    },
}

/// What may make a crate hard to instrument.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Async,
    BuildScript,
    /// Most of its code stands in `macro_rules!`.
    Macros,
    /// It is `no_std` with its default features.
    NoStd,
    ProcMacro,
    Workspace,
}

impl Subject {
    pub const fn sampled(mut self) -> Subject {
        self.is_sampled = true;
        self
    }

    /// Its name, with what pins it. Its work is kept in a folder of this name.
    pub fn label(&self) -> String {
        let version = match self.form {
            Form::Package { version } => version,
            Form::Workspace { members } => members[0].version,
        };
        format!("{}-{version}", self.name)
    }

    pub fn initials(&self) -> String {
        let initial = |kind: &Kind| match kind {
            Kind::Async => 'A',
            Kind::BuildScript => 'B',
            Kind::Macros => 'M',
            Kind::NoStd => 'N',
            Kind::ProcMacro => 'P',
            Kind::Workspace => 'W',
        };
        self.kinds.iter().map(initial).collect()
    }

    /// Makes a new `folder` with its files. If that fails, there is no folder.
    pub fn lay_out(&self, folder: &Path) -> Result {
        let parent = folder.parent().ok_or("the folder has no parent")?;
        fs::create_dir_all(parent)?;
        let staging = tempfile::tempdir_in(parent)?;
        let staged = staging.path().join(self.name);

        match self.form {
            Form::Package { version } => {
                let name = self.name;
                Release { name, version }.unpack_to(&staged)?;
            }
            Form::Workspace { members } => lay_out_workspace(members, &staged)?,
        }
        Ok(fs::rename(staged, folder)?)
    }
}

fn lay_out_workspace(members: &[Release], root: &Path) -> Result {
    let names: Vec<&str> = members.iter().map(|member| member.name).collect();
    fs::create_dir(root)?;
    fs::write(
        root.join("Cargo.toml"),
        format!("[workspace]\nmembers = {names:?}\nresolver = \"2\"\n"),
    )?;

    for member in members {
        let folder = root.join(member.name);
        member.unpack_to(&folder)?;

        let manifest_path = folder.join("Cargo.toml");
        let mut manifest: Table = fs::read_to_string(&manifest_path)?.parse()?;
        restore_paths(&mut manifest, &names);
        fs::write(&manifest_path, manifest.to_string())?;
    }
    Ok(())
}

/// Gives each dependency on one of the `siblings` the `path` that publishing took from it.
fn restore_paths(manifest: &mut Table, siblings: &[&str]) {
    for section in ["dependencies", "dev-dependencies", "build-dependencies"] {
        let Some(Value::Table(dependencies)) = manifest.get_mut(section) else {
            continue;
        };
        for &sibling in siblings {
            if let Some(Value::Table(dependency)) = dependencies.get_mut(sibling) {
                dependency.insert("path".into(), format!("../{sibling}").into());
            }
        }
    }
}
