//! Compares the behaviour of the working tree with that of another version.

use crate::Context;
use crate::baseline::BaselineOptions;
use crate::comparing::{self, Plans, of_base};
use crate::events::Event;
use crate::exporting::Style;
use crate::options::database_path;
use crate::placing::Destination;
use repok_harness::{OtherVersion, Project};
use repok_model::difference::{Comparison, Verdict};
use repok_model::settings::{Origin, Settings};
use repok_model::{Error, Result};
use std::path::{Path, PathBuf};

pub struct Options {
    /// `None` for the one under cargo's target directory.
    pub database: Option<PathBuf>,
    /// A folder, a git revision or a published version.
    pub base: String,
    /// Where to write tests of the differences.
    pub output: Option<PathBuf>,
    pub baseline: BaselineOptions,
    pub origin: Origin,
    /// Only the types, the routines, those to skip and the seed count.
    pub settings: Settings,
}

/// What it finds is also reported, so that an error in writing the tests does not lose it.
pub fn compare(context: &Context, options: &Options) -> Result<Comparison> {
    context.read_baseline(&options.baseline)?;
    let control = &context.control;
    let project = Project::open(&options.origin, control)?;
    let path = database_path(context, options.database.as_deref(), &options.origin)?;

    let version = OtherVersion::find(&project.origin, &options.base, Path::new(""), control)?;
    let name = &version.name;
    let base = (version.open(&options.origin, control)).map_err(|error| of_base(name, error))?;
    let plans = Plans::new(&base, name, &project, &options.settings)?;

    // What may not be written is refused now, and not after the search.
    let destination = Destination {
        output: options.output.clone(),
        style: Style::Auto,
        verifies: false,
    };
    let file = match destination.output {
        Some(_) => destination.files([&plans.new].into_iter())?.pop(),
        None => None,
    };
    let database = context.write(&path)?;

    comparing::compare(context, &plans, file.as_ref(), |comparison| {
        database.put_comparison(comparison)?;
        context.emit(Event::VersionsCompared {
            root: &project.workspace_root,
            comparison,
        });
        context
            .baseline
            .borrow_mut()
            .finish_comparison(comparison)?;

        if comparison
            .functions
            .iter()
            .all(|it| it.verdict == Verdict::Skipped)
        {
            return Err(Error::usage("no public function could be compared")
                .help("the versions must share a safe function whose arguments can be made"));
        }
        Ok(())
    })
}
