//! Runs a grid of subjects, bounds, methods and criteria from a file.
//!
//! The database notes each cell that has ended, under a fingerprint of its code and its settings.
//! So the same job carries on after a stop, and runs again only the cells that have changed.

mod cell;
mod grid;
mod planner;
mod real_fault;

use crate::Context;
use crate::plan::Plan;
use grid::{Cell, Sizes};
use planner::{Planner, Plans};
use repok_data::{CellEnd, Database};
use repok_model::id::{Digest, Fingerprint};
use repok_model::suite::Filter;
use repok_model::table::Table;
use repok_model::{Error, Result};
use std::path::PathBuf;
use std::time::Instant;

pub struct Options {
    /// It is created if it is missing.
    pub database: PathBuf,
    /// The study, in TOML.
    pub file: PathBuf,
    /// Whether to run only each subject's quick sizes.
    pub quick: bool,
    /// Subjects of the file. None stands for all.
    pub subjects: Vec<String>,
}

/// Gives the table `cells`, which says how each cell of the database has ended.
pub fn study(context: &Context, options: &Options) -> Result<Table> {
    let cells = chosen_cells(options)?;

    // A mistake in the last cell should not wait for hours of the others.
    let mut planner = Planner::new(context);
    let mut identities = Vec::new();
    let mut subjects = Vec::new();
    for cell in &cells {
        let plans = planner.plans(cell)?;
        identities.push(Identity::of(cell, &plans)?);
        subjects.extend(plans.tested.into_iter().map(|plan| plan.name));
    }

    let database = context.write(&options.database)?;
    for subject in &subjects {
        database.take_up(subject);
    }
    for Identity { code, settings } in &identities {
        context.works_on(&code.0, &settings.0);
    }

    let shard = context.control.shard;
    for (position, (cell, identity)) in cells.iter().zip(&identities).enumerate() {
        if shard.is_some_and(|shard| !shard.has_position(position)) {
            continue;
        }

        let has_ended = |end| database.has_cell(&cell.place, end, &identity.mark(cell, end));
        if has_ended(CellEnd::Limit)? {
            context.leave_incomplete();
        } else if !has_ended(CellEnd::Done)? {
            let text = format!("{} of {}: {}", position + 1, cells.len(), cell.title());
            context.status("Studying", &text);
            run_and_note(&mut planner, database, cell, identity)?;
        }
    }
    database.table("cells", &Filter::default())
}

fn chosen_cells(options: &Options) -> Result<Vec<Cell>> {
    let sizes = if options.quick {
        Sizes::Quick
    } else {
        Sizes::All
    };
    let mut cells = grid::read(&options.file, sizes)?;

    let names = &options.subjects;
    let is_unknown = |name: &&String| cells.iter().all(|cell| cell.subject != **name);
    if let Some(unknown) = names.iter().find(is_unknown) {
        return Err(Error::usage(format!(
            "the study has no subject `{unknown}`"
        )));
    }

    cells.retain(|cell| names.is_empty() || names.contains(&cell.subject));
    if cells.is_empty() {
        return Err(Error::usage("the study has no cells to run")
            .help("--quick runs only the sizes under `quick`"));
    }
    Ok(cells)
}

fn run_and_note(
    planner: &mut Planner,
    database: &Database,
    cell: &Cell,
    identity: &Identity,
) -> Result<()> {
    let started = Instant::now();
    let plans = planner.plans(cell)?;
    if Identity::of(cell, &plans)? != *identity {
        let subject = &cell.place.subject;
        let message = format!("the source of `{subject}` has changed during the study");
        return Err(Error::usage(message).help("run the command again"));
    }

    let cell::Ended { end, note } = cell::run(planner.context, database, cell, &plans)?;
    let seconds = started.elapsed().as_secs_f64();
    database.put_cell(&cell.place, end, &note, seconds, &identity.mark(cell, end))
}

/// All that decides a cell's results.
#[derive(PartialEq)]
struct Identity {
    code: Fingerprint,
    settings: Fingerprint,
}

impl Identity {
    fn of(cell: &Cell, plans: &Plans) -> Result<Identity> {
        let reductions = format!("{:?}", (&cell.rules, cell.most_scored, cell.most_covered));
        let settings = plans.tested.iter().map(Plan::described).chain([reductions]);
        let versions = plans.tested.iter().chain(&plans.fixed);
        let mut code = Digest::of(versions.map(|plan| &plan.fingerprint.0));
        for (items, path) in &cell.files {
            code.add(format!("{items:?}"));
            code.add(std::fs::read(path).map_err(|error| Error::io("read", path, error))?);
        }
        Ok(Identity {
            code: code.finish(),
            settings: Digest::of(settings).finish(),
        })
    }

    /// What an end of the cell is noted under. One that met its limit runs again under another.
    fn mark(&self, cell: &Cell, end: CellEnd) -> Fingerprint {
        let done: Fingerprint = Digest::of([&self.code.0, &self.settings.0]).finish();
        if end == CellEnd::Done {
            return done;
        }
        Digest::of([done.0, format!("{:?}", cell.limit)]).finish()
    }
}
