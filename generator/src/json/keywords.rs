//! Which keywords of JSON Schema are understood, and what those of numbers and lengths allow.

use repok_model::{Error, Result};
use serde_json::{Map, Value};
use std::ops::RangeInclusive;

pub(super) type Keywords = Map<String, Value>;

/// These say what is generated.
const SHAPING: &str = "type enum const $ref anyOf oneOf allOf properties required additionalProperties items \
    prefixItems minItems maxItems minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength";
/// These only rule out some of that, which is left to a validator.
const FILTERING: &str = "not multipleOf uniqueItems contains minContains maxContains minProperties \
    maxProperties dependentRequired";
const IGNORED: &str = "$schema $id $comment $defs definitions title description default examples deprecated \
    readOnly writeOnly discriminator";
/// These lead to other schemas, which say what is generated.
const LEADING: [&str; 4] = ["$ref", "anyOf", "oneOf", "allOf"];

/// If a schema gives both limits of a number, and there are at most this many between them, all are tried.
const MOST_BETWEEN_LIMITS: i128 = 64;

pub(super) fn check(keywords: &Keywords, place: &str) -> Result<()> {
    let is_in = |list: &str, keyword: &str| list.split_whitespace().any(|known| known == keyword);
    let leading = keywords
        .keys()
        .find(|keyword| LEADING.contains(&keyword.as_str()));

    for (keyword, value) in keywords {
        let is_known = [SHAPING, FILTERING, IGNORED]
            .iter()
            .any(|list| is_in(list, keyword));
        let why = match (keyword.as_str(), leading) {
            _ if !is_known && !keyword.starts_with("x-") => String::new(),
            ("additionalProperties", _) if !value.is_boolean() => " with a schema".into(),
            ("items", _) if value.is_array() => " with a list".into(),
            ("allOf", _) if value.as_array().map(Vec::len) != Some(1) => {
                " with several schemas".into()
            }
            ("$id", _) if !place.is_empty() => " below the root".into(),
            (_, Some(leading))
                if keyword != leading && keyword != "type" && is_in(SHAPING, keyword) =>
            {
                format!(" beside `{leading}`")
            }
            _ => continue,
        };
        return Err(refuse(place, &format!("the keyword `{keyword}`{why} is not supported"))
            .help("leave it out, and have the checker ask for it; docs/guides/languages.md lists the keywords"));
    }
    Ok(())
}

pub(super) fn refuse(place: &str, why: &str) -> Error {
    Error::usage(format!("at `#{place}` of the schema, {why}"))
}

/// The integers to try: those from the one nearest to zero on, unless the limits are close together.
pub(super) fn integers(keywords: &Keywords, scope: u32) -> RangeInclusive<i128> {
    let limit = |name: &str, round: fn(f64) -> f64, step: i128| {
        let value = keywords.get(name)?;
        let whole = value
            .as_i64()
            .map(i128::from)
            .or(value.as_f64().map(|it| round(it) as i128));
        Some(whole?.saturating_add(step))
    };
    let lows = [
        limit("minimum", f64::ceil, 0),
        limit("exclusiveMinimum", f64::floor, 1),
    ];
    let highs = [
        limit("maximum", f64::floor, 0),
        limit("exclusiveMaximum", f64::ceil, -1),
    ];
    let low = lows.into_iter().flatten().fold(i64::MIN.into(), i128::max);
    let high = highs.into_iter().flatten().fold(i64::MAX.into(), i128::min);

    let scope = i128::from(scope);
    if high.saturating_sub(low) < MOST_BETWEEN_LIMITS {
        low..=high
    } else if high < scope {
        (high - scope).max(low)..=high
    } else {
        low.max(0)..=(low.max(0) + scope).min(high)
    }
}

/// The lengths to try, between the keywords `least` and `most`.
pub(super) fn lengths(
    keywords: &Keywords,
    [least, most]: [&str; 2],
    scope: u32,
) -> RangeInclusive<u64> {
    let limit = |name| keywords.get(name).and_then(Value::as_u64);
    let least = limit(least).unwrap_or(0);
    least..=least.max(scope.into()).min(limit(most).unwrap_or(u64::MAX))
}
