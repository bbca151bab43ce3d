//! Gives two versions of a crate the same inputs, and finds those on which they differ.
//!
//! Each version is planned and built as for `run`, but with only the functions that both have. The
//! search is that of `drawing`. `stakes` tells it which routines are near the change, `causes` says
//! which change a difference comes from, `functions` gives each function its verdict, and `writing`
//! makes tests of the differences.

mod causes;
mod functions;
mod stakes;
mod writing;

use crate::drawing::{self, Aim, ErrorTypes, Example, Outcome, Runner, Search, Versions};
use crate::placing::TestFile;
use crate::plan::Plan;
use crate::program::Mutated;
use crate::seeding::Targets;
use crate::{Context, sweeping};
use repok_api::functions::matches_any;
use repok_api::paths::Viewpoint;
use repok_api::versions::Interfaces;
use repok_generator::fuzz::{Fuzzer, Inputs};
use repok_generator::subject::{self, Laws};
use repok_harness::Project;
use repok_model::difference::{Comparison, Difference};
use repok_model::settings::Settings;
use repok_model::{Error, ErrorKind, Result};
use repok_source::changed::Changed;
use repok_source::{Crate, FunctionId, ROOT};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Two versions, cut down to what they share.
pub struct Plans {
    /// What messages call the base.
    base_name: String,
    base: Plan,
    pub new: Plan,
    interfaces: Interfaces,
    /// The globs of the functions that are wanted. With none, all are.
    wanted: Vec<String>,
}

impl Plans {
    pub fn new(
        base: &Project,
        base_name: &str,
        new: &Project,
        settings: &Settings,
    ) -> Result<Plans> {
        let mut new = sweeping::plan(new, settings, Laws::Checked)?;
        let mut base = sweeping::plan(base, settings, Laws::Checked)
            .map_err(|error| of_base(base_name, error))?;

        let library = new.project.library.clone();
        let viewpoint = Viewpoint::new(library.as_deref(), ROOT);
        let interfaces = subject::align(as_version(&mut base), as_version(&mut new), viewpoint);

        // The generics of a type are filled here as for any function.
        let types = settings.types.iter().filter_map(|ty| ty.split('<').next());
        let methods = types.map(|ty| format!("{ty}::*"));
        let plans = Plans {
            base_name: base_name.into(),
            base,
            new,
            interfaces,
            wanted: settings.routines.iter().cloned().chain(methods).collect(),
        };
        plans.check_wanted()?;
        Ok(plans)
    }

    /// Rejects a name that no public function of either version has, which is usually a typo.
    fn check_wanted(&self) -> Result<()> {
        let Interfaces {
            pairs,
            removed,
            added,
        } = &self.interfaces;
        let new = pairs.iter().map(|pair| &pair.new).chain(added);
        let mut public: Vec<_> = new.map(|&id| (&self.new.krate, id)).collect();
        public.extend(removed.iter().map(|&id| (&self.base.krate, id)));

        for glob in self.wanted.chunks(1) {
            let mut is_matched = false;
            for &(krate, id) in &public {
                is_matched |= matches_any(krate, id, glob)?;
            }
            if !is_matched {
                let message = format!("no public function matches `{}`", glob[0]);
                return Err(Error::usage(message).help("name it as in `parse` or `Tree::insert`"));
            }
        }
        Ok(())
    }

    fn is_wanted(&self, krate: &Crate, id: FunctionId) -> bool {
        self.wanted.is_empty() || matches_any(krate, id, &self.wanted).unwrap_or(false)
    }
}

/// Says that an error is about the base, and not about the code that the user sees.
pub fn of_base(name: &str, error: Error) -> Error {
    if !matches!(error.kind, ErrorKind::Usage | ErrorKind::Build) {
        return error;
    }
    let help = match error.kind {
        ErrorKind::Build => Some("choose a base that builds with today's toolchain".into()),
        _ => error.help,
    };
    Error {
        message: format!("at the base `{name}`, {}", error.message),
        help,
        ..error
    }
}

/// Calls `report` with what it finds, and then writes tests of that if there is a `file` for them.
pub fn compare(
    context: &Context,
    plans: &Plans,
    file: Option<&TestFile>,
    report: impl FnOnce(&Comparison) -> Result<()>,
) -> Result<Comparison> {
    let mut comparison = Comparison {
        package: plans.new.name.clone(),
        base: plans.base_name.clone(),
        signatures: functions::signature_changes(plans),
        ..Comparison::default()
    };
    if plans.new.subject.routines.is_empty() {
        comparison.functions = functions::none_called(plans);
        return report(&comparison).map(|()| comparison);
    }

    let no_functions = BTreeSet::new();
    let build = |plan| Mutated::with_probes(context, plan, Targets::Functions(&no_functions));
    let (new, decisions) = build(&plans.new)?;
    context.status("Comparing", &format!("with {}", plans.base_name));
    let (base, _) = build(&plans.base).map_err(|error| of_base(&plans.base_name, error))?;

    // The base must read whatever is drawn, so it keeps even the steps that have not compiled.
    let base_inputs = Inputs::new(&plans.base.krate, &plans.base.subject, &[])?;
    let new = Runner {
        context,
        inputs: &new.program.drawn_inputs()?,
        program: &new.program,
        library: plans.new.project.library.as_deref(),
    };
    let base = Runner {
        program: &base.program,
        inputs: &base_inputs,
        ..new
    };

    let changed = Changed::new(&plans.new.krate, &plans.base.krate);
    let mut versions = Versions {
        are_built_otherwise: plans
            .new
            .project
            .is_built_otherwise_than(&plans.base.project),
        errors: [&plans.base.krate, &plans.new.krate].map(ErrorTypes::of),
        stakes: Vec::new(),
        first_base_outcome: decisions.outcomes.len() as u32,
        base,
        new,
    };
    versions.stakes = stakes::of_routines(plans, &versions, &changed);
    let mut search = search(&versions, plans.new.settings.seed.unwrap_or(0))?;

    let mut found = Vec::new();
    for example in search.differences.shrunk(&versions)? {
        found.push((described(&versions, &changed, &example)?, example));
    }
    let (differences, examples): (Vec<_>, Vec<_>) = grouped(found).into_iter().unzip();
    comparison.differences = differences;
    comparison.functions = functions::after(plans, &versions, &search, &decisions);
    report(&comparison)?;

    if let Some(file) = file {
        let found = comparison.differences.iter().zip(&examples);
        writing::write(
            &versions,
            file,
            found.filter(|(it, _)| it.is_alarming()).collect(),
        )?;
    }
    Ok(comparison)
}

fn as_version(plan: &mut Plan) -> subject::Version<'_> {
    subject::Version {
        krate: &mut plan.krate,
        subject: &mut plan.subject,
    }
}

/// A number or a text that only the base has may be just the case that was dropped.
fn search(versions: &Versions, seed: u64) -> Result<Search> {
    let [(base_near, base_all), (near, all)] = [versions.base, versions.new].map(|runner| {
        let krate = &runner.program.plan.krate;
        let product = krate.function_ids().filter(|&id| krate.is_product(id));
        let near = drawing::literals_near(krate, &product.collect());
        (near, drawing::all_literals(krate))
    });

    let inputs = versions.new.inputs;
    let fuzzer = Fuzzer::new(inputs, near.joined(base_near), all.joined(base_all), seed);
    Search::run(
        &versions.new,
        fuzzer.roaming(),
        Aim::Differences { versions, seed },
    )
}

fn described(versions: &Versions, changed: &Changed, example: &Example) -> Result<Difference> {
    let runner = &versions.new;
    let krate = &runner.program.plan.krate;
    let case = runner.case(&example.test, &Outcome::Unmade)?;
    let code = repok_emit::snippet(runner.setting(), &case)?;
    let [before, after] = example.in_words(versions);
    let causes = causes::of(runner, changed, &example.test);

    let mut difference = Difference {
        routine: krate.distinct_name(runner.routine(&example.test).function),
        input: repok_emit::on_one_line(&code),
        code,
        before,
        after,
        aspect: example.aspect(),
        causes: causes.names,
        location: causes.location,
        is_accepted: false,
    };
    difference.is_accepted = runner
        .context
        .baseline
        .borrow_mut()
        .accepts_difference(&difference);
    Ok(difference)
}

/// Puts those with one cause together. The gravest come first, and then those with the fewest causes,
/// since the others may only follow from them.
fn grouped(mut found: Vec<(Difference, Example)>) -> Vec<(Difference, Example)> {
    found.sort_by_cached_key(|(difference, example)| {
        let Difference {
            routine, causes, ..
        } = difference;
        let group = (
            causes.len(),
            causes.clone(),
            causes.is_empty().then(|| routine.clone()),
        );
        let is_elsewhere = !causes.contains(routine);
        let order = (is_elsewhere, example.size, example.test.routine);
        (
            Reverse(difference.aspect),
            difference.is_accepted,
            group,
            order,
        )
    });
    found
}
