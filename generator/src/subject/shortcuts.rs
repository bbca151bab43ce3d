//! Resolves the flags that shorten the search for a subject's type.
//!
//! The user's code in those flags runs on candidates, as a checker does. So it is added to the
//! crate as functions, where its reads are tracked like a checker's.

use super::Subject;
use super::routine::Routine;
use crate::facts::{Declared, Form};
use crate::layout::{Layout, check_buildable};
use crate::parts::Part;
use repok_api::call::Passing;
use repok_api::checker::Checker;
use repok_api::code::{Code, add_helper};
use repok_model::settings::{BY_ORDER, BY_ROUTINE, Settings};
use repok_model::space::{Node, Space};
use repok_model::{Error, Result};
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, FunctionId, RUNTIME};

#[derive(Default)]
pub struct Shortcuts {
    /// The code of `--prune-by`, and the helper function that it has become.
    pub class: Option<(Code, FunctionId)>,
    /// Whether the search is pruned by the branches that each routine takes.
    pub by_branches: bool,
    /// Whether the type holds anything but plain fields, boxes and sequences.
    is_shared: bool,
    /// Whether the clauses of the checkers may be run in another order.
    pub reorders: bool,
    pub facts: Vec<Declared>,
    /// For each computed field: its code with its helper function, and the type that has it.
    pub computed: Vec<((Code, FunctionId), Ty)>,
    /// The input that has the checker of `--structure`.
    pub structure: Option<usize>,
    pub parts: Vec<Part>,
}

impl Shortcuts {
    /// Whether an input is there only to shorten the search for the first.
    pub fn owns(&self, input: usize) -> bool {
        self.structure == Some(input) || self.parts.iter().any(|part| part.input == input)
    }

    /// The user's code that is no checker, each with its helper function.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &(Code, FunctionId)> {
        let computed = self.computed.iter().map(|(function, _)| function);
        self.class.iter().chain(computed)
    }
}

impl Subject {
    /// The parameter whose search a routine's own branches prune. The error says why they prune
    /// none.
    pub fn watched_parameter(&self, routine: &Routine) -> Result<usize, &'static str> {
        let mut parameters = routine.parameters.iter();
        let position = match parameters.position(|parameter| parameter.input == 0) {
            Some(position) if self.shortcuts.by_branches => position,
            _ => return Err("it takes no value of the type"),
        };

        let parameter = &routine.parameters[position];
        if routine.pre.is_some() {
            Err("it has a precondition")
        } else if parameter.passing == Passing::Value {
            Err("it takes its value, and moves what it reads")
        } else if parameter.can_change && self.shortcuts.is_shared {
            Err("it changes a value that holds pointers, cells, maps or another crate's type")
        } else {
            Ok(position)
        }
    }

    /// Whether a routine is run on the search's candidate, and can change it.
    pub(crate) fn changes_candidate(&self, routine: &Routine) -> bool {
        self.watched_parameter(routine)
            .is_ok_and(|position| routine.parameters[position].can_change)
    }

    pub(super) fn add_shortcuts(&mut self, krate: &mut Crate, settings: &Settings) -> Result<()> {
        if !settings.keys.is_empty() && !settings.is_pruned_by(BY_ORDER) {
            let error = Error::usage("--keys means something only to `order`");
            return Err(error.help("use --prune-by order"));
        }
        let Some(flag) = first_flag(settings) else {
            return Ok(());
        };
        let ty = self.type_to_shorten(flag)?;

        self.shortcuts.by_branches = settings.is_pruned_by(BY_ROUTINE);
        self.shortcuts.reorders = settings.reorder;
        let facts = Declared::parse_all(&settings.facts)?;
        if let Some(text) = &settings.prune_by
            && !settings.is_pruned_by(BY_ORDER)
            && !settings.is_pruned_by(BY_ROUTINE)
        {
            self.add_class(krate, &ty, text)?;
        }

        let layout = check_buildable(krate, &ty, "")?;
        self.shortcuts.is_shared = is_shared(&layout.space);
        for fact in &facts {
            if let Form::Computed { field, code } = &fact.form {
                let owner = owner_of_field(fact, field, &layout)?;
                self.add_computed(krate, &ty, owner, code)?;
            }
        }
        self.shortcuts.facts = facts;

        if let Some(text) = &settings.structure {
            self.shortcuts.structure = Some(self.add_checked_input(krate, &ty, text)?);
        }
        for text in &settings.parts {
            let part = Part::parse(text, self.inputs.len())?;
            self.add_checked_input(krate, &ty, &part.checker)?;
            self.shortcuts.parts.push(part);
        }
        Ok(())
    }

    /// The subject's type, if it has a search for `flag` to shorten.
    fn type_to_shorten(&self, flag: &str) -> Result<Ty> {
        match &self.ty {
            Some(ty) if !self.checkers.is_empty() && self.calls.is_none() => Ok(ty.clone()),
            _ => {
                let message =
                    format!("{flag} needs a type that is generated by its fields, from a checker");
                Err(Error::usage(message).help("name one with --type and --checker"))
            }
        }
    }

    /// Adds the function that observes what the code of `--prune-by` makes of a candidate.
    fn add_class(&mut self, krate: &mut Crate, ty: &Ty, text: &str) -> Result<()> {
        let parameters = ["value".to_string()];
        let code = Code::parse(krate, self.home, "--prune-by", text)?;
        code.expect_parameters(&parameters)?;

        let ty = krate.write(ty, Style::Generated);
        let class = code.call(krate, &parameters);
        let source = format!(
            "fn __repok_class(value: &{ty}, __sink: &mut {RUNTIME}::observe::Sink) {{\n    \
             {RUNTIME}::observe::Observe::observe(&{class}, __sink)\n}}\n"
        );

        let function = add_helper(krate, self.home, "class.rs", source)?;
        self.shortcuts.class = Some((code, function));
        Ok(())
    }

    /// Adds the function that computes a field of an `owner` inside a value of `ty`. The user's
    /// code takes the whole value and the owner, or only the owner.
    fn add_computed(&mut self, krate: &mut Crate, ty: &Ty, owner: &Ty, text: &str) -> Result<()> {
        let code = Code::parse(krate, self.home, "--fact", text)?;
        let mut parameters = vec!["value".to_string(), "owner".to_string()];
        if code.expect_parameters(&parameters).is_err() {
            parameters.remove(0);
            code.expect_parameters(&parameters)?;
        }

        // The underscores keep the user's first parameter from hiding the second argument.
        let arguments: Vec<String> = parameters.iter().map(|name| format!("__{name}")).collect();
        let number = self.shortcuts.computed.len();
        let source = format!(
            "fn __repok_computed_{number}(__value: &{}, __owner: &{}) -> i128 {{\n    \
             {} as i128\n}}\n",
            krate.write(ty, Style::Generated),
            krate.write(owner, Style::Generated),
            code.call(krate, &arguments)
        );

        let function = add_helper(krate, self.home, &format!("computed-{number}.rs"), source)?;
        let computed = ((code, function), owner.clone());
        self.shortcuts.computed.push(computed);
        Ok(())
    }

    /// Adds one more input of the subject's type, which has only the checker that `text` gives.
    fn add_checked_input(&mut self, krate: &mut Crate, ty: &Ty, text: &str) -> Result<usize> {
        let checker = Checker::resolve(krate, self.home, ty, text, self.checkers.len())?;
        Ok(self.add_input(ty, vec![checker]))
    }
}

/// The first flag that is given of those that need a checker's search. `--prune-by order` is not
/// among them, since it works on the keys of any parameter.
fn first_flag(settings: &Settings) -> Option<&'static str> {
    let prunes_by_class = settings.prune_by.is_some() && !settings.is_pruned_by(BY_ORDER);
    let flags = [
        ("--prune-by", prunes_by_class),
        ("--fact", !settings.facts.is_empty()),
        ("--structure", settings.structure.is_some()),
        ("--part", !settings.parts.is_empty()),
        ("--reorder", settings.reorder),
    ];
    flags
        .into_iter()
        .find_map(|(flag, is_given)| is_given.then_some(flag))
}

fn is_shared(space: &Space) -> bool {
    let is_keyed = |node: &Node| matches!(node, Node::Keyed { .. });
    space.is_mutable || !space.heaps.is_empty() || space.nodes.iter().any(is_keyed)
}

/// The one type of the crate that has the field which a fact computes.
fn owner_of_field<'a>(fact: &Declared, name: &str, layout: &'a Layout) -> Result<&'a Ty> {
    let [found] = fact.find(layout, name)?[..] else {
        return Err(fact.refuse(&format!("`{name}` is a field of several types or variants")));
    };

    layout.findings.user_at(found.field.owner).ok_or_else(|| {
        fact.refuse(&format!(
            "`{name}` is not a field of one of the crate's types"
        ))
    })
}
