//! Compares a sample of repok's verdicts with the same edits, each built alone by plain cargo.

use super::plain::{self, Answers, Outcome};
use super::subject::Subject;
use crate::Result;
use crate::bench::{Bench, mutant_in};
use repok_model::id::Digest;
use repok_model::mutant::{Mutant, Status};
use std::fs;
use std::path::Path;

const SAMPLE_SIZE: usize = 100;

/// Any text would do. Another one gives another sample.
const SEED: &str = "1";

/// A mutant that repok has counted in the score.
struct Judged {
    mutant: Mutant,
    status: Status,
}

impl Judged {
    /// What plain cargo has to say, if repok is right.
    fn expected(&self) -> Outcome {
        if self.status.is_killed() {
            Outcome::Fails
        } else {
            Outcome::Passes
        }
    }
}

/// Prints each disagreement about the crate that was just scored in `folder`, and then the total.
pub fn agrees(bench: &Bench, subject: &Subject, folder: &Path) -> Result<bool> {
    let sample = draw(bench, &folder.join("source"))?;
    let answers = Answers::open(folder)?;

    let copy = folder.join("edited");
    let is_new = |judged: &Judged| answers.recall(&judged.mutant).is_none();
    if sample.iter().any(is_new) {
        make_copy(subject, &copy)?;
    }

    let mut agreed = 0;
    for judged in &sample {
        let mutant = &judged.mutant;
        let outcome = match answers.recall(mutant) {
            Some(outcome) => outcome,
            None => plain::try_edit(&copy, mutant)?,
        };
        answers.keep(mutant, outcome)?;

        if outcome == judged.expected() {
            agreed += 1;
        } else {
            println!(
                "  {}: mutant {} is {}, but alone it {}: {:?} to {:?}",
                mutant.location,
                mutant.id,
                judged.status.name(),
                outcome.words(),
                mutant.original,
                mutant.replacement
            );
        }
    }

    let killed = sample.iter().filter(|judged| judged.status.is_killed());
    println!(
        "  {agreed} of {SAMPLE_SIZE} sampled verdicts agree with plain cargo; {} are kills",
        killed.count()
    );
    Ok(agreed == SAMPLE_SIZE)
}

/// The judged mutants that come first in a seeded order.
///
/// A mutant's place in that order follows from its id alone. So when repok comes to judge a few
/// more or fewer, most of the sample stays, and so do the answers that were kept.
fn draw(bench: &Bench, source: &Path) -> Result<Vec<Judged>> {
    let mut sample = Vec::new();
    for row in bench.table(source, "--table mutants")? {
        let status = Status::named(&row["status"]).ok_or("a mutant has an unknown status")?;
        if status.is_killed() || status.is_alive() {
            let mutant = mutant_in(&row)?;
            sample.push(Judged { mutant, status });
        }
    }

    sample.sort_by_cached_key(|judged| Digest::of([SEED, &judged.mutant.id.0]).finish::<String>());
    sample.truncate(SAMPLE_SIZE);
    Ok(sample)
}

/// Makes the copy in which the edits are made. An interrupted run may have left one in the old copy.
fn make_copy(subject: &Subject, copy: &Path) -> Result {
    if copy.exists() {
        fs::remove_dir_all(copy)?;
    }
    subject.lay_out(copy)?;

    // If the limits alone made the tests fail, every kill would seem right.
    match plain::test(copy)? {
        Outcome::Passes => Ok(()),
        outcome => Err(format!("{} {} with no edit", copy.display(), outcome.words()).into()),
    }
}
