//! Writes the forms of Rust expression that values are made of, on one line.

use crate::schema::integer_range;

/// The limits of a type that is wider than a byte go by their names. The greatest `u128` that a tape
/// can hold is not that type's limit.
pub fn integer(ty: &str, number: i128) -> String {
    match integer_range(ty) {
        Some((_, high)) if number == high && number > 255 && ty != "u128" => format!("{ty}::MAX"),
        Some((low, _)) if number == low && number < -128 => format!("{ty}::MIN"),
        _ => number.to_string(),
    }
}

/// As in `b"#\0"`, if at least half of the bytes, which are given in decimal, can be read as text.
pub fn byte_string(numbers: &[String]) -> Option<String> {
    let bytes = numbers.iter().map(|number| number.parse().ok());
    let bytes: Vec<u8> = bytes.collect::<Option<_>>()?;

    let is_readable = |byte: &&u8| byte.is_ascii_graphic() || b" \n".contains(byte);
    let readable = bytes.iter().filter(is_readable).count();
    if readable == 0 || readable * 2 < bytes.len() {
        return None;
    }

    let mut text = String::from("b\"");
    for (position, &byte) in bytes.iter().enumerate() {
        // Before a digit, `\0` would look like an octal escape.
        let is_before_digit = bytes.get(position + 1).is_some_and(u8::is_ascii_digit);
        match byte {
            0 if !is_before_digit => text += "\\0",
            b'\'' => text.push('\''),
            _ => text.extend(byte.escape_ascii().map(char::from)),
        }
    }
    Some(text + "\"")
}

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

#[test]
fn bytes_are_a_string_only_if_they_read_as_one() {
    let written = |bytes: &[u8]| byte_string(&Vec::from_iter(bytes.iter().map(u8::to_string)));
    assert_eq!(written(b"#\0").unwrap(), r##"b"#\0""##);
    assert_eq!(written(b"\x001'\"\xff").unwrap(), r#"b"\x001'\"\xff""#);
    assert_eq!(written(&[0, 1, 65]), None);
    assert_eq!(written(&[]), None);
}
