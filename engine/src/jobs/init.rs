//! Writes the settings that would be chosen to `repok.toml`.

use crate::Context;
use crate::config::{self, Config};
use crate::generation::{Generator, check_bounds};
use crate::options::SubjectOptions;
use crate::output::write_output;
use crate::plan::Plan;
use crate::program::Probed;
use repok_model::settings::Settings;
use repok_model::{Error, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;

const HEADER: &str = "# Settings for repok. Flags win over them.\n";

/// Gives the path of the new file, or `None` if there is no subject to write of.
pub fn init(context: &Context, subject: &SubjectOptions) -> Result<Option<PathBuf>> {
    let plans = Plan::from_options(context, subject)?;
    let Some(first) = plans.first() else {
        return Ok(None);
    };
    let path = first.project.folder().join(config::FILE);
    if path.exists() {
        return Err(Error::usage(format!("`{}` exists already", path.display()))
            .help("edit it, or remove it first"));
    }
    check_bounds(&plans)?;

    let mut subjects = BTreeMap::new();
    for plan in &plans {
        subjects.insert(plan.name.clone(), explicit_settings(context, plan)?);
    }

    let text = format!("{HEADER}{}", Config::new(subjects).to_text()?);
    write_output(&path, &text)?;
    Ok(Some(path))
}

/// A subject's settings, with every choice written out.
fn explicit_settings(context: &Context, plan: &Plan) -> Result<Settings> {
    let subject = &plan.subject;
    let probed = Probed::build(context, plan, None)?;
    let mut generator = Generator::new(context, &probed)?;

    // If the subject has a type, that is its first input.
    let checkers = match subject.ty {
        Some(_) => &subject.inputs[0].checkers[..],
        None => &[],
    };
    let checker_name = |&number: &usize| subject.checkers[number].name.clone();
    let routine_name = |&number: &usize| subject.routines[number].name.clone();
    let below_crate = |file: &PathBuf| {
        let relative = file.strip_prefix(plan.project.folder());
        relative.unwrap_or(file).to_path_buf()
    };

    Ok(Settings {
        checkers: checkers.iter().map(checker_name).collect(),
        routines: generator.routines.iter().map(routine_name).collect(),
        scope: Some(generator.scope()?),
        with: plan.settings.with.as_ref().map(below_crate),
        ..plan.settings.clone()
    })
}
