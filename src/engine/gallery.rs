//! Gathers what a page shows of single tests: failing inputs, the tests of classes, and killers.

use super::stored::{Tests, describe};
use repok_data::Database;
use repok_model::Result;
use repok_model::criterion::Quota;
use repok_model::id::TestId;
use repok_model::mutant::JudgedFile;
use repok_model::schema::Kind;
use repok_model::space::{Node, Space};
use repok_model::suite::{Filter, TestSet};
use repok_model::values::Generation;
use repok_model::wire::Wire;
use repok_reports::page::{Gallery, Shown};
use repok_reports::picture::{Links, Picture};
use std::collections::BTreeMap;

/// The most tests that are drawn of one suite, and on one page.
const SUITE_PICTURES: u64 = 100;
const PAGE_PICTURES: u64 = 1500;
/// Listing the classes of more tests would take seconds, so a routine's pictures are of its largest scope below this.
const MOST_TESTS: u64 = 1_000_000;

fn links(values: &Generation) -> Links {
    let Some(space) = Space::from_bytes(&values.space) else { return Links::new() };
    let records = values.schema.nodes.iter().flat_map(|kind| match kind {
        Kind::Struct(only) => std::slice::from_ref(only),
        Kind::Enum(variants) => variants,
        _ => &[],
    });
    let fields = Vec::from_iter(records.filter(|record| record.braces).flat_map(|record| &record.fields));
    // An index may be inside an `Option`, a newtype or a list.
    let link = |(name, node): &&(String, u32)| {
        let inner = |node: &&Node| {
            if let [only] = node.children()[..] { space.nodes.get(only as usize) } else { None }
        };
        let found = std::iter::successors(space.nodes.get(*node as usize), inner).take(4).last()?;
        let Node::Index { arena, base, .. } = found else { return None };
        let holder = space.arenas.get(*arena as usize)?.node;
        Some((name.clone(), (fields.iter().find(|field| field.1 == holder)?.0.clone(), *base)))
    };
    fields.iter().filter_map(link).collect()
}

fn shown(tests: &Tests, test: u64, caption: String) -> Result<Shown> {
    let inputs = tests.json(test)?;
    Ok(Shown {
        caption,
        pictures: inputs
            .iter()
            .zip(&tests.generations)
            .map(|((name, value), values)| Picture::of(name, value, &links(values)))
            .collect(),
    })
}

pub fn failures(database: &Database, filter: &Filter) -> Result<Vec<Shown>> {
    let (table, sets) = (database.table("failures", filter)?, database.test_sets(filter)?);
    let failure = |row: &Vec<_>| {
        let id: TestId = table.text(row, "test").parse()?;
        let Some(set) = sets.iter().find(|set| set.id == id.set) else { return Ok(None) };
        let shrunk = if set.setting.is_random() {
            format!(" Shrunk, it is {}.", table.text(row, "input"))
        } else {
            String::new()
        };
        let caption = format!("{} {}, on test {id}.{shrunk}", set.routine, table.text(row, "failure"));
        shown(&Tests::load(database, set)?, id.index, caption).map(Some)
    };
    table.rows.iter().filter_map(|row| failure(row).transpose()).collect()
}

/// For each routine, the suites with one test a class. The smallest are drawn first.
pub fn classes(database: &Database, filter: &Filter) -> Result<Vec<Gallery>> {
    let mut chosen: BTreeMap<(String, String), (TestSet, Vec<_>)> = BTreeMap::new();
    for set in database.test_sets(filter)?.into_iter().filter(|set| set.listed.is_none()) {
        let mut suites = database.suites(&set.id)?;
        suites.retain(|suite| {
            suite.classes.is_some()
                && suite.rule.as_ref().is_some_and(|rule| rule.quota == Quota::PerClass(1))
        });
        let key = (set.setting.subject.clone(), set.routine.clone());
        let worth = |set: &TestSet| {
            set.product()
                .map(|tests| if tests <= MOST_TESTS { (true, tests) } else { (false, u64::MAX - tests) })
        };
        if !suites.is_empty() && chosen.get(&key).is_none_or(|known| worth(&known.0) < worth(&set)) {
            chosen.insert(key, (set, suites));
        }
    }
    let (mut galleries, share) = (Vec::new(), PAGE_PICTURES / chosen.len().max(1) as u64);
    for (set, mut suites) in chosen.into_values() {
        let (tests, mut room) = (Tests::load(database, &set)?, share.max(1));
        suites.sort_by_key(|suite| suite.tests);
        for suite in suites.iter().filter(|_| !tests.has_traces()) {
            let count = suite.tests.min(SUITE_PICTURES).min(room);
            room -= count;
            if count > 0 {
                let sequence = tests.sequence(suite)?;
                let drawn = (0..count)
                    .map(|class| shown(&tests, sequence.test(class), format!("Class {}.{class}", suite.id)))
                    .collect::<Result<_>>()?;
                let title = format!(
                    "{}: {}, {}",
                    describe(&set).replace('`', ""),
                    suite.name,
                    repok_model::counted(suite.tests, "class")
                );
                galleries.push(Gallery { title, tests: drawn, left_out: suite.tests - count });
            }
        }
    }
    Ok(galleries)
}

/// The files of the mutants, with each generated killer written out as its inputs.
pub fn files(database: &Database, filter: &Filter) -> Result<Vec<JudgedFile>> {
    let mut files = database.judged_files(filter)?;
    for set in database.test_sets(filter)?.iter().filter(|set| set.has_routine()) {
        let tests = Tests::load(database, set)?;
        for (id, words) in
            files.iter_mut().flat_map(|file| &mut file.mutants).filter_map(|own| own.killer.as_mut())
        {
            if let Some(id) = id.parse::<TestId>().ok().filter(|id| id.set == set.id) {
                *words = format!(
                    "{}, with {} (test {id})",
                    set.routine,
                    repok_reports::shortened(&tests.summary(id.index)?, 600)
                );
            }
        }
    }
    Ok(files)
}
