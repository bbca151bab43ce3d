//! Lays out a type for the search: its stored description, and its candidates within the bounds.

use crate::bounds::{Bounds, float_code};
use repok_model::schema::{self, Kind, Schema, integer_range};
use repok_model::space::{Domain, Exposure, Node, Parts, Pool, Space, Variant};
use repok_model::{Error, Location, Result};
use repok_source::ty::{SMALL_INTEGER, Style, Ty};
use repok_source::{Crate, TypeBody, TypeId};
use std::collections::{BTreeMap, BTreeSet};

/// The most parts that a type may have. A type that keeps growing its own generics has no end of them.
const MAX_NODES: usize = 2000;
const MAX_ARRAY: i128 = 4096;
/// The first payload inside a value, and that of a parameter which is itself a payload.
const FIRST_PAYLOAD: i128 = 10;
const PARAMETER_PAYLOAD: i128 = 99;
/// Types of the standard library that share or point. Their `Default` would stand for none of their shapes.
const POINTERS: [&str; 9] =
    ["Rc", "Arc", "Weak", "NonNull", "RefCell", "Cell", "UnsafeCell", "Mutex", "RwLock"];

/// How values of a type are made.
pub(crate) enum Build<'a> {
    Scalar,
    Text,
    Tuple(&'a [Ty]),
    Array(&'a Ty, &'a Ty),
    Boxed(&'a Ty),
    Sequence { item: &'a Ty, vec: bool },
    Option(&'a Ty),
    Result(&'a Ty, &'a Ty),
    User(TypeId, &'a [Ty]),
    Phantom,
    Default,
    Impossible,
}

pub(crate) fn build_of(ty: &Ty) -> Build<'_> {
    match (ty, ty.as_std()) {
        (Ty::Scalar(_) | Ty::Payload, _) => Build::Scalar,
        (Ty::Tuple(items), _) => Build::Tuple(items),
        (Ty::Array(item, len), _) => Build::Array(item, len),
        (Ty::User(id, arguments), _) => Build::User(*id, arguments),
        (_, Some(("String", _))) => Build::Text,
        (_, Some(("Box", [Ty::Slice(item)]))) => Build::Sequence { item, vec: false },
        (_, Some(("Box", [item]))) => Build::Boxed(item),
        (_, Some((name @ ("Vec" | "VecDeque"), [item]))) => Build::Sequence { item, vec: name == "Vec" },
        (_, Some(("Option", [item]))) => Build::Option(item),
        (_, Some(("Result", [ok, error]))) => Build::Result(ok, error),
        (_, Some(("PhantomData", _))) => Build::Phantom,
        (_, Some((name, _))) if POINTERS.contains(&name) => Build::Impossible,
        (Ty::Foreign(..), _) => Build::Default,
        _ => Build::Impossible,
    }
}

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
    /// The places that always hold the `Default` of another crate's type.
    pub defaults: Vec<(Place, Ty)>,
    /// The crate's own types that it is made of.
    pub types: BTreeSet<TypeId>,
    /// The most objects or items that a bound asks for.
    pub largest_bound: u32,
}

pub struct Limits<'a> {
    pub scope: u32,
    pub bounds: &'a Bounds,
    /// The types whose fields are read only by tracked code.
    pub sealed: &'a BTreeSet<TypeId>,
}

pub fn layout(krate: &Crate, ty: &Ty, place: &Place, limits: &Limits) -> Result<Layout> {
    let mut builder = Builder {
        krate,
        limits,
        nodes: Vec::new(),
        users: BTreeMap::new(),
        defaults: Vec::new(),
        largest_bound: 0,
    };
    let root = builder.node(ty, place, true)?;
    if let (Ty::Payload, Node::Payload { first }) = (ty, &mut builder.nodes[root as usize].1) {
        *first = PARAMETER_PAYLOAD;
    }
    let pools = builder.assign_pools()?;
    builder.put_finite_variants_first(ty, place)?;
    let types = builder
        .users
        .keys()
        .filter_map(|ty| if let Ty::User(id, _) = ty { Some(*id) } else { None })
        .collect();
    let (kinds, nodes) = builder.nodes.into_iter().unzip();
    let (schema, space) = (Schema { nodes: kinds, root }, Space { nodes, root, pools });
    Ok(Layout { schema, space, defaults: builder.defaults, types, largest_bound: builder.largest_bound })
}

/// A layout for what does not depend on the bounds. The error says why the type cannot be built.
pub fn check_buildable(krate: &Crate, ty: &Ty, name: &str) -> Result<Layout> {
    let place = Place { name: name.into(), ..Place::default() };
    layout(krate, ty, &place, &Limits { scope: 1, bounds: &Bounds::default(), sealed: &BTreeSet::new() })
}

/// The part of a space with at most `size` objects of a type or items of a sequence, and one more value of a
/// scalar than that.
pub fn shrunk(space: &Space, size: u32) -> Space {
    let few = |domain: &mut Domain| {
        *domain = Domain::List {
            values: (0..domain.size().min(u64::from(size) + 1)).map(|n| domain.nth(n)).collect(),
        };
    };
    let mut space = space.clone();
    space.pools.iter_mut().for_each(|pool| *pool = Pool { min: 0, max: pool.max.min(size) });
    for node in &mut space.nodes {
        if let Node::Scalar { domain } | Node::Text { chars: domain, .. } = node {
            few(domain);
        }
        if let Node::Sequence { min, max, .. } | Node::Text { min, max, .. } = node {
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
            .help("build the value in a --with function from parameters that can be built, and name that function as the --routine");
        Error { location: self.location.clone(), ..error }
    }
}

struct Builder<'a> {
    krate: &'a Crate,
    limits: &'a Limits<'a>,
    nodes: Vec<(Kind, Node)>,
    users: BTreeMap<Ty, u32>,
    defaults: Vec<(Place, Ty)>,
    largest_bound: u32,
}

fn product(fields: Vec<u32>, exposure: Exposure) -> Node {
    Node::Product { parts: Parts { fields, pool: None }, exposure }
}

fn sum(variants: Vec<schema::Variant>, exposure: Exposure) -> (Kind, Node) {
    let parts = |variant: &schema::Variant| Parts {
        fields: variant.fields.iter().map(|field| field.1).collect(),
        pool: None,
    };
    let choices =
        variants.iter().zip(0..).map(|(variant, index)| Variant { index, parts: parts(variant) }).collect();
    (Kind::Enum(variants), Node::Sum { variants: choices, exposure })
}

fn std_variant(path: &str, field: Option<u32>) -> schema::Variant {
    schema::Variant {
        path: path.into(),
        braces: false,
        fields: field.map(|node| ("0".into(), node)).into_iter().collect(),
    }
}

impl Builder<'_> {
    /// `outermost` says that no container of this place lies around the type.
    fn node(&mut self, ty: &Ty, place: &Place, outermost: bool) -> Result<u32> {
        let written = self.krate.write(ty, Style::Short);
        if self.nodes.len() > MAX_NODES || written.len() > MAX_NODES {
            return Err(place.unbuildable(format!("its type has more than {MAX_NODES} parts")));
        }
        let node = match build_of(ty) {
            Build::Scalar => {
                let name = if let Ty::Scalar(name) = ty { name } else { SMALL_INTEGER };
                let is_payload =
                    *ty == Ty::Payload && self.limits.bounds.find(&place.owners, &[&place.name]).is_none();
                let node = if is_payload {
                    Node::Payload { first: FIRST_PAYLOAD }
                } else {
                    Node::Scalar { domain: self.domain(name, place)? }
                };
                (Kind::Scalar(name.into()), node)
            }
            Build::Text => {
                let (min, max) = self.lengths(place, outermost)?;
                (Kind::Text, Node::Text { chars: self.domain("char", place)?, min, max })
            }
            Build::Tuple(items) => {
                let fields =
                    items.iter().map(|item| self.node(item, place, outermost)).collect::<Result<Vec<_>>>()?;
                (Kind::Tuple(fields.clone()), product(fields, Exposure::Open))
            }
            Build::Array(item, &Ty::Constant(len @ 0..=MAX_ARRAY)) => {
                let item = self.node(item, place, outermost)?;
                (
                    Kind::Array { item, len: len as u32 },
                    product(vec![item; len as usize], Exposure::Container),
                )
            }
            Build::Array(..) => {
                return Err(place.unbuildable(format!(
                    "the length of `{written}` is not a plain constant up to {MAX_ARRAY}"
                )));
            }
            Build::Boxed(item) => {
                let item = self.node(item, place, outermost)?;
                (Kind::Boxed(item), product(vec![item], Exposure::Open))
            }
            Build::Sequence { item, vec } => {
                let ((min, max), item) = (self.lengths(place, outermost)?, self.node(item, place, false)?);
                (Kind::Sequence { item, vec }, Node::Sequence { item, min, max })
            }
            Build::Option(item) => sum(
                vec![
                    std_variant("None", None),
                    std_variant("Some", Some(self.node(item, place, outermost)?)),
                ],
                Exposure::Container,
            ),
            Build::Result(ok, error) => {
                let (ok, error) = (self.node(ok, place, outermost)?, self.node(error, place, outermost)?);
                sum(vec![std_variant("Ok", Some(ok)), std_variant("Err", Some(error))], Exposure::Open)
            }
            Build::Phantom => (Kind::Fixed("Default::default()".into()), product(Vec::new(), Exposure::Open)),
            Build::Default => {
                self.defaults.push((place.clone(), ty.clone()));
                (Kind::Fixed("Default::default()".into()), product(Vec::new(), Exposure::Open))
            }
            Build::User(id, arguments) => return self.user(ty, id, arguments, place),
            Build::Impossible => return Err(place.unbuildable(format!("repok cannot make a `{written}`"))),
        };
        self.nodes.push(node);
        Ok(self.nodes.len() as u32 - 1)
    }

    fn user(&mut self, ty: &Ty, id: TypeId, arguments: &[Ty], place: &Place) -> Result<u32> {
        if let Some(&known) = self.users.get(ty) {
            return Ok(known);
        }
        let (krate, node) = (self.krate, self.nodes.len() as u32);
        let definition = &krate[id];
        if definition.variants().is_empty() {
            return Err(place.unbuildable(format!(
                "`{}` is a union, or an enum with no variant",
                definition.declared.name
            )));
        }
        self.users.insert(ty.clone(), node);
        self.nodes.push((Kind::Text, product(Vec::new(), Exposure::Open)));
        let mut variants = Vec::new();
        for variant in definition.variants() {
            let path = krate.path(&definition.declared);
            let owners: Vec<String> =
                variant.name.iter().map(|name| format!("{path}::{name}")).chain([path.clone()]).collect();
            let mut fields = Vec::new();
            for (field, ty) in variant.fields.iter().zip(krate.field_types(id, arguments, variant)) {
                let location = Some(krate[definition.declared.file].location(field.offset));
                let place = Place { owners: owners.clone(), name: field.name.clone(), location };
                fields.push((field.name.clone(), self.node(&ty, &place, true)?));
            }
            variants.push(schema::Variant {
                path: definition.path_of(variant),
                braces: variant.braces,
                fields,
            });
        }
        let exposure = if self.limits.sealed.contains(&id) { Exposure::Sealed } else { Exposure::Open };
        self.nodes[node as usize] = match definition.body {
            TypeBody::Struct(_) => {
                let only = variants.remove(0);
                let fields = only.fields.iter().map(|field| field.1).collect();
                (Kind::Struct(only), product(fields, exposure))
            }
            _ => sum(variants, exposure),
        };
        Ok(node)
    }

    fn domain(&self, ty: &str, place: &Place) -> Result<Domain> {
        let (bounds, scope) = (self.limits.bounds, i128::from(self.limits.scope));
        let on_type = bounds.find(&[ty.into()], &[]);
        if let Some(bound) = bounds.find(&place.owners, &[&place.name]).or(on_type) {
            return bound.domain(ty);
        }
        Ok(match (ty, integer_range(ty)) {
            (_, Some((_, high))) => Domain::Range { low: 0, high: high.min(scope) },
            ("bool", _) => Domain::Range { low: 0, high: 1 },
            ("char", _) => Domain::Range { low: 'a' as i128, high: 'a' as i128 + (scope - 1).clamp(0, 25) },
            _ => Domain::List { values: (0..=scope).map(|n| float_code(ty, n as f64)).collect() },
        })
    }

    fn lengths(&mut self, place: &Place, outermost: bool) -> Result<(u32, u32)> {
        let bound =
            outermost.then(|| self.limits.bounds.find(&place.owners, &[&place.name, "len"])).flatten();
        let Some(bound) = bound else { return Ok((0, self.limits.scope)) };
        self.largest_bound = self.largest_bound.max(bound.count()?.1);
        bound.count()
    }

    fn children(&self, node: u32) -> Vec<u32> {
        match &self.nodes[node as usize].1 {
            Node::Product { parts, .. } => parts.fields.clone(),
            Node::Sum { variants, .. } => {
                variants.iter().flat_map(|variant| variant.parts.fields.clone()).collect()
            }
            Node::Sequence { item, .. } => vec![*item],
            _ => Vec::new(),
        }
    }

    fn reaches(&self, from: &[u32], target: u32) -> bool {
        let (mut queue, mut seen) = (from.to_vec(), BTreeSet::new());
        while let Some(node) = queue.pop() {
            if seen.insert(node) {
                queue.extend(self.children(node));
            }
        }
        seen.contains(&target)
    }

    /// Gives a pool to each type that is recursive or has a bound on its count.
    fn assign_pools(&mut self) -> Result<Vec<Pool>> {
        let mut counts = BTreeMap::new();
        for (ty, &node) in &self.users {
            let Ty::User(id, _) = ty else { continue };
            let bound = self.limits.bounds.find(&[self.krate.path(&self.krate[*id].declared)], &[]);
            counts.insert(node, (*id, bound.map(|bound| bound.count()).transpose()?));
        }
        let (mut pools, mut pool_of) = (Vec::new(), BTreeMap::new());
        for (&node, &(id, count)) in &counts {
            let is_recursive = self.reaches(&self.children(node), node);
            // A bound on one type of a cycle must not be undercut by the scope on another.
            let in_cycle = |other: u32| self.reaches(&[node], other) && self.reaches(&[other], node);
            let neighbours = counts
                .iter()
                .filter(|(other, _)| in_cycle(**other))
                .filter_map(|(_, (_, count))| Some((*count)?.1));
            let Some((min, max)) =
                count.or(is_recursive.then(|| (0, neighbours.fold(self.limits.scope, u32::max))))
            else {
                continue;
            };
            self.largest_bound = self.largest_bound.max(count.map_or(0, |count| count.1));
            let pool = Some(*pool_of.entry(id).or_insert_with(|| {
                pools.push(Pool { min, max });
                pools.len() as u32 - 1
            }));
            let mut changed = self.nodes[node as usize].1.clone();
            match &mut changed {
                Node::Product { parts, .. } => parts.pool = pool,
                Node::Sum { variants, .. } => {
                    let counted = variants
                        .iter_mut()
                        .filter(|variant| !is_recursive || self.reaches(&variant.parts.fields, node));
                    counted.for_each(|variant| variant.parts.pool = pool);
                }
                _ => {}
            }
            self.nodes[node as usize].1 = changed;
        }
        Ok(pools)
    }

    /// The search starts each choice at its first variant, so that one must end.
    fn put_finite_variants_first(&mut self, ty: &Ty, place: &Place) -> Result<()> {
        let mut finite = vec![false; self.nodes.len()];
        while finite.contains(&false) {
            let known = finite.clone();
            let ends = |parts: &Parts| parts.fields.iter().all(|&field| known[field as usize]);
            for ((_, node), finite) in self.nodes.iter_mut().zip(&mut finite).filter(|(_, finite)| !**finite)
            {
                *finite = match node {
                    Node::Product { parts, .. } => ends(parts),
                    Node::Sequence { item, min, .. } => *min == 0 || known[*item as usize],
                    Node::Sum { variants, .. } => variants
                        .iter()
                        .position(|variant| ends(&variant.parts))
                        .map(|first| variants[..=first].rotate_right(1))
                        .is_some(),
                    _ => true,
                };
            }
            if finite == known {
                return Err(place.unbuildable(format!(
                    "within the bounds, `{}` has a part with no finite value",
                    self.krate.write(ty, Style::Short)
                )));
            }
        }
        Ok(())
    }
}
