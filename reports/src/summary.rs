//! The comparison that `run` prints: each suite beside the full one and beside chance, and what follows from that.

mod conclusion;
#[cfg(test)]
mod tests;

use repok_model::cargo::CARGO;
use repok_model::suite::{ALL_ROUTINES, Suite, is_whole};
use repok_model::table::{Cell, Table};
use std::collections::{BTreeMap, BTreeSet};

/// What a comparison must know beyond the `scores` table.
#[derive(Default)]
pub struct Basis {
    /// How each suite was made, by its id.
    pub suites: BTreeMap<String, Suite>,
    /// The subjects on which a command was stopped. Nothing is concluded from their scores.
    pub unfinished: BTreeSet<String>,
}

/// The scores of one subject at one scope, under one oracle.
pub struct Comparison {
    pub title: String,
    pub subject: String,
    /// Of its largest suite, over all routines.
    pub tests: u64,
    /// A row for each routine and suite.
    pub by_routine: Table,
    /// A row for each suite, summed over the routines. Empty if there is one routine.
    pub totals: Table,
    /// Names the criteria that are left out of those tables, because their rows would say nothing.
    pub folded: Option<String>,
    /// The smallest reduced suite that kills all that the full suite does, in every routine.
    pub best: Option<String>,
    /// The suite that `run` picked, if it still loses nothing.
    pub recommended: Option<String>,
    /// Says those in words, a sentence to a line, if the full suite was scored.
    pub conclusion: Option<String>,
}

impl Comparison {
    pub fn text(&self) -> String {
        let tables = [&self.by_routine, &self.totals]
            .into_iter()
            .filter(|table| !table.rows.is_empty());
        let mut paragraphs: Vec<String> = tables.map(crate::text).collect();
        paragraphs.extend(self.folded.iter().map(|line| format!("{line}\n")));
        paragraphs.extend(self.conclusion.clone());
        paragraphs.join("\n").trim_end().into()
    }
}

/// The score of one suite, for one routine or summed over all.
#[derive(Clone)]
struct Line {
    routine: String,
    suite: String,
    kind: Kind,
    /// `None` for a suite that has none.
    classes: Option<u64>,
    tests: u64,
    killed: u64,
    alive: u64,
    random_mean: Option<f64>,
    random_range: Option<(u64, u64)>,
}

/// How a suite came by its tests.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Whole,
    /// Reduced without a look at the mutants.
    Criterion,
    PickedByKills,
    Recommended,
}

impl Line {
    fn read(scores: &Table, row: &[Cell], basis: &Basis) -> Line {
        let count = |column| scores.text(row, column).parse::<u64>().ok();
        let name = scores.text(row, "suite");
        let suite = basis.suites.get(&scores.text(row, "suite_id"));
        let kind = match suite {
            _ if is_whole(&name) => Kind::Whole,
            Some(suite) if suite.is_recommended() => Kind::Recommended,
            Some(suite) if suite.is_picked_by_kills() => Kind::PickedByKills,
            _ => Kind::Criterion,
        };
        Line {
            routine: scores.text(row, "routine"),
            suite: name,
            kind,
            classes: suite.and_then(|suite| suite.classes),
            tests: count("tests").unwrap_or_default(),
            killed: count("killed").unwrap_or_default(),
            alive: count("alive").unwrap_or_default(),
            random_mean: scores.number(row, "random_mean"),
            random_range: count("random_low").zip(count("random_high")),
        }
    }

    /// Adds the same suite of another routine.
    fn add(&mut self, other: &Line) {
        self.classes = self
            .classes
            .zip(other.classes)
            .map(|(own, more)| own + more);
        if self.kind == Kind::Recommended {
            self.kind = other.kind;
        }
        self.tests += other.tests;
        self.killed += other.killed;
        self.alive += other.alive;
        self.random_mean = self
            .random_mean
            .zip(other.random_mean)
            .map(|(own, more)| own + more);
    }

    /// Routine by routine: the full suite, and then the others from the smallest.
    fn order(&self) -> impl Ord + use<> {
        (
            self.routine.clone(),
            self.kind != Kind::Whole,
            self.tests,
            self.suite.clone(),
        )
    }
}

/// The rows that are compared with each other.
struct Group {
    title: String,
    subject: String,
    lines: Vec<Line>,
}

/// One comparison for each subject, scope and oracle in the `scores` table.
pub fn compare(scores: &Table, basis: &Basis) -> Vec<Comparison> {
    let mut groups: Vec<Group> = Vec::new();
    for row in &scores.rows {
        let title = title(scores, row);
        let line = Line::read(scores, row, basis);
        match groups.iter_mut().find(|group| group.title == title) {
            Some(group) => group.lines.push(line),
            None => groups.push(Group {
                title,
                subject: scores.text(row, "subject"),
                lines: vec![line],
            }),
        }
    }
    groups
        .into_iter()
        .map(|group| comparison(group, basis))
        .collect()
}

fn title(scores: &Table, row: &[Cell]) -> String {
    let text = |column| scores.text(row, column);
    let method = text("method");

    // A crate's own tests have no scope, and bring their own oracle.
    let mut parts = if method == CARGO {
        vec![format!("the tests of {}", text("subject")), text("bounds")]
    } else {
        let is_default_method = method.is_empty() || method == "fields";
        vec![
            text("subject"),
            format!("scope {}", text("scope")),
            text("bounds"),
            if is_default_method {
                String::new()
            } else {
                format!("by {method}")
            },
            format!("{} oracle", text("oracle")),
        ]
    };
    parts.retain(|part| !part.is_empty());
    parts.join(", ")
}

fn comparison(
    Group {
        title,
        subject,
        mut lines,
    }: Group,
    basis: &Basis,
) -> Comparison {
    lines.sort_by_key(Line::order);
    let routines = lines.chunk_by(|a, b| a.routine == b.routine).count();
    let mut totals = totals(&lines, routines);
    let tests = totals.iter().map(|total| total.tests).max().unwrap_or(0);

    let folded = conclusion::Folded::find(&totals, routines);
    let concluded = if basis.unfinished.contains(&subject) {
        conclusion::Concluded::unfinished(&totals)
    } else {
        conclusion::Concluded::draw(&totals, &folded)
    };

    lines.retain(|line| !folded.has(&line.suite));
    totals.retain(|total| routines > 1 && !folded.has(&total.suite));
    Comparison {
        title,
        subject,
        tests,
        by_routine: table(&lines),
        totals: table(&totals),
        folded: folded.sentence(),
        best: concluded.best,
        recommended: concluded.recommended,
        conclusion: concluded.text,
    }
}

/// The sum of each suite that all the routines have.
fn totals(lines: &[Line], routines: usize) -> Vec<Line> {
    let mut by_suite: BTreeMap<&str, Vec<&Line>> = BTreeMap::new();
    for line in lines {
        by_suite.entry(&line.suite).or_default().push(line);
    }

    let mut totals = Vec::new();
    for parts in by_suite.values().filter(|parts| parts.len() == routines) {
        let mut total = Line {
            routine: format!("all {routines}"),
            random_range: None,
            ..parts[0].clone()
        };
        for part in &parts[1..] {
            total.add(part);
        }
        totals.push(total);
    }
    totals.sort_by_key(Line::order);
    totals
}

fn table(lines: &[Line]) -> Table {
    let columns = [
        "routine",
        "suite",
        "tests",
        "killed",
        "alive",
        "lost",
        "score",
        "random suites kill",
    ];
    let mut table = Table::new("scores", &columns);
    for of_routine in lines.chunk_by(|a, b| a.routine == b.routine) {
        let full = of_routine.first().filter(|first| first.kind == Kind::Whole);
        for (position, line) in of_routine.iter().enumerate() {
            let is_first = position == 0;
            let lost = full
                .filter(|_| !is_first)
                .map(|full| full.killed.saturating_sub(line.killed));
            table.rows.push(vec![
                is_first.then(|| line.routine.clone()).into(),
                line.suite.clone().into(),
                line.tests.into(),
                line.killed.into(),
                line.alive.into(),
                lost.into(),
                percent_killed(line),
                random_kills(line).into(),
            ]);
        }
    }

    // A crate's own tests are of no routine, and unless they were reduced they have no rivals.
    match lines {
        [only] if only.routine == ALL_ROUTINES => {
            table.only(&["suite", "tests", "killed", "alive", "score"])
        }
        [first, ..] if first.routine == ALL_ROUTINES => table.only(&columns[1..]),
        _ => table,
    }
}

fn percent_killed(line: &Line) -> Cell {
    match line.killed + line.alive {
        0 => Cell::Empty,
        mutants => Cell::Real((1000.0 * line.killed as f64 / mutants as f64).round() / 10.0),
    }
}

fn random_kills(line: &Line) -> Option<String> {
    let mean = line.random_mean?;
    Some(match line.random_range {
        Some((low, high)) => format!("{mean:.1} ({low} to {high})"),
        None => format!("{mean:.1}"),
    })
}
