//! Proves live mutants equivalent by compiling them.
//!
//! One optimised build holds a copy of each mutant's function, and one of the original. If the two
//! come out as the same code, they behave alike. If they take and give only integers, the solver can
//! also follow every path through both.

use super::crates::Placed;
use super::testbed::Testbed;
use repok_harness::suite::{Builder, Edit};
use repok_model::id::MutantId;
use repok_model::symbolic::Budget;
use repok_model::{Result, counted};
use repok_mutator::{Copies, FunctionCopy, Original};
use repok_symbolic::Prover;

/// The bytes of source that are copied in one run. The smallest functions go first, since the optimiser
/// sees through those best.
const MOST_COPIED: usize = 40_000;

const BUDGET: Budget = Budget {
    effort: u64::MAX,
    queries: 100,
    steps: 20_000,
    megabytes: 256,
    seed: 0,
};

/// Those of the `mutants` that are equivalent, each with the reason.
pub fn find(
    testbed: &Testbed,
    builder: &mut Builder,
    mutants: &[&Placed],
) -> Result<Vec<(MutantId, &'static str)>> {
    let chosen = within_budget(testbed, mutants);
    if chosen.is_empty() {
        return Ok(Vec::new());
    }
    let count = counted(chosen.len() as u64, "live mutant");
    let _step = testbed
        .context
        .step("Comparing", &format!("{count} with the original code"));

    let mut proved = Vec::new();
    for of_crate in chosen.chunk_by(|a, b| a.edit == b.edit) {
        let position = of_crate[0].edit;
        let krate = testbed.seeding.edits[position].krate;

        let mut copies = Copies::new(krate);
        let copied = of_crate
            .iter()
            .filter_map(|it| Some((&it.seeded.mutant.id, copies.add(&it.seeded)?)));
        let pairs: Vec<_> = copied.collect();

        let mut edit = Edit {
            krate,
            patch: copies.patch,
        };
        let unit = testbed.seeding.unit_position(position);
        let Some(ir) = builder.optimised_ir(testbed.built, unit, &mut edit)? else {
            continue;
        };

        let mut prover = Prover::new(&ir);
        for (mutant, (original, mutated)) in &pairs {
            testbed.context.control.check()?;
            if edit.patch.is_present(original.site)
                && let Some(reason) = proof(&mut prover, original, mutated)
            {
                proved.push((MutantId::clone(mutant), reason));
            }
        }
    }
    Ok(proved)
}

/// In the order of their crates.
fn within_budget<'a>(testbed: &Testbed, mutants: &[&'a Placed]) -> Vec<&'a Placed> {
    let seeding = testbed.seeding;
    let is_provable: Vec<bool> = (seeding.edits.iter().enumerate())
        .map(|(position, edit)| {
            !seeding.unit(testbed.workspace, position).is_macro && Copies::stand_for(edit.krate)
        })
        .collect();

    let mut sized = Vec::new();
    for &placed in mutants {
        if is_provable[placed.edit] {
            let size = Copies::size(seeding.edits[placed.edit].krate, &placed.seeded);
            sized.extend(size.map(|size| (size, placed)));
        }
    }
    sized.sort_by_key(|&(size, _)| size);

    let mut total = 0;
    sized.retain(|(size, _)| {
        total += size;
        total <= MOST_COPIED
    });
    sized.sort_by_key(|(_, placed)| placed.edit);
    sized.into_iter().map(|(_, placed)| placed).collect()
}

fn proof<'a>(
    prover: &mut Prover<'a>,
    original: &'a Original,
    mutant: &'a FunctionCopy,
) -> Option<&'static str> {
    let Original {
        copy: original,
        mark,
        ..
    } = original;
    let is_recursive = |copy: &'a FunctionCopy| prover.can_reach_number(&copy.symbol, *mark);
    if is_recursive(original) || is_recursive(mutant) {
        return None;
    }

    if prover.have_same_code([&original.symbol, &mutant.symbol]) {
        return Some("it compiles to the same optimised code");
    }

    let (original, mutant) = original.caller.as_ref().zip(mutant.caller.as_ref())?;
    let agrees =
        prover.agree_on_all_paths([&original.symbol, &mutant.symbol], &original.types, &BUDGET);
    agrees.then_some("the solver has followed every path of its function, and no result differs")
}
