//! Tells the user what a search has met, and moves on to a slower way where its own has failed.

use super::{Need, Searched, Searcher, Way, shown, way_of};
use repok_harness::{Explorers, death};
use repok_model::protocol::{Remark, Search, Trouble};
use repok_model::{Error, ErrorKind, Result};
use repok_source::ty::Style;

const FEWER_STATES: &str = "lower --scope, bound the arguments, leave out methods with --skip-routine, or use --choose 'random(N)'";

impl Searcher<'_> {
    pub(super) fn note(&mut self, need: &Need, remark: Remark, searched: &mut Searched) {
        let (program, checker) = (&self.probed.program, self.checker_name(need));
        match remark {
            Remark::Untracked { function } => {
                let untracked = self.probed.tracking.as_ref().and_then(|tracking| tracking.explain(&program.plan.krate, &program.patch, function));
                untracked.into_iter().for_each(|untracked| self.warn_untracked(untracked));
            }
            Remark::Unreached => self.warn_once(
                format!("{checker} reads items of an arena that no link reaches"),
                "; those hold only their least value. If they can be in use, as in a forest, leave out the `link` bounds",
            ),
            Remark::Unmerged => self.say_once("Keeping", format!("every sequence of calls, because states of `{}` cannot be compared", self.type_name(need))),
            Remark::Limited => searched.is_limited = true,
            Remark::Contradiction { fact, tape } => searched.contradiction = Some((fact as usize, shown(need, &tape))),
            Remark::TooManyStates { most } => {
                let (states, ty) = (repok_model::counted(most, "state"), self.type_name(need));
                let why = format!("calls lead to more than {states} of `{ty}`, or take too long to try");
                searched.stop = Some(Error::new(ErrorKind::Incomplete, why).help(FEWER_STATES));
            }
            Remark::Diverged { tape } => searched.stuck_on = Some(shown(need, &tape)),
            Remark::Unsteady { tape } => self.warn_once(
                format!("{checker} is not deterministic, so classes and the order of values may differ from run to run"),
                &format!("; it took other decisions the second time on\n    {}\n  Does it iterate over a `HashSet` or a `HashMap`?", shown(need, &tape)),
            ),
            Remark::Changed { before, after } => {
                self.ways[need.input] = Way::Unpruned;
                self.warn_once(
                    format!("pruning is off, because {checker} changes its input"),
                    &format!(" from\n    {}\n  to\n    {}", shown(need, &before), shown(need, &after)),
                );
            }
        }
    }

    /// Moves an input on from a way that met trouble, or fails if no way is left.
    pub(super) fn fall_back(
        &mut self,
        need: &Need,
        request: &Search,
        trouble: Trouble,
    ) -> Result<()> {
        let (program, checker) = (&self.probed.program, self.checker_name(need));
        // The checker may have left anything behind in the workers.
        self.explorers = Explorers::start(&program.executable, &self.context.control)?;
        if !request.shortcuts.orders.is_empty() {
            self.stop_reordering(need, "it failed");
            return Ok(());
        }
        let way = way_of(request);
        let why = match (trouble, way) {
            (Trouble::TooLarge, _) => {
                return Err(crate::scope::too_large(format!(
                    "one `{}` does not fit in the search's memory",
                    self.type_name(need)
                )));
            }
            (Trouble::NothingMade { dedup_key }, _) => {
                let ty = program
                    .plan
                    .krate
                    .write(&program.glue.made[dedup_key as usize], Style::Short);
                return Err(
                    Error::usage(format!("no call within the bounds makes a `{ty}`"))
                        .help("bound the function's parameters, as in --bound new.start=1..=3"),
                );
            }
            (Trouble::Died { status }, Way::Unpruned) => return Err(death(&status)),
            (Trouble::Unconfirmed { tape }, Way::Unpruned) => {
                return Err(Error::usage(format!(
                    "{checker} is not deterministic: it gave two answers for\n    {}",
                    shown(need, &tape)
                ))
                .help(
                    "a checker must depend on its value alone, not on addresses, hash order or earlier calls",
                ));
            }
            (Trouble::Died { status }, _) => format!("a run ended the process ({status})"),
            (Trouble::Unconfirmed { .. }, _) => {
                "a value that was accepted is rejected when it is built anew".into()
            }
            (Trouble::Unsupported, _) => {
                "this needs x86-64, and a crate without an allocator of its own".into()
            }
            (Trouble::Unresumable { function }, _) => function
                .and_then(|function| {
                    self.probed
                        .tracking
                        .as_ref()?
                        .explain_state(&program.plan.krate, function)
                })
                .unwrap_or("it keeps memory between runs, or holds too much to copy".into()),
        };
        self.slow_down(need, way, &why);
        Ok(())
    }

    pub(super) fn slow_down(&mut self, need: &Need, from: Way, why: &str) {
        if from == Way::Resume {
            self.ways[need.input] = Way::Rerun;
            if !self.probed.program.plan.subject.inputs[need.input]
                .checkers
                .is_empty()
            {
                self.context.status(
                    "Rerunning",
                    &format!("{} in place of resuming it: {why}", self.checker_name(need)),
                );
            }
            return;
        }
        self.ways[need.input] = Way::Unpruned;
        let numbering = if need.layout.space.arenas.is_empty() {
            ""
        } else {
            ", or depends on how an arena's items are numbered"
        };
        let text = format!(
            "pruning is off for `{}`, because {why}",
            self.type_name(need)
        );
        self.warn_once(
            text,
            &format!("; the checker reads something that is not tracked{numbering}"),
        );
    }
}
