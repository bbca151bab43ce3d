//! Keeps a database that someone has sent from running code which it names.

use repok_model::settings::Recipe;
use repok_model::{Error, Result};
use siphasher::sip::SipHasher24;
use std::fs;
use std::io::Write;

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

/// A secret of this user's, which is made when it is first needed. Without one, nothing is sealed.
fn key() -> Option<[u8; 16]> {
    let folder = repok_harness::cache_folder()?;
    let mut key = [0; 16];
    if !folder.join("key").exists() {
        getrandom::fill(&mut key).ok()?;
        let mut new = fs::create_dir_all(&folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(&folder))
            .ok()?;
        // Another process may be first.
        let _ = new
            .write_all(&key)
            .map(|()| new.persist_noclobber(folder.join("key")));
    }
    fs::read(folder.join("key")).ok()?.try_into().ok()
}

fn seal(recipe: &Recipe) -> Option<String> {
    let text = serde_json::to_vec(&Recipe {
        seal: String::new(),
        ..recipe.clone()
    })
    .ok()?;
    Some(format!(
        "{:016x}",
        SipHasher24::new_with_key(&key()?).hash(&text)
    ))
}

pub fn sealed(recipe: Recipe) -> Recipe {
    Recipe {
        seal: seal(&recipe).unwrap_or_default(),
        ..recipe
    }
}

/// Whether it only names things in its crate. A closure, a block, a macro or a file would be code of its own.
fn has_no_code(
    Recipe {
        settings, mutation, ..
    }: &Recipe,
) -> bool {
    fn is_plain(value: &serde_json::Value) -> bool {
        match value {
            serde_json::Value::String(text) => !text.contains(['|', '{', '!', ';']),
            serde_json::Value::Array(all) => all.iter().all(is_plain),
            serde_json::Value::Object(all) => all.values().all(is_plain),
            _ => true,
        }
    }
    settings.with.is_none()
        && mutation
            .as_ref()
            .is_none_or(|own| own.test_arguments.is_empty())
        && serde_json::to_value(settings).is_ok_and(|settings| is_plain(&settings))
}

/// The recipe as it may be built. Under [`Trust::Crate`], one from elsewhere loses the place of its own crate.
pub fn allowed(recipe: &Recipe, trust: Trust) -> Result<Recipe> {
    let (mut own, refuse) = (recipe.clone(), |what: &str| {
        Error::usage(format!(
            "the database was made by another user or on another machine, and this needs {what}"
        ))
    });
    match trust {
        _ if trust == Trust::All || seal(recipe).as_ref() == Some(&recipe.seal) => {}
        Trust::Crate if has_no_code(recipe) => own.origin.manifest_path = None,
        Trust::Crate => {
            return Err(refuse("its closures, helpers or test arguments")
                .help("if you trust whoever made it, add --trust"));
        }
        _ => {
            return Err(refuse(&format!("to build `{}`", recipe.package)).help(
                "name the crate with --manifest-path; the criteria of the checker need none",
            ));
        }
    }
    Ok(own)
}
