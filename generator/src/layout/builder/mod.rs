//! Builds a layout in two stages.
//!
//! First it walks the type, and adds a node for each part. A node comes after those of its parts,
//! except that each of the crate's types gets its node beforehand, so that it can hold itself.
//!
//! Then come the passes that need to see all nodes: they turn integers into links, bound the
//! objects, make sure that a search can start, and list the values that functions are called on.
//!
//! The numbers of the nodes are stored with a suite, so the order in which they are added matters.

mod arenas;
mod containers;
mod heaps;
mod made;
mod pools;
mod scalars;
mod steps;
mod tapes;
mod users;

use super::{Layout, LayoutFindings, Limits, Place};
use crate::bounds::{Bound, Count};
use repok_api::build::{Build, build_of};
use repok_model::schema::{self, Kind, Schema};
use repok_model::space::{Domain, Exposure, Node, Parts, Space, Variant};
use repok_model::{Error, Result};
use repok_source::Crate;
use repok_source::ty::{Calls, Coverage, Style, Ty};
use std::collections::{BTreeMap, BTreeSet};

/// The most parts that a type may have. One that keeps growing its own generics has no end of them.
const MAX_NODES: usize = 2000;
/// The most keys that a set can be drawn from, and the most calls that a function is tried on.
const MAX_TAPES: usize = 100_000;
/// The value of a parameter that is itself a payload, which differs from those inside a value.
const PARAMETER_PAYLOAD: i128 = 99;

pub(super) struct Builder<'a> {
    krate: &'a Crate,
    limits: &'a Limits<'a>,
    /// How the schema names the crate's items.
    style: Style,
    coverage: Coverage,
    /// When values are drawn, no bound tells places apart, so each type has just one node.
    drawn_nodes: BTreeMap<Ty, u32>,
    /// When calls are laid out to reach values of the fields: the scalars in those, by type.
    held: Option<Vec<(String, Domain)>>,
    /// The made types whose arguments the walk is inside.
    being_made: Vec<Ty>,

    // The layout so far.
    kinds: Vec<Kind>,
    keys: Vec<u32>,
    space: Space,
    findings: LayoutFindings,

    // What the walk notes for the passes.
    /// The nodes that let a shared reference write.
    cells: BTreeSet<u32>,
    /// One for each heap of the space.
    pointees: Vec<Pointee<'a>>,
    containers: Vec<Container>,
    integers: Vec<Integer<'a>>,
    listings: Vec<Listing>,
    /// The nodes of the types whose bound on their count has gone to a heap or an arena.
    counted: BTreeSet<u32>,
}

/// Where a type stands. All the layers of `Option<Vec<u8>>` in one field have the same place.
#[derive(Clone)]
struct At<'a> {
    place: Place,
    /// Whether no container of this place lies around the type. A bound on the place's `len` is
    /// for the outermost container only.
    is_outermost: bool,
    /// Whether the type is inside an `Option`, so that a link needs no null of its own.
    is_optional: bool,
    /// The bound that makes an integer here a link.
    link: Option<&'a Bound>,
}

/// What the pointers into one heap lead to.
struct Pointee<'a> {
    ty: Ty,
    /// `Rc` or `Arc`, if the objects are counted.
    counter: Option<&'static str>,
    /// The text of the bounds on the values and on the length, at the first place that points here.
    bounds: [Option<&'a str>; 2],
}

/// A sequence or an array that is a field's own type, and so could be an arena.
#[derive(Clone)]
struct Container {
    place: Place,
    node: u32,
    item: u32,
}

/// An integer, which could be a link.
struct Integer<'a> {
    node: u32,
    ty: String,
    at: At<'a>,
    is_non_zero: bool,
}

/// A node that chooses among all the values of another node: a set among its keys, or a made value
/// among its lists of arguments.
struct Listing {
    place: Place,
    node: u32,
    source: u32,
}

impl<'a> Builder<'a> {
    pub(super) fn new(krate: &'a Crate, limits: &'a Limits<'a>) -> Builder<'a> {
        Builder {
            krate,
            limits,
            style: Style::Stored,
            coverage: Coverage::Exhaustive,
            drawn_nodes: BTreeMap::new(),
            held: None,
            being_made: Vec::new(),
            kinds: Vec::new(),
            keys: Vec::new(),
            space: Space {
                nodes: Vec::new(),
                root: 0,
                pools: Vec::new(),
                heaps: Vec::new(),
                arenas: Vec::new(),
                is_mutable: false,
            },
            findings: LayoutFindings::default(),
            cells: BTreeSet::new(),
            pointees: Vec::new(),
            containers: Vec::new(),
            integers: Vec::new(),
            listings: Vec::new(),
            counted: BTreeSet::new(),
        }
    }

    /// Has the schema name each of the crate's items by its path.
    pub(super) fn for_tests(mut self) -> Builder<'a> {
        self.style = Style::Qualified;
        self
    }

    /// Lays out a type whose values are drawn. It needs none of the passes, which serve a search.
    pub(super) fn lay_out_drawn(mut self, ty: &Ty) -> Result<Layout> {
        self.coverage = Coverage::Drawn;
        let root = self.add(ty, &self.at(Place::default()))?;
        Ok(self.into_layout(root))
    }

    pub(super) fn lay_out(mut self, ty: &Ty, place: &Place) -> Result<Layout> {
        let root = self.add(ty, &self.at(place.clone()))?;
        if let (Ty::Payload, Node::Payload { first }) = (ty, self.node_mut(root)) {
            *first = PARAMETER_PAYLOAD;
        }

        // What is not built field by field may hold a cell too.
        let findings = &mut self.findings;
        findings.has_cells = !self.cells.is_empty();
        self.space.is_mutable =
            findings.has_cells || !findings.made.is_empty() || !findings.defaults.is_empty();

        self.finish(root, ty, place)
    }

    /// `held` has the type and the domain of each scalar in the values that are to be reached.
    pub(super) fn lay_out_reaching_calls(
        mut self,
        ty: &Ty,
        calls: &Calls,
        held: Vec<(String, Domain)>,
    ) -> Result<Layout> {
        self.held = Some(held);

        let place = Place::default();
        let root = self.add_calls(ty, calls, &place)?;
        self.finish(root, ty, &place)
    }

    fn finish(mut self, root: u32, ty: &Ty, place: &Place) -> Result<Layout> {
        self.space.root = root;
        for integer in &self.integers {
            let found = (integer.node, integer.ty.clone(), integer.at.place.clone());
            self.findings.integers.push(found);
        }

        // A bound on a type's count goes to the first of these three that has a use for it.
        self.link_arenas()?;
        self.finish_heaps()?;
        self.assign_pools()?;

        self.put_finite_variants_first(ty, place)?;
        self.list_tapes()?;

        Ok(self.into_layout(root))
    }

    fn into_layout(self, root: u32) -> Layout {
        Layout {
            schema: Schema {
                nodes: self.kinds,
                root,
                keys: self.keys,
            },
            space: Space { root, ..self.space },
            findings: self.findings,
        }
    }

    /// Adds the nodes of a type, and gives the one that stands for the whole of it.
    fn add(&mut self, ty: &Ty, at: &At<'a>) -> Result<u32> {
        if let Some(&node) = self.drawn_nodes.get(ty) {
            return Ok(node);
        }

        let node = self.add_anew(ty, at)?;
        if self.coverage == Coverage::Drawn {
            self.drawn_nodes.insert(ty.clone(), node);
        }
        Ok(node)
    }

    fn add_anew(&mut self, ty: &Ty, at: &At<'a>) -> Result<u32> {
        let place = &at.place;
        let written = self.krate.write(ty, Style::Short);

        // Where values are drawn, the types have been limited already.
        let is_too_large = self.kinds.len() > MAX_NODES || written.len() > MAX_NODES;
        if is_too_large && self.coverage == Coverage::Exhaustive {
            return Err(place.unbuildable(format!("its type has more than {MAX_NODES} parts")));
        }

        match build_of(self.krate, ty) {
            Build::Scalar => self.add_scalar(ty, &written, at),
            Build::NonZero(integer) => self.add_non_zero(&integer, at),
            Build::Text => self.add_text(Kind::Text, at),
            Build::Literal => self.add_text(Kind::Literal, at),

            Build::Tuple(items) => self.add_tuple(items, at),
            Build::Array(item, len) => self.add_array(item, len, &written, at),
            Build::Sequence { item, vec } => {
                self.add_sequence(item, at, |item| Kind::Sequence { item, vec })
            }
            Build::Keyed {
                key,
                value,
                repeats,
                ..
            } => self.add_keyed(key, value, repeats, at),
            Build::Option(item) => self.add_option(item, at),
            Build::Result(ok, error) => self.add_result(ok, error, at),

            Build::Boxed(item) => {
                let item = self.add(item, at)?;
                Ok(self.push_product(Kind::Boxed(item), vec![item]))
            }
            Build::Wrapper {
                item,
                function,
                is_cell,
            } => {
                let item = self.add(item, at)?;
                let wrapper = self.push_product(call_on(function, item, ""), vec![item]);
                if is_cell {
                    self.cells.insert(wrapper);
                }
                Ok(wrapper)
            }
            Build::Range {
                item,
                has_start,
                has_end,
                inclusive,
            } => {
                let item = self.add(item, at)?;
                let start = has_start.then_some(item);
                let end = has_end.then_some(item);
                let kind = Kind::Range {
                    start,
                    end,
                    inclusive,
                };
                Ok(self.push_product(kind, start.into_iter().chain(end).collect()))
            }

            Build::Pointer {
                form,
                counter,
                target,
            } => self.add_pointer(form, counter, target, at),
            Build::User(id, arguments) => self.add_user(ty, id, arguments, at),

            Build::Collected(item) => self.add_collected(ty, &item, at),
            Build::Converted(source) => self.add_converted(ty, &source, at),
            Build::Lent { mutable, owner } => self.add_lent(ty, mutable, &owner, at),
            Build::Via(function) => self.add_via(ty, function, place),
            Build::Calls(calls) => self.add_calls(ty, &calls, place),

            Build::Phantom => Ok(self.push_fixed("Default::default()")),
            Build::Default => {
                self.findings.defaults.push((place.clone(), ty.clone()));
                Ok(self.push_fixed("Default::default()"))
            }
            Build::Impossible => {
                Err(place.unbuildable(format!("repok cannot make values of `{written}`")))
            }
        }
    }

    /// Where the whole type of a field or a parameter stands.
    fn at(&self, place: Place) -> At<'a> {
        At {
            link: as_link(self.bound_on(&place)),
            place,
            is_outermost: true,
            is_optional: false,
        }
    }

    fn push(&mut self, kind: Kind, node: Node) -> u32 {
        self.kinds.push(kind);
        self.space.nodes.push(node);
        self.kinds.len() as u32 - 1
    }

    fn push_product(&mut self, kind: Kind, fields: Vec<u32>) -> u32 {
        self.push(kind, product(fields, Exposure::Open))
    }

    /// Adds a node that has one value, which this expression makes.
    fn push_fixed(&mut self, expression: &str) -> u32 {
        self.push_product(Kind::Fixed(expression.into()), Vec::new())
    }

    fn node(&self, id: u32) -> &Node {
        &self.space.nodes[id as usize]
    }

    fn node_mut(&mut self, id: u32) -> &mut Node {
        &mut self.space.nodes[id as usize]
    }

    /// These nodes and all below them. Links are not followed.
    fn below(&self, from: &[u32]) -> BTreeSet<u32> {
        reachable(from.to_vec(), |node| self.node(node).children())
    }

    /// Whether `part` is the node `whole`, or lies below it.
    fn holds(&self, whole: u32, part: u32) -> bool {
        self.below(&[whole]).contains(&part)
    }

    fn is_recursive(&self, node: u32) -> bool {
        self.below(&self.node(node).children()).contains(&node)
    }

    // Each of these lookups marks the bounds that it finds as used.

    /// The bound on a place, as in `Node.key=…`.
    fn bound_on(&self, place: &Place) -> Option<&'a Bound> {
        self.limits.bounds.find(&place.owners, &[&place.name])
    }

    /// The bound on the length at a place, as in `Heap.data.len=…`.
    fn bound_on_length(&self, place: &Place) -> Option<&'a Bound> {
        self.limits
            .bounds
            .find(&place.owners, &[&place.name, "len"])
    }

    /// The bound on a whole type, as in `u8=…`.
    fn bound_on_type(&self, name: &str) -> Option<&'a Bound> {
        self.limits.bounds.find(&[name.into()], &[])
    }

    /// The bound on how many values of one of the crate's types there are, as in `Node=5`.
    fn bound_on_count(&self, ty: &Ty) -> Option<&'a Bound> {
        let Ty::User(id, _) = ty else { return None };
        let path = self.krate.path(&self.krate[*id].declared);
        self.bound_on_type(&path)
            .filter(|bound| bound.link().is_none())
    }

    /// A bound as a count, which is noted if it is the largest.
    fn count(&mut self, bound: &Bound) -> Result<Count> {
        let count = bound.count()?;
        self.findings.largest_bound = self.findings.largest_bound.max(count.max);
        Ok(count)
    }

    /// The lengths of a text or a container.
    fn lengths(&mut self, at: &At) -> Result<Count> {
        if at.is_outermost
            && let Some(bound) = self.bound_on_length(&at.place)
        {
            return self.count(bound);
        }
        Ok(Count::up_to(self.limits.scope))
    }

    /// The bound on the count of a type, or of the one inside its wrappers, for a heap or an arena
    /// to keep to. No pool gets that bound then.
    fn take_count(&mut self, mut ty: &Ty) -> Result<Option<Count>> {
        while let Build::Wrapper { item, .. } = build_of(self.krate, ty) {
            ty = item;
        }
        let Some(bound) = self.bound_on_count(ty) else {
            return Ok(None);
        };

        self.counted.extend(self.findings.users.get(ty));
        self.count(bound).map(Some)
    }
}

impl<'a> At<'a> {
    /// Where the items of a container stand.
    fn inside(&self) -> At<'a> {
        At {
            is_outermost: false,
            is_optional: false,
            ..self.clone()
        }
    }
}

/// The error for a set or a made value whose keys or arguments cannot be listed beforehand.
fn not_listable(place: &Place) -> Error {
    let why = "the keys of a set and the arguments of a function must not hold links or recurse";
    place.unbuildable(why.into())
}

/// The bound, if it declares a link.
fn as_link(bound: Option<&Bound>) -> Option<&Bound> {
    bound.filter(|bound| bound.link().is_some())
}

/// The nodes in `pending`, and all that `next` leads to from those in any number of steps.
fn reachable(mut pending: Vec<u32>, next: impl Fn(u32) -> Vec<u32>) -> BTreeSet<u32> {
    let mut seen = BTreeSet::new();
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            pending.extend(next(node));
        }
    }
    seen
}

fn product(fields: Vec<u32>, exposure: Exposure) -> Node {
    Node::Product {
        parts: Parts { fields, pool: None },
        exposure,
    }
}

/// The choice among the variants of an enum.
fn sum(variants: &[schema::Variant], exposure: Exposure) -> Node {
    let choices = variants.iter().zip(0..);
    let choices = choices.map(|(variant, index)| alternative(index, &variant.fields));
    Node::Sum {
        variants: choices.collect(),
        exposure,
    }
}

fn alternative(index: u32, fields: &[(String, u32)]) -> Variant {
    let parts = Parts {
        fields: nodes_of(fields),
        pool: None,
    };
    Variant { index, parts }
}

/// The nodes of a schema's fields or arguments, without their texts.
fn nodes_of(fields: &[(String, u32)]) -> Vec<u32> {
    fields.iter().map(|&(_, node)| node).collect()
}

/// A value that is written as `function(argument)`, followed by `suffix`.
fn call_on(function: &str, argument: u32, suffix: &str) -> Kind {
    Kind::Call(schema::Step {
        function: function.into(),
        arguments: vec![(String::new(), argument)],
        suffix: suffix.into(),
    })
}
