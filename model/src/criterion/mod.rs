//! The criteria that sort tests into classes, and the rules that pick a reduced suite from those.

mod percent;
mod rule;

pub use percent::Percent;
pub use rule::{Algorithm, Cover, Pick, Quota, Rule};

use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// Tests share a class when they agree on every aspect. It is written as their names joined by `+`,
/// or with no aspect as `random`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Criterion(pub Vec<Aspect>);

/// One thing that tests of the same class agree on. `docs/reference/criteria.md` defines each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The decisions that the checker took on the values.
    Checker(TraceView),
    /// The statements that the checker ran.
    Statement,
    /// The combinations of operands that each of the checker's decisions saw.
    MultipleCondition,
    /// The arguments that no checker reads.
    Args,
    /// The order of the keys.
    Order,
    /// Keeps each value of each field. It has no classes, and so cannot be joined to another.
    Field,
    /// Keeps each kill. It has no classes either.
    Mutation,
    /// Keeps each branch of the routine, or each imported requirement. No classes.
    Coverage,
    /// Keeps a pair of tests for each operand of the routine's decisions. No classes.
    Mcdc,
    /// The decisions that the routine took.
    Routine,
    /// How near the sides of the routine's comparisons came.
    Boundary,
    /// The result of this code of the user's.
    Function(String),
}

/// What gets a label from running the user's code, under an aspect that needs that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labelled {
    Tests,
    /// Each value of each parameter, so that the tests need not be listed.
    Values,
}

/// What matters in the decisions that a checker took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceView {
    Decision,
    Condition,
    Counting,
    Path,
    SimplePath,
}

/// The name of each aspect but [`Aspect::Function`].
const NAMED: [(&str, Aspect); 15] = [
    ("decision", Aspect::Checker(TraceView::Decision)),
    ("condition", Aspect::Checker(TraceView::Condition)),
    ("counting", Aspect::Checker(TraceView::Counting)),
    ("path", Aspect::Checker(TraceView::Path)),
    ("simple-path", Aspect::Checker(TraceView::SimplePath)),
    ("statement", Aspect::Statement),
    ("multiple-condition", Aspect::MultipleCondition),
    ("args", Aspect::Args),
    ("order", Aspect::Order),
    ("field", Aspect::Field),
    ("mutation", Aspect::Mutation),
    ("coverage", Aspect::Coverage),
    ("mcdc", Aspect::Mcdc),
    ("routine", Aspect::Routine),
    ("boundary", Aspect::Boundary),
];

impl Criterion {
    pub fn has_classes(&self) -> bool {
        self.0.first().is_some_and(|aspect| !aspect.stands_alone())
    }

    /// Whether its suite is the cheapest that meets some requirements.
    pub fn is_cover(&self) -> bool {
        matches!(
            self.0[..],
            [Aspect::Mutation | Aspect::Coverage | Aspect::Mcdc]
        )
    }

    /// Whether it runs the routine, or a function of the user's, on every test.
    pub fn runs_tests(&self) -> bool {
        self.is_cover()
            || self
                .0
                .iter()
                .any(|it| it.labelled() == Some(Labelled::Tests))
    }

    /// Whether it looks at the values themselves.
    pub fn reads_values(&self) -> bool {
        self.0
            .iter()
            .any(|aspect| matches!(aspect, Aspect::Order | Aspect::Field))
    }
}

impl Aspect {
    pub fn named(wanted: &str) -> Option<Aspect> {
        let (_, aspect) = NAMED.into_iter().find(|(name, _)| *name == wanted)?;
        Some(aspect)
    }

    /// `None` if the database holds all that it needs from the start, or if it has no classes.
    pub fn labelled(&self) -> Option<Labelled> {
        match self {
            Aspect::Routine | Aspect::Boundary | Aspect::Function(_) => Some(Labelled::Tests),
            Aspect::Statement | Aspect::MultipleCondition => Some(Labelled::Values),
            _ => None,
        }
    }

    fn stands_alone(&self) -> bool {
        matches!(
            self,
            Aspect::Field | Aspect::Mutation | Aspect::Coverage | Aspect::Mcdc
        )
    }
}

impl FromStr for Criterion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Criterion> {
        if text.trim() == "random" {
            return Ok(Criterion(Vec::new()));
        }

        let mut aspects = Vec::new();
        for part in text.split('+') {
            add_part(&mut aspects, part)?;
        }

        if aspects.len() > 1
            && let Some(alone) = aspects.iter().find(|aspect| aspect.stands_alone())
        {
            let message =
                format!("`{alone}` has no classes, so it cannot be joined to a criterion");
            let help = format!("reduce by the other one first, and then by `{alone}` with --from");
            return Err(Error::usage(message).help(help));
        }
        Ok(Criterion(aspects))
    }
}

/// Reads the text between two plus signs.
fn add_part(aspects: &mut Vec<Aspect>, part: &str) -> Result<()> {
    let aspect = if let Some(aspect) = Aspect::named(part.trim()) {
        aspect
    } else if let Some(code) = part.trim_start().strip_prefix("fn:") {
        if code.trim().is_empty() {
            return Err(no_criterion(part));
        }
        Aspect::Function(code.into())
    } else if let Some(Aspect::Function(code)) = aspects.last_mut() {
        // The plus sign was part of the code, as in `fn:|t, k| t.len() + k`.
        *code += &format!("+{part}");
        return Ok(());
    } else {
        return Err(no_criterion(part));
    };

    if !aspects.contains(&aspect) {
        aspects.push(aspect);
    }
    Ok(())
}

fn no_criterion(part: &str) -> Error {
    let names = NAMED.map(|(name, _)| name).join(", ");
    let help = format!("use {names}, fn:CODE, several joined by `+`, or random alone");
    Error::usage(format!("`{}` is not a criterion", part.trim())).help(help)
}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Aspect::Function(code) = self {
            return write!(f, "fn:{code}");
        }
        match NAMED.iter().find(|(_, aspect)| aspect == self) {
            Some((name, _)) => f.write_str(name),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("random");
        }
        let names: Vec<String> = self.0.iter().map(Aspect::to_string).collect();
        f.write_str(&names.join("+"))
    }
}

impl TryFrom<String> for Criterion {
    type Error = Error;

    fn try_from(text: String) -> Result<Criterion> {
        text.parse()
    }
}

impl From<Criterion> for String {
    fn from(criterion: Criterion) -> String {
        criterion.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plus_sign_inside_code_does_not_start_a_criterion() {
        let criterion: Criterion = "fn:|t, k| t.len() + k+args".parse().unwrap();
        assert_eq!(
            criterion.0,
            [Aspect::Function("|t, k| t.len() + k".into()), Aspect::Args]
        );
        assert_eq!(
            criterion.to_string().parse::<Criterion>().unwrap(),
            criterion
        );
    }

    #[test]
    fn unknown_criteria_are_refused() {
        for text in ["", "decisions", "path+", "path+random", "path+field", "fn:"] {
            assert!(text.parse::<Criterion>().is_err(), "{text}");
        }
    }
}
