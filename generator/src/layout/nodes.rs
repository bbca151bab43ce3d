//! Turns a type into nodes: one list that describes it, and one beside that with its domains.

use super::made::MAX_TAPES;
use super::{Build, Findings, Limits, Place, build_of};
use crate::bounds::{Bound, float_code};
use repok_model::Result;
use repok_model::schema::{self, Kind, integer_range};
use repok_model::space::{Domain, Exposure, Node, Parts, Space, Variant};
use repok_source::ty::{SMALL_INTEGER, Style, Ty};
use repok_source::{Crate, TypeBody, TypeId};
use std::collections::{BTreeMap, BTreeSet};

/// The most parts that a type may have. A type that keeps growing its own generics has no end of them.
const MAX_NODES: usize = 2000;
const MAX_ARRAY: i128 = 4096;
/// The most values that an argument takes over from one field.
const MAX_HELD: u64 = 64;
/// The first payload inside a value, and that of a parameter which is itself a payload.
const FIRST_PAYLOAD: i128 = 10;
const PARAMETER_PAYLOAD: i128 = 99;
pub(super) struct Builder<'a> {
    pub(super) krate: &'a Crate,
    pub(super) limits: &'a Limits<'a>,
    pub(super) kinds: Vec<Kind>,
    pub(super) keys: Vec<u32>,
    pub(super) space: Space,
    pub(super) findings: Findings,
    pub(super) users: BTreeMap<Ty, u32>,
    /// The nodes that let a shared reference write.
    pub(super) cells: BTreeSet<u32>,
    /// For each heap: its pointers' counter and its objects' type.
    pub(super) heaps: Vec<(Option<&'static str>, Ty)>,
    /// For each heap: the bounds on the values and the length of the first place that points into it.
    pub(super) heap_bounds: BTreeMap<usize, [Option<&'a str>; 2]>,
    /// The sequences and arrays that are a field's own type, each with its item's node.
    pub(super) containers: Vec<(Place, u32, u32)>,
    pub(super) integers: Vec<Integer<'a>>,
    /// The types whose bound on their count has gone to a heap or an arena.
    pub(super) counted: BTreeSet<u32>,
    /// The keyed and the made nodes, each with the node that its tapes are those of.
    pub(super) listed: Vec<(Place, u32, u32)>,
    /// When calls are laid out to reach values of the fields: the domains of the scalars in those, by type.
    pub(super) held: Option<Vec<(String, Domain)>>,
}

pub(super) struct Integer<'a> {
    pub(super) node: u32,
    pub(super) ty: String,
    pub(super) at: At<'a>,
    pub(super) is_non_zero: bool,
}

/// Where a type stands.
#[derive(Clone)]
pub(super) struct At<'a> {
    pub(super) place: Place,
    /// Whether no container of this place lies around the type.
    is_outermost: bool,
    pub(super) is_optional: bool,
    /// The link that an integer here is.
    pub(super) link: Option<&'a Bound>,
}

pub(super) fn product(fields: Vec<u32>, exposure: Exposure) -> Node {
    Node::Product {
        parts: Parts { fields, pool: None },
        exposure,
    }
}

fn sum(variants: Vec<schema::Variant>, exposure: Exposure) -> (Kind, Node) {
    let parts = |variant: &schema::Variant| Parts {
        fields: variant.fields.iter().map(|field| field.1).collect(),
        pool: None,
    };
    let choices = variants
        .iter()
        .zip(0..)
        .map(|(variant, index)| Variant {
            index,
            parts: parts(variant),
        })
        .collect();
    (
        Kind::Enum(variants),
        Node::Sum {
            variants: choices,
            exposure,
        },
    )
}

fn std_variant(path: &str, field: Option<u32>) -> schema::Variant {
    schema::Variant {
        path: path.into(),
        braces: false,
        fields: field.map(|node| ("0".into(), node)).into_iter().collect(),
    }
}

impl<'a> Builder<'a> {
    pub(super) fn new(krate: &'a Crate, limits: &'a Limits<'a>) -> Builder<'a> {
        let (nodes, pools, heaps, arenas) = Default::default();
        let space = Space {
            nodes,
            root: 0,
            pools,
            heaps,
            arenas,
            is_mutable: false,
        };
        let (kinds, findings, users, cells, heaps, containers, integers, counted, listed) =
            Default::default();
        Builder {
            krate,
            limits,
            kinds,
            keys: Vec::new(),
            heap_bounds: BTreeMap::new(),
            held: None,
            space,
            findings,
            users,
            cells,
            heaps,
            containers,
            integers,
            counted,
            listed,
        }
    }

    pub(super) fn root(&mut self, ty: &Ty, place: &Place) -> Result<()> {
        self.space.root = self.node(ty, &self.at(place.clone()))?;
        if let (Ty::Payload, Node::Payload { first }) =
            (ty, &mut self.space.nodes[self.space.root as usize])
        {
            *first = PARAMETER_PAYLOAD;
        }
        self.findings.has_cells = !self.cells.is_empty();
        // What is not built field by field may hold a cell too.
        self.space.is_mutable = self.findings.has_cells
            || !self.findings.made.is_empty()
            || !self.findings.defaults.is_empty();
        Ok(())
    }

    pub(super) fn at(&self, place: Place) -> At<'a> {
        let link = self
            .limits
            .bounds
            .find(&place.owners, &[&place.name])
            .filter(|bound| bound.link().is_some());
        At {
            place,
            is_outermost: true,
            is_optional: false,
            link,
        }
    }

    pub(super) fn push(&mut self, (kind, node): (Kind, Node)) -> u32 {
        self.kinds.push(kind);
        self.space.nodes.push(node);
        self.kinds.len() as u32 - 1
    }

    pub(super) fn node(&mut self, ty: &Ty, at: &At<'a>) -> Result<u32> {
        let (written, place, next) = (
            self.krate.write(ty, Style::Short),
            &at.place,
            |builder: &Self| builder.kinds.len() as u32,
        );
        if self.kinds.len() > MAX_NODES || written.len() > MAX_NODES {
            return Err(place.unbuildable(format!("its type has more than {MAX_NODES} parts")));
        }
        let inside = At {
            is_outermost: false,
            is_optional: false,
            ..at.clone()
        };
        let fixed = || {
            (
                Kind::Fixed("Default::default()".into()),
                product(Vec::new(), Exposure::Open),
            )
        };
        let node = match build_of(self.krate, ty) {
            Build::Scalar
                if *ty == Ty::Payload
                    && self
                        .limits
                        .bounds
                        .find(&place.owners, &[&place.name])
                        .is_none() =>
            {
                (
                    Kind::Scalar(SMALL_INTEGER.into()),
                    Node::Payload {
                        first: FIRST_PAYLOAD,
                    },
                )
            }
            Build::Scalar => {
                self.keys
                    .extend(matches!(ty, Ty::Key(_)).then_some(next(self)));
                self.scalar(&written, at, false)?
            }
            Build::NonZero(name) => {
                let number = self.push((
                    Kind::Scalar(name.clone()),
                    product(Vec::new(), Exposure::Open),
                ));
                (
                    call("NonZero::new", number, ".unwrap()"),
                    self.scalar(&name, at, true)?.1,
                )
            }
            Build::Text => {
                let (min, max) = self.lengths(at)?;
                (
                    Kind::Text,
                    Node::Text {
                        chars: self.domain("char", place)?,
                        min,
                        max,
                    },
                )
            }
            Build::Tuple(items) => {
                let fields = items
                    .iter()
                    .map(|item| self.node(item, at))
                    .collect::<Result<Vec<_>>>()?;
                (Kind::Tuple(fields.clone()), product(fields, Exposure::Open))
            }
            Build::Array(item, &Ty::Constant(len @ 0..=MAX_ARRAY)) => {
                let item = self.node(
                    item,
                    &At {
                        is_optional: false,
                        ..at.clone()
                    },
                )?;
                self.containers.extend(
                    at.is_outermost
                        .then(|| (place.clone(), self.kinds.len() as u32, item)),
                );
                (
                    Kind::Array {
                        item,
                        len: len as u32,
                    },
                    product(vec![item; len as usize], Exposure::Container),
                )
            }
            Build::Array(..) => {
                return Err(place.unbuildable(format!(
                    "the length of `{written}` is not a plain constant up to {MAX_ARRAY}"
                )));
            }
            Build::Boxed(item) => {
                let item = self.node(item, at)?;
                (Kind::Boxed(item), product(vec![item], Exposure::Open))
            }
            Build::Wrapper {
                item,
                function,
                is_cell,
            } => {
                let item = self.node(item, at)?;
                self.cells.extend(is_cell.then_some(next(self)));
                (
                    call(function, item, ""),
                    product(vec![item], Exposure::Open),
                )
            }
            Build::Range {
                item,
                has_start,
                has_end,
                inclusive,
            } => {
                let item = self.node(item, at)?;
                let (start, end) = (has_start.then_some(item), has_end.then_some(item));
                (
                    Kind::Range {
                        start,
                        end,
                        inclusive,
                    },
                    product(start.into_iter().chain(end).collect(), Exposure::Open),
                )
            }
            Build::Sequence { item, vec } => {
                let ((min, max), item) = (self.lengths(at)?, self.node(item, &inside)?);
                self.containers.extend(
                    at.is_outermost
                        .then(|| (place.clone(), self.kinds.len() as u32, item)),
                );
                (
                    Kind::Sequence { item, vec },
                    Node::Sequence { item, min, max },
                )
            }
            Build::Keyed {
                key,
                value,
                repeats,
                ..
            } => self.keyed(key, value, repeats, at)?,
            Build::Pointer {
                form,
                counter,
                target,
            } => self.pointer(form, counter, target, at)?,
            Build::Option(item) => {
                let item = self.node(
                    item,
                    &At {
                        is_optional: true,
                        ..at.clone()
                    },
                )?;
                let (kind, node) = sum(
                    vec![std_variant("None", None), std_variant("Some", Some(item))],
                    Exposure::Container,
                );
                (kind, self.as_one_choice(item, 0).unwrap_or(node))
            }
            Build::Result(ok, error) => {
                let (ok, error) = (self.node(ok, at)?, self.node(error, at)?);
                sum(
                    vec![std_variant("Ok", Some(ok)), std_variant("Err", Some(error))],
                    Exposure::Open,
                )
            }
            Build::Collected(item) => {
                let ((min, max), item) = (self.lengths(at)?, self.node(&item, &inside)?);
                let source = self.push((
                    Kind::Sequence { item, vec: false },
                    Node::Sequence { item, min, max },
                ));
                (call("", source, ""), self.made(ty, source, place))
            }
            Build::Converted(source) => {
                let function = format!(
                    "<_ as From<{}>>::from",
                    self.krate.write(&source, Style::Exported)
                );
                let is_literal = matches!(source, Ty::Scalar(_) | Ty::Key(_));
                let source = self.node(&source, at)?;
                (
                    call(
                        if is_literal { &function } else { "From::from" },
                        source,
                        "",
                    ),
                    self.made(ty, source, place),
                )
            }
            Build::Via(function) => self.via(ty, function, place)?,
            Build::Calls(calls) => self.calls(ty, &calls, place)?,
            Build::Phantom => fixed(),
            Build::Default => {
                self.findings.defaults.push((place.clone(), ty.clone()));
                fixed()
            }
            Build::User(id, arguments) => return self.user(ty, id, arguments, at),
            Build::Impossible => {
                return Err(place.unbuildable(format!("repok cannot make values of `{written}`")));
            }
        };
        Ok(self.push(node))
    }

    fn scalar(&mut self, ty: &str, at: &At<'a>, is_non_zero: bool) -> Result<(Kind, Node)> {
        let mut domain = self.domain(ty, &at.place)?;
        let is_free = self
            .limits
            .bounds
            .find(&at.place.owners, &[&at.place.name])
            .is_none();
        let on_type = self
            .limits
            .bounds
            .find(&[ty.into()], &[])
            .filter(|bound| is_free && bound.link().is_some());
        let at = &At {
            link: at.link.or(on_type),
            ..at.clone()
        };
        if is_non_zero {
            domain = match domain {
                Domain::Range { low: 0, high } => Domain::Range {
                    low: 1,
                    high: high.max(1),
                },
                Domain::Range { low, high } if low > 0 || high < 0 => domain,
                _ => {
                    let all = (0..domain.size().min(MAX_TAPES as u64)).map(|n| domain.nth(n));
                    let values: Vec<i128> = all.filter(|&value| value != 0).collect();
                    if values.is_empty() || domain.size() > MAX_TAPES as u64 {
                        return Err(at.place.unbuildable("its bound must leave out 0".into()));
                    }
                    Domain::List { values }
                }
            };
        }
        if integer_range(ty).is_some() {
            self.integers.push(Integer {
                node: self.kinds.len() as u32,
                ty: ty.into(),
                at: at.clone(),
                is_non_zero,
            });
        }
        Ok((Kind::Scalar(ty.into()), Node::Scalar { domain }))
    }

    /// As in Korat, where a field is null or one of its values, an optional scalar or link is one choice.
    fn as_one_choice(&self, item: u32, wrappers: u32) -> Option<Node> {
        match (&self.kinds[item as usize], &self.space.nodes[item as usize]) {
            (_, Node::Scalar { .. } | Node::Pointer { .. }) => {
                Some(Node::Optional { item, wrappers })
            }
            (Kind::Struct(variant), Node::Product { parts, .. })
                if !variant.braces && parts.fields.len() == 1 =>
            {
                let is_counted = self
                    .users
                    .iter()
                    .any(|(ty, &node)| node == item && self.count_bound(ty).is_some());
                self.as_one_choice(parts.fields[0], wrappers + 1)
                    .filter(|_| !is_counted)
            }
            _ => None,
        }
    }

    fn keyed(
        &mut self,
        key: &Ty,
        value: Option<&Ty>,
        repeats: bool,
        at: &At<'a>,
    ) -> Result<(Kind, Node)> {
        let inside = At {
            is_outermost: false,
            is_optional: false,
            ..at.clone()
        };
        let (min, max) = self.lengths(at)?;
        // `Index.by_id.keys` and `Index.by_id.values` bound the two apart.
        let mut side = |ty: &Ty, name: &str| {
            let owners = at
                .place
                .owners
                .iter()
                .map(|owner| format!("{owner}::{}", at.place.name))
                .collect();
            let own = Place {
                owners,
                name: name.into(),
                ..at.place.clone()
            };
            let is_bound = self.limits.bounds.find(&own.owners, &[name]).is_some();
            self.node(
                ty,
                &if is_bound {
                    At {
                        is_outermost: false,
                        ..self.at(own)
                    }
                } else {
                    inside.clone()
                },
            )
        };
        let (key, value) = (
            side(key, "keys")?,
            value.map(|value| side(value, "values")).transpose()?,
        );
        self.listed
            .push((at.place.clone(), self.kinds.len() as u32, key));
        Ok((
            Kind::Keyed { key, value },
            Node::Keyed {
                key,
                keys: Vec::new(),
                value,
                repeats,
                min,
                max,
            },
        ))
    }

    fn user(&mut self, ty: &Ty, id: TypeId, arguments: &[Ty], at: &At<'a>) -> Result<u32> {
        let (krate, definition) = (self.krate, &self.krate[id]);
        let path = krate.path(&definition.declared);
        // A newtype of an integer is laid out anew at each place, since it may be a link at one and not another.
        let is_index = matches!(&definition.body, TypeBody::Struct(_)) && self.is_integer(ty, 0);
        if let Some(&known) = self
            .users
            .get(ty)
            .filter(|_| !is_index || self.count_bound(ty).is_some())
        {
            return Ok(known);
        }
        if definition.variants().is_empty() {
            let why = format!(
                "`{}` is a union, or an enum with no variant",
                definition.declared.name
            );
            return Err(at.place.unbuildable(why));
        }
        let node = self.push((Kind::Text, product(Vec::new(), Exposure::Open)));
        self.users.insert(ty.clone(), node);
        self.findings.types.insert(id);
        let mut variants = Vec::new();
        for variant in definition.variants() {
            let owners: Vec<String> = variant
                .name
                .iter()
                .map(|name| format!("{path}::{name}"))
                .chain([path.clone()])
                .collect();
            let mut fields = Vec::new();
            for (field, ty) in variant
                .fields
                .iter()
                .zip(krate.field_types(id, arguments, variant))
            {
                let location = Some(krate[definition.declared.file].location(field.offset));
                let mut inner = self.at(Place {
                    owners: owners.clone(),
                    name: field.name.clone(),
                    location,
                });
                if is_index {
                    let on_type = self
                        .limits
                        .bounds
                        .find(&owners, &[])
                        .filter(|bound| bound.link().is_some());
                    let is_bound = self
                        .limits
                        .bounds
                        .find(&at.place.owners, &[&at.place.name])
                        .is_some()
                        || self.limits.bounds.find(&owners, &[&field.name]).is_none()
                            && !at.place.owners.is_empty();
                    let link = at.link.or(inner.link).or(on_type);
                    inner = At {
                        link,
                        place: if is_bound {
                            at.place.clone()
                        } else {
                            inner.place
                        },
                        ..at.clone()
                    };
                }
                fields.push((field.name.clone(), self.node(&ty, &inner)?));
            }
            variants.push(schema::Variant {
                path: definition.path_of(variant),
                braces: variant.braces,
                fields,
            });
        }
        let exposure = if self.limits.sealed.contains(&id) {
            Exposure::Sealed
        } else {
            Exposure::Open
        };
        (self.kinds[node as usize], self.space.nodes[node as usize]) = match definition.body {
            TypeBody::Struct(_) => {
                let only = variants.remove(0);
                let fields = only.fields.iter().map(|field| field.1).collect();
                (Kind::Struct(only), product(fields, exposure))
            }
            _ => sum(variants, exposure),
        };
        Ok(node)
    }

    /// Whether a type is an integer, or a struct that holds one and at most markers beside it.
    fn is_integer(&self, ty: &Ty, depth: u32) -> bool {
        match (build_of(self.krate, ty), ty) {
            (Build::NonZero(_), _) => true,
            (_, Ty::Scalar(name)) => integer_range(name).is_some(),
            (Build::User(id, arguments), _)
                if depth < 4 && self.krate[id].variants().len() == 1 =>
            {
                let mut fields =
                    self.krate
                        .field_types(id, arguments, &self.krate[id].variants()[0]);
                fields.retain(|field| !matches!(build_of(self.krate, field), Build::Phantom));
                matches!(&fields[..], [only] if self.is_integer(only, depth + 1))
            }
            _ => false,
        }
    }

    /// The bound on how many values of one of the crate's types there are.
    pub(super) fn count_bound(&self, ty: &Ty) -> Option<&'a Bound> {
        let Ty::User(id, _) = ty else { return None };
        self.limits
            .bounds
            .find(&[self.krate.path(&self.krate[*id].declared)], &[])
            .filter(|bound| bound.link().is_none())
    }

    fn domain(&self, ty: &str, place: &Place) -> Result<Domain> {
        let (bounds, scope) = (self.limits.bounds, i128::from(self.limits.scope));
        let on_type = bounds.find(&[ty.into()], &[]);
        if let Some(bound) = bounds
            .find(&place.owners, &[&place.name])
            .or(on_type)
            .filter(|bound| bound.link().is_none())
        {
            return bound.domain(ty);
        }
        let own = match (ty, integer_range(ty)) {
            (_, Some((_, high))) => Domain::Range {
                low: 0,
                high: high.min(scope),
            },
            ("bool", _) => Domain::Range { low: 0, high: 1 },
            ("char", _) => Domain::Range {
                low: 'a' as i128,
                high: 'a' as i128 + (scope - 1).clamp(0, 25),
            },
            _ => Domain::List {
                values: (0..=scope).map(|n| float_code(ty, n as f64)).collect(),
            },
        };
        let held: Vec<&Domain> = self
            .held
            .iter()
            .flatten()
            .filter(|held| held.0 == ty)
            .map(|held| &held.1)
            .collect();
        let values = held
            .iter()
            .flat_map(|domain| (0..domain.size().min(MAX_HELD)).map(|n| domain.nth(n)));
        Ok(if held.is_empty() {
            own
        } else {
            Domain::List {
                values: Vec::from_iter(BTreeSet::from_iter(values)),
            }
        })
    }

    fn lengths(&mut self, at: &At) -> Result<(u32, u32)> {
        let bound = at
            .is_outermost
            .then(|| {
                self.limits
                    .bounds
                    .find(&at.place.owners, &[&at.place.name, "len"])
            })
            .flatten();
        bound.map_or(Ok((0, self.limits.scope)), |bound| self.count(bound))
    }

    pub(super) fn count(&mut self, bound: &Bound) -> Result<(u32, u32)> {
        self.findings.largest_bound = self.findings.largest_bound.max(bound.count()?.1);
        bound.count()
    }

    /// These nodes and all below them. Links are not followed.
    pub(super) fn below(&self, from: &[u32]) -> BTreeSet<u32> {
        let (mut queue, mut seen) = (from.to_vec(), BTreeSet::new());
        while let Some(node) = queue.pop() {
            if seen.insert(node) {
                queue.extend(self.space.nodes[node as usize].children());
            }
        }
        seen
    }
}

fn call(function: &str, argument: u32, suffix: &str) -> Kind {
    Kind::Call(schema::Step {
        function: function.into(),
        arguments: vec![(String::new(), argument)],
        suffix: suffix.into(),
    })
}
