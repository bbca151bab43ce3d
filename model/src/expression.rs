//! Writes the forms of Rust expression that values are made of, on one line.

/// As in `Some(1)`.
pub fn call(function: &str, arguments: &[String]) -> String {
    format!("{function}({})", arguments.join(", "))
}

pub fn tuple(items: &[String]) -> String {
    match items {
        [only] => format!("({only},)"),
        _ => call("", items),
    }
}

/// A struct or a variant. Without `braces`, its fields are written by position.
pub fn record<'a>(
    path: &str,
    braces: bool,
    fields: impl IntoIterator<Item = (&'a str, String)>,
) -> String {
    let mut parts = Vec::new();
    for (name, value) in fields {
        parts.push(if braces {
            format!("{name}: {value}")
        } else {
            value
        });
    }

    match (braces, parts.is_empty()) {
        (true, true) => format!("{path} {{}}"),
        (true, false) => format!("{path} {{ {} }}", parts.join(", ")),
        (false, true) => path.into(),
        (false, false) => call(path, &parts),
    }
}
