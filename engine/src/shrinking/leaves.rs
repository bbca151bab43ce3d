//! Lists the numbers, texts and runs of items that are one step simpler than another.

use repok_model::space::Domain;
use std::ops::Range;

/// A character is replaced by each of this many from the start of its domain.
const PLAIN_CHARS: u64 = 3;
/// Runs of up to this many items are cut at every position. Longer ones do not overlap.
const SHORT_RUN: usize = 3;

/// The simplest number of a domain, then halfway to it, a quarter of the way, and so on.
pub(super) fn numbers(domain: &Domain, number: i128) -> Vec<i128> {
    if is_around_zero(domain) {
        let steps = std::iter::successors(Some(number), |&step| Some(step / 2));
        let steps = steps.take_while(|&step| step != 0);
        return steps
            .map(|step| number - step)
            .chain([number.signum()])
            .collect();
    }

    let Some(position) = domain.position(number) else {
        return first_few(domain).collect();
    };
    std::iter::successors(Some(position), |&step| (step > 1).then_some(step / 2))
        .map(|step| domain.nth(position - step))
        .collect()
}

/// Whether the simplest number of a domain is 0, though that is not its first.
pub(super) fn is_around_zero(domain: &Domain) -> bool {
    matches!(*domain, Domain::Range { low, high } if low < 0 && high >= 0)
}

/// Shorter texts of at least `min` characters, and those with one character made plain.
pub(super) fn texts(text: &str, min: usize, domain: &Domain) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();

    let mut texts = Vec::new();
    for run in removable_runs(chars.len(), min) {
        texts.push(chars[..run.start].iter().chain(&chars[run.end..]).collect());
    }
    for plain in first_few(domain).filter_map(|code| char::from_u32(code as u32)) {
        for position in 0..chars.len() {
            let mut changed = chars.clone();
            changed[position] = plain;
            texts.push(changed.into_iter().collect());
        }
    }
    texts
}

/// A test may turn on what its texts share, so a character goes from all at once, or is renamed in
/// all. Each item of the result has one text for each of the given ones.
pub(super) fn texts_together(texts: &[String]) -> Vec<Vec<String>> {
    let [first, _, ..] = texts else {
        return Vec::new();
    };
    let unused = ('a'..='z').find(|&c| !texts.iter().any(|text| text.contains(c)));

    let mut edits = Vec::new();
    for c in first.chars() {
        edits.push(texts.iter().map(|text| text.replacen(c, "", 1)).collect());
        if let Some(unused) = unused.map(String::from) {
            edits.push(texts.iter().map(|text| text.replace(c, &unused)).collect());
        }
    }
    edits
}

/// The runs that can go from `len` items and leave at least `min`: all the items, each half, each
/// quarter and so on.
pub(super) fn removable_runs(len: usize, min: usize) -> Vec<Range<usize>> {
    let halvings = std::iter::successors(Some(len), |&run| Some(run / 2));
    let long = halvings.take_while(|&run| run > SHORT_RUN);

    let mut runs = Vec::new();
    for run in long.chain(1..=SHORT_RUN) {
        let stride = if run > SHORT_RUN { run } else { 1 };
        let starts = (0..len).step_by(stride);
        runs.extend(starts.map(|start| start..len.min(start + run)));
    }
    runs.retain(|run| len - run.len() >= min);
    runs
}

fn first_few(domain: &Domain) -> impl Iterator<Item = i128> {
    (0..domain.size().min(PLAIN_CHARS)).map(|position| domain.nth(position))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_goes_towards_zero_if_it_may_and_else_towards_the_least() {
        let signed = Domain::Range { low: -9, high: 9 };
        assert_eq!(numbers(&signed, -8), [0, -4, -6, -7, -1]);

        let positive = Domain::Range { low: 2, high: 99 };
        assert_eq!(numbers(&positive, 10), [2, 6, 8, 9]);
    }

    #[test]
    fn no_run_leaves_too_few_items() {
        assert_eq!(removable_runs(3, 2), [0..1, 1..2, 2..3, 2..3, 2..3]);
        assert!(removable_runs(8, 0).starts_with(&[0..8, 0..4, 4..8]));
    }
}
