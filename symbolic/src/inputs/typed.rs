//! The inputs of a routine, from the types of its parameters and their bounds.

use super::feeder::{Feeder, NULL, OWN, WIDE_BYTES};
use super::{Alternative, Assignment, Feed, Inputs, Slot, Variables};
use crate::Imprecision;
use crate::term::Terms;
use repok_model::schema::{Kind, Schema, Step};
use repok_model::space::{Domain, Hold, Node, Space};
use rustc_hash::FxHashMap;

const MOST_ALTERNATIVES: usize = 1024;

pub struct Parameter {
    pub name: String,
    pub schema: Schema,
    pub space: Space,
}

pub(crate) struct Typed<'a> {
    pub(super) parameters: &'a [Parameter],
    /// For each node of each parameter: whether code looks at the value while it is built. Its choices cannot wait.
    pub(super) is_eager: Vec<Vec<bool>>,
    pub(super) slots: Vec<About>,
    pub(super) numbers: FxHashMap<(Option<Slot>, u64), Slot>,
    pub(super) variables: Variables,
    /// Whether the last input, if it passed a bound, might not with other values of its unread parts.
    pub(crate) may_fit_otherwise: bool,
}

pub(super) struct About {
    pub(super) parent: Option<Slot>,
    pub(super) name: String,
    pub(super) parameter: usize,
    pub(super) node: u32,
    pub(super) role: Role,
}

/// What a slot is to its node.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Whole,
    /// Which character of a text is not ASCII.
    Wide,
    /// One character of a text.
    Letter,
    /// One call after the constructor.
    Method,
}

impl<'a> Typed<'a> {
    pub(crate) fn new(parameters: &'a [Parameter]) -> Typed<'a> {
        let is_eager = parameters.iter().map(eager_nodes).collect();
        Typed {
            parameters,
            is_eager,
            slots: Vec::new(),
            numbers: FxHashMap::default(),
            variables: Variables::default(),
            may_fit_otherwise: false,
        }
    }

    pub(super) fn about(&self, slot: Slot) -> (&About, &'a Kind, &'a Node) {
        let about = &self.slots[slot.0 as usize];
        let Parameter { schema, space, .. } = &self.parameters[about.parameter];
        (
            about,
            &schema.nodes[about.node as usize],
            &space.nodes[about.node as usize],
        )
    }
}

fn eager_nodes(Parameter { schema, space, .. }: &Parameter) -> Vec<bool> {
    let is_looked_at = |own: (&Kind, &Node)| match own {
        (_, Node::Keyed { .. } | Node::Made { .. } | Node::Calls { .. })
        | (Kind::Call(_), Node::Scalar { .. }) => true,
        (kind, _) => matches!(kind, Kind::Scalar(ty) if ty == "char"),
    };
    let mut is_eager = Vec::from_iter(schema.nodes.iter().zip(&space.nodes).map(is_looked_at));
    let parts = |node: &Node| {
        if let Node::Pointer { heap, .. } = node {
            vec![space.heaps[*heap as usize].item]
        } else {
            node.children()
        }
    };
    while let Some(holder) = (0..is_eager.len()).find(|&own| {
        !is_eager[own]
            && parts(&space.nodes[own])
                .iter()
                .any(|&part| is_eager[part as usize])
    }) {
        is_eager[holder] = true;
    }
    is_eager
}

fn values(domain: &Domain) -> Vec<i128> {
    (0..domain.size().min(MOST_ALTERNATIVES as u64 + 1))
        .map(|n| domain.nth(n))
        .collect()
}

/// The name of the function of a call.
pub(super) fn called(step: &Step) -> &str {
    let path = step.function.trim_start_matches("value = ");
    let path = if path.ends_with('>') {
        path.rsplit_once("::<").map_or(path, |own| own.0)
    } else {
        path
    };
    path.rsplit([':', '.']).next().unwrap_or(path)
}

impl Inputs for Typed<'_> {
    fn feed(&mut self, assignment: &mut Assignment, terms: &mut Terms) -> Option<Feed> {
        let mut feed = Feed::default();
        self.may_fit_otherwise = false;
        (0..self.parameters.len()).try_for_each(|parameter| {
            Feeder::add(self, &mut feed, parameter, (assignment, terms))
        })?;
        Some(feed)
    }

    fn alternatives(
        &self,
        slot: Slot,
        earlier: &[(Slot, i128)],
    ) -> (Vec<Alternative>, Option<Imprecision>) {
        let ((about, kind, node), mut doubt) = (self.about(slot), None);
        let peers = earlier
            .iter()
            .filter(|own| self.about(own.0).0.parameter == about.parameter)
            .map(|&(slot, value)| (slot, self.about(slot).2, value));
        let mut values: Vec<i128> = match (about.role, kind, node) {
            (Role::Wide, ..) => {
                let len = earlier
                    .iter()
                    .find(|own| Some(own.0) == about.parent)
                    .map_or(0, |own| own.1);
                doubt = (len > 0).then_some(Imprecision::Text);
                (0..=len * WIDE_BYTES.len() as i128).collect()
            }
            (Role::Method, Kind::Calls { methods, .. }, _) => (0..=methods.len() as i128).collect(),
            (_, Kind::Calls { constructors, .. }, _) => (0..constructors.len() as i128).collect(),
            (Role::Letter, _, Node::Text { chars: domain, .. })
            | (_, _, Node::Scalar { domain }) => values(domain),
            (_, _, Node::Sum { variants, .. }) => {
                variants.iter().map(|own| own.index.into()).collect()
            }
            (
                _,
                _,
                &(Node::Sequence { min, max, .. }
                | Node::Text { min, max, .. }
                | Node::Keyed { min, max, .. }),
            ) => values(&Domain::Range {
                low: min.into(),
                high: max.into(),
            }),
            // As in the exhaustive search, a link takes an item that an earlier one has, or the next.
            (_, _, &Node::Index { arena, base, null }) => {
                let taken = peers.filter_map(|own| {
                    if let (
                        _,
                        &Node::Index {
                            arena: same,
                            base,
                            null,
                        },
                        value,
                    ) = own
                    {
                        (same == arena && null != Some(value)).then(|| value - base)
                    } else {
                        None
                    }
                });
                let is_pinned =
                    self.parameters[about.parameter].space.arenas[arena as usize].is_pinned;
                null.into_iter()
                    .chain(
                        base..=base
                            + taken
                                .chain(is_pinned.then_some(0))
                                .max()
                                .map_or(0, |last| last + 1),
                    )
                    .collect()
            }
            (
                _,
                _,
                &Node::Pointer {
                    heap,
                    hold,
                    is_nullable,
                },
            ) => {
                let owners = peers.filter(|own| {
                    own.2 == OWN
                        && matches!(*own.1, Node::Pointer { heap: same, .. } if same == heap)
                        && hold != Hold::Unique
                });
                doubt = (hold == Hold::Weak).then_some(Imprecision::Aliases);
                is_nullable
                    .then_some(NULL)
                    .into_iter()
                    .chain((hold != Hold::Weak).then_some(OWN))
                    .chain(owners.map(|own| super::feeder::alias(own.0)))
                    .collect()
            }
            _ => vec![0, 1],
        };
        if values.len() > MOST_ALTERNATIVES {
            values.truncate(MOST_ALTERNATIVES);
            doubt = Some(Imprecision::Alternatives);
        }
        let kind = |value: i128| {
            let class = if about.role == Role::Wide || matches!(node, Node::Pointer { .. }) {
                value.min(2)
            } else {
                value
            };
            repok_model::rng::mix(
                (about.parameter as u64) << 40 | u64::from(about.node) << 8 | about.role as u64,
            ) ^ class as u64
        };
        (
            values
                .into_iter()
                .map(|value| Alternative {
                    value,
                    kind: kind(value),
                    is_rare: about.role == Role::Wide && value > 0,
                })
                .collect(),
            doubt,
        )
    }

    fn written(&self, slot: Slot, value: i128) -> Option<String> {
        let (About { name, role, .. }, kind, node) = self.about(slot);
        Some(match (role, kind, node) {
            (Role::Wide, ..) => return (value > 0).then(|| format!("!{name}.is_ascii()")),
            (Role::Letter, ..) => format!("{name} == {:?}", char::from_u32(value as u32)?),
            (Role::Method, Kind::Calls { methods, .. }, _) => {
                format!(
                    "{name} is {}",
                    called(methods.get((value as usize).checked_sub(1)?)?)
                )
            }
            (_, Kind::Calls { constructors, .. }, _) => format!(
                "{name} starts as {}",
                called(
                    constructors
                        .get(value as usize)
                        .filter(|_| constructors.len() > 1)?
                )
            ),
            (_, Kind::Enum(variants), _) => {
                format!("{name} is {}", variants.get(value as usize)?.path)
            }
            (_, Kind::Scalar(ty), _) if ty == "f32" => {
                format!("{name} == {:?}", f32::from_bits(value as u32))
            }
            (_, Kind::Scalar(ty), _) if ty == "f64" => {
                format!("{name} == {:?}", f64::from_bits(value as u64))
            }
            (_, Kind::Text, _) => format!("{name}.chars().count() == {value}"),
            (_, _, Node::Pointer { .. }) if value == NULL => format!("{name} is null"),
            (_, _, Node::Pointer { .. }) if value == OWN => format!("{name} is new"),
            (_, _, Node::Pointer { .. }) => {
                format!(
                    "{name} is {}",
                    self.about(super::feeder::owner(value)).0.name
                )
            }
            (_, _, Node::Index { .. }) => format!("{name} == {value}"),
            (_, _, Node::Keyed { .. }) => format!("{name} has had {value} keys put in"),
            _ => format!("{name}.len() == {value}"),
        })
    }
}
