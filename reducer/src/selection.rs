//! The tests that a rule keeps of each class.

use crate::permutation::{key, permute};
use crate::{Classes, check_listable};
use repok_model::Result;
use repok_model::criterion::{Pick, Quota};
use repok_model::suite::Sequence;
use std::sync::OnceLock;

/// A reduced suite: class by class, the tests that are kept.
pub struct Selection {
    pub classes: Classes,
    /// The most tests kept of one class.
    quota: u64,
    pick: Pick,
    size: u64,
    /// The position after each class's last test. Only worked out once a test is asked for.
    ends: OnceLock<Vec<u64>>,
}

impl Selection {
    pub fn new(classes: Classes, quota: Quota, pick: Pick) -> Selection {
        let quota = match quota {
            Quota::PerClass(count) => count,
            Quota::Keep(share) => (share.of(classes.tests()) / classes.count().max(1)).max(1),
        };
        let size = classes
            .sizes()
            .into_iter()
            .map(|(size, count)| size.min(quota) * count)
            .sum();
        Selection {
            classes,
            quota,
            pick,
            size,
            ends: OnceLock::new(),
        }
    }

    /// Fails if there are too many classes to run the suite's tests.
    pub fn check_runnable(&self) -> Result<()> {
        if self.quota == 1 {
            Ok(())
        } else {
            check_listable(self.classes.count(), "classes")
        }
    }

    /// The tests that are kept of one class.
    pub fn kept(&self, class: u64) -> impl Iterator<Item = u64> {
        (0..self.classes.size(class).min(self.quota)).map(move |rank| self.picked(class, rank))
    }

    /// The class of the test at a position, and its rank among those kept.
    pub fn class_at(&self, position: u64) -> (u64, u64) {
        if self.quota == 1 {
            return (position, 0);
        }
        let ends = self.ends.get_or_init(|| {
            let add = |end: &mut u64, class| {
                *end += self.classes.size(class).min(self.quota);
                Some(*end)
            };
            (0..self.classes.count()).scan(0, add).collect()
        });
        let class = ends.partition_point(|&end| end <= position);
        (
            class as u64,
            position - class.checked_sub(1).map_or(0, |before| ends[before]),
        )
    }

    fn picked(&self, class: u64, rank: u64) -> u64 {
        let rank = match self.pick {
            Pick::First => rank,
            Pick::Seeded(seed) => permute(rank, self.classes.size(class), key(seed, class)),
        };
        self.classes.member(class, rank)
    }
}

impl Sequence for Selection {
    fn size(&self) -> u64 {
        self.size
    }
    fn test(&self, position: u64) -> u64 {
        let (class, rank) = self.class_at(position);
        self.picked(class, rank)
    }
}
