//! Reads the columns of a row that SQLite has no type for.

use crate::{Damaged, QueryResult};
use repok_model::values::Setting;
use repok_model::wire::Wire;
use rusqlite::Row;
use serde::de::DeserializeOwned;

/// A count or a test's number. SQLite's integers are signed.
pub fn count(row: &Row, column: &str) -> QueryResult<u64> {
    Ok(row.get::<_, i64>(column)?.try_into()?)
}

/// A count or a test's number that may be `NULL`.
pub fn optional_count(row: &Row, column: &str) -> QueryResult<Option<u64>> {
    let count: Option<i64> = row.get(column)?;
    Ok(count.map(|count| count as u64))
}

/// One of the model's ids or fingerprints.
pub fn id<Id: From<String>>(row: &Row, column: &str) -> QueryResult<Id> {
    Ok(row.get::<_, String>(column)?.into())
}

/// A text, without a copy.
pub fn text<'a>(row: &'a Row, column: &str) -> QueryResult<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

pub fn json<T: DeserializeOwned>(row: &Row, column: &str) -> QueryResult<T> {
    Ok(serde_json::from_str(text(row, column)?)?)
}

/// A blob in the encoding of the worker's protocol.
pub fn decoded<T: Wire>(row: &Row, column: &str) -> QueryResult<T> {
    let bytes = row.get_ref(column)?.as_blob()?;
    Ok(T::from_bytes(bytes).ok_or(Damaged)?)
}

/// The columns `subject`, `scope`, `bounds` and `method`.
pub fn setting(row: &Row) -> QueryResult<Setting> {
    Ok(Setting {
        subject: row.get("subject")?,
        scope: row.get("scope")?,
        bounds: row.get("bounds")?,
        method: row.get("method")?,
    })
}
