//! How every crate writes a count, and where it takes a file's text to start.

/// Writes a count with thousands separators, as in `3,045,266`.
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// Writes a count with its noun, as in `1 test`, `1,200 tests` or `2 classes`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(count))
}

/// The text after its byte-order mark, which some editors put first and which takes up no column.
///
/// The parsers of `toml` and `proc_macro2` skip the mark themselves.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
