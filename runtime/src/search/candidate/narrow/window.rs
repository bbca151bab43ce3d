//! A small set of a choice's alternatives.

/// The alternatives in `first..end`, less those of the first 64 that `mask` has no bit for.
///
/// So a range of any size can be expressed, and holes where links and keys need them. A hole beyond
/// the first 64 is not kept, which only means that less is pruned.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub(super) first: u64,
    pub(super) end: u64,
    pub(super) mask: u64,
}

impl Window {
    pub(super) const ALL: Window = Window::masked(u64::MAX);
    pub(super) const EMPTY: Window = Window {
        first: 0,
        end: 0,
        mask: 0,
    };

    pub(super) const fn masked(mask: u64) -> Window {
        Window {
            first: 0,
            end: u64::MAX,
            mask,
        }
    }

    pub(super) fn range(first: u64, end: u64) -> Window {
        Window {
            first,
            end,
            mask: u64::MAX,
        }
    }

    /// One alternative, or none.
    pub(super) fn only(alternative: Option<u64>) -> Window {
        match alternative {
            Some(only) => Window::range(only, only + 1),
            None => Window::range(0, 0),
        }
    }

    /// The alternatives that are in both.
    pub(super) fn and(self, other: Window) -> Window {
        Window {
            first: self.first.max(other.first),
            end: self.end.min(other.end),
            mask: self.mask & other.mask,
        }
    }

    pub(super) fn without(self, alternative: u64) -> Window {
        Window {
            mask: self.mask & !bit(alternative),
            ..self
        }
    }

    /// The least member that is no less than `first`.
    #[inline(always)]
    pub(super) fn next_from(&self, first: u64) -> Option<u64> {
        let first = first.max(self.first);
        let next = if first < 64 {
            (self.mask & u64::MAX << first).trailing_zeros().into()
        } else {
            first
        };
        (next < self.end).then_some(next)
    }

    pub(super) fn has(&self, alternative: u64) -> bool {
        self.next_from(alternative) == Some(alternative)
    }

    /// The same set, starting and ending at members.
    pub(super) fn trimmed(mut self) -> Window {
        let from_first = bit(self.first).wrapping_neg();
        let below_end = bit(self.end).wrapping_sub(1);
        let members = self.mask & from_first & below_end;

        if self.first < 64 {
            self.first = members.trailing_zeros().into();
        }
        if self.end <= 64 {
            self.end = (64 - members.leading_zeros()).into();
        }
        self
    }
}

/// An alternative's bit in a mask, or 0 if it has none.
pub(super) fn bit(alternative: u64) -> u64 {
    if alternative < 64 {
        1 << alternative
    } else {
        0
    }
}

#[test]
fn a_trimmed_window_has_the_same_members_and_ends_at_them() {
    let members_of = |window: Window| -> Vec<u64> {
        (0..80)
            .filter(|&alternative| window.has(alternative))
            .collect()
    };

    let mut rng = crate::rng::Rng(1);
    for _ in 0..2000 {
        let window = Window {
            first: rng.below(70),
            end: rng.below(70),
            mask: rng.bits() & rng.bits() & rng.bits(),
        };
        let members = members_of(window);
        let trimmed = window.trimmed();

        assert_eq!(members_of(trimmed), members);
        if let (Some(&least), Some(&greatest)) = (members.first(), members.last()) {
            assert_eq!(trimmed.first..trimmed.end, least..greatest + 1);
        }
    }
}
