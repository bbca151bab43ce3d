//! One of the parts into which `--shard K/N` splits a command.

use crate::error::Error;
use crate::id::Digest;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

const MOST_SHARDS: u32 = 10_000;

/// Shards never talk to each other. Each works out by itself which things are its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// It counts from 1.
    pub number: u32,
    pub count: u32,
}

impl Shard {
    /// Deals out things that every shard lists in the same order.
    pub fn has_position(self, position: usize) -> bool {
        position % self.count as usize + 1 == self.number as usize
    }

    /// Deals out things by their names, which spreads neighbours.
    pub fn has(self, name: impl AsRef<[u8]>) -> bool {
        self.has_position(Digest::wide(name.as_ref()) as u32 as usize)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shard, Error> {
        if let Some((number, count)) = text.split_once('/')
            && let Ok(number) = number.parse()
            && let Ok(count) = count.parse()
            && (1..=count).contains(&number)
            && count <= MOST_SHARDS
        {
            return Ok(Shard { number, count });
        }
        Err(Error::usage(format!(
            "a shard is K/N, where K counts from 1 to N, and N is at most {MOST_SHARDS}"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_thing_has_exactly_one_shard() {
        let shards = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
        for name in 0..99u8 {
            let owners = shards.iter().filter(|shard| shard.has([name]));
            assert_eq!(owners.count(), 1);
        }
    }

    #[test]
    fn a_shard_out_of_range_is_refused() {
        for text in ["0/3", "4/3", "1/0", "1", "1/99999"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
