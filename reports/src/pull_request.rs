//! A short summary of a crate's own tests in Markdown, for a comment on a pull request.

use crate::crate_tests::CrateScore;
use crate::triage::Listed;
use repok_model::{counted, grouped};

/// The most lines of survivors in one comment.
const MOST_LINES: usize = 25;
/// The most characters of a name or a path.
const LONGEST_NAME: usize = 120;

pub fn summary(crates: &[CrateScore]) -> String {
    let lines = MOST_LINES.div_ceil(crates.len().max(1));
    crates
        .iter()
        .map(|score| section(score, lines))
        .collect::<Vec<_>>()
        .join("\n")
}

fn section(score: &CrateScore, lines: usize) -> String {
    let subject = code(&score.subject);
    let mut paragraphs = vec![match score.percent() {
        Some(percent) => format!("### Mutation score of {subject}: {percent}"),
        None => format!("### No mutant of {subject} was judged"),
    }];

    if score.judged() > 0 {
        let tests = counted(score.tests, "test");
        let mutants = counted(score.judged(), "mutant");
        paragraphs.push(format!(
            "{tests} caught {} of {mutants}.",
            grouped(score.killed())
        ));
    }
    paragraphs.extend(score.adjusted_in_words());
    if !score.narrowed_by.is_empty() {
        paragraphs.push(format!(
            "The mutants were limited to {}.",
            code(&score.narrowed_by)
        ));
    }
    if !score.statuses.is_empty() {
        paragraphs.push(status_table(score));
    }
    if score.survived() > 0 {
        paragraphs.push(format!(
            "#### {}",
            counted(score.survived(), "surviving mutant")
        ));
        paragraphs.extend(survivors(score, lines));
    }
    paragraphs.join("\n\n") + "\n"
}

fn status_table(score: &CrateScore) -> String {
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let names = score
        .statuses
        .keys()
        .map(|status| status.name().into())
        .collect();
    let rule = vec!["---:".into(); score.statuses.len()];
    let counts = score
        .statuses
        .values()
        .map(|&count| grouped(count))
        .collect();
    [row(names), row(rule), row(counts)].join("\n")
}

/// Lists and not tables, since a pipe would end a cell even inside code.
fn survivors(score: &CrateScore, lines: usize) -> Vec<String> {
    let excerpt = score.triage.excerpt(lines);

    let mut paragraphs = Vec::new();
    for of_file in excerpt
        .functions
        .chunk_by(|a, b| a.function.file == b.function.file)
    {
        paragraphs.push(format!("In {}:", code(&of_file[0].function.file)));
        paragraphs.push(of_file.iter().map(list_item).collect::<Vec<_>>().join("\n"));
    }

    if excerpt.left_out > 0 {
        let more = grouped(excerpt.left_out);
        paragraphs.push(format!(
            "And {more} more. `repok report --table survivors` lists them all."
        ));
    }
    if let Some(unlisted) = score.triage.unlisted_in_words() {
        paragraphs.push(format!("Not listed: {unlisted}."));
    }
    paragraphs
}

fn list_item(listed: &Listed) -> String {
    let function = listed.function;
    let name = code(&function.name);
    if function.is_unreached {
        return format!(
            "- {name}: no test reaches it ({})",
            counted(function.survived(), "mutant")
        );
    }

    let mut item = format!("- {name}");
    if let Some(share) = listed.share() {
        item += &format!(" ({share})");
    }
    for survivor in &listed.survivors {
        let change = survivor.change();
        item += &format!(
            "\n  - line {}: {}",
            survivor.mutant.location.line,
            code(&change.from)
        );
        if change.to.is_empty() {
            item += " deleted";
        } else {
            item += &format!(" → {}", code(&change.to));
        }
        if let Some(aside) = survivor.aside() {
            item += &format!(" ({aside})");
        }
    }
    item
}

/// A user's text as a code span, in which nothing is markup, a link or a mention.
pub(crate) fn code(text: &str) -> String {
    let text = crate::shortened(&text.replace(char::is_control, " "), LONGEST_NAME);

    // Only a run of backticks as long as the opening one ends the span.
    let longest_run = text
        .split(|c| c != '`')
        .map(str::len)
        .max()
        .unwrap_or_default();
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{padding}{text}{padding}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{crate_score, mutant};
    use repok_model::mutant::Status;

    #[test]
    fn survivors_are_grouped_by_file_and_function() {
        let score = crate_score(vec![
            mutant("parse", 3, "a < b", "a <= b", Status::Killed),
            mutant("parse", 1200, "a || b", "a && b", Status::Alive),
            mutant("parse", 1201, "n += 1;", "", Status::Unreached),
            mutant("print", 1300, "0", "1", Status::Unreached),
            mutant("print", 1301, "0", "1", Status::Unreached),
            mutant("print", 1302, "0", "x", Status::Unviable),
        ]);
        let expected = "\
### Mutation score of `demo`: 20.0%

1,200 tests caught 1 of 5 mutants.

| killed | alive | unreached | unviable |
| ---: | ---: | ---: | ---: |
| 1 | 1 | 3 | 1 |

#### 4 surviving mutants

In `src/lib.rs`:

- `print`: no test reaches it (2 mutants)
- `parse`
  - line 1200: `a || b` → `a && b`
  - line 1201: `n += 1;` deleted (unreached)
";
        assert_eq!(summary(&[score]), expected);
    }

    #[test]
    fn a_long_list_is_cut_and_says_how_many_are_left() {
        let survivor =
            |line: u32| mutant(&format!("f{}", line / 100), line, "0", "1", Status::Alive);
        let text = summary(&[crate_score((100..2100).map(survivor).collect())]);

        assert_eq!(text.matches("- line").count(), MOST_LINES);
        assert!(text.contains("- `f1` (3 of 100 survivors)"), "{text}");
        assert!(text.contains("And 1,975 more."), "{text}");
    }

    #[test]
    fn no_judged_mutant_gives_no_score() {
        assert_eq!(
            summary(&[crate_score(Vec::new())]),
            "### No mutant of `demo` was judged\n"
        );
    }

    #[test]
    fn code_cannot_leave_its_span() {
        assert_eq!(code("x @ <b>|\n\n# y"), "`x @ <b>| # y`");
        assert_eq!(code("`` @all `"), "``` `` @all ` ```");
    }
}
