//! Shows a test from several threads: its calls, and a schedule with a column for each thread.

use crate::drawing::Runner;
use crate::faults::describe;
use repok_emit::laid_out;
use repok_model::protocol::threads::{
    Action, Actor, Argument, Call, End, Ends, Explored, History, Scenario,
};
use std::collections::BTreeSet;

/// The variables of the shared values.
const NAMES: [&str; 2] = ["shared", "other"];
const MOST_ORDERS: usize = 6;
/// A thread that spins has hundreds of operations, of which a reader needs the first and the last.
const MOST_ROWS: usize = 60;

pub(super) struct Page<'a> {
    pub(super) runner: &'a Runner<'a>,
    pub(super) scenario: &'a Scenario,
}

impl Page<'_> {
    /// As in `let shared = Set::new(); shared.add(1) || shared.add(1); then shared.len()`.
    pub(super) fn on_one_line(&self) -> String {
        let calls =
            |calls: &Vec<Call>| Vec::from_iter(calls.iter().map(|it| self.call(it))).join("; ");
        let threads = Vec::from_iter(self.scenario.threads.iter().map(calls)).join(" || ");

        let mut line = format!(
            "{} {threads}",
            repok_emit::on_one_line(&self.setting_up().join("\n"))
        );
        if !self.scenario.after.is_empty() {
            line += &format!("; then {}", calls(&self.scenario.after));
        }
        line
    }

    /// The lines that show the schedule which no order explains.
    pub(super) fn of_schedule(&self, explored: &Explored, history: &History) -> Vec<String> {
        let mut lines = self.setting_up();
        lines.push(String::new());
        lines.extend(self.table(history));

        for (call, end) in self.scenario.after.iter().zip(&history.ends.after) {
            lines.push(format!("then {} {}", self.call(call), self.end(call, end)));
        }
        if let Some(fault) = &history.ends.own_panic {
            let plan = self.runner.program.plan;
            lines.push(format!("a thread of the crate {}", describe(plan, fault)));
        }

        lines.push("\nOne at a time, the calls end only in these ways:".into());
        let orders = BTreeSet::from_iter(explored.sequential.iter().map(|it| self.ends(&it.ends)));
        lines.extend(orders.iter().take(MOST_ORDERS).map(|it| format!("  {it}")));
        if orders.len() > MOST_ORDERS {
            lines.push(format!("  and {} more", orders.len() - MOST_ORDERS));
        }
        lines
    }

    fn setting_up(&self) -> Vec<String> {
        let scenario = self.scenario;
        let routine = self.runner.program.plan.subject.shared[scenario.ty].routines[0];
        let value = laid_out(&self.value(routine, 0, &scenario.start.0), 0);

        let values = NAMES[..scenario.values()]
            .iter()
            .map(|name| format!("let {name} = {value};"));
        values
            .chain(scenario.before.iter().map(|it| self.call(it) + ";"))
            .collect()
    }

    fn table(&self, history: &History) -> Vec<String> {
        let mut cells = Vec::new();
        for step in &history.steps {
            let is_idle = matches!(
                (step.actor, &step.action),
                (Actor::Own { .. }, Action::Waits { .. })
            ) && !history.ends.stuck().contains(&true);
            if step.action == Action::Drops
                && matches!(history.ends.dropping, Some(End::Gives { .. }))
            {
                break;
            }
            if !is_idle {
                cells.push((step.actor, self.cell(history, step.actor, &step.action)));
            }
        }
        cells.dedup();
        if cells.len() > MOST_ROWS {
            let middle = MOST_ROWS / 2..cells.len() - MOST_ROWS / 2;
            let actor = cells[middle.start].0;
            cells.splice(middle, [(actor, "  …".into())]);
        }

        let actors = BTreeSet::from_iter(cells.iter().map(|(actor, _)| *actor));
        let width = |actor: &Actor| {
            let texts = cells
                .iter()
                .filter(|(its, _)| its == actor)
                .map(|(_, text)| text);
            let widths = texts.map(|text| text.chars().count());
            widths.fold(heading(*actor).len(), usize::max)
        };
        let row = |text: &dyn Fn(Actor) -> String| {
            let columns = actors
                .iter()
                .map(|it| format!("{:1$}", text(*it), width(it)));
            Vec::from_iter(columns).join(" | ").trim_end().to_string()
        };

        let mut lines = vec![row(&heading)];
        for (its, text) in &cells {
            lines.push(row(&|actor| {
                if actor == *its {
                    text.clone()
                } else {
                    String::new()
                }
            }));
        }
        lines
    }

    fn cell(&self, history: &History, actor: Actor, action: &Action) -> String {
        let threads = &self.scenario.threads;
        match (actor, action) {
            (Actor::Thread { number }, &Action::Calls { position }) => {
                self.call(&threads[number][position])
            }
            (Actor::Thread { number }, &Action::Ends { position }) => {
                let end = &history.ends.threads[number][position];
                format!("  {}", self.end(&threads[number][position], end))
            }
            (_, Action::Does { operation: it }) => {
                format!("  {} at {}:{}", it.name, it.file, it.line)
            }
            (_, Action::Waits { operation: it }) => {
                format!("  stuck in {} at {}:{}", it.name, it.file, it.line)
            }
            (_, Action::IsPreempted) => "  (preempted)".into(),
            _ => format!("drop({})", NAMES[0]),
        }
    }

    /// As in `gives 1 || gives 2, gives 3; then gives 4`.
    fn ends(&self, ends: &Ends) -> String {
        let of_calls = |(calls, ends): (&Vec<Call>, &Vec<End>)| {
            let paired = calls.iter().zip(ends);
            Vec::from_iter(paired.map(|(call, end)| self.end(call, end))).join(", ")
        };

        let threads = self.scenario.threads.iter().zip(&ends.threads);
        let mut text = Vec::from_iter(threads.map(of_calls)).join(" || ");
        if !ends.after.is_empty() {
            text += &format!("; then {}", of_calls((&self.scenario.after, &ends.after)));
        }
        text
    }

    fn end(&self, call: &Call, end: &End) -> String {
        match end {
            End::Gives { seen } => match self.runner.result_in_words(call.routine, &seen.0) {
                Some(result) if !result.is_empty() && result != "()" => format!("gives {result}"),
                _ => "returns".into(),
            },
            End::Panics { fault } => describe(self.runner.program.plan, fault),
            End::NeverReturns => "never returns".into(),
        }
    }

    fn call(&self, call: &Call) -> String {
        let plan = self.runner.program.plan;
        let routine = &plan.subject.routines[call.routine];

        let mut arguments = Vec::new();
        for (position, argument) in call.arguments.iter().enumerate() {
            let value = match argument {
                Argument::Shared { value } => NAMES[*value].into(),
                Argument::Own { tape } => self.value(call.routine, position, &tape.0),
            };
            arguments.push((routine.parameters[position].passing.prefix(), value));
        }

        let function = &plan.krate[routine.function];
        let callee = match function.signature.receiver() {
            Some(_) => format!("{}.{}", arguments.remove(0).1, function.declared.name),
            None => routine.name.clone(),
        };
        let arguments = arguments
            .iter()
            .map(|(borrow, value)| format!("{borrow}{value}"));
        format!("{callee}({})", Vec::from_iter(arguments).join(", "))
    }

    fn value(&self, routine: usize, parameter: usize, tape: &[u8]) -> String {
        let schemas = self.runner.inputs.schemas(routine);
        schemas[parameter]
            .expression(tape)
            .map_or("_".into(), |it| it.replace("crate::", ""))
    }
}

fn heading(actor: Actor) -> String {
    match actor {
        Actor::Thread { number } => format!("thread {}", number + 1),
        Actor::Own { number } => format!("the crate's thread {}", number + 1),
        Actor::Main => "afterwards".into(),
    }
}
