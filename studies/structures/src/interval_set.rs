//! A set of integers, stored as sorted ranges with gaps between them.

#[derive(Default)]
pub struct IntervalSet {
    intervals: Vec<Interval>,
}

/// The integers `start..end`.
struct Interval {
    start: i32,
    end: i32,
}

impl IntervalSet {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the integers `start..end`, of which there may be none.
    pub fn insert(&mut self, start: i32, end: i32) {
        if start >= end {
            return;
        }

        // Each interval that overlaps or touches the new one becomes part of it.
        let from = self.intervals.partition_point(|interval| interval.end < start);
        let to = self.intervals.partition_point(|interval| interval.start <= end);

        let mut merged = Interval { start, end };
        if from < to {
            merged.start = start.min(self.intervals[from].start);
            merged.end = end.max(self.intervals[to - 1].end);
        }
        self.intervals.splice(from..to, [merged]);
    }

    /// Removes the integers `start..end`, of which there may be none.
    pub fn remove(&mut self, start: i32, end: i32) {
        if start >= end {
            return;
        }

        let from = self.intervals.partition_point(|interval| interval.end <= start);
        let to = self.intervals.partition_point(|interval| interval.start < end);
        if from == to {
            return;
        }

        // The first and the last of the overlapping intervals may stick out.
        let before = Interval { start: self.intervals[from].start, end: start };
        let after = Interval { start: end, end: self.intervals[to - 1].end };
        let remnants = [before, after].into_iter().filter(|interval| !interval.is_empty());
        self.intervals.splice(from..to, remnants);
    }

    /// The intervals ascend, none is empty, and no two touch.
    pub fn rep_ok(&self) -> bool {
        let mut previous_end = None;
        for interval in &self.intervals {
            if previous_end.is_some_and(|end| interval.start <= end) || interval.is_empty() {
                return false;
            }
            previous_end = Some(interval.end);
        }
        true
    }
}

impl Interval {
    fn is_empty(&self) -> bool {
        self.start >= self.end
    }
}
