//! Lays out a type for the search: its stored description, and its candidates within the bounds.
//!
//! A layout is two lists of equal length, with one entry in each for every part of the type. The
//! [`Schema`] says what that part is in Rust, so that a value can be shown and stored. The
//! [`Space`] says which choices a search has there. This is the layout of
//! `struct Stack { items: Vec<u8> }` at scope 2:
//!
//! | Node | Schema | Space |
//! |---|---|---|
//! | 0 | the struct `Stack`, whose `items` is node 2 | a product of node 2 |
//! | 1 | a `u8` | one of `0..=2` |
//! | 2 | a `Vec` of node 1 | a sequence of up to 2 of node 1 |

mod builder;
mod drawn;
mod place;
mod small;
mod wide;

pub use drawn::drawn;
pub use place::Place;
pub use small::{scaled, shrunk, with_objects, with_scalars};
pub use wide::{Widened, widened};

use crate::bounds::Bounds;
use builder::Builder;
use repok_model::Result;
use repok_model::schema::{Kind, Schema};
use repok_model::space::{Domain, Node, Space};
use repok_source::ty::{Calls, Ty};
use repok_source::{Crate, TypeId};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct Layout {
    pub schema: Schema,
    pub space: Space,
    pub findings: LayoutFindings,
}

/// What was met while a type was laid out.
#[derive(Clone, Default)]
pub struct LayoutFindings {
    /// The places that always hold the `Default` of another crate's type.
    pub defaults: Vec<(Place, Ty)>,
    /// The crate's own types that it is made of, field by field.
    pub types: BTreeSet<TypeId>,
    /// Those of them that raw pointers lead to.
    pub linked: BTreeSet<TypeId>,
    /// The types that functions make.
    pub made: BTreeSet<Ty>,
    /// The node of each type that sequences of calls make.
    pub sequences: BTreeMap<Ty, u32>,
    /// The node of each of the crate's own types that is made field by field.
    pub users: BTreeMap<Ty, u32>,
    /// Each integer's node, with its type and its place.
    pub integers: Vec<(u32, String, Place)>,
    /// Whether any part lets a shared reference write.
    pub has_cells: bool,
    /// The most objects or items that a bound asks for.
    pub largest_bound: u32,
    /// What was assumed, for the user to know.
    pub assumptions: Vec<String>,
    /// The bounds that would declare what look like an arena's links.
    pub likely_links: Vec<String>,
}

impl LayoutFindings {
    /// The crate's type that a node stands for, if it stands for one.
    pub(crate) fn user_at(&self, node: u32) -> Option<&Ty> {
        let mut users = self.users.iter();
        users.find_map(|(ty, &its_node)| (its_node == node).then_some(ty))
    }
}

/// What a layout depends on, beside the type.
pub struct Limits<'a> {
    pub scope: u32,
    pub bounds: &'a Bounds,
    /// The types whose fields are read only by tracked code.
    pub sealed: &'a BTreeSet<TypeId>,
    /// The worker's list of made types.
    pub made: &'a [Ty],
}

/// Lays out a type that stands at `place`, which is usually a routine's parameter.
pub fn layout(krate: &Crate, ty: &Ty, place: &Place, limits: &Limits) -> Result<Layout> {
    Builder::new(krate, limits).lay_out(ty, place)
}

/// Lays out the calls that may lead to the values of `fields`, which is the layout of the same
/// type by its fields. An argument with no bound takes the scalars that those values hold.
pub fn of_calls(
    krate: &Crate,
    ty: &Ty,
    calls: &Calls,
    fields: (&Schema, &Space),
    limits: &Limits,
) -> Result<Layout> {
    let (schema, space) = fields;
    let held = scalars(schema, space).collect();
    Builder::new(krate, limits).lay_out_reaching_calls(ty, calls, held)
}

/// A layout for what does not depend on the bounds. The error says why the type cannot be built,
/// and calls the value `name`.
pub fn check_buildable(krate: &Crate, ty: &Ty, name: &str) -> Result<Layout> {
    let place = Place {
        name: name.into(),
        ..Place::default()
    };
    with_smallest_limits(|limits| layout(krate, ty, &place, limits))
}

/// The description by which the values of a type are written in a test.
pub fn for_tests(krate: &Crate, ty: &Ty) -> Result<Layout> {
    with_smallest_limits(|limits| {
        let builder = Builder::new(krate, limits).for_tests();
        builder.lay_out(ty, &Place::default())
    })
}

/// As [`check_buildable`], for the calls that reach the values of a type's fields.
pub fn check_callable(krate: &Crate, ty: &Ty, calls: &Calls) -> Result<Layout> {
    let Layout { schema, space, .. } = check_buildable(krate, ty, "")?;
    with_smallest_limits(|limits| of_calls(krate, ty, calls, (&schema, &space), limits))
}

/// The type and the domain of each scalar.
pub fn scalars(schema: &Schema, space: &Space) -> impl Iterator<Item = (String, Domain)> {
    let nodes = schema.nodes.iter().zip(&space.nodes);
    nodes.filter_map(|node| match node {
        (Kind::Scalar(ty), Node::Scalar { domain }) => Some((ty.clone(), domain.clone())),
        _ => None,
    })
}

/// Whether all the values of a type can be listed beforehand, as arguments for making an `outer`.
/// They cannot if the type recurses, holds pointers, or holds an `outer` itself.
pub(crate) fn is_listable(krate: &Crate, ty: &Ty, outer: &Ty) -> bool {
    let Ok(layout) = check_buildable(krate, ty, "") else {
        return false;
    };

    let findings = &layout.findings;
    let by_default = findings.defaults.iter().map(|(_, part)| part);
    let mut parts = findings
        .users
        .keys()
        .chain(&findings.made)
        .chain(by_default);
    let holds_outer = parts.any(|part| part.head() == outer.head());

    layout.space.pools.is_empty() && layout.space.heaps.is_empty() && !holds_outer
}

fn with_smallest_limits(lay_out: impl FnOnce(&Limits) -> Result<Layout>) -> Result<Layout> {
    lay_out(&Limits {
        scope: 1,
        bounds: &Bounds::default(),
        sealed: &BTreeSet::new(),
        made: &[],
    })
}
