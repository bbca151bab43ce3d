//! Words for values, of the sort that a function's name can hold.

use syn::Lit;

/// The most words that stand for one text.
const MOST_WORDS: usize = 5;
/// A longer run of letters or digits is not spelled out.
const LONGEST_WORD: usize = 10;

/// Each character that is no letter or digit, before its name.
const SIGNS: &str = "\0nul \ttab \nnewline \rreturn !bang \"quote #hash $dollar %percent &ampersand \
    'apostrophe (paren )paren *star +plus ,comma -dash .dot /slash :colon ;semicolon <less =equals \
    >greater ?question @at [bracket \\backslash ]bracket ^caret _underscore `backtick {brace |bar \
    }brace ~tilde";

/// The words for a literal as Rust writes it.
pub(super) fn of_literal(literal: &str) -> String {
    match syn::parse_str(literal) {
        Ok(Lit::Str(text)) => of_text(&text.value()),
        Ok(Lit::ByteStr(bytes)) => of_text(&String::from_utf8_lossy(&bytes.value())),
        Ok(Lit::Char(c)) => of_text(&c.value().to_string()),
        _ if literal.len() > LONGEST_WORD => "long number".into(),
        _ => literal.replace('-', "minus "),
    }
}

/// As in "a backslash" for `a\`, or "1 0 0" for `1.0.0`.
pub(super) fn of_text(text: &str) -> String {
    if text.is_empty() {
        return "empty text".into();
    }

    // A sentence is known by its first words.
    if text
        .split(' ')
        .filter(|word| word.len() > 2 && word.chars().all(char::is_alphabetic))
        .count()
        > 2
    {
        return of_message(text);
    }

    let chars: Vec<char> = text.chars().collect();
    let are_one_word = |a: &char, b: &char| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric();
    let runs: Vec<&[char]> = chars.chunk_by(are_one_word).collect();

    let mut words: Vec<String> = Vec::new();
    for (position, run) in runs.iter().enumerate() {
        let is_inner = position > 0 && position + 1 < runs.len();
        let word = match run[0] {
            '.' | ' '
                if is_inner && are_one_word(&runs[position - 1][0], &runs[position + 1][0]) =>
            {
                continue;
            }
            c if !c.is_ascii_alphanumeric() => of_sign(c).into(),
            _ if run.len() <= LONGEST_WORD => String::from_iter(*run).to_lowercase(),
            _ if run.iter().all(char::is_ascii_digit) => "long number".into(),
            _ => "long word".into(),
        };
        if run[0].is_ascii_alphanumeric() || words.last() != Some(&word) {
            words.push(word);
        }
    }

    words.truncate(MOST_WORDS);
    words.join(" ")
}

/// The first words of an error's message.
pub(super) fn of_message(message: &str) -> String {
    let words = message.split(|c: char| !c.is_ascii_alphabetic());
    let words = words.filter(|word| word.len() > 1).take(MOST_WORDS - 1);
    words.collect::<Vec<_>>().join(" ")
}

fn of_sign(c: char) -> &'static str {
    match SIGNS.split(' ').find_map(|entry| entry.strip_prefix(c)) {
        Some(name) => name,
        None if c == ' ' => "space",
        None if c.is_ascii() => "control",
        None => "non ascii",
    }
}

/// `search_tree_insert` for `SearchTree::insert`.
pub(super) fn snake_case(name: &str) -> String {
    let mut spaced = String::new();
    for c in name.replace("r#", "").chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }

    let words = spaced.split(|c: char| !c.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.join("_").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_function_gives_a_name_that_sets_off_no_lint() {
        let names = ["SearchTree::insert", "<[u8; 4]>::r#try", "toJSON", "_1"];
        assert_eq!(
            names.map(snake_case),
            ["search_tree_insert", "u8_4_try", "to_json", "1"]
        );
    }

    #[test]
    fn a_text_is_named_by_its_words_and_its_signs() {
        let texts = [
            "",
            "a\\",
            "1.0.0-x",
            "''",
            "é",
            "000000000000",
            "a b c d e f",
        ];
        let expected = [
            "empty text",
            "a backslash",
            "1 0 0 dash x",
            "apostrophe",
            "non ascii",
            "long number",
            "a b c d e",
        ];
        assert_eq!(texts.map(of_text), expected);
    }
}
