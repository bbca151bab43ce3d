//! Reads the few settings of cargo's that repok must know before it calls cargo.
//!
//! Cargo reads its configuration by itself in every build. But repok puts its own programs in the
//! place of the compiler's wrapper and of the runner, and has to call the user's in turn. Stable
//! cargo has no command that names those.

use cargo_metadata::cargo_platform::{Cfg, Platform};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};
use toml::{Table, Value};

/// Where both are in one folder, cargo reads only the first.
pub(crate) const NAMES: [&str; 2] = ["config", "config.toml"];

/// The configuration that holds in one folder.
#[derive(Clone, Default)]
pub(crate) struct Config {
    /// Each outranks those after it.
    pub(crate) files: Vec<ConfigFile>,
    folder: PathBuf,
}

#[derive(Clone)]
pub(crate) struct ConfigFile {
    pub(crate) path: PathBuf,
    pub(crate) table: Table,
}

/// A value, with the folder at which a relative path in it starts.
struct Setting<'a> {
    value: Value,
    base: &'a Path,
}

impl Config {
    pub(crate) fn read(folder: &Path) -> Config {
        let mut config = Config {
            files: Vec::new(),
            folder: folder.into(),
        };
        let around = folder.ancestors().map(|folder| folder.join(".cargo"));
        for place in around.chain(cargo_home()) {
            let mut paths = NAMES.iter().map(|name| place.join(name));
            if let Some(path) = paths.find(|path| path.is_file()) {
                config.add_file(path);
            }
        }
        config
    }

    /// The program that a key of `[build]` names, unless this `variable` does.
    pub(crate) fn program(&self, key: &str, variable: &str) -> Option<PathBuf> {
        let setting = self.variable(variable).or(self.get(&["build", key]))?;
        let name = setting.value.as_str().filter(|name| !name.is_empty())?;
        Some(setting.locate(name))
    }

    /// The platform that is built for, if one is named. Of several, this is the first.
    pub(crate) fn target(&self) -> Option<String> {
        self.get(&["build", "target"])?.words().into_iter().next()
    }

    /// The program through which cargo starts tests, with its arguments. It may be empty.
    pub(crate) fn runner(&self, platform: &str, options: &BTreeSet<String>) -> Vec<OsString> {
        let mut tables = self.target_tables(platform, options).into_iter();
        let Some(setting) = tables.find_map(|table| self.get(&["target", table, "runner"])) else {
            return Vec::new();
        };

        let mut words = setting.words().into_iter();
        let program = words.next().map(|name| setting.locate(&name).into());
        program
            .into_iter()
            .chain(words.map(OsString::from))
            .collect()
    }

    /// The flags that every crate is compiled with. They come from the first of four sources.
    pub(crate) fn rustflags(&self, platform: &str, options: &BTreeSet<String>) -> Vec<String> {
        if let Ok(encoded) = env::var("CARGO_ENCODED_RUSTFLAGS") {
            return encoded.split_terminator('\x1f').map(String::from).collect();
        }
        if let Some(setting) = self.variable("RUSTFLAGS") {
            return setting.words();
        }

        let tables = self.target_tables(platform, options).into_iter();
        let for_platform: Vec<String> = tables
            .flat_map(|table| self.joined(&["target", table, "rustflags"]))
            .collect();
        if for_platform.is_empty() {
            return self.joined(&["build", "rustflags"]);
        }
        for_platform
    }

    /// Whether the table `[env]` has this variable.
    pub(crate) fn sets_variable(&self, name: &str) -> bool {
        self.in_files(&["env", name]).next().is_some()
    }

    /// Adds a file, and then those that it includes. Cargo itself reports one that does not parse.
    fn add_file(&mut self, path: PathBuf) {
        let path = repok_source::normalized(&path);
        let is_known = self.files.iter().any(|file| file.path == path);
        let text = fs::read_to_string(&path).ok().filter(|_| !is_known);
        let Some(table) = text.and_then(|text| text.parse::<Table>().ok()) else {
            return;
        };

        let entries = table.get("include").and_then(Value::as_array);
        let included: Vec<PathBuf> = entries
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.get("path").unwrap_or(entry).as_str())
            .map(|name| path.with_file_name("").join(name))
            .collect();

        self.files.push(ConfigFile { path, table });
        for path in included.into_iter().rev() {
            self.add_file(path);
        }
    }

    /// The names of the tables below `[target]` that apply: the platform's, then each true `cfg(…)`.
    fn target_tables<'a>(&'a self, platform: &'a str, options: &BTreeSet<String>) -> Vec<&'a str> {
        let options: Vec<Cfg> = options.iter().flat_map(|option| option.parse()).collect();
        let holds = |name: &&String| match name.parse() {
            Ok(Platform::Cfg(condition)) => condition.matches(&options),
            _ => false,
        };

        let files = self.files.iter();
        let conditions: BTreeSet<&String> = files
            .filter_map(|file| file.table.get("target")?.as_table())
            .flat_map(Table::keys)
            .filter(holds)
            .collect();
        let conditions = conditions.into_iter().map(String::as_str);
        [platform].into_iter().chain(conditions).collect()
    }

    fn get(&self, key: &[&str]) -> Option<Setting<'_>> {
        let in_environment = self.variable(&variable_for(key));
        in_environment.or_else(|| self.in_files(key).next())
    }

    /// The words of a list that each file adds to, the weakest first.
    fn joined(&self, key: &[&str]) -> Vec<String> {
        let mut settings: Vec<Setting> = self.in_files(key).collect();
        if let Some(text) = settings.iter().position(|found| found.value.is_str()) {
            // Only arrays are joined. Of texts, the strongest stands alone.
            settings.truncate(text + 1);
        }
        settings.reverse();
        settings.extend(self.variable(&variable_for(key)));
        settings.iter().flat_map(Setting::words).collect()
    }

    fn in_files<'a>(&'a self, key: &[&str]) -> impl Iterator<Item = Setting<'a>> {
        self.files.iter().filter_map(move |file| {
            let mut value = file.table.get(key[0])?;
            for part in &key[1..] {
                value = value.get(part)?;
            }
            Some(Setting {
                value: value.clone(),
                base: file.path.parent()?.parent()?,
            })
        })
    }

    fn variable(&self, name: &str) -> Option<Setting<'_>> {
        Some(Setting {
            value: env::var(name).ok()?.into(),
            base: &self.folder,
        })
    }
}

impl Setting<'_> {
    /// A list is an array, or a text with spaces in it.
    fn words(&self) -> Vec<String> {
        match &self.value {
            Value::Array(words) => words
                .iter()
                .flat_map(Value::as_str)
                .map(Into::into)
                .collect(),
            Value::String(text) => text.split_whitespace().map(Into::into).collect(),
            _ => Vec::new(),
        }
    }

    /// A bare name is left to be found on the `PATH`.
    fn locate(&self, program: &str) -> PathBuf {
        if program.contains('/') {
            return repok_source::normalized(&self.base.join(program));
        }
        program.into()
    }
}

/// The variable of the environment that outranks a key in every file.
pub(crate) fn variable_for(key: &[&str]) -> String {
    let name = format!("CARGO_{}", key.join("_"));
    name.to_uppercase().replace(['-', '.'], "_")
}

pub(crate) fn cargo_home() -> Option<PathBuf> {
    match env::var_os("CARGO_HOME") {
        Some(home) if !home.is_empty() => Some(home.into()),
        _ => Some(env::home_dir()?.join(".cargo")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The configuration in the folder `app`, given these files.
    fn config(files: &[(&str, &str)]) -> (tempfile::TempDir, Config) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            crate::files::write(&root.path().join(path), text).unwrap();
        }
        let config = Config::read(&root.path().join("app"));
        (root, config)
    }

    #[test]
    fn the_runner_of_a_platform_outranks_that_of_a_condition() {
        let (root, config) = config(&[
            (".cargo/config.toml", "target.toy.runner = 'bin/run -q'"),
            ("app/.cargo/config.toml", "include = ['more.toml']"),
            (
                "app/.cargo/more.toml",
                "target.'cfg(all(unix, os = \"a\"))'.runner = ['env', 'A=b c']",
            ),
        ]);
        let options = ["unix".into(), "os=\"a\"".into()].into();

        let script = root.path().join("bin/run");
        assert_eq!(config.runner("toy", &options), [script, "-q".into()]);
        assert_eq!(config.runner("other", &options), ["env", "A=b c"]);
        assert!(config.runner("other", &["unix".into()].into()).is_empty());
    }

    #[test]
    fn arrays_are_joined_and_texts_are_replaced() {
        let (_root, config) = config(&[
            (".cargo/config.toml", "toy = { list = ['a'], text = 'a b' }"),
            ("app/.cargo/config", "toy = { list = ['b'], text = 'c d' }"),
            ("app/.cargo/config.toml", "toy.list = ['unread']"),
        ]);
        assert_eq!(config.joined(&["toy", "list"]), ["a", "b"]);
        assert_eq!(config.joined(&["toy", "text"]), ["c", "d"]);
    }
}
