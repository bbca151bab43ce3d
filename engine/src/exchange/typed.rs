//! Reads the imported rows of one routine as values of its parameters, and has the crate's checkers
//! accept and classify them.
//!
//! A value that many rows share is kept once, and checked once.

use super::{Import, imported};
use crate::events::{Event, RejectedRow};
use crate::listed::{self, Checked, Rejection, product_index};
use crate::names::Names;
use crate::plan::Plan;
use crate::program::Probed;
use crate::value_store::store_values;
use repok_data::{Database, Retention};
use repok_generator::bounds::Bounds;
use repok_generator::layout::{Layout, Limits, Place, check_buildable, layout};
use repok_harness::{Pool, Project};
use repok_model::id::Digest;
use repok_model::observed::tag;
use repok_model::protocol::Task;
use repok_model::settings::{Method, Settings};
use repok_model::suite::{NO_ROUTINE, Parameter, TestSet};
use repok_model::values::{Generation, Setting, Tapes};
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted};
use repok_source::ty::Style;
use serde_json::{Map, Value};
use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

/// The name of the only parameter of values that have no routine.
const VALUE: &str = "value";

pub struct Typed {
    /// If there is a routine, it is the first of this plan.
    plan: Plan,
    /// The routine as the file names it, or [`NO_ROUTINE`].
    routine: String,
    columns: Vec<Column>,
    /// Row after row, the number of its value in each column.
    cells: Vec<u32>,
    /// The line of each row.
    lines: Vec<u32>,
}

/// A parameter, with its distinct values as tapes.
struct Column {
    name: String,
    /// The position of its type among the subject's inputs.
    input: usize,
    /// A layout of that type at the smallest scope. Its schema is the same at any.
    layout: Layout,
    values: Names,
}

/// Why a row is no test.
#[derive(Clone, Copy)]
struct Rejected {
    column: u8,
    why: Rejection,
}

/// The values of one column that accepted rows have, as they are stored.
struct StoredColumn {
    parameter: Parameter,
    /// For each value of the column, its stored number.
    numbers: Vec<u32>,
}

impl Typed {
    /// Finds the routine or the type of `set` in the crate. Errors point at `line`.
    pub fn new(
        import: &Import,
        project: &Rc<Project>,
        set: &TestSet,
        suite: &str,
        line: u64,
    ) -> Result<Typed> {
        let settings = settings_for(import, set, suite);
        let plan = Plan::for_import(import.context, project, &set.setting.subject, settings)
            .map_err(|error| Error {
                message: import.refuse(line, &error.message).message,
                ..error
            })?;

        let columns = match plan.subject.routines.first() {
            Some(routine) if set.routine != NO_ROUTINE => routine
                .parameters
                .iter()
                .map(|parameter| Column::new(&plan, &parameter.name, parameter.input))
                .collect::<Result<_>>()?,
            _ if plan.subject.ty.is_some() => vec![Column::new(&plan, VALUE, 0)?],
            _ => {
                let why = "the row names no routine, and no --routine or --type is given";
                return Err(import.refuse(line, why));
            }
        };
        Ok(Typed {
            plan,
            routine: set.routine.clone(),
            columns,
            cells: Vec::new(),
            lines: Vec::new(),
        })
    }

    /// Adds a row that has a value for each parameter, or says what is wrong with it.
    pub fn add(&mut self, inputs: &Map<String, Value>, line: u64) -> Result<(), String> {
        self.lines.push(line as u32);

        let is_parameter = |key: &str| self.columns.iter().any(|column| column.is_called(key));
        if let Some(unknown) = inputs.keys().find(|key| !is_parameter(key)) {
            let names: Vec<&str> = self.columns.iter().map(|column| &column.name[..]).collect();
            return Err(format!(
                "`{}` has no parameter `{unknown}`; it takes {}",
                self.routine,
                names.join(", ")
            ));
        }

        for column in &mut self.columns {
            let Some((_, value)) = inputs.iter().find(|(key, _)| column.is_called(key)) else {
                return Err(format!("`{}` has no value", column.name));
            };
            let tape = column.layout.schema.tape(value, &column.name)?;
            self.cells.push(column.values.number(&tape));
        }
        Ok(())
    }

    /// Adds a row that is one value: either its `fields`, or the whole of it under `value`.
    pub fn add_bare(&mut self, fields: Map<String, Value>, line: u64) -> Result<(), String> {
        if fields.len() == 1 && fields.contains_key(VALUE) {
            return self.add(&fields, line);
        }
        self.add(&Map::from_iter([(VALUE.into(), fields.into())]), line)
    }

    /// Completes `set` with the rows that the crate accepts, and stores it.
    pub fn store(
        mut self,
        import: &Import,
        database: &Database,
        set: &mut TestSet,
        suite: &str,
    ) -> Result<()> {
        for column in &mut self.columns {
            column.values.stop_numbering();
        }
        let probed = Probed::build(import.context, &self.plan, None)?;
        self.plan.note_source(database)?;

        let mut checked = Vec::new();
        for column in &self.columns {
            let tapes = column.values.tapes();
            checked.push(listed::check(
                import.context,
                &probed.program,
                column.input,
                tapes,
            )?);
        }
        let rejections = self.rejections(import, &probed, &checked)?;
        self.report(import, &rejections);

        let accepted = || self.rows_without(&rejections).map(|row| self.row(row));
        if accepted().next().is_none() {
            let line = self.lines[0].into();
            return Err(import.refuse(line, "the checker accepts none of these tests"));
        }

        let mut content = Digest::default();
        let mut stored = Vec::new();
        for (position, (column, checked)) in self.columns.iter().zip(&checked).enumerate() {
            let described = column.describe(&probed, &set.setting);
            let used = accepted().map(|row| row[position]);
            let column = column.store(database, described, checked, used)?;
            content.add(&column.parameter.generation.0);
            stored.push(column);
        }
        let members = distinct_tests(import, &stored, accepted())?;
        content.add(members.to_bytes());

        set.parameters = stored.into_iter().map(|column| column.parameter).collect();
        self.tie_to_crate(set);
        import.identify(database, set, suite, content)?;
        database.put_test_set(set, members.len() as u64)?;
        database.put_members(&set.id, &members)
    }

    /// The number of a row's value in each column.
    fn row(&self, row: usize) -> &[u32] {
        let width = self.columns.len();
        &self.cells[row * width..][..width]
    }

    /// The positions of the rows that have not been rejected.
    fn rows_without(&self, rejections: &[Option<Rejected>]) -> impl Iterator<Item = usize> {
        (0..self.lines.len()).filter(|&row| rejections[row].is_none())
    }

    /// For each row, why it is no test: its first value that was rejected, or the precondition.
    fn rejections(
        &self,
        import: &Import,
        probed: &Probed,
        checked: &[Checked],
    ) -> Result<Vec<Option<Rejected>>> {
        let mut rejections: Vec<Option<Rejected>> = (0..self.lines.len())
            .map(|row| first_rejection(self.row(row), checked))
            .collect();
        if self.routine == NO_ROUTINE || self.plan.subject.routines[0].pre.is_none() {
            return Ok(rejections);
        }

        let values: Vec<&Tapes> = self
            .columns
            .iter()
            .map(|column| column.values.tapes())
            .collect();
        let counts: Vec<u64> = values.iter().map(|tapes| tapes.count()).collect();
        let rows: Vec<usize> = self.rows_without(&rejections).collect();
        let tests: Vec<u64> = rows
            .iter()
            .map(|&row| product_index(self.row(row).iter().copied(), &counts))
            .collect::<Result<_>>()?;

        let mut rows = rows.into_iter();
        let mut pool = Pool::start(
            &probed.program.executable,
            0,
            &values,
            &import.context.control,
        )?;
        pool.label(Task::Admit, &tests, |_, answer| {
            if let Some(row) = rows.next()
                && answer != Ok(vec![tag::TRUE])
            {
                rejections[row] = Some(Rejected {
                    column: 0,
                    why: Rejection::Precondition,
                });
            }
        })?;
        Ok(rejections)
    }

    fn report(&self, import: &Import, rejections: &[Option<Rejected>]) {
        let mut rejected = Vec::new();
        for (&line, rejection) in self.lines.iter().zip(rejections) {
            let Some(Rejected { column, why }) = *rejection else {
                continue;
            };
            let name = || &self.columns[usize::from(column)].name;
            let reason = match why {
                Rejection::Checker => format!("the checker rejects `{}`", name()),
                Rejection::Fault => {
                    format!(
                        "`{}` cannot be built, or its checker does not return",
                        name()
                    )
                }
                Rejection::Precondition => "the precondition does not hold".into(),
            };
            rejected.push(RejectedRow { line, reason });
        }

        if !rejected.is_empty() {
            import.context.emit(Event::RowsRejected {
                rejected: &rejected,
                rows: self.lines.len(),
            });
        }
    }

    /// Notes in a set which code it was checked against, so that its tests can be run.
    fn tie_to_crate(&self, set: &mut TestSet) {
        set.filtered = true;
        set.recipe = self.plan.recipe();
        match self.plan.subject.routines.first() {
            Some(routine) if self.routine != NO_ROUTINE => {
                set.routine = routine.name.clone();
                set.fingerprint = self.plan.routine_fingerprint(routine);
            }
            _ => {
                set.routine = NO_ROUTINE.into();
                set.fingerprint = self.plan.fingerprint.clone();
            }
        }
    }
}

impl Column {
    fn new(plan: &Plan, name: &str, input: usize) -> Result<Column> {
        Ok(Column {
            name: name.into(),
            input,
            layout: check_buildable(&plan.krate, &plan.subject.inputs[input].ty, name)?,
            values: Names::default(),
        })
    }

    fn is_called(&self, key: &str) -> bool {
        self.name.eq_ignore_ascii_case(key)
    }

    fn describe(&self, probed: &Probed, setting: &Setting) -> Generation {
        let plan = probed.program.plan;
        let input = &plan.subject.inputs[self.input];

        // Calls that reach a value are looked for in this space, so it should be that of the scope.
        let place = Place {
            name: self.name.clone(),
            ..Place::default()
        };
        let limits = Limits {
            scope: setting.scope.max(1),
            bounds: &Bounds::default(),
            sealed: &BTreeSet::new(),
            made: &probed.program.glue.made,
        };
        let at_scope = layout(&plan.krate, &input.ty, &place, &limits);
        let space = &at_scope.as_ref().unwrap_or(&self.layout).space;

        Generation {
            id: Default::default(),
            setting: setting.clone(),
            ty: plan.krate.write(&input.ty, Style::Short),
            schema: self.layout.schema.clone(),
            space: space.to_bytes(),
            checked: !input.checkers.is_empty(),
            outcomes: probed.decisions.outcomes.clone(),
            explored: self.values.count(),
            valid: 0,
            diverged: 0,
            seconds: 0.0,
            fingerprint: plan.fingerprint.clone(),
        }
    }

    /// Stores the values that are `used`, in the order in which they first appear there.
    fn store(
        &self,
        database: &Database,
        described: Generation,
        checked: &Checked,
        used: impl Iterator<Item = u32>,
    ) -> Result<StoredColumn> {
        const UNUSED: u32 = u32::MAX;
        let mut numbers = vec![UNUSED; checked.trace_of.len()];
        let mut kept = Vec::new();
        for value in used {
            if numbers[value as usize] == UNUSED {
                numbers[value as usize] = kept.len() as u32;
                kept.push(value);
            }
        }

        let traced = kept
            .iter()
            .map(|&value| (self.values.get(value), checked.trace(value)));
        let generation = store_values(database, described, traced, Retention::WhileUsed)?;
        let parameter = Parameter {
            name: self.name.clone(),
            generation: generation.id,
            values: generation.valid,
        };
        Ok(StoredColumn { parameter, numbers })
    }
}

/// The flags, completed by what the columns of an exported file say of how its values were made.
fn settings_for(import: &Import, set: &TestSet, suite: &str) -> Settings {
    let setting = &set.setting;
    let has_routine = set.routine != NO_ROUTINE;
    let mut settings = import.settings.clone();

    settings.routines.clear();
    if has_routine {
        settings.routines.push(set.routine.clone());
    }

    // The method and the `via` bounds decide what a value looks like: its fields, or some calls.
    if setting.is_by_calls() {
        settings.method.get_or_insert(Method::Calls);
    } else if setting.has_word("fields") {
        settings.method.get_or_insert(Method::Fields);
    }
    let via_bounds = setting
        .bounds
        .split(' ')
        .filter(|bound| Bounds::is_via(bound));
    settings.bounds.extend(via_bounds.map(String::from));

    // The subject may be only the file's name. It is a type if it has generic arguments, or if the
    // rows are values that repok has exported, which have a method.
    let has_method = setting.method != imported("", suite);
    let subject_is_type = setting.subject.contains('<') || (!has_routine && has_method);
    if settings.types.is_empty() && subject_is_type {
        settings.types.push(setting.subject.clone());
    }
    settings
}

fn first_rejection(row: &[u32], checked: &[Checked]) -> Option<Rejected> {
    for (column, (&value, checked)) in row.iter().zip(checked).enumerate() {
        if let Err(why) = checked.trace_of[value as usize] {
            let column = column as u8;
            return Some(Rejected { column, why });
        }
    }
    None
}

/// The number of each row in the product of the stored values. A row that repeats another is left
/// out.
fn distinct_tests<'r>(
    import: &Import,
    columns: &[StoredColumn],
    rows: impl Iterator<Item = &'r [u32]>,
) -> Result<Vec<u64>> {
    let counts: Vec<u64> = columns
        .iter()
        .map(|column| column.parameter.values)
        .collect();
    let mut seen = HashSet::new();
    let mut tests = Vec::new();
    let mut repeats = 0;
    for row in rows {
        let values = row.iter().zip(columns);
        let values = values.map(|(&value, column)| column.numbers[value as usize]);
        let test = product_index(values, &counts)?;
        if seen.insert(test) {
            tests.push(test);
        } else {
            repeats += 1;
        }
    }

    if repeats > 0 {
        let text = format!("{} that an earlier one has", counted(repeats, "row"));
        import.context.status("Skipping", &text);
    }
    Ok(tests)
}
