//! The literals of the standard library's types.

use super::{all, as_bytes, text};
use crate::Setting;
use repok_model::observed::Observed;
use repok_source::ty::Ty;

const NANOS_A_SECOND: u128 = 1_000_000_000;

/// The units that the `Debug` of a `Duration` ends in, each with the digits of its nanoseconds.
const UNITS: [(&str, usize); 4] = [("ns", 0), ("µs", 3), ("ms", 6), ("s", 9)];

/// Whether a type can be compared, as long as its arguments can.
pub(super) fn is_comparable(ty: &Ty) -> bool {
    match ty.as_std() {
        // An alias such as `io::Result<T>` does not name its error, and a map may name its hasher.
        Some(("Result" | "BTreeMap" | "HashMap", arguments)) => arguments.len() == 2,
        Some(("HashSet", arguments)) => arguments.len() == 1,
        Some(("BTreeSet" | "Box" | "Cow" | "Option" | "Range" | "String" | "Vec", _)) => true,
        Some(("Duration" | "Ordering" | "SystemTime", _)) => true,
        _ => false,
    }
}

pub(super) fn written(setting: Setting, ty: &Ty, value: &Observed) -> Option<String> {
    let (name, arguments) = ty.as_std()?;
    Some(match (name, arguments, value) {
        ("String", _, _) => format!("{}.to_string()", text(value)?),
        ("Box" | "Cow", [Ty::Str], _) => format!("{}.into()", text(value)?),
        ("Box" | "Cow", [Ty::Slice(item)], _) => format!("{}.into()", vec(setting, item, value)?),
        ("Box", [target], _) => format!("Box::new({})", super::written(setting, target, value)?),
        ("Vec", [item], _) => vec(setting, item, value)?,
        ("BTreeSet" | "HashSet", [item], _) => collected(setting, item, value)?,
        ("BTreeMap" | "HashMap", pair, _) => collected(setting, &Ty::Tuple(pair.into()), value)?,

        // These are known only by their `Debug`.
        ("Ordering", _, Observed::Debug(name)) => format!("std::cmp::Ordering::{name}"),
        ("Range", [Ty::Scalar(_)], Observed::Debug(range)) => range.clone(),
        ("Duration", _, Observed::Debug(text)) => duration(nanos_of_duration(text)?),
        ("SystemTime", _, Observed::Debug(text)) => match nanos_since_epoch(text)? {
            0 => "std::time::SystemTime::UNIX_EPOCH".into(),
            nanos => format!("std::time::SystemTime::UNIX_EPOCH + {}", duration(nanos)),
        },
        _ => return None,
    })
}

fn items(setting: Setting, item: &Ty, value: &Observed) -> Option<Vec<String>> {
    let Observed::List(_, items) = value else {
        return None;
    };
    all(setting, std::iter::repeat(item), items)
}

fn vec(setting: Setting, item: &Ty, value: &Observed) -> Option<String> {
    let items = items(setting, item, value)?;
    Some(match as_bytes(item, &items) {
        Some(bytes) => format!("{bytes}.to_vec()"),
        None => format!("vec![{}]", items.join(", ")),
    })
}

fn collected(setting: Setting, item: &Ty, value: &Observed) -> Option<String> {
    Some(match &items(setting, item, value)?[..] {
        [] => "Default::default()".into(),
        items => format!("[{}].into()", items.join(", ")),
    })
}

fn duration(nanos: u128) -> String {
    let seconds = nanos / NANOS_A_SECOND;
    match nanos % NANOS_A_SECOND {
        0 => format!("std::time::Duration::from_secs({seconds})"),
        nanos => format!("std::time::Duration::new({seconds}, {nanos})"),
    }
}

/// Reads a text such as `1.5ms`.
fn nanos_of_duration(text: &str) -> Option<u128> {
    let without_unit = |&(unit, digits): &(&str, usize)| Some((text.strip_suffix(unit)?, digits));
    let (number, digits) = UNITS.iter().find_map(without_unit)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    format!("{whole}{fraction:0<digits$}").parse().ok()
}

/// Reads a text such as `SystemTime { tv_sec: 1, tv_nsec: 0 }`. `None` for a time before 1970.
fn nanos_since_epoch(text: &str) -> Option<u128> {
    let fields = text
        .strip_prefix("SystemTime { tv_sec: ")?
        .strip_suffix(" }")?;
    let (seconds, nanos) = fields.split_once(", tv_nsec: ")?;
    Some(seconds.parse::<u128>().ok()? * NANOS_A_SECOND + nanos.parse::<u128>().ok()?)
}

#[test]
fn times_are_read_back_from_their_debug() {
    use std::time::{Duration, UNIX_EPOCH};

    for nanos in [0, 7, 1_500, 20_000_001, 3_000_000_000, u64::MAX] {
        let duration = Duration::from_nanos(nanos);
        let time = UNIX_EPOCH + duration;
        assert_eq!(
            nanos_of_duration(&format!("{duration:?}")),
            Some(nanos.into())
        );
        assert_eq!(nanos_since_epoch(&format!("{time:?}")), Some(nanos.into()));
    }
}
