//! Unpacks the values that a worker has found.

use repok_model::packing::unpack;
use repok_model::protocol::Found;
use repok_model::{Error, Result};

/// Calls `visit` with the tape of each value, in order.
pub fn each_tape(found: &Found, visit: impl FnMut(&[u8])) -> Result<()> {
    unpack(&found.tapes.0, visit).ok_or_else(malformed)
}

pub fn malformed() -> Error {
    Error::bug("a worker sent malformed values")
}
