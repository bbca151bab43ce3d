//! Joins the options with the subjects of `repok.toml`.

use crate::config::{self, Config};
use repok_generator::subject;
use repok_model::settings::Settings;
use repok_model::{Error, Result};
use repok_source::Crate;

/// The settings of one subject that is asked for.
pub struct Request {
    /// Its name in `repok.toml`, if it is there.
    pub name: Option<String>,
    pub settings: Settings,
}

/// The subjects that `names` or the `given` settings ask for, or else all that are configured.
///
/// The given settings override those of the file.
pub fn requested(
    mut config: Config,
    names: &[String],
    given: &Settings,
    krate: &Crate,
) -> Result<Vec<Request>> {
    check_names(&config, names)?;
    config
        .subjects
        .retain(|name, _| names.is_empty() || names.contains(name));

    let names_code = !given.types.is_empty() || !given.routines.is_empty();
    let mut requests = if names.is_empty() && names_code {
        about_the_same_types(config, given, krate)
    } else {
        let request = |(name, settings): (String, Settings)| Request {
            name: Some(name),
            settings: settings.overridden_by(given),
        };
        config.subjects.into_iter().map(request).collect()
    };

    if requests.is_empty() {
        requests.push(Request {
            name: None,
            settings: given.clone(),
        });
    }
    Ok(requests)
}

/// The text of the file of helper functions, if there is one.
pub fn read_helpers(settings: &Settings) -> Result<Option<String>> {
    let read = |path| std::fs::read_to_string(path).map_err(|error| Error::io("read", path, error));
    settings.with.as_ref().map(read).transpose()
}

fn check_names(config: &Config, names: &[String]) -> Result<()> {
    let Some(unknown) = names
        .iter()
        .find(|name| !config.subjects.contains_key(*name))
    else {
        return Ok(());
    };

    let configured: Vec<&str> = config.subjects.keys().map(String::as_str).collect();
    let help = match configured.join(", ") {
        list if list.is_empty() => {
            "name a type with --type, or write the file with `repok init`".into()
        }
        list => format!("its subjects are: {list}"),
    };
    Err(Error::usage(format!("{} has no subject `{unknown}`", config::FILE)).help(help))
}

/// Settings that name types or routines pick the configured subjects that are about the same types.
///
/// So `--routine Tree::insert` keeps the checker that the file gives `Tree`. The types that the
/// file does not have come last. If it has none of them, there are no requests.
fn about_the_same_types(config: Config, given: &Settings, krate: &Crate) -> Vec<Request> {
    let wanted = split_by_type(given, krate);

    let mut requests = Vec::new();
    let mut covered = Vec::new();
    for (name, settings) in config.subjects {
        for configured in split_by_type(&settings, krate) {
            let Some(part) = wanted.iter().find(|part| part.ty == configured.ty) else {
                continue;
            };

            // A type that only follows from a routine must not replace the file's, with its
            // generics.
            let mut overriding = part.settings.clone();
            if given.types.is_empty() {
                overriding.types.clear();
            }
            requests.push(Request {
                name: Some(name.clone()),
                settings: configured.settings.overridden_by(&overriding),
            });
            covered.push(configured.ty);
        }
    }

    if !requests.is_empty() {
        for Part { settings, .. } in wanted
            .into_iter()
            .filter(|part| !covered.contains(&part.ty))
        {
            requests.push(Request {
                name: None,
                settings,
            });
        }
    }
    requests
}

/// The share of some settings that is about one type.
struct Part {
    /// Its name, without generics.
    ty: String,
    settings: Settings,
}

/// Settings with an error have no parts. The error shows when their plan is made.
fn split_by_type(settings: &Settings, krate: &Crate) -> Vec<Part> {
    let helpers = read_helpers(settings).unwrap_or(None);
    let parts = subject::split(krate, settings, helpers.as_deref()).unwrap_or_default();

    let part = |(name, settings): (String, Settings)| Part {
        ty: name.split('<').next().unwrap_or_default().into(),
        settings,
    };
    parts.into_iter().map(part).collect()
}
