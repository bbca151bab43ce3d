//! Keeps a database that someone has sent from running code which it names.
//!
//! A stored recipe names a crate to build, and may hold closures. So each is *sealed* with a secret
//! of the user who made it. A recipe with another seal is built only as far as the user allows.

use repok_model::settings::Recipe;
use repok_model::{Error, Result};
use serde_json::Value;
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

pub fn sealed(recipe: Recipe) -> Recipe {
    Recipe {
        seal: seal(&recipe).unwrap_or_default(),
        ..recipe
    }
}

/// The recipe as it may be built. Under [`Trust::Crate`], one from elsewhere loses the place of its
/// crate, so that the user's is built.
pub fn allowed(recipe: &Recipe, trust: Trust) -> Result<Recipe> {
    let mut allowed = recipe.clone();
    if trust == Trust::All || seal(recipe).as_ref() == Some(&recipe.seal) {
        return Ok(allowed);
    }

    let refusal = |what: &str| {
        Error::usage(format!(
            "the database was made by another user or on another machine, and this needs {what}"
        ))
    };
    if trust == Trust::None {
        return Err(refusal(&format!("to build `{}`", recipe.package))
            .help("name the crate with --manifest-path; decision, counting and path need none"));
    }
    if !has_no_code(recipe) {
        return Err(refusal("its closures, helpers or test arguments")
            .help("if you trust whoever made it, add --trust"));
    }

    allowed.origin.manifest_path = None;
    Ok(allowed)
}

/// Whether it only names things in its crate. A closure, a block, a macro or a file would be code
/// of its own.
fn has_no_code(recipe: &Recipe) -> bool {
    let has_test_arguments = recipe
        .mutation
        .as_ref()
        .is_some_and(|mutation| !mutation.test_arguments.is_empty());

    // Going through JSON looks at every text of the settings, even that of a field added later.
    recipe.settings.with.is_none()
        && !has_test_arguments
        && serde_json::to_value(&recipe.settings).is_ok_and(|settings| is_plain(&settings))
}

fn is_plain(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.contains(['|', '{', '!', ';']),
        Value::Array(items) => items.iter().all(is_plain),
        Value::Object(fields) => fields.values().all(is_plain),
        _ => true,
    }
}

fn seal(recipe: &Recipe) -> Option<String> {
    let unsealed = Recipe {
        seal: String::new(),
        ..recipe.clone()
    };
    let text = serde_json::to_vec(&unsealed).ok()?;
    Some(format!(
        "{:016x}",
        SipHasher24::new_with_key(&key()?).hash(&text)
    ))
}

/// A secret of this user's, which is made when it is first needed. Without one, nothing is sealed.
fn key() -> Option<[u8; 16]> {
    let folder = repok_harness::cache_folder()?;
    let path = folder.join("key");

    if !path.exists() {
        let mut key = [0; 16];
        getrandom::fill(&mut key).ok()?;
        fs::create_dir_all(&folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(&folder).ok()?;

        // Another process may be first, and then its key holds.
        if file.write_all(&key).is_ok() {
            let _ = file.persist_noclobber(&path);
        }
    }
    fs::read(path).ok()?.try_into().ok()
}
