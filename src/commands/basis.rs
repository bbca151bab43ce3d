//! What a comparison of suites must know of their database.

use repok_data::Database;
use repok_model::Result;
use repok_model::suite::Filter;
use repok_reports::summary::Basis;

/// What limits the conclusions that may be drawn from the scores.
pub fn basis(database: &Database) -> Result<Basis> {
    let mut basis = Basis {
        unfinished: database.unfinished_subjects()?,
        ..Basis::default()
    };
    for set in database.test_sets(&Filter::default())? {
        let is_on_other_code = database.is_scored_on_other_code(&set)?;
        for mut suite in database.suites(&set.id)? {
            // Scoring checks the kills again, but nothing has checked the branches of the new code.
            if let Some(cover) = suite.rule.as_mut().and_then(|rule| rule.cover.as_mut()) {
                cover.keeps_branches &= !is_on_other_code;
            }
            basis.suites.insert(suite.id.0.clone(), suite);
        }
    }
    Ok(basis)
}
