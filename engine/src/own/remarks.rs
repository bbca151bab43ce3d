//! Says of each live mutant whether it is worth a test.

use super::crates::Placed;
use super::proofs;
use super::testbed::{Judgement, Testbed};
use repok_harness::suite::Builder;
use repok_model::Result;
use repok_model::id::MutantId;
use repok_model::mutant::Status;
use repok_model::remark::{Remark, Worth};
use repok_mutator::{Regions, Seen};
use std::collections::BTreeMap;

/// What all tests together have noted at a site.
#[derive(Clone, Copy, Default)]
struct Noted {
    arms: u16,
    facts: u8,
}

/// No test can be run after this, since the proofs take the place of the shared build's source.
pub fn on_survivors(
    testbed: &Testbed,
    builder: &mut Builder,
    judgements: &[Judgement],
) -> Result<BTreeMap<MutantId, Remark>> {
    let seeding = testbed.seeding;
    let noted = noted_by_site(testbed);
    let mut regions: Vec<Regions> = seeding
        .edits
        .iter()
        .map(|edit| Regions::new(edit.krate))
        .collect();

    let mut remarks = BTreeMap::new();
    let mut unproved: Vec<&Placed> = Vec::new();
    for (placed, judgement) in seeding.mutants.iter().zip(judgements) {
        let status = judgement.status();
        if !status.is_alive() {
            continue;
        }

        let seeded = &placed.seeded;
        let patch = &seeding.edits[placed.edit].patch;
        let mut seen = Seen {
            is_reached: status == Status::Alive,
            ..Seen::default()
        };
        if let Ok(switch) = seeded.switch(patch) {
            let Noted { arms, facts } = noted[switch.site as usize];
            seen.is_infected = arms >> switch.arm & 1 == 1;
            seen.facts = facts;
        }

        let remark = Remark {
            is_recent: seeded.is_recent(patch),
            ..repok_mutator::remark(&mut regions[placed.edit], seeded, seen)
        };
        if seen.is_reached && remark.worth < Worth::Minor {
            unproved.push(placed);
        }
        remarks.insert(seeded.mutant.id.clone(), remark);
    }

    for (mutant, reason) in proofs::find(testbed, builder, &unproved)? {
        remarks.entry(mutant).and_modify(|remark| {
            remark.worth = Worth::Equivalent;
            remark.reason = reason.into();
        });
    }
    Ok(remarks)
}

fn noted_by_site(testbed: &Testbed) -> Vec<Noted> {
    let mut noted = vec![Noted::default(); testbed.seeding.numbers as usize];
    for reached in testbed.survey.iter().flat_map(|test| &test.reached) {
        let of_site = &mut noted[reached.site as usize];
        of_site.arms |= reached.arms;
        of_site.facts |= reached.facts;
    }
    noted
}
