//! `repok.toml`: named subjects, beside the crate's manifest.

use repok_model::cargo::Mutation;
use repok_model::settings::Settings;
use repok_model::{Error, Location, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

pub const FILE: &str = "repok.toml";
/// The latest format of this file, and of studies.
pub const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A file without one has format 1.
    format: Option<u32>,
    #[serde(rename = "subject")]
    pub subjects: BTreeMap<String, Settings>,
    /// The subjects that have a JSON Schema in place of a type. Only `generate` takes them.
    #[serde(skip)]
    pub schemas: BTreeMap<String, Settings>,
    /// For the crate's own tests.
    pub mutate: Option<Mutation>,
}

impl Config {
    pub fn new(subjects: BTreeMap<String, Settings>) -> Config {
        Config {
            format: Some(FORMAT),
            subjects,
            ..Config::default()
        }
    }

    /// The file in a folder, or no subjects if there is none.
    pub fn read(folder: &Path) -> Result<Config> {
        let Some(text) = read_text(&folder.join(FILE))? else {
            return Ok(Config::default());
        };
        let mut config = Config::parse(&text)?;

        // Paths in the file start at its folder.
        if let Some(diff) = config
            .mutate
            .as_mut()
            .and_then(|mutation| mutation.in_diff.as_mut())
        {
            *diff = folder.join(&*diff);
        }
        for with in config
            .subjects
            .values_mut()
            .filter_map(|settings| settings.with.as_mut())
        {
            *with = folder.join(&*with);
        }

        let schemas = config
            .subjects
            .extract_if(.., |_, settings| settings.is_of_schema());
        config.schemas = schemas.collect();
        Ok(config)
    }

    fn parse(text: &str) -> Result<Config> {
        parse(
            FILE,
            text,
            "settings stand under [subject.NAME] or [mutate]; `repok init` writes an example",
        )
    }

    pub fn to_text(&self) -> Result<String> {
        toml::to_string_pretty(self).map_err(|error| Error::bug(error.to_string()))
    }
}

/// `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        other => other.map_err(|error| Error::io("read", path, error))?,
    };
    let text = String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'));
    let text =
        text.ok_or_else(|| Error::io("read", path, "it is not in UTF-8").help("save it as UTF-8"))?;
    Ok(Some(repok_model::without_bom(&text).into()))
}

/// Reads a TOML file of repok's. The `help` is for one that is not valid.
pub fn parse<T: DeserializeOwned>(file: &str, text: &str, help: &str) -> Result<T> {
    parse_up_to(FORMAT, file, text, help)
}

/// The same for a kind of file whose `latest` format is another.
pub fn parse_up_to<T: DeserializeOwned>(
    latest: u32,
    file: &str,
    text: &str,
    help: &str,
) -> Result<T> {
    // A later format may have keys that are unknown here, so it is looked at before they are.
    let table = text.parse::<toml::Table>().unwrap_or_default();
    if let Some(format) = table.get("format").and_then(toml::Value::as_integer)
        && format > latest.into()
    {
        let message =
            format!("{file} has format {format}, and this repok knows formats up to {latest}");
        return Err(Error::usage(message).help("upgrade repok"));
    }

    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        Error::usage(format!("{file} is not valid: {}", error.message().trim()))
            .at(location(file, text, offset))
            .help(help)
    })
}

fn location(file: &str, text: &str, offset: usize) -> Location {
    let before = text.get(..offset).unwrap_or_default();
    let on_its_line = before.rsplit('\n').next().unwrap_or_default();
    Location {
        file: file.into(),
        line: before.split('\n').count() as u32,
        column: on_its_line.chars().count() as u32 + 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_key_is_refused_with_its_line() {
        let error = Config::parse("[subject.a]\r\nscope = 3\r\nbound = []\r\n")
            .err()
            .unwrap();
        assert!(error.message.contains("unknown field `bound`"), "{error}");
        assert_eq!(error.location.unwrap().line, 3);
    }

    #[test]
    fn no_damage_to_a_config_makes_it_panic() {
        let sample = "format = 1\n[subject.a]\nscope = 3\nbounds = [\"u8=0..=2\"] # é\n\
                      [subject.a.routine.f]\npre = '|x| true'\n[mutate]\nmemory-limit = 64\n";
        repok_fuzz::check(3000, sample.as_bytes(), |text| {
            Config::parse(&String::from_utf8_lossy(text)).is_ok()
        });
    }

    #[test]
    fn a_missing_format_is_the_first_and_a_later_one_is_refused() {
        assert_eq!(
            Config::parse("[subject.a]\nscope = 3").unwrap().subjects["a"].scope,
            Some(3)
        );
        assert!(
            Config::parse("format = 2\nnew = true")
                .err()
                .unwrap()
                .message
                .contains("format 2")
        );
    }
}
