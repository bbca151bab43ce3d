//! Tells the user what a search has met, and moves on to a slower way when one has failed.

use super::Searcher;
use super::need::Need;
use super::searched::{Contradiction, Searched, Way};
use crate::mishaps::Teller;
use crate::too_large::too_large;
use repok_model::protocol::{Fault, Mishap, Remark, Search, Stage, Trouble};
use repok_model::{Error, ErrorKind, Result, counted};
use repok_source::ty::Style;

impl Searcher<'_> {
    /// Acts on something that a worker noticed, and that did not stop its search.
    pub(super) fn act_on(&mut self, need: &Need, remark: Remark, searched: &mut Searched) {
        let program = &self.probed.program;
        let checker = self.checker_name(need);
        let ty = self.type_name(need);
        match remark {
            Remark::Limited => searched.is_limited = true,
            Remark::Diverged { tape } => searched.stuck_on = Some(need.show(&tape.0)),
            Remark::TooManyStates { most } => searched.stop = Some(too_many_states(&ty, most)),
            Remark::Contradiction { fact, tape } => {
                searched.contradiction = Some(Contradiction {
                    fact: fact as usize,
                    value: need.show(&tape.0),
                });
            }
            Remark::Untracked { function } => {
                let krate = &program.plan.krate;
                if let Some(tracking) = &self.probed.tracking
                    && let Some(untracked) = tracking.explain(krate, &program.patch, function)
                {
                    self.warn_untracked(untracked);
                }
            }
            Remark::Unmerged => {
                let text =
                    format!("every sequence of calls, because states of `{ty}` cannot be compared");
                self.say_once("Keeping", &text);
            }
            Remark::LeftOut { mishap } => self.tell_left_out(need, &mishap),
            Remark::MadeWithStatics if need.has_checker(self.plan()) => {
                let text = format!("every candidate of `{ty}`, because making one changes statics");
                self.say_once("Trying", &text);
            }
            Remark::MadeWithStatics => {}
            Remark::SharedStatics => self.warn_once(
                &format!(
                    "some runs in the search for `{ty}` saw what earlier ones left in statics"
                ),
                "; those hold threads, files or too much memory to be put back each time. The \
                 values are right if that makes no difference, as with a cache",
            ),
            Remark::Unreached => self.warn_once(
                &format!("{checker} reads items of an arena that no link reaches"),
                "; those hold only their least value. If they can be in use, as in a forest, \
                 leave out the `link` bounds",
            ),
            Remark::Unsteady { tape } => self.warn_once(
                &format!(
                    "{checker} is not deterministic, so classes and the order of values may \
                     differ from run to run"
                ),
                &format!(
                    "; it took other decisions the second time on\n    {}\n  \
                     Does it iterate over a `HashSet` or a `HashMap`?",
                    need.show(&tape.0)
                ),
            ),
            Remark::Changed { before, after } => {
                self.ways[need.input] = Way::Unpruned;
                let before = need.show(&before.0);
                let after = need.show(&after.0);
                self.warn_once(
                    &format!("pruning is off, because {checker} changes its input"),
                    &format!(" from\n    {before}\n  to\n    {after}"),
                );
            }
        }
    }

    /// Makes sure that the next attempt avoids the trouble that `request` met, or fails if no other
    /// way can.
    pub(super) fn fall_back(
        &mut self,
        need: &Need,
        request: &Search,
        trouble: Trouble,
    ) -> Result<()> {
        // Values are made before any search, so no way of searching avoids what happens there.
        let is_final = match &trouble {
            Trouble::Died { activity, .. } => activity
                .as_ref()
                .is_some_and(|activity| matches!(activity.stage, Stage::Making | Stage::Comparing)),
            Trouble::Silent { .. } => true,
            _ => false,
        };
        if is_final {
            return Err(self.teller(need).loss(&trouble));
        }
        self.restart_workers()?;

        // Another order of the clauses is the likeliest cause, and the cheapest to give up.
        if !request.shortcuts.orders.is_empty() {
            self.stop_reordering(need, "it failed");
            return Ok(());
        }

        let way = Way::of(request);
        let is_slowest = way == Way::Unpruned;
        let why = match trouble {
            Trouble::TooLarge => {
                let ty = self.type_name(need);
                let message = format!("one `{ty}` does not fit in the search's memory");
                return Err(too_large(message));
            }
            Trouble::NothingMade { dedup_key, example } => {
                return Err(self.nothing_made(need, dedup_key as usize, example.as_deref()));
            }
            Trouble::Silent { .. } | Trouble::Panicked { .. } => {
                return Err(self.teller(need).loss(&trouble));
            }
            Trouble::Died { .. } if is_slowest => return Err(self.teller(need).loss(&trouble)),
            Trouble::Unconfirmed { tape } if is_slowest => {
                return Err(self.not_deterministic(need, &tape.0));
            }

            Trouble::Died { status, .. } => format!("a run ended the process ({status})"),
            Trouble::Unconfirmed { .. } => {
                "a value that was accepted is rejected when it is built anew".into()
            }
            Trouble::Unsupported => {
                "this needs x86-64, and a crate without an allocator of its own".into()
            }
            Trouble::Unresumable { function } => {
                let explained = function.and_then(|function| {
                    let tracking = self.probed.tracking.as_ref()?;
                    tracking.explain_state(&self.plan().krate, function)
                });
                explained
                    .unwrap_or("it keeps memory between runs, or holds too much to copy".into())
            }
        };
        self.slow_down(need, way, &why);
        Ok(())
    }

    /// Moves an input on from the way that has `failed`, and tells the user why.
    pub(super) fn slow_down(&mut self, need: &Need, failed: Way, why: &str) {
        if failed == Way::Resume {
            self.ways[need.input] = Way::Rerun;
            if need.has_checker(self.plan()) {
                let checker = self.checker_name(need);
                let text = format!("{checker} in place of resuming it: {why}");
                self.context.status("Rerunning", &text);
            }
            return;
        }

        self.ways[need.input] = Way::Unpruned;
        if !need.has_checker(self.plan()) {
            return;
        }

        let ty = self.type_name(need);
        let mut causes = String::from("; the checker reads something that is not tracked");
        if !need.layout.space.arenas.is_empty() {
            causes += ", or depends on how an arena's items are numbered";
        }
        self.warn_once(
            &format!("pruning is off for `{ty}`, because {why}"),
            &causes,
        );
    }

    fn teller<'t>(&'t self, need: &'t Need) -> Teller<'t> {
        let has_checker = need.has_checker(self.plan());
        Teller {
            plan: self.plan(),
            schema: &need.layout.schema,
            ty: self.type_name(need),
            checker: has_checker.then(|| self.checker_name(need)),
        }
    }

    /// A function may refuse its arguments by a panic. Anything else is likely to be a bug.
    fn tell_left_out(&mut self, need: &Need, mishap: &Mishap) {
        let has_panicked = matches!(mishap.fault, Fault::Panic { .. });
        let is_refusal = has_panicked && mishap.activity.stage == Stage::Making;
        let topic = format!("left out of {}: {is_refusal}", need.input);
        if !self.is_news(&topic) {
            return;
        }

        let example = self.teller(need).mishap(mishap);
        if is_refusal {
            let text = format!("calls that panic. For one, {example}");
            self.context.status("Skipping", &text);
        } else {
            let text = format!("some values are left out. For one, {example}");
            self.context.warning(&text, None);
        }
    }

    /// `made` is a position among the types that functions make.
    fn nothing_made(&self, need: &Need, made: usize, example: Option<&Mishap>) -> Error {
        let ty = &self.probed.program.glue.made[made];
        let ty = self.plan().krate.write(ty, Style::Short);

        let mut message = format!("no call within the bounds makes a `{ty}`");
        if let Some(mishap) = example {
            message += &format!(". For one, {}", self.teller(need).mishap(mishap));
        }
        Error::usage(message).help("bound the function's parameters, as in --bound new.start=1..=3")
    }

    fn not_deterministic(&self, need: &Need, tape: &[u8]) -> Error {
        let message = format!(
            "{} is not deterministic: it gave two answers for\n    {}",
            self.checker_name(need),
            need.show(tape)
        );
        Error::usage(message).help(
            "a checker must depend on its value alone, not on addresses, hash order or earlier \
             calls",
        )
    }
}

fn too_many_states(ty: &str, most: u64) -> Error {
    let states = counted(most, "state");
    let message = format!("calls lead to more than {states} of `{ty}`, or take too long to try");
    Error::new(ErrorKind::Incomplete, message).help(
        "lower --scope, bound the arguments, leave out methods with --skip-routine, or use \
         --choose 'random(N)'",
    )
}
