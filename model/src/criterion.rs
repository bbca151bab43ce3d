//! The criteria that sort tests into classes, and the rules that pick a reduced suite from those.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// One thing that tests of the same class agree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aspect {
    Checker(TraceView),
    Args,
    Order,
    /// This one has no classes, and stands alone.
    Field,
    /// So does this.
    Mutation,
    Routine,
    Function(String),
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

const NAMED: [(&str, Aspect); 10] = [
    ("decision", Aspect::Checker(TraceView::Decision)),
    ("condition", Aspect::Checker(TraceView::Condition)),
    ("counting", Aspect::Checker(TraceView::Counting)),
    ("path", Aspect::Checker(TraceView::Path)),
    ("simple-path", Aspect::Checker(TraceView::SimplePath)),
    ("args", Aspect::Args),
    ("order", Aspect::Order),
    ("field", Aspect::Field),
    ("mutation", Aspect::Mutation),
    ("routine", Aspect::Routine),
];

/// Tests share a class when they agree on every aspect. With no aspect, this is `random`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Criterion(pub Vec<Aspect>);

impl Criterion {
    pub fn has_classes(&self) -> bool {
        !matches!(self.0[..], [] | [Aspect::Field | Aspect::Mutation])
    }

    /// Whether it looks at the values themselves.
    pub fn reads_values(&self) -> bool {
        self.0
            .iter()
            .any(|aspect| matches!(aspect, Aspect::Order | Aspect::Field))
    }
}

impl FromStr for Criterion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Criterion> {
        let named = |name: &str| {
            NAMED
                .iter()
                .find(|known| known.0 == name.trim())
                .map(|known| known.1.clone())
        };
        if text.trim() == "random" {
            return Ok(Criterion(Vec::new()));
        }
        let mut aspects = Vec::new();
        for part in text.split('+') {
            let aspect = match (
                named(part),
                part.trim_start().strip_prefix("fn:"),
                aspects.last_mut(),
            ) {
                (Some(aspect), ..) => aspect,
                (None, Some(code), _) if !code.trim().is_empty() => {
                    Aspect::Function(code.to_string())
                }
                // The plus sign was part of the code.
                (None, None, Some(Aspect::Function(code))) => {
                    *code += &format!("+{part}");
                    continue;
                }
                _ => {
                    let names = NAMED.map(|known| known.0).join(", ");
                    return Err(
                        Error::usage(format!("`{}` is not a criterion", part.trim())).help(
                            format!("use {names}, fn:CODE, several joined by `+`, or random alone"),
                        ),
                    );
                }
            };
            if !aspects.contains(&aspect) {
                aspects.push(aspect);
            }
        }
        if let Some(alone) = aspects
            .iter()
            .find(|own| aspects.len() > 1 && matches!(own, Aspect::Field | Aspect::Mutation))
        {
            return Err(Error::usage(format!(
                "`{alone}` has no classes, so it cannot be joined to a criterion"
            ))
            .help(format!(
                "reduce by the other one first, and then by `{alone}` with --from"
            )));
        }
        Ok(Criterion(aspects))
    }
}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Aspect::Function(code) => write!(f, "fn:{code}"),
            _ => f.write_str(
                NAMED
                    .iter()
                    .find(|known| known.1 == *self)
                    .map_or("", |known| known.0),
            ),
        }
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<String> = self.0.iter().map(Aspect::to_string).collect();
        if names.is_empty() {
            f.write_str("random")
        } else {
            f.write_str(&names.join("+"))
        }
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

/// A percentage, exact to nine decimal places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Percent {
    billionths: u64,
}

const BILLION: u64 = 1_000_000_000;

impl Percent {
    /// This share of `count`, rounded down.
    pub fn of(self, count: u64) -> u64 {
        (u128::from(count) * u128::from(self.billionths) / u128::from(100 * BILLION)) as u64
    }

    /// Whether `part` of `whole` is at least this share.
    pub fn is_met_by(self, part: u64, whole: u64) -> bool {
        u128::from(part) * u128::from(100 * BILLION)
            >= u128::from(whole) * u128::from(self.billionths)
    }
}

impl FromStr for Percent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Percent> {
        let number = text.trim().trim_end_matches('%').trim_end();
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let plain = number.contains(|c: char| c.is_ascii_digit())
            && !number.starts_with('+')
            && fraction.len() <= 9;
        let billionths = format!("{whole}{fraction:0<9}")
            .parse()
            .ok()
            .filter(|&n| plain && n <= 100 * BILLION);
        billionths
            .map(|billionths| Percent { billionths })
            .ok_or_else(|| Error::usage(format!("`{text}` is not a percentage from 0% to 100%")))
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = format!(
            "{}.{:09}",
            self.billionths / BILLION,
            self.billionths % BILLION
        );
        write!(f, "{}%", text.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quota {
    PerClass(u64),
    /// This share of all tests, divided evenly among the classes.
    Keep(Percent),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pick {
    Seeded(u64),
    First,
}

/// A reduced suite, as it is stored. Its tests follow from the rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub criterion: Criterion,
    pub quota: Quota,
    pub pick: Pick,
    /// The name of the suite that is reduced.
    pub from: String,
    /// For `order`: the fields, parameters and integer types that hold keys. If empty, generic keys are meant.
    pub keys: Vec<String>,
    /// For `mutation`, whose tests no rule gives.
    pub cover: Option<Cover>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cover {
    /// Whether it is the quickest, and not the smallest.
    pub is_by_time: bool,
    /// The patterns of the tests that are kept whatever they kill.
    pub pins: Vec<String>,
    /// Whether it also keeps each branch of the routine, as the recommended suite does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_branches: bool,
    pub tests: Vec<u64>,
}

impl Rule {
    /// One test of each class of the full suite, by the default seed.
    pub fn new(criterion: Criterion) -> Rule {
        Rule {
            criterion,
            quota: Quota::PerClass(1),
            pick: Pick::Seeded(0),
            from: crate::suite::FULL.into(),
            keys: Vec::new(),
            cover: None,
        }
    }

    /// Another name for all the tests, in their order.
    pub fn everything() -> Rule {
        Rule {
            quota: Quota::PerClass(u64::MAX),
            pick: Pick::First,
            ..Rule::new(Criterion(Vec::new()))
        }
    }

    /// These tests, which keep every kill and every branch of the full suite.
    pub fn recommended(tests: Vec<u64>) -> Rule {
        let cover = Cover {
            keeps_branches: true,
            tests,
            ..Cover::default()
        };
        Rule {
            cover: Some(cover),
            ..Rule::new(Criterion(vec![Aspect::Mutation]))
        }
    }

    /// The criterion, then each option that is not the default.
    pub fn default_name(&self) -> String {
        let mut name = self.criterion.to_string();
        match self.quota {
            Quota::PerClass(1) => {}
            Quota::PerClass(count) => name += &format!("@{count}"),
            Quota::Keep(percent) => name += &format!("@{percent}"),
        }
        match self.pick {
            Pick::Seeded(0) => {}
            Pick::Seeded(seed) => name += &format!("/seed={seed}"),
            Pick::First => name += "/first",
        }
        if !self.keys.is_empty() {
            name += &format!("/keys={}", self.keys.join(","));
        }
        if let Some(cover) = &self.cover {
            name.extend(cover.keeps_branches.then_some("/branches"));
            name.extend(cover.is_by_time.then_some("/time"));
            name.extend((!cover.pins.is_empty()).then(|| format!("/pin={}", cover.pins.join(","))));
        }
        if self.from != crate::suite::FULL && self.from != crate::cargo::CARGO {
            name += &format!("/from={}", self.from);
        }
        name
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

    #[test]
    fn percentages_are_exact() {
        assert_eq!("29%".parse::<Percent>().unwrap().of(100), 29);
        assert_eq!(
            "0.1".parse::<Percent>().unwrap().of(11_538_197_056),
            11_538_197
        );
        assert_eq!("10.50%".parse::<Percent>().unwrap().to_string(), "10.5%");
        for text in ["", "%", ".", "101%", "-1%", "1e1", "ten", "1.2.3"] {
            assert!(text.parse::<Percent>().is_err(), "{text}");
        }
    }

    #[test]
    fn options_that_are_not_the_default_enter_the_name() {
        let rule = Rule::new("counting".parse().unwrap());
        assert_eq!(rule.default_name(), "counting");
        let rule = Rule {
            quota: Quota::Keep("10%".parse().unwrap()),
            pick: Pick::First,
            ..rule
        };
        assert_eq!(rule.default_name(), "counting@10%/first");
    }
}
