//! Numbers the strings and the sets of a node, so that each can be one choice.
//!
//! Both come by length, and then in dictionary order: `"", "a", "b", "aa", "ab"`.

use super::{Domain, Node};

/// The ways to take `size` of `count` things, or `u64::MAX` if there are more.
pub(crate) fn selections(count: u64, size: u64, repeats: bool) -> u64 {
    // A multiset of `size` out of `count` corresponds to a set out of `count + size - 1`.
    let count = if repeats {
        (count + size).saturating_sub(1)
    } else {
        count
    };
    let Some(left_out) = count.checked_sub(size) else {
        return 0;
    };

    let mut ways: u64 = 1;
    for taken in 0..size.min(left_out) {
        let more = u128::from(ways) * u128::from(count - taken) / u128::from(taken + 1);
        let Ok(more) = u64::try_from(more) else {
            return u64::MAX;
        };
        ways = more;
    }
    ways
}

/// The string with the number `n`, among those of at least `min` characters.
pub(super) fn nth_text(chars: &Domain, min: u32, mut n: u64) -> String {
    let base = chars.size();
    let mut len = min;
    while n >= base.saturating_pow(len) {
        n -= base.saturating_pow(len);
        len += 1;
    }

    // The characters are the digits of what is left.
    let character = |place| {
        let code = chars.nth(n / base.saturating_pow(place) % base);
        char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER)
    };
    (0..len).rev().map(character).collect()
}

impl Node {
    /// The set with the number `n`, as positions in the node's keys.
    pub(super) fn nth_keys(&self, mut n: u64) -> Vec<usize> {
        let &Node::Keyed {
            ref keys,
            repeats,
            min,
            max,
            ..
        } = self
        else {
            return Vec::new();
        };

        let mut size = u64::from(min);
        while n >= selections(keys.len() as u64, size, repeats) {
            n -= selections(keys.len() as u64, size, repeats);
            size += 1;
            if size > max.into() {
                // There are too few keys for any set, and the search will find no alternative.
                return Vec::new();
            }
        }

        // The sets that have the next key come before all those that lack it.
        let mut chosen = Vec::new();
        let mut next = 0;
        while size > 0 {
            let after = next + usize::from(!repeats);
            let sets_with_next = selections((keys.len() - after) as u64, size - 1, repeats);
            if n < sets_with_next {
                chosen.push(next);
                size -= 1;
                next = after;
            } else {
                n -= sets_with_next;
                next += 1;
            }
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Bytes;

    #[test]
    fn strings_come_by_length_then_in_order() {
        let chars = Domain::Range {
            low: 'a' as i128,
            high: 'b' as i128,
        };
        let texts: Vec<String> = (0..7).map(|n| nth_text(&chars, 0, n)).collect();
        assert_eq!(texts, ["", "a", "b", "aa", "ab", "ba", "bb"]);
    }

    #[test]
    fn sets_and_multisets_come_by_size_then_in_order() {
        let first = |repeats, count| {
            let node = Node::Keyed {
                key: 0,
                keys: vec![Bytes::default(); 3],
                value: None,
                repeats,
                min: 1,
                max: 3,
            };
            let written = |n| {
                node.nth_keys(n)
                    .iter()
                    .map(usize::to_string)
                    .collect::<String>()
            };
            (0..count).map(written).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(first(false, 7), "0 1 2 01 02 12 012");
        assert_eq!(first(true, 10), "0 1 2 00 01 02 11 12 22 000");
    }
}
