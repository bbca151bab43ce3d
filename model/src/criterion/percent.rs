//! Percentages without floating point, in which 29% of 100 would be 28.

use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

const PLACES: usize = 9;
const ONE_PERCENT: u64 = 10u64.pow(PLACES as u32);
const ALL: u64 = 100 * ONE_PERCENT;

/// A percentage from 0% to 100%, exact to nine decimal places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Percent {
    /// Of one percent.
    billionths: u64,
}

impl Percent {
    /// This share of `count`, rounded down.
    pub fn of(self, count: u64) -> u64 {
        (u128::from(count) * u128::from(self.billionths) / u128::from(ALL)) as u64
    }

    /// Whether `part` of `whole` is at least this share.
    pub fn is_met_by(self, part: u64, whole: u64) -> bool {
        u128::from(part) * u128::from(ALL) >= u128::from(whole) * u128::from(self.billionths)
    }
}

impl FromStr for Percent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Percent> {
        let number = text.trim().trim_end_matches('%').trim_end();
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let is_plain = number.contains(|c: char| c.is_ascii_digit())
            && !number.starts_with('+')
            && fraction.len() <= PLACES;

        // Without its point and with all its places, `10.5` is `10500000000`.
        match format!("{whole}{fraction:0<PLACES$}").parse() {
            Ok(billionths) if is_plain && billionths <= ALL => Ok(Percent { billionths }),
            _ => Err(Error::usage(format!(
                "`{text}` is not a percentage from 0% to 100%"
            ))),
        }
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let whole = self.billionths / ONE_PERCENT;
        let fraction = self.billionths % ONE_PERCENT;
        let number = format!("{whole}.{fraction:0PLACES$}");
        write!(f, "{}%", number.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentages_are_exact() {
        let percent = |text: &str| text.parse::<Percent>().unwrap();
        assert_eq!(percent("29%").of(100), 29);
        assert_eq!(percent("0.1").of(11_538_197_056), 11_538_197);
        assert_eq!(percent("10.50%").to_string(), "10.5%");

        for text in ["", "%", ".", "101%", "-1%", "1e1", "ten", "1.2.3"] {
            assert!(text.parse::<Percent>().is_err(), "{text}");
        }
    }
}
