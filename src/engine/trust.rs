//! Keeps a database that someone has sent from running code which it names.

use repok_model::id::Digest;
use repok_model::settings::Recipe;
use repok_model::{Error, Result};
use std::os::unix::fs::MetadataExt;

/// What the user has said of the crate of a database.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    None,
    /// They have named the crate, or the database is the crate's own.
    Crate,
    All,
}

impl Trust {
    pub fn of(trusts_all: bool, names_crate: bool) -> Trust {
        if trusts_all {
            Trust::All
        } else if names_crate {
            Trust::Crate
        } else {
            Trust::None
        }
    }
}

/// Nobody elsewhere knows the inode of the crate's folder, or the nanosecond in which it was made.
fn seal(recipe: &Recipe) -> Option<String> {
    let folder = recipe.origin.manifest_path.as_ref()?.parent()?.metadata().ok()?;
    let text = serde_json::to_string(&Recipe { seal: String::new(), ..recipe.clone() }).ok()?;
    Some(Digest::of([text, format!("{:?}", (folder.ino(), folder.created().ok()))]).finish())
}

pub fn sealed(recipe: Recipe) -> Recipe {
    Recipe { seal: seal(&recipe).unwrap_or_default(), ..recipe }
}

/// Whether it only names things in its crate. A closure, a block, a macro or a file would be code of its own.
fn has_no_code(Recipe { settings, mutation, .. }: &Recipe) -> bool {
    fn is_plain(value: &serde_json::Value) -> bool {
        match value {
            serde_json::Value::String(text) => !text.contains(['|', '{', '!', ';']),
            serde_json::Value::Array(all) => all.iter().all(is_plain),
            serde_json::Value::Object(all) => all.values().all(is_plain),
            _ => true,
        }
    }
    settings.with.is_none()
        && mutation.as_ref().is_none_or(|own| own.test_arguments.is_empty())
        && serde_json::to_value(settings).is_ok_and(|settings| is_plain(&settings))
}

/// Fails unless the recipe may be built.
pub fn check(recipe: &Recipe, trust: Trust) -> Result<()> {
    match trust {
        Trust::All => Ok(()),
        Trust::Crate if has_no_code(recipe) => Ok(()),
        _ if seal(recipe).as_ref() == Some(&recipe.seal) => Ok(()),
        Trust::Crate => Err(Error::usage("this needs the closures, helpers or test arguments that the database holds, and it was not made in this crate")
            .help("if you trust whoever made it, add --trust")),
        Trust::None => Err(Error::usage(format!("this needs to build `{}`, and the crate that the database was made in is not here", recipe.package))
            .help("name the crate with --manifest-path; the criteria of the checker need none")),
    }
}
