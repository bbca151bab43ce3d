//! Builds the value of one parameter from an assignment. A choice that has not been made takes its least alternative.

use super::typed::{About, Role, Typed, called};
use super::{Assignment, Choice, Feed, Place, Reads, Slot, variable, without};
use crate::term::{Terms, Value};
use repok_model::schema::{Kind, Step, Variant};
use repok_model::space::{Domain, Hold, Node, Space};

/// A pointer is null, has an object of its own, or shares that of the pointer in another slot.
pub(super) const NULL: i128 = 0;
pub(super) const OWN: i128 = 1;
/// The bytes of a character that is not ASCII. Any that lie in these ranges are valid UTF-8.
pub(super) const WIDE_BYTES: [&[(i128, i128)]; 2] = [
    &[(0xc2, 0xdf), (0x80, 0xbf)],
    &[(0xe1, 0xec), (0x80, 0xbf), (0x80, 0xbf)],
];
const MOST_PLACES: usize = 100_000;

pub(super) fn alias(owner: Slot) -> i128 {
    2 + i128::from(owner.0)
}

pub(super) fn owner(alias: i128) -> Slot {
    Slot((alias - 2) as u32)
}

pub(super) struct Feeder<'a, 'b> {
    typed: &'b mut Typed<'a>,
    feed: &'b mut Feed,
    assignment: &'b mut Assignment,
    terms: &'b mut Terms,
    parameter: usize,
    space: &'a Space,
    reads: Reads,
    pools: Vec<u32>,
    payloads: i128,
    /// In the order of their first mention.
    objects: Vec<Object>,
    /// The one that is being built.
    current: Option<usize>,
    /// For each arena: its length, and the items that links need.
    arenas: Vec<(i128, i128)>,
}

struct Object {
    owner: Slot,
    heap: u32,
    /// That of the owner.
    place: Option<usize>,
    /// The objects that it keeps alive.
    holds: Vec<usize>,
}

/// The choice that a part exists by, and whether a function is given the part.
#[derive(Clone, Copy, Default)]
struct Within {
    choice: Option<usize>,
    is_eager: bool,
    /// Whether it is in a variant that was taken only because it comes first.
    is_guessed: bool,
}

fn ranges(domain: &Domain) -> Vec<(i128, i128)> {
    match domain {
        Domain::Range { low, high } => vec![(*low, *high)],
        Domain::List { values } => values.iter().map(|&own| (own, own)).collect(),
    }
}

impl<'a, 'b> Feeder<'a, 'b> {
    pub(super) fn add(
        typed: &'b mut Typed<'a>,
        feed: &'b mut Feed,
        parameter: usize,
        (assignment, terms): (&'b mut Assignment, &'b mut Terms),
    ) -> Option<()> {
        let own = &typed.parameters[parameter];
        let (space, (reads, payloads, objects, current)) = (&own.space, Default::default());
        let (pools, arenas) = (vec![0; space.pools.len()], vec![(0, 0); space.arenas.len()]);
        let mut feeder = Feeder {
            typed,
            feed,
            assignment,
            terms,
            parameter,
            space,
            reads,
            pools,
            payloads,
            objects,
            current,
            arenas,
        };
        let root = feeder.slot(None, parameter as u64, (space.root, Role::Whole), |_| {
            own.name.clone()
        });
        feeder.reads.place = feeder.value(root, Within::default())?;
        let mut places = Vec::new();
        while let Some(&Object { owner, heap, .. }) = feeder.objects.get(places.len()) {
            feeder.current = Some(places.len());
            places.push(feeder.part(
                owner,
                0,
                space.heaps[heap as usize].item,
                "",
                Within::default(),
            )?);
        }
        for (object, place) in feeder.objects.iter().zip(places) {
            feeder.feed.places[object.place?].parts = vec![place];
        }
        feeder.check_bounds()?;
        feeder.feed.parameters.push(feeder.reads);
        Some(())
    }

    fn check_bounds(&mut self) -> Option<()> {
        let heaps = self.space.heaps.iter().zip(0..).map(|(heap, number)| {
            (
                &heap.count,
                self.objects.iter().filter(|own| own.heap == number).count() as u32,
            )
        });
        for (pool, count) in self
            .space
            .pools
            .iter()
            .zip(self.pools.iter().copied())
            .chain(heaps)
        {
            self.feed.is_lacking |= Some(count).filter(|&count| count <= pool.max)? < pool.min;
        }
        self.feed.is_lacking |= self.arenas.iter().any(|(len, needed)| len < needed);
        // Objects that hold no others go, until only cycles are left.
        let mut rest = Vec::from_iter(
            (0..self.objects.len())
                .filter(|&own| self.space.heaps[self.objects[own].heap as usize].is_acyclic),
        );
        while let Some(free) = rest.iter().position(|&own| {
            self.objects[own]
                .holds
                .iter()
                .all(|held| !rest.contains(held))
        }) {
            rest.swap_remove(free);
        }
        rest.is_empty().then_some(())
    }

    fn slot(
        &mut self,
        parent: Option<Slot>,
        position: u64,
        (node, role): (u32, Role),
        name: impl FnOnce(&str) -> String,
    ) -> Slot {
        let Typed { slots, numbers, .. } = &mut *self.typed;
        *numbers
            .entry((parent, position << 2 | role as u64))
            .or_insert_with(|| {
                let name = name(parent.map_or("", |parent| &slots[parent.0 as usize].name));
                slots.push(About {
                    parent,
                    name,
                    parameter: self.parameter,
                    node,
                    role,
                });
                Slot(slots.len() as u32 - 1)
            })
    }

    /// Gives its place. `suffix` follows the name of the whole.
    fn part(
        &mut self,
        whole: Slot,
        position: u64,
        node: u32,
        suffix: impl std::fmt::Display,
        within: Within,
    ) -> Option<usize> {
        let slot = self.slot(Some(whole), position, (node, Role::Whole), |name| {
            format!("{name}{suffix}")
        });
        self.value(slot, within)
    }

    /// The value of a choice, and the choice if it is to be read at once. What follows exists by it.
    fn choose(&mut self, slot: Slot, least: i128, within: &mut Within) -> (i128, Option<usize>) {
        let chosen = self.assignment.choices.get(&slot).copied();
        let value = chosen.unwrap_or(least);
        within.is_guessed |= chosen.is_none()
            && matches!(self.typed.about(slot).1, Kind::Enum(all) if all.len() > 1);
        self.feed.choices.push(Choice {
            slot,
            value,
            parent: within.choice.replace(self.feed.choices.len()),
        });
        (
            value,
            within.choice.filter(|_| {
                within.is_eager
                    || self.typed.is_eager[self.parameter][self.typed.about(slot).0.node as usize]
            }),
        )
    }

    fn index(&mut self, slot: Slot, least: impl Into<i128>, within: &mut Within) -> i128 {
        let (value, choice) = self.choose(slot, least.into(), within);
        self.reads.index(value, choice);
        value
    }

    fn value(&mut self, slot: Slot, outer: Within) -> Option<usize> {
        let ((about, kind, node), place, mut within) =
            (self.typed.about(slot), self.feed.places.len(), outer);
        let (id, choices) = (about.node, self.feed.choices.len());
        self.typed.may_fit_otherwise |= place >= MOST_PLACES;
        (place < MOST_PLACES).then(|| self.feed.places.push(Place::default()))?;
        let eager = |within| Within {
            is_eager: true,
            ..within
        };
        let parts = match (kind, node) {
            (Kind::Scalar(_), _) | (Kind::Call(_), Node::Scalar { .. }) => {
                self.scalar(slot, &mut within).map(|()| Vec::new())?
            }
            (_, Node::Text { chars, min, .. }) => self
                .text(slot, chars, *min, &mut within)
                .map(|()| Vec::new())?,
            (Kind::Struct(only), Node::Product { parts, .. }) => {
                self.fields(slot, 0, only, parts.pool, within)?
            }
            (Kind::Enum(all), Node::Sum { variants, .. }) => {
                let index = self.index(slot, variants.first()?.index, &mut within) as u32;
                self.fields(
                    slot,
                    index,
                    all.get(index as usize)?,
                    variants.iter().find(|own| own.index == index)?.parts.pool,
                    within,
                )?
            }
            (Kind::Enum(all), _) => {
                let index = self.index(slot, 0, &mut within) as u32;
                self.fields(slot, index, all.get(index as usize)?, None, within)?
            }
            (&Kind::Array { item, len }, _) => self.items((slot, id), item, len.into(), within)?,
            (_, &Node::Sequence { item, min, .. }) => {
                let len = self.index(slot, min, &mut within);
                self.items((slot, id), item, len, within)?
            }
            (
                _,
                &Node::Keyed {
                    key, value, min, ..
                },
            ) => {
                let len = self.index(slot, min, &mut within);
                for (side, (name, node)) in [(".keys", Some(key)), (".values", value)]
                    .into_iter()
                    .enumerate()
                {
                    let own = self.slot(Some(slot), side as u64, (id, Role::Whole), |whole| {
                        format!("{whole}{name}")
                    });
                    node.into_iter().try_for_each(|node| {
                        self.items((own, id), node, len, eager(within)).map(drop)
                    })?;
                }
                Vec::new()
            }
            (Kind::Call(step), Node::Made { .. }) => self
                .arguments(slot, 0, step, eager(within))
                .map(|()| Vec::new())?,
            (
                Kind::Calls {
                    constructors,
                    methods,
                },
                Node::Calls { depth, .. },
            ) => {
                let first = self.index(slot, 0, &mut within);
                self.arguments(
                    slot,
                    first,
                    constructors.get(first as usize)?,
                    eager(within),
                )?;
                self.methods((slot, id), methods, *depth, eager(within))
                    .map(|()| Vec::new())?
            }
            (
                _,
                &Node::Pointer {
                    heap,
                    hold,
                    is_nullable,
                },
            ) => self
                .pointer((slot, place), heap, (hold, is_nullable), &mut within)
                .map(|()| Vec::new())?,
            (_, node) => {
                let name = |position: usize| match kind {
                    Kind::Tuple(_) => format!(".{position}"),
                    Kind::Range { start, .. } => if position == 0 && start.is_some() {
                        ".start"
                    } else {
                        ".end"
                    }
                    .into(),
                    _ => String::new(),
                };
                node.children()
                    .into_iter()
                    .enumerate()
                    .map(|(position, part)| {
                        self.part(slot, position as u64, part, name(position), within)
                    })
                    .collect::<Option<_>>()?
            }
        };
        let has_choices = self.feed.choices.len() > choices;
        self.feed.places[place] = Place {
            choice: within.choice.filter(|_| within.choice != outer.choice),
            parts: if has_choices { parts } else { Vec::new() },
        };
        Some(place)
    }

    fn fields(
        &mut self,
        slot: Slot,
        index: u32,
        variant: &Variant,
        pool: Option<u32>,
        within: Within,
    ) -> Option<Vec<usize>> {
        if let Some(pool) = pool.map(|pool| pool as usize) {
            self.pools[pool] += 1;
            self.typed.may_fit_otherwise |= within.is_guessed;
            (self.pools[pool] <= self.space.pools[pool].max).then_some(())?;
        }
        let field = |((name, node), position): (&(String, u32), u64)| {
            let suffix = if variant.path == "Some" {
                String::new()
            } else {
                format!(".{name}")
            };
            self.part(
                slot,
                u64::from(index) << 16 | position,
                *node,
                suffix,
                within,
            )
        };
        variant.fields.iter().zip(0..).map(field).collect()
    }

    fn items(
        &mut self,
        (slot, id): (Slot, u32),
        item: u32,
        len: i128,
        within: Within,
    ) -> Option<Vec<usize>> {
        self.space
            .arenas
            .iter()
            .position(|arena| arena.node == id)
            .into_iter()
            .for_each(|arena| self.arenas[arena].0 = len);
        (0..len as u64)
            .map(|position| self.part(slot, position, item, format_args!("[{position}]"), within))
            .collect()
    }

    fn arguments(&mut self, slot: Slot, index: i128, step: &Step, within: Within) -> Option<()> {
        step.arguments
            .iter()
            .zip(0..)
            .try_for_each(|(argument, position)| {
                let name = if step.function.is_empty() {
                    String::new()
                } else {
                    format!(".{}.{position}", called(step))
                };
                self.part(
                    slot,
                    (index as u64) << 16 | position,
                    argument.1,
                    name,
                    within,
                )
                .map(drop)
            })
    }

    fn methods(
        &mut self,
        (slot, id): (Slot, u32),
        methods: &[Step],
        depth: u32,
        mut within: Within,
    ) -> Option<()> {
        for position in 1..=depth {
            let call = self.slot(Some(slot), position.into(), (id, Role::Method), |name| {
                format!("{name}#{position}")
            });
            let Some(method) = (self.index(call, 0, &mut within) as usize).checked_sub(1) else {
                return Some(());
            };
            self.arguments(call, method as i128, methods.get(method)?, within)?;
        }
        self.reads.index(0, None);
        Some(())
    }

    fn scalar(&mut self, slot: Slot, within: &mut Within) -> Option<()> {
        let (about, kind, node) = self.typed.about(slot);
        let (name, kinds) = (
            about.name.clone(),
            &self.typed.parameters[self.parameter].schema.nodes,
        );
        let Kind::Scalar(ty) = (if let Kind::Call(step) = kind {
            &kinds[step.arguments.first()?.1 as usize]
        } else {
            kind
        }) else {
            return None;
        };
        let (fixed, choice) = match node {
            Node::Payload { first } => {
                self.payloads += 1;
                (first + self.payloads - 1, None)
            }
            &Node::Index { arena, base, null } => {
                let (index, choice) = self.choose(slot, null.unwrap_or(base), within);
                let needed = &mut self.arenas[arena as usize].1;
                *needed = if null == Some(index) {
                    *needed
                } else {
                    (index - base + 1).max(*needed)
                };
                (index, choice)
            }
            Node::Scalar { domain } if domain.size() == 1 => (domain.nth(0), None),
            Node::Scalar { domain } if ty.starts_with('f') => {
                self.choose(slot, domain.nth(0), within)
            }
            Node::Scalar { domain } => {
                let describe = || {
                    variable(
                        name,
                        ty,
                        if matches!(kind, Kind::Call(_)) {
                            without(ranges(domain), (0, 0))
                        } else {
                            ranges(domain)
                        },
                    )
                };
                let value = self.typed.variables.number(
                    slot,
                    if ty == "char" { 'a' as i128 } else { 0 },
                    (self.assignment, self.terms),
                    describe,
                );
                self.reads.number(value, None);
                return Some(());
            }
            _ => return None,
        };
        self.reads.number(Value::of(fixed as u128), choice);
        Some(())
    }

    fn text(&mut self, slot: Slot, chars: &Domain, min: u32, within: &mut Within) -> Option<()> {
        let ((len, mut at_once), id, mut bytes) = (
            self.choose(slot, min.into(), within),
            self.typed.about(slot).0.node,
            Vec::new(),
        );
        let (is_free, is_ascii) = (
            chars.size() > char::MAX as u64,
            ranges(chars).iter().all(|own| own.1 < 128),
        );
        let mut wide = 0;
        if is_free {
            let own = self.slot(Some(slot), 0, (id, Role::Wide), |name| name.into());
            (wide, at_once) = self.choose(own, 0, within);
        }
        let kinds = WIDE_BYTES.len() as i128;
        for position in 0..len {
            if !is_free && !is_ascii {
                let own = self.slot(Some(slot), position as u64, (id, Role::Letter), |name| {
                    format!("{name}[{position}]")
                });
                let letter;
                (letter, at_once) = self.choose(own, chars.nth(0), within);
                bytes.extend(
                    char::from_u32(letter as u32)?
                        .to_string()
                        .bytes()
                        .map(|byte| Value::of(byte.into())),
                );
                continue;
            }
            let form = (wide > 0 && (wide - 1) / kinds == position).then(|| (wide - 1) % kinds);
            let all = form.map_or(
                vec![without(ranges(chars), (128, char::MAX as i128))],
                |form| {
                    WIDE_BYTES[form as usize]
                        .iter()
                        .map(|&own| vec![own])
                        .collect()
                },
            );
            for (ranges, number) in all.into_iter().zip(0..) {
                let (at, kind) = (
                    bytes.len() as u64,
                    form.map_or(0, |form| 4 * (form as u64 + 1) + number),
                );
                let own = self.slot(Some(slot), at << 4 | kind, (id, Role::Whole), |name| {
                    format!("{name}[{at}]")
                });
                let name = self.typed.about(own).0.name.clone();
                bytes.push(self.typed.variables.value(
                    own,
                    'a' as i128,
                    (self.assignment, self.terms),
                    || variable(name, "", ranges),
                ));
            }
        }
        self.reads.text(bytes, at_once);
        Some(())
    }

    fn pointer(
        &mut self,
        (slot, place): (Slot, usize),
        heap: u32,
        (hold, is_nullable): (Hold, bool),
        within: &mut Within,
    ) -> Option<()> {
        // One that cannot be null shares an object wherever new ones would have no end.
        let peers = || self.objects.iter().filter(|own| own.heap == heap);
        let mut ancestors = std::iter::successors(self.typed.about(slot).0.parent, |&own| {
            self.typed.about(own).0.parent
        });
        let around = ancestors.find(|&above| peers().any(|own| own.owner == above));
        let shared = around.or(peers()
            .next()
            .filter(|_| peers().count() as u32 >= self.space.heaps[heap as usize].count.max)
            .map(|own| own.owner));
        let (value, choice) = self.choose(
            slot,
            if is_nullable {
                NULL
            } else {
                shared.map_or(OWN, alias)
            },
            within,
        );
        let mut number = 0;
        if value != NULL {
            self.typed.may_fit_otherwise |= within.is_guessed;
            let owner = if value == OWN { slot } else { owner(value) };
            let position = self
                .objects
                .iter()
                .position(|own| own.owner == owner)
                .unwrap_or(self.objects.len());
            self.objects
                .extend((position == self.objects.len()).then(|| Object {
                    owner,
                    heap,
                    place: None,
                    holds: Vec::new(),
                }));
            self.objects[position].place = self.objects[position]
                .place
                .or((value == OWN).then_some(place));
            self.current
                .into_iter()
                .filter(|_| hold != Hold::Weak)
                .for_each(|current| self.objects[current].holds.push(position));
            number = position as i128 + 1;
        }
        self.reads.index(number, choice);
        Some(())
    }
}
