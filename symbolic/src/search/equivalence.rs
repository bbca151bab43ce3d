//! Proves that two functions of one library behave alike: by their code, or by following every path.

use super::flipping::Flipper;
use crate::inputs::{Assignment, InputMaker, Seeded};
use crate::ir::{Definition, Identities};
use crate::machine::{Ending, Machine, Program};
use repok_model::schema::integer_range;
use repok_model::symbolic::{Budget, Piece, Seed};
use std::mem::take;

/// The IR of a library, whose functions are asked about by their symbols.
pub struct Prover<'a> {
    program: Program<'a>,
    identities: Identities<'a>,
}

impl<'a> Prover<'a> {
    pub fn new(ir: &'a str) -> Prover<'a> {
        Prover {
            program: Program::of_library(ir),
            identities: Identities::default(),
        }
    }

    /// Whether a function, or any that it names, has this number in its code.
    pub fn can_reach_number(&self, function: &'a str, number: u64) -> bool {
        let number = number.to_string();
        let mut parts = self.program.module.named_by(function).into_iter();
        parts.any(|part| matches!(part, Definition::Code(text) if text.contains(&number)))
    }

    pub fn have_same_code(&mut self, functions: [&'a str; 2]) -> bool {
        let module = &self.program.module;
        let [first, second] = functions.map(|name| self.identities.of(module, name));
        module.function_named(functions[0]).is_some() && first == second
    }

    /// Whether the two give the same result on all values of these scalar `types`. Each
    /// takes those from the hooks, as the parts of one parameter. False if any path is not followed.
    pub fn agree_on_all_paths(
        &mut self,
        functions: [&'a str; 2],
        types: &[String],
        budget: &Budget,
    ) -> bool {
        let module = &self.program.module;
        let entries = functions.map(|name| {
            module
                .function_named(name)
                .filter(|_| module.is_stateless(name))
        });
        let [Some(first), Some(second)] = entries else {
            return false;
        };

        let number = |ty: &String| Piece::Number {
            value: 0,
            ty: ty.clone(),
            range: integer_range(ty).unwrap_or((0, 1)),
        };
        let seeds = [Seed {
            routine: 0,
            parameters: vec![types.iter().map(number).collect()],
        }];
        let mut flipper = Flipper::new(Seeded::new(&seeds), budget);

        let mut next = Some(Assignment::default());
        while let Some(mut assignment) = next {
            let Some(feed) = flipper.inputs.feed(&mut assignment, &mut flipper.terms) else {
                return false;
            };
            let mut machine = Machine::new(&mut self.program, &mut flipper.terms, &feed, 0, budget);
            if !agree(&mut machine, first, second) {
                return false;
            }

            let run = machine.run;
            flipper.add(assignment, &run);
            next = flipper.flip(budget.queries, budget, &|| false);
            if !flipper.imprecisions.is_empty() {
                return false;
            }
        }
        true
    }
}

/// Runs both on one input. The path then ends with the condition that their results are equal.
fn agree(machine: &mut Machine, first: usize, second: usize) -> bool {
    let first_ending = machine.execute_function(first);
    let first_result = take(&mut machine.run.result_bytes);
    let second_ending = machine.execute_function(second);
    let second_result = take(&mut machine.run.result_bytes);

    // Two panics may have different messages, which a test can tell apart.
    match (first_ending, second_ending) {
        (Ending::Returned, Ending::Returned) if !first_result.is_empty() => {
            machine.compare_results(&first_result, &second_result);
            let bits = [first_result, second_result]
                .map(|bytes| Vec::from_iter(bytes.iter().map(|byte| byte.bits)));
            bits[0] == bits[1]
        }
        _ => false,
    }
}
