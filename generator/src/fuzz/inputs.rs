//! What can be drawn for each routine, and how a test is read and measured.

use crate::glue::UnbuiltSteps;
use crate::layout::{Layout, drawn};
use crate::subject::Subject;
use repok_api::build::{Build, build_of};
use repok_api::step::{Step, Steps};
use repok_model::Result;
use repok_model::schema::{Kind, Schema, integer_range};
use repok_model::space::{Domain, Node, NodeId, Space};
use repok_model::value::{Head, Term};
use repok_model::values::Test;
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId};
use std::collections::{BTreeMap, BTreeSet};

/// The size of a call, which is about that of five characters.
const CALL_SIZE: u64 = 20;
const ITEM_SIZE: u64 = 4;

/// The values of all the parameters of a subject.
pub struct Inputs {
    schema: Schema,
    pub(super) space: Space,
    /// For each routine, the node of each parameter.
    parameters: Vec<Vec<NodeId>>,
    /// For each node, how deep calls must nest in its values. `None` if it has no value.
    depths: Vec<Option<u32>>,
    /// The routine that makes the same call as a step. A step is a variant of a node.
    step_routines: BTreeMap<(NodeId, u32), usize>,
    /// The function that each routine calls, and that each step does if it calls one.
    functions: Vec<FunctionId>,
    step_functions: BTreeMap<(NodeId, u32), FunctionId>,
}

/// How much a test holds.
#[derive(Clone, Copy, Default)]
pub struct Measure {
    /// Roughly, how much there is to read.
    pub size: u64,
    /// The length of its longest text or list.
    pub longest: usize,
    /// The magnitude of its largest integer.
    pub largest: u128,
    /// Whether a signed integer is in the outer half of its range, where a difference overflows.
    pub is_near_limit: bool,
}

impl Inputs {
    /// The `unbuilt` steps are never drawn, since they make no value.
    pub fn new(krate: &Crate, subject: &Subject, unbuilt: &[UnbuiltSteps]) -> Result<Inputs> {
        let Layout {
            schema,
            space,
            findings,
        } = drawn(krate, subject.input_types())?;

        let input_nodes = space.nodes[space.root as usize].children();
        let mut parameters = Vec::new();
        for routine in &subject.routines {
            let nodes = (routine.parameters.iter()).map(|parameter| input_nodes[parameter.input]);
            parameters.push(nodes.collect());
        }

        let mut inputs = Inputs {
            schema,
            space,
            parameters,
            depths: Vec::new(),
            step_routines: BTreeMap::new(),
            functions: subject.routines.iter().map(|it| it.function).collect(),
            step_functions: BTreeMap::new(),
        };
        for (ty, &node) in &findings.sequences {
            inputs.match_steps_to_routines(krate, subject, ty, node);
        }
        for steps in unbuilt {
            inputs.remove(findings.sequences[steps.ty], steps);
        }
        inputs.find_depths();
        Ok(inputs)
    }

    /// Whether each of a routine's parameters has a value.
    pub fn can_call(&self, routine: usize) -> bool {
        self.depth_of_all(&self.parameters[routine]).is_some()
    }

    /// For each parameter of a routine, the space of its values.
    pub fn spaces(&self, routine: usize) -> Vec<Space> {
        let rooted = |&root: &NodeId| Space {
            root,
            ..self.space.clone()
        };
        self.parameters[routine].iter().map(rooted).collect()
    }

    /// For each parameter of a routine, how a test writes its values.
    pub fn schemas(&self, routine: usize) -> Vec<Schema> {
        let rooted = |&root: &NodeId| Schema {
            root,
            ..self.schema.clone()
        };
        self.parameters[routine].iter().map(rooted).collect()
    }

    pub fn measure(&self, test: &Test) -> Measure {
        self.measure_terms(&self.terms(test))
    }

    /// The crate's functions that a test calls to make its arguments.
    pub fn makers(&self, test: &Test) -> Vec<FunctionId> {
        let mut functions = Vec::new();
        for argument in self.terms(test) {
            argument.walk(&mut |part| {
                if let Head::Variant(index) = part.head {
                    functions.extend(self.function_of_step(part.node, index));
                }
            });
        }
        functions
    }

    /// The same for all the tests of a routine.
    pub fn all_makers(&self, routine: usize) -> BTreeSet<FunctionId> {
        let mut nodes = BTreeSet::new();
        let mut pending = self.parameters[routine].clone();
        while let Some(node) = pending.pop() {
            if nodes.insert(node) {
                pending.extend(self.schema.nodes[node as usize].parts());
                if let &Node::Calls { first, later, .. } = self.node(node) {
                    nodes.extend([first, later]);
                }
            }
        }

        let steps = self.step_functions.iter();
        let used = steps.filter(|((node, _), _)| nodes.contains(node));
        used.map(|(_, &function)| function).collect()
    }

    /// Whether a test that was drawn for another version of the crate is one of these too.
    pub fn has(&self, test: &Test) -> bool {
        let mut parameters = self.parameters[test.routine].iter().zip(&test.tapes);
        parameters.all(|(&node, tape)| Term::read(&self.space, node, tape).is_some())
    }

    /// Each call by which a test makes its arguments, as a test of the function that it calls. If
    /// the making fails, one of these shows which call is to blame.
    pub fn calls_within(&self, test: &Test) -> Vec<Test> {
        let mut sequences = Vec::new();
        let arguments = self.terms(test);
        for argument in &arguments {
            argument.walk(&mut |part| {
                if part.head == Head::Calls {
                    sequences.push(part);
                }
            });
        }

        let mut calls = Vec::new();
        for sequence in sequences {
            calls.extend((0..sequence.parts.len()).filter_map(|last| self.call_at(sequence, last)));
        }
        calls
    }

    pub(super) fn parameters(&self, routine: usize) -> &[NodeId] {
        &self.parameters[routine]
    }

    pub(super) fn function(&self, routine: usize) -> FunctionId {
        self.functions[routine]
    }

    pub(super) fn function_of_step(&self, node: NodeId, variant: u32) -> Option<FunctionId> {
        self.step_functions.get(&(node, variant)).copied()
    }

    /// Whether a scalar is an integer. A `NonZero` has no primitive's name.
    pub(super) fn is_integer(&self, node: NodeId) -> bool {
        (self.primitive(node)).is_none_or(|name| integer_range(name).is_some())
    }

    pub(super) fn node(&self, node: NodeId) -> &Node {
        &self.space.nodes[node as usize]
    }

    /// The name of a node's primitive type, if it has one.
    pub(super) fn primitive(&self, node: NodeId) -> Option<&str> {
        match &self.schema.nodes[node as usize] {
            Kind::Scalar(name) => Some(name),
            _ => None,
        }
    }

    pub(super) fn depth(&self, node: NodeId) -> Option<u32> {
        self.depths[node as usize]
    }

    /// The greatest depth of some nodes, if each has a value.
    pub(super) fn depth_of_all(&self, nodes: &[NodeId]) -> Option<u32> {
        let mut nodes = nodes.iter();
        nodes.try_fold(0, |deepest, &node| Some(deepest.max(self.depth(node)?)))
    }

    /// The arguments of a test that was made from this space.
    pub(super) fn terms(&self, test: &Test) -> Vec<Term> {
        let parameters = self.parameters[test.routine].iter().zip(&test.tapes);
        parameters
            .map(|(&node, tape)| Term::read(&self.space, node, tape).expect("the tape fits"))
            .collect()
    }

    pub(super) fn test(&self, routine: usize, arguments: &[Term]) -> Test {
        let tapes = arguments.iter().map(|term| term.tape(&self.space));
        Test {
            routine,
            tapes: tapes.collect(),
        }
    }

    pub(super) fn measure_terms(&self, arguments: &[Term]) -> Measure {
        let mut measure = Measure::default();
        let mut add = |term: &Term| match &term.head {
            Head::Number(number) => {
                let bits = i128::BITS - number.unsigned_abs().leading_zeros();
                measure.size += 1 + u64::from(bits) + u64::from(*number < 0);
                if self.is_integer(term.node) {
                    measure.largest = measure.largest.max(number.unsigned_abs());
                    measure.is_near_limit |= matches!(self.node(term.node),
                        Node::Scalar { domain: Domain::Range { low: low @ ..0, .. } }
                        if number.unsigned_abs() >= low.unsigned_abs() / 2);
                }
            }
            Head::Text(text) => {
                measure.size += text.chars().map(char_size).sum::<u64>();
                measure.longest = measure.longest.max(text.chars().count());
            }
            Head::Items => {
                measure.size += ITEM_SIZE * term.parts.len() as u64;
                measure.longest = measure.longest.max(term.parts.len());
            }
            Head::Variant(_) => measure.size += CALL_SIZE,
            _ => {}
        };

        for argument in arguments {
            argument.walk(&mut add);
        }
        measure
    }

    /// The step at a position of a sequence, on the value that those before it have made.
    fn call_at(&self, sequence: &Term, position: usize) -> Option<Test> {
        let step = &sequence.parts[position];
        let Head::Variant(index) = step.head else {
            return None;
        };
        let routine = *self.step_routines.get(&(step.node, index))?;

        let mut arguments = step.parts.clone();
        if position > 0 {
            let mut receiver = sequence.clone();
            receiver.parts.truncate(position);
            arguments.insert(0, receiver);
        }
        Some(self.test(routine, &arguments))
    }

    /// `node` is that of `ty`, which sequences of calls make.
    fn match_steps_to_routines(&mut self, krate: &Crate, subject: &Subject, ty: &Ty, node: NodeId) {
        let Build::Calls(calls) = build_of(krate, ty) else {
            return;
        };
        let (Ok(steps), &Node::Calls { first, later, .. }) =
            (Steps::of(krate, ty, &calls), self.node(node))
        else {
            return;
        };

        let routine_of = |step: &Step| {
            let receiver = step.receiver.map(|_| ty);
            let types = || (receiver.into_iter()).chain(step.parameters.iter().map(|p| &p.ty));
            // A lent reference has the same tape as its owner.
            subject.routines.iter().position(|routine| {
                Some(routine.function) == step.function()
                    && routine.law.is_none()
                    && (routine.call.parameter_types().map(Ty::dereferenced))
                        .eq(types().map(Ty::dereferenced))
            })
        };
        let constructors = (0..).map(|index| (first, index)).zip(&steps.constructors);
        let methods = (1..).map(|index| (later, index)).zip(&steps.methods);
        for (variant, step) in constructors.chain(methods) {
            if let Some(function) = step.function() {
                self.step_functions.insert(variant, function);
            }
            if let Some(routine) = routine_of(step) {
                self.step_routines.insert(variant, routine);
            }
        }
    }

    fn remove(&mut self, node: NodeId, steps: &UnbuiltSteps) {
        let &Node::Calls { first, later, .. } = self.node(node) else {
            return;
        };
        for (choice, positions) in [(first, &steps.constructors), (later, &steps.methods)] {
            if let Node::Sum { variants, .. } = &mut self.space.nodes[choice as usize] {
                for &position in positions.iter().rev() {
                    variants.remove(position);
                }
            }
        }
    }

    /// A type may be made from others that are made from it, so this goes on until nothing changes.
    fn find_depths(&mut self) {
        self.depths = vec![None; self.space.nodes.len()];
        loop {
            let nodes = self.space.nodes.iter();
            let depths: Vec<_> = nodes.map(|node| self.least_depth(node)).collect();
            if depths == self.depths {
                return;
            }
            self.depths = depths;
        }
    }

    fn least_depth(&self, node: &Node) -> Option<u32> {
        match node {
            Node::Product { parts, .. } => self.depth_of_all(&parts.fields),
            Node::Sum { variants, .. } => variants
                .iter()
                .filter_map(|variant| self.depth_of_all(&variant.parts.fields))
                .min(),
            Node::Calls { first, .. } => Some(1 + self.depth(*first)?),
            // A collection can be empty.
            _ => Some(0),
        }
    }
}

fn char_size(c: char) -> u64 {
    match c {
        'a' | '0' | '1' => 3,
        '!'..='~' => 4,
        _ => 8,
    }
}
