//! One of the parts into which `--shard K/N` splits a command.

use crate::Error;
use crate::id::Digest;
use serde::{Deserialize, Serialize};
use std::fmt;

const MOST_SHARDS: u32 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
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

impl std::str::FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shard, Error> {
        let read = |(number, count): (&str, &str)| {
            Some(Shard {
                number: number.parse().ok()?,
                count: count.parse().ok()?,
            })
        };
        let shard = text.split_once('/').and_then(read);
        shard
            .filter(|own| (1..=own.count).contains(&own.number) && own.count <= MOST_SHARDS)
            .ok_or_else(|| {
                Error::usage(format!(
                    "a shard is K/N, where K counts from 1 to N, and N is at most {MOST_SHARDS}"
                ))
            })
    }
}

#[test]
fn each_thing_has_exactly_one_shard() {
    let shards = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
    assert!((0..99u8).all(|name| shards.iter().filter(|shard| shard.has([name])).count() == 1));
    assert!(
        ["0/3", "4/3", "1/0", "1", "1/99999"]
            .iter()
            .all(|text| text.parse::<Shard>().is_err())
    );
}
