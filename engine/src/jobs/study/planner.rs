//! Resolves the subjects of cells, and opens each version of a package once.

use super::grid::{self, Cell};
use crate::Context;
use crate::generation::check_bounds;
use crate::plan::Plan;
use repok_harness::{OtherVersion, Project};
use repok_model::Result;
use repok_model::settings::Origin;
use std::rc::Rc;

/// The subjects of one cell.
#[derive(Default)]
pub struct Plans {
    pub tested: Vec<Plan>,
    /// The same in the fixed version, if the cell names one.
    pub fixed: Vec<Plan>,
}

pub struct Planner<'a> {
    pub context: &'a Context,
    projects: Vec<(Source, Rc<Project>)>,
    /// Their sources have no features, since all choices of those share one set of files.
    versions: Vec<(Source, OtherVersion)>,
}

#[derive(Clone, PartialEq)]
struct Source {
    origin: Origin,
    version: Option<String>,
}

impl<'a> Planner<'a> {
    pub fn new(context: &'a Context) -> Planner<'a> {
        Planner {
            context,
            projects: Vec::new(),
            versions: Vec::new(),
        }
    }

    pub fn plans(&mut self, cell: &Cell) -> Result<Plans> {
        if !cell.files.is_empty() {
            return Ok(Plans::default());
        }

        let mut resolve = |version: &Option<String>| {
            self.resolve(cell, version)
                .map_err(|error| grid::in_subject(&cell.place.subject, error))
        };
        Ok(Plans {
            tested: resolve(&cell.buggy)?,
            fixed: match cell.fixed {
                Some(_) => resolve(&cell.fixed)?,
                None => Vec::new(),
            },
        })
    }

    fn resolve(&mut self, cell: &Cell, version: &Option<String>) -> Result<Vec<Plan>> {
        let project = self.project(cell, version)?;
        let krate = project.read_crate()?;
        let name = Some(cell.place.subject.as_str());
        let mut plans = Plan::from_settings(self.context, &project, &krate, name, &cell.settings)?;

        if cell.settings.wants_only_values() {
            for plan in &mut plans {
                plan.drop_routines();
            }
        }
        check_bounds(&plans)?;
        Ok(plans)
    }

    fn project(&mut self, cell: &Cell, version: &Option<String>) -> Result<Rc<Project>> {
        let source = Source {
            origin: cell.origin.clone(),
            version: version.clone(),
        };
        if let Some((_, project)) = self.projects.iter().find(|(opened, _)| *opened == source) {
            return Ok(project.clone());
        }

        let control = &self.context.control;
        let project = Rc::new(match version {
            Some(text) => self.version(cell, text)?.open(&cell.origin, control)?,
            None => Project::open(&cell.origin, control)?,
        });
        self.projects.push((source, project.clone()));
        Ok(project)
    }

    fn version(&mut self, cell: &Cell, text: &str) -> Result<&OtherVersion> {
        let source = Source {
            origin: Origin {
                features: Vec::new(),
                ..cell.origin.clone()
            },
            version: Some(text.into()),
        };
        let known = self.versions.iter().position(|(found, _)| *found == source);
        let position = known.unwrap_or(self.versions.len());

        if known.is_none() {
            let found =
                OtherVersion::find(&cell.origin, text, &cell.folder, &self.context.control)?;
            self.versions.push((source, found));
        }
        Ok(&self.versions[position].1)
    }
}
