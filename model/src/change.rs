//! A mutant's change in a few words, as reports, baselines and written tests give it.

use crate::mutant::Mutant;

const WIDEST_CODE: usize = 36;

/// Text on one line of at most `width` characters.
pub fn shortened(text: &str, width: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() > width {
        line.chars().take(width - 1).chain(['…']).collect()
    } else {
        line
    }
}

/// A mutant's change on one line.
pub fn change(mutant: &Mutant) -> String {
    let Change { from, to } = Change::of(mutant, WIDEST_CODE);
    if to.is_empty() {
        format!("`{from}` deleted")
    } else {
        format!("`{from}` to `{to}`")
    }
}

/// The two sides of a mutant, each on one line.
pub struct Change {
    pub from: String,
    /// Empty if the code is deleted.
    pub to: String,
}

impl Change {
    /// Code that is longer than `width` is cut to where the sides differ.
    pub fn of(mutant: &Mutant, width: usize) -> Change {
        let from: Vec<&str> = mutant.original.split_whitespace().collect();
        let to: Vec<&str> = mutant.replacement.split_whitespace().collect();

        // Two of the words that both sides start with stay, to show where the change is.
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let skipped = if from.join(" ").len() > width {
            shared.saturating_sub(2)
        } else {
            0
        };
        let ellipsis = if skipped > 0 { "… " } else { "" };

        let side =
            |words: &[&str]| shortened(&format!("{ellipsis}{}", words[skipped..].join(" ")), width);
        Change {
            from: side(&from),
            to: side(&to),
        }
    }
}
