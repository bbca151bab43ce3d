//! Shows a mutant as a change to its lines.

use repok_model::counted;
use repok_model::mutant::Mutant;

/// The most lines of each side of a change.
const SHOWN_LINES: usize = 4;
/// The most bytes of its line that are shown on each side of a change. Generated code may have a
/// whole table on one line, with thousands of mutants.
const SHOWN_AROUND: usize = 200;

/// The lines that a mutant changes, before and after. Without its `source`, only the changed code.
pub fn diff(mutant: &Mutant, source: &str) -> String {
    let mut before = "";
    let mut after = "";
    if let Some(range) = mutant.range_in(source) {
        let first = source.ceil_char_boundary(range.start.saturating_sub(SHOWN_AROUND));
        let last = source.floor_char_boundary(range.end + SHOWN_AROUND);
        before = source[first..range.start]
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        after = source[range.end..last].lines().next().unwrap_or_default();
    }
    let indent = &before[..before.len() - before.trim_start().len()];

    let [old, new] =
        [&mutant.original, &mutant.replacement].map(|code| format!("{before}{code}{after}"));
    let [old, new] = [&old, &new].map(|text| lines(text, indent));

    // A long expression may differ only at its end.
    let same = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let skipped = same.saturating_sub(1);
    side('-', &old[skipped..]) + &side('+', &new[skipped..])
}

fn lines<'a>(text: &'a str, indent: &str) -> Vec<&'a str> {
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.strip_prefix(indent).unwrap_or(line))
        .collect()
}

fn side(mark: char, lines: &[&str]) -> String {
    let shown = if lines.len() > SHOWN_LINES {
        SHOWN_LINES - 1
    } else {
        lines.len()
    };
    let mut text: String = lines[..shown]
        .iter()
        .map(|line| format!("\n{mark} {line}"))
        .collect();
    if shown < lines.len() {
        text += &format!(
            "\n{mark} … and {}",
            counted((lines.len() - shown) as u64, "more line")
        );
    }
    text
}
