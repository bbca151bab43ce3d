//! Joins the flags with the subjects of `repok.toml`.

use crate::config::{self, Config};
use repok_generator::subject;
use repok_model::settings::Settings;
use repok_model::{Error, Result};
use repok_source::Crate;

pub(super) fn read_helpers(settings: &Settings) -> Result<Option<String>> {
    settings
        .with
        .as_ref()
        .map(|path| std::fs::read_to_string(path).map_err(|error| Error::io("read", path, error)))
        .transpose()
}

/// The settings of each subject asked for, with the name that the config gives it.
pub(super) fn requested(
    config: Config,
    (names, given): (&[String], Settings),
    krate: &Crate,
) -> Result<Vec<(Option<String>, Settings)>> {
    if let Some(unknown) = names
        .iter()
        .find(|name| !config.subjects.contains_key(*name))
    {
        let known = config
            .subjects
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .join(", ");
        let help = if known.is_empty() {
            "name a type with --type, or write the file with `repok init`".into()
        } else {
            format!("its subjects are: {known}")
        };
        return Err(
            Error::usage(format!("{} has no subject `{unknown}`", config::FILE)).help(help),
        );
    }

    // Flags that name types or routines pick the configured subjects that are about the same types.
    let types = |settings: &Settings| {
        let parts = subject::split(
            krate,
            settings,
            read_helpers(settings).ok().flatten().as_deref(),
        )
        .unwrap_or_default();
        parts
            .into_iter()
            .map(|(name, part)| (name.split('<').next().map(String::from), part))
            .collect::<Vec<_>>()
    };
    let mut named = if given.types.is_empty() && given.routines.is_empty() {
        None
    } else {
        Some(types(&given))
    };
    let (mut chosen, mut covered) = (Vec::new(), Vec::new());
    for (name, settings) in config
        .subjects
        .into_iter()
        .filter(|(name, _)| names.is_empty() || names.contains(name))
    {
        let Some(named) = named.as_ref().filter(|_| names.is_empty()) else {
            chosen.push((Some(name), settings.overridden_by(&given)));
            continue;
        };
        for (ty, own) in types(&settings) {
            if let Some((_, part)) = named.iter().find(|part| part.0 == ty) {
                let part = Settings {
                    types: if given.types.is_empty() {
                        Vec::new()
                    } else {
                        part.types.clone()
                    },
                    ..part.clone()
                };
                chosen.push((Some(name.clone()), own.overridden_by(&part)));
                covered.push(ty);
            }
        }
    }
    if chosen.is_empty() {
        return Ok(vec![(None, given)]);
    }
    let rest = named
        .take()
        .filter(|_| names.is_empty())
        .into_iter()
        .flatten()
        .filter(|part| !covered.contains(&part.0));
    Ok(chosen
        .into_iter()
        .chain(rest.map(|(_, part)| (None, part)))
        .collect())
}
