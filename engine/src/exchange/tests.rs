//! Imports tests that are given as values, and has the crate's checkers accept and classify them.

use super::{Gathering, Import, TEST_COLUMNS, foreign_set, imported};
use crate::events::{Event, RejectedRow};
use crate::listed::{Names, Rejection, check, product_index, store_values};
use crate::plan::Plan;
use crate::program::Probed;
use repok_data::Database;
use repok_data::rows::Row;
use repok_generator::bounds::Bounds;
use repok_generator::layout::{Layout, Limits, Place, check_buildable, layout};
use repok_harness::{Pool, Project};
use repok_model::cargo::OwnTest;
use repok_model::id::Digest;
use repok_model::observed::tag;
use repok_model::protocol::Task;
use repok_model::settings::{Method, Settings};
use repok_model::suite::{NO_ROUTINE, Parameter, Suite, TestSet};
use repok_model::values::{Generation, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted};
use repok_source::ty::Style;
use serde_json::{Map, Value};
use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

/// The name of the only parameter of values that have no routine.
const VALUE: &str = "value";

#[derive(Default)]
pub(super) struct Valued {
    /// `Some(None)` once it is known that there is no crate.
    project: Option<Option<Rc<Project>>>,
    groups: Vec<Group>,
}

/// The rows of one routine.
struct Group {
    setting: Setting,
    routine: String,
    suite: String,
    /// Without one, each row is kept as its text, in the only column.
    plan: Option<Plan>,
    columns: Vec<Column>,
    /// Row by row, the number of each value.
    numbers: Vec<u32>,
    lines: Vec<u32>,
}

struct Column {
    name: String,
    /// A position among the subject's inputs, and that input's layout.
    input: Option<(usize, Layout)>,
    values: Names,
}

impl Gathering for Valued {
    fn add(&mut self, import: &Import, row: Row) -> Result<()> {
        // A bare value may have fields with the names of the columns.
        let is_bare = row.get("routine").is_none() && import.settings.routines.is_empty();
        let cell = |name| row.text(name).filter(|_| !is_bare);
        let (subject, suite) = import.names(cell);
        let scope = cell("scope")
            .map(|text| {
                text.parse()
                    .map_err(|_| import.refuse(row.line, format!("`{text}` is no scope")))
            })
            .transpose()?;
        let (bounds, method) = (
            cell("bounds").unwrap_or_default(),
            imported(&cell("method").unwrap_or_default(), &suite),
        );
        let setting = Setting {
            subject,
            scope: scope.or(import.settings.scope).unwrap_or(0),
            bounds,
            method,
        };
        let routine = cell("routine")
            .or(import.settings.routines.first().cloned())
            .unwrap_or(NO_ROUTINE.into());
        let known = self
            .groups
            .iter()
            .rposition(|own| own.setting == setting && own.routine == routine);
        if known.is_none() {
            let group = Group::new(
                import,
                self.project(import)?,
                (setting, routine, suite),
                row.line,
            )?;
            self.groups.push(group);
        }
        let (last, inputs) = (
            self.groups.len() - 1,
            row.inputs(if is_bare { &[] } else { TEST_COLUMNS }),
        );
        self.groups[known.unwrap_or(last)]
            .add(inputs, is_bare, row.line)
            .map_err(|why| import.refuse(row.line, why))
    }

    fn store(self: Box<Self>, import: &Import, database: &Database) -> Result<Vec<Suite>> {
        let store = |mut group: Group| {
            group
                .columns
                .iter_mut()
                .for_each(|column| column.values.numbers = Default::default());
            if let Some(plan) = group.plan.take() {
                group.store(import, database, &plan)
            } else {
                group.store_unread(import, database)
            }
        };
        self.groups.into_iter().map(store).collect()
    }
}

impl Valued {
    fn project(&mut self, import: &Import) -> Result<Option<Rc<Project>>> {
        if self.project.is_none() {
            let is_named =
                import.origin.manifest_path.is_some() || import.settings != Settings::default();
            self.project = Some(
                match Project::open(&import.origin, &import.context.control) {
                    Err(_)
                        if !is_named
                            && repok_harness::target_directory(
                                &import.origin,
                                &import.context.control,
                            )
                            .is_err() =>
                    {
                        import.context.warning("there is no crate here, so the tests are stored unchecked and with no classes; --manifest-path names one", None);
                        None
                    }
                    project => Some(Rc::new(project?)),
                },
            );
        }
        Ok(self.project.clone().flatten())
    }
}

impl Group {
    fn new(
        import: &Import,
        project: Option<Rc<Project>>,
        (setting, routine, suite): (Setting, String, String),
        line: u64,
    ) -> Result<Group> {
        let column = |name: &str, input| Column {
            name: name.into(),
            input,
            values: Names::default(),
        };
        let mut group = Group {
            setting,
            routine,
            suite,
            plan: None,
            columns: vec![column(VALUE, None)],
            numbers: Vec::new(),
            lines: Vec::new(),
        };
        let Some(project) = project else {
            return Ok(group);
        };
        let (mut settings, has_routine) = (import.settings.clone(), group.routine != NO_ROUTINE);
        settings.routines = Vec::from_iter(has_routine.then(|| group.routine.clone()));
        settings.method = settings
            .method
            .or(group.setting.is_by_calls().then_some(Method::Calls))
            .or(group.setting.has_word("fields").then_some(Method::Fields));
        settings.bounds.extend(
            group
                .setting
                .bounds
                .split(' ')
                .filter(|bound| Bounds::is_via(bound))
                .map(String::from),
        );
        if settings.types.is_empty()
            && (group.setting.subject.contains('<')
                || (!has_routine && group.setting.method != imported("", &group.suite)))
        {
            settings.types.push(group.setting.subject.clone());
        }
        let plan = Plan::for_import(import.context, &project, &group.setting.subject, settings);
        let plan = plan.map_err(|error| Error {
            message: import.refuse(line, &error.message).message,
            ..error
        })?;
        let parameters = match plan.subject.routines.first().filter(|_| has_routine) {
            Some(routine) => Vec::from_iter(
                routine
                    .parameters
                    .iter()
                    .map(|own| (own.name.as_str(), own.input)),
            ),
            None if plan.subject.ty.is_some() => vec![(VALUE, 0)],
            None => {
                return Err(import.refuse(
                    line,
                    "the row names no routine, and no --routine or --type is given",
                ));
            }
        };
        let laid_out = |(name, input): (&str, usize)| {
            Ok(column(
                name,
                Some((
                    input,
                    check_buildable(&plan.krate, &plan.subject.inputs[input].ty, name)?,
                )),
            ))
        };
        group.columns = parameters
            .into_iter()
            .map(laid_out)
            .collect::<Result<_>>()?;
        Ok(Group {
            plan: Some(plan),
            ..group
        })
    }

    fn add(
        &mut self,
        mut inputs: Map<String, Value>,
        is_bare: bool,
        line: u64,
    ) -> Result<(), String> {
        self.lines.push(line as u32);
        if self.plan.is_none() || (is_bare && !(inputs.len() == 1 && inputs.contains_key(VALUE))) {
            inputs = Map::from_iter([(VALUE.into(), inputs.into())]);
        }
        if let Some(unknown) = inputs.keys().find(|name| {
            self.columns
                .iter()
                .all(|own| !own.name.eq_ignore_ascii_case(name))
        }) {
            let names = Vec::from_iter(self.columns.iter().map(|own| own.name.as_str())).join(", ");
            return Err(format!(
                "`{}` has no parameter `{unknown}`; it takes {names}",
                self.routine
            ));
        }
        for Column {
            name,
            input,
            values,
        } in &mut self.columns
        {
            let value = inputs
                .iter()
                .find(|own| own.0.eq_ignore_ascii_case(name))
                .ok_or_else(|| format!("`{name}` has no value"))?
                .1;
            let tape = input.as_ref().map_or_else(
                || Ok(value.to_string().into()),
                |(_, layout)| layout.schema.tape(value, name),
            )?;
            self.numbers.push(values.number(&tape));
        }
        Ok(())
    }

    fn store_unread(self, import: &Import, database: &Database) -> Result<Suite> {
        let tests = Vec::from_iter(self.columns[0].values.texts().map(|name| OwnTest {
            program: String::new(),
            name,
            is_doctest: false,
            seconds: 0.0,
        }));
        let set = TestSet {
            routine: self.routine,
            ..foreign_set(self.setting, Vec::new(), Some(tests.len() as u64))
        };
        import.put(
            database,
            set,
            (&self.suite, Digest::of(tests.iter().map(|test| &test.name))),
            |set| database.put_own_tests(set, &tests),
        )
    }

    fn store(self, import: &Import, database: &Database, plan: &Plan) -> Result<Suite> {
        let (context, probed, width) = (
            import.context,
            Probed::build(import.context, plan, None)?,
            self.columns.len(),
        );
        plan.note_source(database)?;
        let checked = self
            .columns
            .iter()
            .map(|column| {
                check(
                    context,
                    &probed.program,
                    column.input.as_ref().map_or(0, |own| own.0),
                    &column.values.all,
                )
            })
            .collect::<Result<Vec<_>>>()?;
        let row = |at: usize| &self.numbers[at * width..][..width];
        let mut reasons = Vec::from_iter((0..self.lines.len()).map(|at| {
            row(at)
                .iter()
                .zip(&checked)
                .zip(0u8..)
                .find_map(|((&value, own), column)| {
                    own.trace_of[value as usize].err().map(|why| (column, why))
                })
        }));
        if self.routine != NO_ROUTINE && plan.subject.routines[0].pre.is_some() {
            let number = |at: usize| {
                product_index(
                    row(at)
                        .iter()
                        .zip(&self.columns)
                        .map(|(&value, own)| (value.into(), own.values.all.count())),
                )
            };
            let open = Vec::from_iter((0..reasons.len()).filter(|&at| reasons[at].is_none()));
            let (tests, mut open) = (
                open.iter()
                    .map(|&at| number(at))
                    .collect::<Result<Vec<_>>>()?,
                open.into_iter(),
            );
            let tapes = Vec::from_iter(self.columns.iter().map(|own| &own.values.all));
            Pool::start(&probed.program.executable, 0, &tapes, &context.control)?.label(
                Task::Admit,
                &tests,
                |_, answer| {
                    open.next()
                        .filter(|_| answer != Ok(vec![tag::TRUE]))
                        .into_iter()
                        .for_each(|at| reasons[at] = Some((0, Rejection::Precondition)));
                },
            )?;
        }
        self.list_rejected(import, &reasons);
        let accepted = || {
            (0..reasons.len())
                .filter(|&at| reasons[at].is_none())
                .map(row)
        };
        if accepted().next().is_none() {
            return Err(import.refuse(
                self.lines[0].into(),
                "the checker accepts none of these tests",
            ));
        }
        // Only the values of accepted rows are stored, in the order in which they first appear there.
        let (mut parameters, mut renumbered, mut content) =
            (Vec::new(), Vec::new(), Digest::default());
        for (position, (column, checked)) in self.columns.iter().zip(&checked).enumerate() {
            let (mut numbers, mut kept) = (vec![u32::MAX; checked.trace_of.len()], Vec::new());
            for value in accepted().map(|row| row[position] as usize) {
                if numbers[value] == u32::MAX {
                    numbers[value] = kept.len() as u32;
                    kept.push(value as u32);
                }
            }
            let values = store_values(
                database,
                self.described(&probed, column)?,
                kept.iter()
                    .map(|&value| (column.values.all.get(value.into()), checked.trace(value))),
                false,
            )?;
            content.add(&values.id.0);
            parameters.push(Parameter {
                name: column.name.clone(),
                generation: values.id,
                values: values.valid,
            });
            renumbered.push(numbers);
        }
        let number = |row: &[u32]| {
            product_index(
                row.iter()
                    .zip(&renumbered)
                    .zip(&parameters)
                    .map(|((&value, numbers), own)| (numbers[value as usize].into(), own.values)),
            )
        };
        let (mut members, mut seen) = (
            accepted().map(number).collect::<Result<Vec<u64>>>()?,
            HashSet::new(),
        );
        members.retain(|&test| seen.insert(test));
        if let repeats @ 1.. = accepted().count() - members.len() {
            context.status(
                "Skipping",
                &format!("{} that an earlier one has", counted(repeats as u64, "row")),
            );
        }
        content.add(members.to_bytes());
        let routine = plan
            .subject
            .routines
            .first()
            .filter(|_| self.routine != NO_ROUTINE);
        let set = TestSet {
            routine: routine.map_or(NO_ROUTINE.into(), |routine| routine.name.clone()),
            filtered: true,
            recipe: plan.recipe(),
            fingerprint: routine.map_or(plan.fingerprint.clone(), |routine| {
                plan.routine_fingerprint(routine)
            }),
            ..foreign_set(self.setting.clone(), parameters, None)
        };
        import.put(database, set, (&self.suite, content), |set| {
            database
                .put_test_set(set, members.len() as u64)
                .and_then(|()| database.put_members(&set.id, &members))
        })
    }

    fn described(&self, probed: &Probed, column: &Column) -> Result<Generation> {
        let (plan, (input, small)) = (
            probed.program.plan,
            column
                .input
                .as_ref()
                .ok_or_else(|| Error::bug("a column has no type"))?,
        );
        let (input, place) = (
            &plan.subject.inputs[*input],
            Place {
                name: column.name.clone(),
                ..Place::default()
            },
        );
        // Calls that reach a value are looked for within the space of its scope.
        let limits = Limits {
            scope: self.setting.scope.max(1),
            bounds: &Bounds::default(),
            sealed: &BTreeSet::new(),
            made: &probed.program.glue.made,
        };
        let space = layout(&plan.krate, &input.ty, &place, &limits)
            .map_or_else(|_| small.space.to_bytes(), |own| own.space.to_bytes());
        Ok(Generation {
            id: Default::default(),
            setting: self.setting.clone(),
            ty: plan.krate.write(&input.ty, Style::Short),
            schema: small.schema.clone(),
            space,
            checked: !input.checkers.is_empty(),
            outcomes: probed.decisions.outcomes.clone(),
            explored: column.values.all.count(),
            valid: 0,
            diverged: 0,
            seconds: 0.0,
            fingerprint: plan.fingerprint.clone(),
        })
    }

    fn list_rejected(&self, import: &Import, reasons: &[Option<(u8, Rejection)>]) {
        let mut rejected = Vec::new();
        for (line, (column, why)) in self
            .lines
            .iter()
            .zip(reasons)
            .filter_map(|(line, reason)| Some((line, (*reason)?)))
        {
            let name = self
                .columns
                .get(usize::from(column))
                .map_or("", |own| &own.name);
            let why = match why {
                Rejection::Checker => format!("the checker rejects `{name}`"),
                Rejection::Fault => {
                    format!("`{name}` cannot be built, or its checker does not return")
                }
                Rejection::Precondition => "the precondition does not hold".into(),
            };
            rejected.push(RejectedRow {
                line: *line,
                reason: why,
            });
        }
        if !rejected.is_empty() {
            import.context.emit(Event::RowsRejected {
                rejected: &rejected,
                rows: self.lines.len(),
            });
        }
    }
}
