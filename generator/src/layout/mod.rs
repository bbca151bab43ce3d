//! Lays out a type for the search: its stored description, and its candidates within the bounds.

mod arenas;
mod made;
mod nodes;
mod objects;
mod small;
mod wide;

pub use repok_api::build::{Build, build_of, holds_cell, string};

pub use small::{scaled, shrunk, with_objects, with_scalars};
pub use wide::widened;

use crate::bounds::Bounds;
use repok_model::schema::{Kind, Schema};
use repok_model::space::{Domain, Node, Space};
use repok_model::{Error, Location, Result};
use repok_source::ty::{Calls, Ty};
use repok_source::{Crate, TypeId};
use std::collections::{BTreeMap, BTreeSet};

/// A field or a parameter.
#[derive(Clone, Default)]
pub struct Place {
    /// The names by which a bound may call its type, its variant or its routine.
    pub owners: Vec<String>,
    pub name: String,
    pub location: Option<Location>,
}

#[derive(Clone)]
pub struct Layout {
    pub schema: Schema,
    pub space: Space,
    pub findings: Findings,
}

/// What was met while a type was laid out.
#[derive(Clone, Default)]
pub struct Findings {
    /// The places that always hold the `Default` of another crate's type.
    pub defaults: Vec<(Place, Ty)>,
    /// The crate's own types that it is made of, field by field.
    pub types: BTreeSet<TypeId>,
    /// Those of them that raw pointers lead to.
    pub linked: BTreeSet<TypeId>,
    /// The types that functions make.
    pub made: BTreeSet<Ty>,
    /// The node of each of the crate's own types.
    pub users: BTreeMap<Ty, u32>,
    /// Each integer's node, with its type and its place.
    pub integers: Vec<(u32, String, Place)>,
    pub has_cells: bool,
    /// The most objects or items that a bound asks for.
    pub largest_bound: u32,
    /// What was assumed, for the user to know.
    pub assumptions: Vec<String>,
    /// The bounds that would declare what look like an arena's links.
    pub likely_links: Vec<String>,
}

pub struct Limits<'a> {
    pub scope: u32,
    pub bounds: &'a Bounds,
    /// The types whose fields are read only by tracked code.
    pub sealed: &'a BTreeSet<TypeId>,
    /// The worker's list of made types.
    pub made: &'a [Ty],
}

pub fn layout(krate: &Crate, ty: &Ty, place: &Place, limits: &Limits) -> Result<Layout> {
    let mut builder = nodes::Builder::new(krate, limits);
    builder.root(ty, place)?;
    finish(builder, ty, place)
}

/// The calls that may lead to the values of `fields`. An argument with no bound takes the scalars of those too.
pub fn of_calls(
    krate: &Crate,
    ty: &Ty,
    calls: &Calls,
    fields: (&Schema, &Space),
    limits: &Limits,
) -> Result<Layout> {
    let mut builder = nodes::Builder::new(krate, limits);
    builder.held = Some(scalars(fields.0, fields.1).collect());
    let root = builder.calls(ty, calls, &Place::default())?;
    builder.space.root = builder.push(root);
    finish(builder, ty, &Place::default())
}

/// The same, for what depends neither on the bounds nor on the fields.
pub fn check_callable(krate: &Crate, ty: &Ty, calls: &Calls) -> Result<Layout> {
    let Layout { schema, space, .. } = check_buildable(krate, ty, "")?;
    let limits = Limits {
        scope: 1,
        bounds: &Bounds::default(),
        sealed: &BTreeSet::new(),
        made: &[],
    };
    of_calls(krate, ty, calls, (&schema, &space), &limits)
}

/// The type and the domain of each scalar.
pub fn scalars(schema: &Schema, space: &Space) -> impl Iterator<Item = (String, Domain)> {
    schema
        .nodes
        .iter()
        .zip(&space.nodes)
        .filter_map(|node| match node {
            (Kind::Scalar(ty), Node::Scalar { domain }) => Some((ty.clone(), domain.clone())),
            _ => None,
        })
}

fn finish(mut builder: nodes::Builder, ty: &Ty, place: &Place) -> Result<Layout> {
    let integers = builder
        .integers
        .iter()
        .map(|integer| (integer.node, integer.ty.clone(), integer.at.place.clone()));
    builder.findings.integers = integers.collect();
    builder.link_arenas()?;
    builder.finish_heaps()?;
    builder.assign_pools()?;
    builder.put_finite_variants_first(ty, place)?;
    builder.list_tapes()?;
    let schema = Schema {
        nodes: builder.kinds,
        root: builder.space.root,
        keys: builder.keys,
    };
    Ok(Layout {
        schema,
        space: builder.space,
        findings: Findings {
            users: builder.users,
            ..builder.findings
        },
    })
}

/// A layout for what does not depend on the bounds. The error says why the type cannot be built.
pub fn check_buildable(krate: &Crate, ty: &Ty, name: &str) -> Result<Layout> {
    let place = Place {
        name: name.into(),
        ..Place::default()
    };
    layout(
        krate,
        ty,
        &place,
        &Limits {
            scope: 1,
            bounds: &Bounds::default(),
            sealed: &BTreeSet::new(),
            made: &[],
        },
    )
}

/// Whether all the values of a type can be listed beforehand, as arguments for making an `outer`.
pub(crate) fn is_listable(krate: &Crate, ty: &Ty, outer: &Ty) -> bool {
    check_buildable(krate, ty, "").is_ok_and(
        |Layout {
             space, findings, ..
         }| {
            let parts = findings.defaults.iter().map(|(_, part)| part.head());
            let mut parts = parts.chain(findings.types.iter().map(|&id| Ty::User(id, Vec::new())));
            space.pools.is_empty()
                && space.heaps.is_empty()
                && parts.all(|part| part != outer.head())
        },
    )
}

impl Place {
    /// As in `Node.key`.
    pub fn label(&self) -> String {
        let owner = self
            .owners
            .first()
            .and_then(|owner| owner.rsplit("::").next());
        owner
            .into_iter()
            .chain([self.name.as_str()])
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(".")
    }

    pub fn unbuildable(&self, why: String) -> Error {
        let error = Error::usage(format!("cannot build values of `{}`: {why}", self.label()))
            .help("name a function that builds the type, as in --bound 'Type=via(Type::new)'; or use --method calls");
        Error {
            location: self.location.clone(),
            ..error
        }
    }
}
