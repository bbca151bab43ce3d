//! The rules that pick a reduced suite from the classes of a criterion.

use super::percent::Percent;
use super::{Aspect, Criterion};
use crate::error::{Error, Result};
use crate::names::{FULL, is_whole};
use serde::{Deserialize, Serialize};

/// A reduced suite, as it is stored. Its tests follow from the rule, and so need no room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub criterion: Criterion,
    pub quota: Quota,
    pub pick: Pick,
    /// The name of the suite that is reduced.
    pub from: String,
    /// For `order`: the fields, parameters and integer types that hold keys. If there are none, the
    /// generic keys are meant.
    pub keys: Vec<String>,
    /// For `mutation`, `coverage` and `mcdc`, whose tests no rule gives.
    pub cover: Option<Cover>,
    /// The tests in the order in which they are to run, if they have been sorted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Vec<u64>>,
}

/// How many tests are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quota {
    PerClass(u64),
    /// This share of all tests, divided evenly among the classes.
    Keep(Percent),
}

/// Which tests of a class are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pick {
    /// Random ones, by this seed.
    Seeded(u64),
    First,
}

/// Tests that keep all the kills or other requirements of a suite, and how they were chosen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cover {
    /// Whether it is the quickest, and not the smallest.
    pub is_by_time: bool,
    /// The patterns of the tests that are kept whatever they kill.
    pub pins: Vec<String>,
    /// Whether it also keeps each branch of the routine, as the recommended suite does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_branches: bool,
    #[serde(default)]
    pub algorithm: Algorithm,
    pub tests: Vec<u64>,
    /// No cover costs less, in tests or in ten-thousandths of a second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lower_bound: Option<u64>,
}

/// How a cover is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    #[default]
    Exact,
    Greedy,
    /// That of Harrold, Gupta and Soffa.
    Hgs,
    /// That of Chen and Lau: greedy, redundant, essential.
    Gre,
}

impl Algorithm {
    pub fn name(self) -> &'static str {
        match self {
            Algorithm::Exact => "exact",
            Algorithm::Greedy => "greedy",
            Algorithm::Hgs => "hgs",
            Algorithm::Gre => "gre",
        }
    }
}

impl Cover {
    /// Fails if its algorithm cannot do what it asks for.
    pub fn check(&self) -> Result<()> {
        if self.is_by_time && self.algorithm == Algorithm::Hgs {
            return Err(
                Error::usage("`hgs` counts tests, and cannot weigh their times")
                    .help("weigh them by exact, greedy or gre"),
            );
        }
        Ok(())
    }
}

impl Rule {
    /// One test of each class of the full suite, by the default seed.
    pub fn new(criterion: Criterion) -> Rule {
        Rule {
            cover: criterion.is_cover().then(Cover::default),
            criterion,
            quota: Quota::PerClass(1),
            pick: Pick::Seeded(0),
            from: FULL.into(),
            keys: Vec::new(),
            order: None,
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

    /// The criterion, then each option that is not the default, as in `counting@10%/first`. A
    /// suite's id is made from this.
    pub fn default_name(&self) -> String {
        let is_everything = self.criterion.0.is_empty() && self.quota == Rule::everything().quota;
        let mut name = match self.order {
            Some(_) if is_everything => "ordered".into(),
            Some(_) => self.name_of_choice() + "/ordered",
            None => self.name_of_choice(),
        };
        if !is_whole(&self.from) {
            name += &format!("/from={}", self.from);
        }
        name
    }

    fn name_of_choice(&self) -> String {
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
            if cover.keeps_branches {
                name += "/branches";
            }
            if cover.algorithm != Algorithm::Exact {
                name += &format!("/{}", cover.algorithm.name());
            }
            if cover.is_by_time {
                name += "/time";
            }
            if !cover.pins.is_empty() {
                name += &format!("/pin={}", cover.pins.join(","));
            }
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
