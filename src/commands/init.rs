use super::shell_word;
use crate::Session;
use crate::cli::SubjectFlags;
use repok_engine::config::{self, Config};
use repok_engine::generation::{Generator, check_bounds};
use repok_engine::plan::Plan;
use repok_engine::program::Probed;
use repok_model::settings::Settings;
use repok_model::{Error, Result};
use std::io::Write;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    let plans = Plan::from_flags(context, &arguments.subject.options())?;
    let Some(path) = plans
        .first()
        .map(|plan| plan.project.folder().join(config::FILE))
    else {
        return Ok(());
    };
    if path.exists() {
        return Err(Error::usage(format!("`{}` exists already", path.display()))
            .help("edit it, or remove it first"));
    }
    check_bounds(&plans)?;
    let subjects = plans
        .iter()
        .map(|plan| Ok((plan.name.clone(), chosen(context, plan)?)))
        .collect::<Result<_>>()?;
    let text = format!(
        "# Settings for repok. Flags win over them.\n{}",
        Config::new(subjects).to_text()?
    );
    std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Error::io("write", &path, error))?;
    context.console.say(&format!("Wrote {}", shell_word(&path)));
    Ok(())
}

/// A subject's settings, with every choice written out.
fn chosen(context: &Session, plan: &Plan) -> Result<Settings> {
    let (probed, subject) = (Probed::build(context, plan, None)?, &plan.subject);
    let mut generator = Generator::new(context, &probed)?;
    let checkers = subject
        .ty
        .iter()
        .flat_map(|_| &subject.inputs[0].checkers)
        .map(|&number| subject.checkers[number].name.clone());
    let with = plan.settings.with.as_ref().map(|file| {
        file.strip_prefix(plan.project.folder())
            .unwrap_or(file)
            .to_path_buf()
    });
    Ok(Settings {
        checkers: checkers.collect(),
        routines: generator
            .routines
            .iter()
            .map(|&number| subject.routines[number].name.clone())
            .collect(),
        scope: Some(generator.scope()?),
        with,
        ..plan.settings.clone()
    })
}
