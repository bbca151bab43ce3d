//! Gathers what a page shows of single tests: failing inputs, the tests of classes, and killers.

use repok_data::Database;
use repok_engine::shell::shell_word;
use repok_engine::stored::Tests;
use repok_model::Result;
use repok_model::criterion::Quota;
use repok_model::id::TestId;
use repok_model::mutant::{JudgedFile, Killer};
use repok_model::schema::Kind;
use repok_model::space::{Node, Space};
use repok_model::suite::{Filter, Reach, Sequence, Suite, TestSet};
use repok_model::table::Cell;
use repok_model::values::Generation;
use repok_model::wire::Wire;
use repok_reducer::Selection;
use repok_reports::page::{Class, Failure, Gallery};
use repok_reports::picture::{Links, Picture};
use std::collections::BTreeMap;

/// The most tests that are drawn of one suite, and on one page.
const SUITE_PICTURES: u64 = 100;
const PAGE_PICTURES: u64 = 1500;
/// Listing the classes of more tests would take seconds, so a routine's pictures are of its largest
/// scope below this.
const MOST_TESTS: u64 = 1_000_000;
/// The inputs of a killer are cut to this length, since they are repeated for each of its kills.
const LONGEST_KILLER: usize = 600;

/// A picture of each input of a test. `links` has those of each parameter.
fn pictures(tests: &Tests, links: &[Links], test: u64) -> Result<Vec<Picture>> {
    let inputs = tests.json(test)?;
    Ok(inputs
        .iter()
        .zip(links)
        .map(|((name, value), links)| Picture::of(name, value, links))
        .collect())
}

fn links_of_parameters(tests: &Tests) -> Vec<Links> {
    tests.generations.iter().map(links).collect()
}

/// Those of the table `failures`, or of `suspicions`.
pub fn findings(database: &Database, filter: &Filter, table: &str) -> Result<Vec<Failure>> {
    let table = database.table(table, filter)?;
    let sets = database.test_sets(filter)?;

    let mut failures = Vec::new();
    for row in &table.rows {
        let id: TestId = table.text(row, "test").parse()?;
        let Some(set) = sets.iter().find(|set| set.id == id.set) else {
            continue;
        };
        let tests = Tests::load(database, set)?;

        let reach = match (table.cell(row, "reachable"), table.cell(row, "calls")) {
            (Cell::Empty, _) => Reach::Unknown,
            (_, Cell::Empty) => Reach::NotWithinBounds,
            (_, calls) => Reach::By(calls.to_string()),
        };
        failures.push(Failure {
            routine: set.routine.clone(),
            description: table.text(row, "failure"),
            tests: table.number(row, "tests").unwrap_or_default() as u64,
            scope: (!set.is_drawn()).then_some(set.setting.scope),
            input: table.text(row, "input"),
            pictures: pictures(&tests, &links_of_parameters(&tests), id.index)?,
            is_random: set.setting.is_random(),
            reach,
            replay: format!("repok test {} --test {id}", shell_word(database.path())),
        });
    }
    Ok(failures)
}

/// For each routine, the suites with one test a class. The smallest are drawn first.
pub fn classes(database: &Database, filter: &Filter) -> Result<Vec<Gallery>> {
    let routines = routines_with_classes(database, filter)?;
    let share = (PAGE_PICTURES / routines.len().max(1) as u64).max(1);

    let mut galleries = Vec::new();
    for Classified { set, suites } in routines {
        let tests = Tests::load(database, &set)?;
        if tests.has_traces() {
            continue;
        }

        let mut room = share;
        for suite in &suites {
            let count = suite.tests.min(SUITE_PICTURES).min(room);
            room -= count;
            if let Some(rule) = suite.rule.as_ref().filter(|_| count > 0) {
                let selection = tests.select(rule)?;
                selection.check_runnable()?;
                database.check(selection.size() == suite.tests)?;
                galleries.push(gallery(&tests, suite, &selection, count)?);
            }
        }
    }
    Ok(galleries)
}

/// The tests of a routine, with its suites that have one test a class, from the smallest.
struct Classified {
    set: TestSet,
    suites: Vec<Suite>,
}

fn routines_with_classes(database: &Database, filter: &Filter) -> Result<Vec<Classified>> {
    let has_one_a_class = |suite: &Suite| {
        suite.classes.is_some()
            && suite
                .rule
                .as_ref()
                .is_some_and(|rule| rule.quota == Quota::PerClass(1))
    };
    // The largest set within the limit is best, and then the smallest beyond it.
    let worth = |set: &TestSet| {
        set.product().map(|tests| {
            if tests <= MOST_TESTS {
                (true, tests)
            } else {
                (false, u64::MAX - tests)
            }
        })
    };

    let mut chosen: BTreeMap<(String, String), Classified> = BTreeMap::new();
    for set in database
        .test_sets(filter)?
        .into_iter()
        .filter(|set| set.listed.is_none())
    {
        let mut suites = database.suites(&set.id)?;
        suites.retain(has_one_a_class);
        suites.sort_by_key(|suite| suite.tests);

        let key = (set.setting.subject.clone(), set.routine.clone());
        if !suites.is_empty()
            && chosen
                .get(&key)
                .is_none_or(|best| worth(&best.set) < worth(&set))
        {
            chosen.insert(key, Classified { set, suites });
        }
    }
    Ok(chosen.into_values().collect())
}

/// The first `count` classes of a suite.
fn gallery(tests: &Tests, suite: &Suite, selection: &Selection, count: u64) -> Result<Gallery> {
    let links = links_of_parameters(tests);

    let mut classes = Vec::new();
    for class in 0..count {
        let pictures = pictures(tests, &links, selection.test(class))?;
        classes.push(Class {
            size: selection.classes.size(class),
            pictures,
        });
    }

    Ok(Gallery {
        subject: tests.set.setting.subject.clone(),
        routine: tests.set.routine.clone(),
        scope: tests.set.setting.scope,
        suite: suite.name.clone(),
        suite_id: suite.id.to_string(),
        classes,
        left_out: suite.tests - count,
    })
}

/// The files of the mutants, with each generated killer written out as its inputs.
pub fn files(database: &Database, filter: &Filter) -> Result<Vec<JudgedFile>> {
    let mut files = database.judged_files(filter)?;
    for set in database
        .test_sets(filter)?
        .iter()
        .filter(|set| set.has_routine())
    {
        let tests = Tests::load(database, set)?;
        for Killer { id, description } in files
            .iter_mut()
            .flat_map(|file| &mut file.mutants)
            .filter_map(|mutant| mutant.killer.as_mut())
        {
            if let Some(id) = id.parse::<TestId>().ok().filter(|id| id.set == set.id) {
                *description = format!(
                    "{}, with {} (test {id})",
                    set.routine,
                    repok_reports::shortened(&tests.summary(id.index)?, LONGEST_KILLER)
                );
            }
        }
    }
    Ok(files)
}

/// The fields that hold an index into an arena, so that a picture can draw them as arrows.
fn links(values: &Generation) -> Links {
    let Some(space) = Space::from_bytes(&values.space) else {
        return Links::new();
    };
    let records = values.schema.nodes.iter().flat_map(|kind| match kind {
        Kind::Struct(only) => std::slice::from_ref(only),
        Kind::Enum(variants) => variants,
        _ => &[],
    });
    let fields: Vec<&(String, u32)> = records
        .filter(|record| record.braces)
        .flat_map(|record| &record.fields)
        .collect();

    let link = |(name, node): &&(String, u32)| {
        let Node::Index { arena, base, .. } = innermost(&space, *node)? else {
            return None;
        };
        let holder = space.arenas.get(*arena as usize)?.node;
        let (arena_field, _) = fields.iter().find(|(_, node)| *node == holder)?;
        Some((name.clone(), (arena_field.clone(), *base)))
    };
    fields.iter().filter_map(link).collect()
}

/// Looks through a few wrappers, since an index may be inside an `Option`, a newtype or a list.
fn innermost(space: &Space, node: u32) -> Option<&Node> {
    let inner = |node: &&Node| match node.children()[..] {
        [only] => space.nodes.get(only as usize),
        _ => None,
    };
    std::iter::successors(space.nodes.get(node as usize), inner)
        .take(4)
        .last()
}
