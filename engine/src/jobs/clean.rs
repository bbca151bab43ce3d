//! Removes the working copies and their builds. Databases stay.

use crate::Context;
use repok_model::Result;
use repok_model::settings::Origin;
use std::path::PathBuf;

pub struct Cleaned {
    /// Cargo's target directory, which they were below.
    pub target: PathBuf,
    pub bytes: u64,
}

pub fn clean(context: &Context, origin: &Origin) -> Result<Cleaned> {
    let target = repok_harness::target_directory(origin, &context.control)?;
    let bytes = repok_harness::clear_copies(&target)?;
    Ok(Cleaned { target, bytes })
}
