//! Lays out the types that functions make. All their lists of arguments are written out beforehand.

use super::Place;
use super::nodes::{Builder, product};
use repok_api::call::{Call, Passing, gives};
use repok_model::Result;
use repok_model::schema::{Kind, Step};
use repok_model::space::{Domain, Exposure, Node, Parts, Variant};
use repok_source::FunctionId;
use repok_source::ty::{Calls, Style, Ty};

/// The most keys that a set can be drawn from, and the most calls that a function is tried on.
pub(super) const MAX_TAPES: usize = 100_000;
/// The most calls that are made to reach a value of the fields.
const REACHING_DEPTH: u32 = 64;

impl Builder<'_> {
    pub(super) fn made(&mut self, ty: &Ty, source: u32, place: &Place) -> Node {
        self.listed
            .push((place.clone(), self.kinds.len() as u32, source));
        Node::Made {
            tapes: Vec::new(),
            dedup_key: self.dedup_key(ty),
        }
    }

    pub(super) fn via(
        &mut self,
        ty: &Ty,
        function: FunctionId,
        place: &Place,
    ) -> Result<(Kind, Node)> {
        let krate = self.krate;
        let name = if let Ty::User(id, _) = ty {
            krate.path(&krate[*id].declared)
        } else {
            krate.write(&ty.head(), Style::Exported)
        };
        self.limits.bounds.find(&[name], &[]);
        let call = Call::making(krate, function, ty).map_err(|why| place.unbuildable(why))?;
        let step = self.step(ty, function, &call, place)?;
        let fields: Vec<u32> = step.arguments.iter().map(|argument| argument.1).collect();
        let source = self.push((Kind::Tuple(fields.clone()), product(fields, Exposure::Open)));
        Ok((Kind::Call(step), self.made(ty, source, place)))
    }

    /// The value's tape is a constructor's number and arguments, then for each method its number from 1 and its
    /// arguments, and then 0.
    pub(super) fn calls(&mut self, ty: &Ty, calls: &Calls, place: &Place) -> Result<(Kind, Node)> {
        let (krate, first_node) = (self.krate, self.kinds.len());
        let mut steps = |functions: &[FunctionId]| -> Result<Vec<Step>> {
            let step = |&function: &FunctionId| {
                let call = Call::of(krate, function, Some(ty), &[])
                    .map_err(|why| place.unbuildable(why))?;
                self.step(ty, function, &call, place)
            };
            functions.iter().map(step).collect()
        };
        let (mut constructors, methods) = (steps(&calls.constructors)?, steps(&calls.methods)?);
        let default = format!("<{}>::default", krate.write(ty, Style::Exported));
        constructors.extend(calls.has_default.then(|| Step {
            function: default,
            ..Step::default()
        }));
        // A call cannot give each position a payload of its own, and two values show which went where.
        for node in self.space.nodes[first_node..]
            .iter_mut()
            .filter(|_| self.held.is_none())
        {
            if let Node::Payload { first } = *node {
                *node = Node::Scalar {
                    domain: Domain::Range {
                        low: first,
                        high: first + 1,
                    },
                };
            }
        }
        let mut choice = |steps: &[Step], first: u32| {
            let parts = |step: &Step| Parts {
                fields: step.arguments.iter().map(|argument| argument.1).collect(),
                pool: None,
            };
            let variants = steps
                .iter()
                .zip(first..)
                .map(|(step, index)| Variant {
                    index,
                    parts: parts(step),
                })
                .collect();
            self.push((
                Kind::Tuple(Vec::new()),
                Node::Sum {
                    variants,
                    exposure: Exposure::Open,
                },
            ))
        };
        let sources = [choice(&constructors, 0), choice(&methods, 1)];
        self.listed
            .extend(sources.map(|source| (place.clone(), self.kinds.len() as u32, source)));
        let node = Node::Calls {
            constructors: Vec::new(),
            methods: Vec::new(),
            first: sources[0],
            later: sources[1],
            depth: if self.held.is_some() {
                REACHING_DEPTH
            } else {
                self.limits.scope
            },
            dedup_key: self.dedup_key(ty),
        };
        Ok((
            Kind::Calls {
                constructors,
                methods,
            },
            node,
        ))
    }

    fn step(&mut self, ty: &Ty, function: FunctionId, call: &Call, place: &Place) -> Result<Step> {
        let (krate, mut arguments) = (self.krate, Vec::new());
        let receiver = call
            .parameters
            .first()
            .filter(|first| first.0 == "self")
            .map(|first| first.1);
        for (name, passing, parameter) in &call.parameters[usize::from(receiver.is_some())..] {
            let place = Place {
                owners: vec![krate.full_name(function)],
                name: name.clone(),
                ..place.clone()
            };
            arguments.push((
                passing.prefix().to_string(),
                self.node(parameter, &self.at(place))?,
            ));
        }
        let gives_value =
            receiver != Some(Passing::Mutable) && (receiver.is_none() || gives(call, ty));
        let suffix = match call
            .output
            .as_std()
            .filter(|_| gives_value && call.output.head() != ty.head())
        {
            Some(("Option", _)) => ".unwrap()",
            Some(_) => ".ok().unwrap()",
            None => "",
        };
        let function = match receiver {
            Some(passing) if call.trait_ty.is_some() => {
                let value = self.push((
                    Kind::Fixed("value".into()),
                    product(Vec::new(), Exposure::Open),
                ));
                arguments.insert(0, (passing.prefix().into(), value));
                call.path(krate, function, Style::Exported)
            }
            Some(_) => {
                let (name, start) = (
                    &krate[function].declared.name,
                    if gives_value { "value = " } else { "" },
                );
                format!(
                    "{start}value.{name}{}",
                    call.turbofish(krate, Style::Exported)
                )
            }
            None => call.path(krate, function, Style::Exported),
        };
        Ok(Step {
            function,
            arguments,
            suffix: suffix.into(),
        })
    }

    fn dedup_key(&mut self, ty: &Ty) -> u32 {
        self.findings.made.insert(ty.clone());
        self.limits
            .made
            .iter()
            .position(|made| made == ty)
            .unwrap_or(0) as u32
    }

    /// Lists the keys of each set and the arguments of each function, inner ones first.
    pub(super) fn list_tapes(&mut self) -> Result<()> {
        self.listed.sort_by_key(|listed| listed.1);
        for (place, node, source) in &self.listed {
            let is_endless = |&part: &u32| {
                matches!(
                    self.space.nodes[part as usize],
                    Node::Pointer { .. } | Node::Index { .. }
                ) || part == *node
                    || self
                        .below(&self.space.nodes[part as usize].children())
                        .contains(&part)
            };
            if self.below(&[*source]).iter().any(is_endless) {
                return Err(place.unbuildable(
                    "the keys of a set and the arguments of a function must not hold links or recurse".into(),
                ));
            }
            let mut all = self.space.tapes(*source, MAX_TAPES).ok_or_else(|| {
                let why = format!(
                    "there are more than {} keys or arguments to make it from",
                    repok_model::grouped(MAX_TAPES as u64)
                );
                place
                    .unbuildable(why)
                    .help("lower --scope, or narrow it with --bound")
            })?;
            match &mut self.space.nodes[*node as usize] {
                Node::Keyed { keys, .. } => {
                    *keys = {
                        all.sort();
                        all
                    }
                }
                Node::Made { tapes, .. } => *tapes = all,
                Node::Calls { constructors, .. } if constructors.is_empty() => *constructors = all,
                Node::Calls { methods, .. } => *methods = all,
                _ => {}
            }
        }
        Ok(())
    }
}
