//! The tests that a rule keeps of each class.

use crate::classes::Classes;
use crate::limit::check_listable;
use crate::permutation::{key, permute};
use repok_model::Result;
use repok_model::criterion::{Pick, Quota};
use repok_model::suite::Sequence;
use std::sync::OnceLock;

/// A reduced suite: the tests that are kept of class 0, then those of class 1, and so on.
///
/// It holds no list of tests. The test at a position is computed when it is asked for.
pub struct Selection {
    pub classes: Classes,
    /// The most tests that are kept of one class.
    quota: u64,
    pick: Pick,
    size: u64,
    /// The position after each class's last test. It is filled on first use, since a suite that is
    /// only counted may have too many classes to list.
    ends: OnceLock<Vec<u64>>,
}

/// A test that is kept.
struct Member {
    class: u64,
    /// Its position among the tests that are kept of its class.
    rank: u64,
}

impl Selection {
    pub fn new(classes: Classes, quota: Quota, pick: Pick) -> Selection {
        let quota = match quota {
            Quota::PerClass(count) => count,
            // The share is dealt evenly to the classes, and each keeps at least one test.
            Quota::Keep(share) => (share.of(classes.tests()) / classes.count().max(1)).max(1),
        };

        let mut size = 0;
        for (class_size, count) in classes.count_by_size() {
            size += class_size.min(quota) * count;
        }

        Selection {
            classes,
            quota,
            pick,
            size,
            ends: OnceLock::new(),
        }
    }

    /// Fails if there are too many classes to find the test at a position.
    pub fn check_runnable(&self) -> Result<()> {
        if self.keeps_one_per_class() {
            return Ok(());
        }
        check_listable(self.classes.count(), "classes")
    }

    /// The tests that are kept of one class.
    pub fn kept(&self, class: u64) -> impl Iterator<Item = u64> {
        (0..self.kept_count(class)).map(move |rank| self.picked(class, rank))
    }

    /// The class of the test at a position.
    pub fn class_at(&self, position: u64) -> u64 {
        self.member_at(position).class
    }

    fn member_at(&self, position: u64) -> Member {
        if self.keeps_one_per_class() {
            return Member {
                class: position,
                rank: 0,
            };
        }

        let ends = self.ends.get_or_init(|| self.class_ends());
        let class = ends.partition_point(|&end| end <= position);
        let start = if class == 0 { 0 } else { ends[class - 1] };
        Member {
            class: class as u64,
            rank: position - start,
        }
    }

    /// If so, a position in the suite is the number of a class, and `ends` is not needed.
    fn keeps_one_per_class(&self) -> bool {
        self.quota == 1
    }

    fn kept_count(&self, class: u64) -> u64 {
        self.classes.size(class).min(self.quota)
    }

    fn class_ends(&self) -> Vec<u64> {
        let mut ends = Vec::new();
        let mut end = 0;
        for class in 0..self.classes.count() {
            end += self.kept_count(class);
            ends.push(end);
        }
        ends
    }

    /// The test of this rank among those that are kept of a class. With a seed, each class is
    /// shuffled in its own way, and its first tests are kept.
    fn picked(&self, class: u64, rank: u64) -> u64 {
        let rank_in_class = match self.pick {
            Pick::First => rank,
            Pick::Seeded(seed) => permute(rank, self.classes.size(class), key(seed, class)),
        };
        self.classes.member(class, rank_in_class)
    }
}

impl Sequence for Selection {
    fn size(&self) -> u64 {
        self.size
    }

    fn test(&self, position: u64) -> u64 {
        let Member { class, rank } = self.member_at(position);
        self.picked(class, rank)
    }
}
