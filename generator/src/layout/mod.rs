//! Lays out a type for the search: its stored description, and its candidates within the bounds.

mod arenas;
mod build;
mod made;
mod nodes;
mod objects;

pub(crate) use build::{Build, build_of, holds_cell, string};

use crate::bounds::Bounds;
use repok_model::schema::Schema;
use repok_model::space::{Domain, Node, Pool, Space};
use repok_model::{Error, Location, Result};
use repok_source::ty::Ty;
use repok_source::{Crate, TypeId};
use std::collections::BTreeSet;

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
    builder.link_arenas()?;
    builder.finish_heaps()?;
    builder.assign_pools()?;
    builder.put_finite_variants_first(ty, place)?;
    builder.list_tapes()?;
    let schema = Schema { nodes: builder.kinds, root: builder.space.root, keys: builder.keys };
    Ok(Layout { schema, space: builder.space, findings: builder.findings })
}

/// A layout for what does not depend on the bounds. The error says why the type cannot be built.
pub fn check_buildable(krate: &Crate, ty: &Ty, name: &str) -> Result<Layout> {
    let place = Place { name: name.into(), ..Place::default() };
    layout(
        krate,
        ty,
        &place,
        &Limits { scope: 1, bounds: &Bounds::default(), sealed: &BTreeSet::new(), made: &[] },
    )
}

/// Whether all the values of a type can be listed beforehand, as arguments for making an `outer`.
pub(crate) fn is_listable(krate: &Crate, ty: &Ty, outer: &Ty) -> bool {
    check_buildable(krate, ty, "").is_ok_and(|Layout { space, findings, .. }| {
        let parts = findings.defaults.iter().map(|(_, part)| part.head());
        let mut parts = parts.chain(findings.types.iter().map(|&id| Ty::User(id, Vec::new())));
        space.pools.is_empty() && space.heaps.is_empty() && parts.all(|part| part != outer.head())
    })
}

/// A small space like this one: at most `size` objects of a type or items of a sequence, and one more value of a
/// scalar than that.
pub fn shrunk(space: &Space, size: u32) -> Space {
    let most = space.pools.iter().chain(space.heaps.iter().map(|heap| &heap.count)).map(|pool| pool.max);
    let lengths = space
        .nodes
        .iter()
        .filter_map(|node| if let Node::Sequence { max, .. } = node { Some(*max) } else { None });
    let largest = most.chain(lengths).max().unwrap_or(0);
    let few = |domain: &mut Domain| {
        // One value that may count the objects has to shrink with them, or no candidate would be valid.
        *domain = if domain.size() == 1 && (i128::from(size)..=i128::from(largest)).contains(&domain.nth(0)) {
            Domain::Range { low: 1, high: size.into() }
        } else {
            Domain::List {
                values: (0..domain.size().min(u64::from(size) + 1)).map(|n| domain.nth(n)).collect(),
            }
        };
    };
    let mut space = space.clone();
    for pool in space.pools.iter_mut().chain(space.heaps.iter_mut().map(|heap| &mut heap.count)) {
        *pool = Pool { min: 0, max: pool.max.min(size) };
    }
    for node in &mut space.nodes {
        if let Node::Scalar { domain } | Node::Text { chars: domain, .. } = node {
            few(domain);
        }
        if let Node::Keyed { keys, .. } = node {
            keys.truncate(size as usize + 1);
        }
        if let Node::Calls { constructors, methods, depth, .. } = node {
            [constructors, methods].into_iter().for_each(|tapes| tapes.truncate(4 * size as usize));
            *depth = size.min(*depth).min(2);
        }
        if let Node::Made { tapes, .. } = node {
            tapes.truncate(4 * size as usize);
        }
        if let Node::Sequence { min, max, .. } | Node::Text { min, max, .. } | Node::Keyed { min, max, .. } =
            node
        {
            (*min, *max) = (0, size.min(*max));
        }
    }
    space
}

impl Place {
    /// As in `Node.key`.
    pub fn label(&self) -> String {
        let owner = self.owners.first().and_then(|owner| owner.rsplit("::").next());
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
        Error { location: self.location.clone(), ..error }
    }
}
