//! Names where a value stands, so that flags can refer to it and errors can point at it.

use repok_model::suite::is_called;
use repok_model::{Error, Location};

/// A field or a parameter.
#[derive(Clone, Default)]
pub struct Place {
    /// The names by which a bound may call its type, its variant or its routine.
    pub owners: Vec<String>,
    pub name: String,
    pub location: Option<Location>,
}

impl Place {
    /// As in `Node.key`.
    pub fn label(&self) -> String {
        let path = self.owners.first().map_or("", String::as_str);
        let owner = path.rsplit("::").next().unwrap_or(path);

        match (owner, self.name.as_str()) {
            ("", only) | (only, "") => only.into(),
            (owner, name) => format!("{owner}.{name}"),
        }
    }

    /// The error for a place that no value can be built for.
    pub fn unbuildable(&self, why: String) -> Error {
        let mut error = Error::usage(format!("cannot build values of `{}`: {why}", self.label()));
        error.location.clone_from(&self.location);
        error.help(
            "name a function that builds the type, as in --bound 'Type=via(Type::new)'; or use \
             --method calls",
        )
    }

    /// Whether the user's `owner.name` means this place.
    pub(crate) fn is_called(&self, owner: &str, name: &str) -> bool {
        self.name == name && self.owners.iter().any(|path| is_called(path, owner))
    }
}
