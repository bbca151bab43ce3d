//! Adds the nodes of the types that functions make.
//!
//! A search cannot look into such a value, so the whole of it is one choice. The arguments have
//! nodes too, but only so that all their values can be listed beforehand.

use super::{At, Builder, Listing, alternative, call_on, nodes_of};
use crate::bounds::Count;
use crate::layout::Place;
use repok_api::build::is_borrowed_for_ever;
use repok_api::step::{Step, Steps};
use repok_model::Result;
use repok_model::schema::{self, Kind};
use repok_model::space::{Domain, Exposure, Node};
use repok_source::FunctionId;
use repok_source::ty::{Calls, Coverage, Style, Ty};

/// The most calls that are made to reach a value of the fields.
const REACHING_DEPTH: u32 = 64;

impl<'a> Builder<'a> {
    /// Adds a type that is collected from a sequence of items.
    pub(super) fn add_collected(&mut self, ty: &Ty, item: &Ty, at: &At<'a>) -> Result<u32> {
        let Count { min, max } = self.lengths(at)?;
        let item = self.add(item, &at.inside())?;

        let kind = Kind::Sequence { item, vec: false };
        let items = self.push(kind, Node::Sequence { item, min, max });
        Ok(self.push_made(ty, call_on("", items, ""), items, &at.place))
    }

    /// Adds a type that is made from a `source` by `From`.
    pub(super) fn add_converted(&mut self, ty: &Ty, source: &Ty, at: &At<'a>) -> Result<u32> {
        // A bare number does not tell the compiler which impl of `From` is meant.
        let function = match source {
            Ty::Scalar(_) | Ty::Key(_) => {
                let source = self.krate.write(source, self.style);
                format!("<_ as From<{source}>>::from")
            }
            _ => "From::from".into(),
        };

        let source = self.add(source, at)?;
        Ok(self.push_made(ty, call_on(&function, source, ""), source, &at.place))
    }

    /// Adds a reference into an `owner`. It is written as a leak, which is right wherever it stands.
    pub(super) fn add_lent(
        &mut self,
        ty: &Ty,
        mutable: bool,
        owner: &Ty,
        at: &At<'a>,
    ) -> Result<u32> {
        let borrow = if mutable { "&mut " } else { "&" };
        let to_target = if ty.arguments() == [owner] { "" } else { "*" };
        // The writer of tests makes a variable of each leak that is borrowed anew.
        let prefix = if is_borrowed_for_ever(self.krate, owner) {
            "Box::leak(Box::new(".into()
        } else {
            format!("{borrow}{to_target}*Box::leak(Box::new(")
        };

        let owner = self.add(owner, at)?;
        let kind = Kind::Call(schema::Step {
            function: String::new(),
            arguments: vec![(prefix, owner)],
            suffix: "))".into(),
        });
        Ok(self.push_made(ty, kind, owner, &at.place))
    }

    /// Adds a type that one call of a function makes.
    pub(super) fn add_via(&mut self, ty: &Ty, function: FunctionId, place: &Place) -> Result<u32> {
        let krate = self.krate;

        // The `via` bound has done its work already. Looking it up marks it as used.
        self.bound_on_type(&match ty {
            Ty::User(id, _) => krate.path(&krate[*id].declared),
            _ => krate.write(&ty.head(), Style::Stored),
        });

        let step = Step::via(krate, ty, function).map_err(|why| place.unbuildable(why))?;
        let step = self.add_step(ty, &step, place)?;

        let fields = nodes_of(&step.arguments);
        let arguments = self.push_product(Kind::Tuple(fields.clone()), fields);
        Ok(self.push_made(ty, Kind::Call(step), arguments, place))
    }

    /// Adds a type that a constructor and then some methods make.
    ///
    /// A value's tape is the constructor's number and its arguments, then for each method its
    /// number from 1 and its arguments, and then 0.
    pub(super) fn add_calls(&mut self, ty: &Ty, calls: &Calls, place: &Place) -> Result<u32> {
        let steps = Steps::of(self.krate, ty, calls).map_err(|why| place.unbuildable(why))?;

        // A drawn argument may be of the type itself, which then needs its node beforehand.
        let mut reserved = None;
        if self.coverage == Coverage::Drawn {
            let node = self.push_fixed("");
            self.drawn_nodes.insert(ty.clone(), node);
            reserved = Some(node);
        }

        let first_node = self.kinds.len();
        let constructors = self.add_steps(ty, &steps.constructors, place)?;
        let methods = self.add_steps(ty, &steps.methods, place)?;

        let is_reaching = self.held.is_some();
        if !is_reaching {
            give_payloads_two_values(&mut self.space.nodes[first_node..]);
        }

        let first = self.push_choice_of_step(&constructors, 0);
        let later = self.push_choice_of_step(&methods, 1);
        let states = Node::Calls {
            constructors: Vec::new(),
            methods: Vec::new(),
            first,
            later,
            depth: if is_reaching {
                REACHING_DEPTH
            } else {
                self.limits.scope
            },
            dedup_key: self.note_made(ty),
        };
        let kind = Kind::Calls {
            constructors,
            methods,
        };
        let node = reserved.unwrap_or_else(|| self.push_fixed(""));
        self.kinds[node as usize] = kind;
        *self.node_mut(node) = states;
        self.findings.sequences.insert(ty.clone(), node);

        for source in [first, later] {
            self.listings.push(Listing {
                place: place.clone(),
                node,
                source,
            });
        }
        Ok(node)
    }

    /// Adds the node that chooses among the values of `source`, and makes a `ty` of that.
    fn push_made(&mut self, ty: &Ty, kind: Kind, source: u32, place: &Place) -> u32 {
        if self.coverage == Coverage::Drawn {
            return self.push_product(kind, vec![source]);
        }

        let made = Node::Made {
            tapes: Vec::new(),
            dedup_key: self.note_made(ty),
        };
        let node = self.push(kind, made);

        self.listings.push(Listing {
            place: place.clone(),
            node,
            source,
        });
        node
    }

    /// Notes that functions make a type, and gives its position in the worker's list of those.
    fn note_made(&mut self, ty: &Ty) -> u32 {
        self.findings.made.insert(ty.clone());

        let position = self.limits.made.iter().position(|made| made == ty);
        position.unwrap_or(0) as u32
    }

    /// Adds the node whose values are all the calls of these steps, numbered from `first_index`.
    fn push_choice_of_step(&mut self, steps: &[schema::Step], first_index: u32) -> u32 {
        let numbered = steps.iter().zip(first_index..);
        let variants = numbered.map(|(step, index)| alternative(index, &step.arguments));

        let choice = Node::Sum {
            variants: variants.collect(),
            exposure: Exposure::Open,
        };
        self.push(Kind::Tuple(Vec::new()), choice)
    }
}

/// Arguments are listed before it is known where in a value they end up, so a payload cannot be
/// numbered by its position. Two values are enough to show which went where.
fn give_payloads_two_values(nodes: &mut [Node]) {
    for node in nodes {
        if let Node::Payload { first } = *node {
            let domain = Domain::Range {
                low: first,
                high: first + 1,
            };
            *node = Node::Scalar { domain };
        }
    }
}
