//! Writes the reads of one parameter, by walking its type as the program's glue will.
//!
//! Each method that gives `None` has found that the input passes a bound, or does not fit its type.

mod objects;
mod scalars;

use super::Typed;
use super::naming::function_name;
use super::slots::{Role, SlotKey};
use crate::inputs::feed::{Choice, Feed, Place, Reads};
use crate::inputs::{Assignment, Slot};
use crate::term::Terms;
use objects::Object;
use repok_model::schema::{Kind, Step, Variant};
use repok_model::space::{Node, Pool, Space};
use std::fmt::Display;

/// An input has no more parts.
const MOST_PLACES: usize = 100_000;

pub(super) fn add_parameter(
    typed: &mut Typed,
    feed: &mut Feed,
    parameter: usize,
    assignment: &mut Assignment,
    terms: &mut Terms,
) -> Option<()> {
    let name = &typed.parameters[parameter].name;
    let space = &typed.parameters[parameter].space;
    let key = SlotKey {
        parent: None,
        position: parameter as u64,
        role: Role::Whole,
    };
    let root = typed.slots.get_or_add(key, parameter, space.root, name);

    let mut feeder = Feeder {
        typed,
        feed,
        assignment,
        terms,
        parameter,
        space,
        reads: Reads::default(),
        pool_counts: vec![0; space.pools.len()],
        arenas: vec![ArenaUse::default(); space.arenas.len()],
        payload_count: 0,
        objects: Vec::new(),
        current_object: None,
    };
    feeder.reads.root = feeder.value(root, Context::default())?;
    feeder.build_objects()?;
    feeder.check_bounds()?;

    feeder.feed.parameters.push(feeder.reads);
    Some(())
}

struct Feeder<'a, 'b> {
    typed: &'b mut Typed<'a>,
    feed: &'b mut Feed,
    assignment: &'b mut Assignment,
    terms: &'b mut Terms,
    parameter: usize,
    space: &'a Space,
    reads: Reads,
    /// How many objects have been drawn from each pool.
    pool_counts: Vec<u32>,
    arenas: Vec<ArenaUse>,
    payload_count: i128,
    /// What the pointers lead to, in the order of first mention.
    objects: Vec<Object>,
    /// The position of the object that is being built.
    current_object: Option<usize>,
}

#[derive(Clone, Default)]
struct ArenaUse {
    len: i128,
    /// The length that its links need.
    needed: i128,
}

/// What a part inherits from the parts around it.
#[derive(Clone, Copy, Default)]
struct Context {
    /// The last choice on the way to it.
    choice: Option<usize>,
    /// Whether it is handed to a function while the input is built, so that no choice can be lazy.
    is_eager: bool,
    /// Whether it is in a variant that was taken only because it comes first.
    is_guessed: bool,
}

/// A choice that has just been made.
struct Decision {
    value: i128,
    /// Its position in the feed, if it joins the path as soon as it is read.
    shows: Option<usize>,
}

impl Context {
    fn eager(self) -> Context {
        Context {
            is_eager: true,
            ..self
        }
    }
}

/// Values of each kind.
impl Feeder<'_, '_> {
    /// Writes the value in a slot, and gives its place.
    fn value(&mut self, slot: Slot, outer: Context) -> Option<usize> {
        let place = self.feed.places.len();
        if place >= MOST_PLACES {
            self.typed.may_fit_otherwise = true;
            return None;
        }
        self.feed.places.push(Place::default());

        let choices_before = self.feed.choices.len();
        let mut context = outer;
        let parts = self.contents(slot, place, &mut context)?;

        if context.choice != outer.choice {
            self.feed.places[place].choice = context.choice;
        }
        // The program need not walk a part that has no choice to mark.
        if self.feed.choices.len() > choices_before {
            self.feed.places[place].parts = parts;
        }
        Some(place)
    }

    /// Gives the places of those parts that the program can point to in the finished value.
    fn contents(&mut self, slot: Slot, place: usize, context: &mut Context) -> Option<Vec<usize>> {
        match (self.typed.slots.kind(slot), self.typed.slots.node(slot)) {
            (Kind::Scalar(_), _) | (Kind::Call(_), Node::Scalar { .. }) => {
                self.scalar(slot, context)?
            }
            (_, Node::Text { chars, min, .. }) => self.text(slot, chars, *min, context)?,
            (Kind::Struct(variant), Node::Product { parts, .. }) => {
                return self.fields(slot, 0, variant, parts.pool, *context);
            }
            (Kind::Enum(declared), Node::Sum { variants, .. }) => {
                let index = self.index(slot, variants.first()?.index, context) as u32;
                let pool = variants
                    .iter()
                    .find(|variant| variant.index == index)?
                    .parts
                    .pool;
                return self.fields(slot, index, declared.get(index as usize)?, pool, *context);
            }
            (Kind::Enum(declared), _) => {
                let index = self.index(slot, 0, context) as u32;
                return self.fields(slot, index, declared.get(index as usize)?, None, *context);
            }
            (&Kind::Array { item, len }, _) => return self.items(slot, item, len.into(), *context),
            (_, &Node::Sequence { item, min, .. }) => {
                let len = self.index(slot, min, context);
                return self.items(slot, item, len, *context);
            }
            (
                _,
                &Node::Keyed {
                    key, value, min, ..
                },
            ) => {
                let len = self.index(slot, min, context);
                self.entries(slot, key, value, len, context.eager())?;
            }
            (Kind::Call(step), Node::Made { .. }) => {
                self.arguments(slot, 0, step, context.eager())?
            }
            (
                Kind::Calls {
                    constructors,
                    methods,
                },
                &Node::Calls { depth, .. },
            ) => {
                let index = self.index(slot, 0, context) as usize;
                self.arguments(slot, index, constructors.get(index)?, context.eager())?;
                self.methods(slot, methods, depth, context.eager())?;
            }
            (_, Node::Pointer { .. }) => self.pointer(slot, place, context)?,
            (kind, node) => return self.children(slot, kind, node, *context),
        }
        Some(Vec::new())
    }

    /// The fields of a struct, or of the variant with this index.
    fn fields(
        &mut self,
        slot: Slot,
        index: u32,
        variant: &Variant,
        pool: Option<u32>,
        context: Context,
    ) -> Option<Vec<usize>> {
        if let Some(pool) = pool {
            self.typed.may_fit_otherwise |= context.is_guessed;
            let count = &mut self.pool_counts[pool as usize];
            *count += 1;
            if *count > self.space.pools[pool as usize].max {
                return None;
            }
        }

        let mut places = Vec::with_capacity(variant.fields.len());
        for (field, (name, node)) in variant.fields.iter().enumerate() {
            // `tree.left.key` reads better than `tree.left.0.key`.
            let suffix = if variant.path == "Some" {
                String::new()
            } else {
                format!(".{name}")
            };
            places.push(self.part(
                slot,
                position_in(index as usize, field),
                *node,
                suffix,
                context,
            )?);
        }
        Some(places)
    }

    fn items(&mut self, slot: Slot, item: u32, len: i128, context: Context) -> Option<Vec<usize>> {
        let node = self.typed.slots.info(slot).node;
        if let Some(arena) = self
            .space
            .arenas
            .iter()
            .position(|arena| arena.node == node)
        {
            self.arenas[arena].len = len;
        }

        let positions = 0..len as u64;
        positions
            .map(|at| self.part(slot, at, item, format_args!("[{at}]"), context))
            .collect()
    }

    /// The keys of a set or a map, and then the values of a map.
    fn entries(
        &mut self,
        slot: Slot,
        key: u32,
        value: Option<u32>,
        len: i128,
        context: Context,
    ) -> Option<()> {
        let keys = self.aspect(slot, 0, Role::Whole, ".keys");
        self.items(keys, key, len, context)?;

        let values = self.aspect(slot, 1, Role::Whole, ".values");
        if let Some(value) = value {
            self.items(values, value, len, context)?;
        }
        Some(())
    }

    /// The arguments of the constructor or the method with this index.
    fn arguments(&mut self, slot: Slot, index: usize, step: &Step, context: Context) -> Option<()> {
        for (argument, &(_, node)) in step.arguments.iter().enumerate() {
            let suffix = match step.function.as_str() {
                "" => String::new(),
                _ => format!(".{}.{argument}", function_name(step)),
            };
            self.part(slot, position_in(index, argument), node, suffix, context)?;
        }
        Some(())
    }

    /// Up to `depth` calls. Each is its method's position plus one, and a 0 ends them.
    fn methods(
        &mut self,
        slot: Slot,
        methods: &[Step],
        depth: u32,
        mut context: Context,
    ) -> Option<()> {
        for count in 1..=depth {
            let call = self.aspect(slot, count.into(), Role::Method, format_args!("#{count}"));
            let Some(method) = (self.index(call, 0, &mut context) as usize).checked_sub(1) else {
                return Some(());
            };
            self.arguments(call, method, methods.get(method)?, context)?;
        }
        self.reads.push_index(0, None);
        Some(())
    }

    /// The parts of a tuple, a range or a box.
    fn children(
        &mut self,
        slot: Slot,
        kind: &Kind,
        node: &Node,
        context: Context,
    ) -> Option<Vec<usize>> {
        let mut places = Vec::new();
        for (child, position) in node.children().into_iter().zip(0..) {
            let suffix = match kind {
                Kind::Tuple(_) => &format!(".{position}"),
                Kind::Range { start: Some(_), .. } if position == 0 => ".start",
                Kind::Range { .. } => ".end",
                _ => "",
            };
            places.push(self.part(slot, position, child, suffix, context)?);
        }
        Some(places)
    }
}

/// Slots, choices and bounds.
impl Feeder<'_, '_> {
    /// Writes a part of a value, and gives its place. Its name is the whole's and then `suffix`.
    fn part(
        &mut self,
        whole: Slot,
        position: u64,
        node: u32,
        suffix: impl Display,
        context: Context,
    ) -> Option<usize> {
        let key = SlotKey::new(whole, position, Role::Whole);
        let slot = self
            .typed
            .slots
            .get_or_add(key, self.parameter, node, suffix);
        self.value(slot, context)
    }

    /// A slot for something that has no node of its own, such as one byte of a text.
    fn aspect(&mut self, whole: Slot, position: u64, role: Role, suffix: impl Display) -> Slot {
        let node = self.typed.slots.info(whole).node;
        let key = SlotKey::new(whole, position, role);
        self.typed
            .slots
            .get_or_add(key, self.parameter, node, suffix)
    }

    /// Makes a choice as the assignment does, or else by `default`. It is the parent of whatever is
    /// written in `context` from here on.
    fn choose(&mut self, slot: Slot, default: i128, context: &mut Context) -> Decision {
        let slots = &self.typed.slots;
        let assigned = self.assignment.choices.get(&slot).copied();
        let has_other_variants =
            matches!(slots.kind(slot), Kind::Enum(variants) if variants.len() > 1);
        context.is_guessed |= assigned.is_none() && has_other_variants;

        let value = assigned.unwrap_or(default);
        let number = self.feed.choices.len();
        self.feed.choices.push(Choice {
            slot,
            value,
            parent: context.choice,
        });
        context.choice = Some(number);

        let node = slots.info(slot).node as usize;
        let is_eager = context.is_eager || self.typed.is_eager[self.parameter][node];
        Decision {
            value,
            shows: is_eager.then_some(number),
        }
    }

    /// Chooses and writes a length or the index of a variant.
    fn index(&mut self, slot: Slot, default: u32, context: &mut Context) -> i128 {
        let Decision { value, shows } = self.choose(slot, default.into(), context);
        self.reads.push_index(value, shows);
        value
    }

    /// A value with too much is dropped. One with too little is only *lacking*: the choices that
    /// would add to it may yet be read.
    fn check_bounds(&mut self) -> Option<()> {
        let space = self.space;
        for (number, pool) in space.pools.iter().enumerate() {
            self.check_count(pool, self.pool_counts[number])?;
        }
        for (heap, number) in space.heaps.iter().zip(0..) {
            self.check_count(&heap.count, self.objects_of(number).count() as u32)?;
        }
        self.feed.is_lacking |= self.arenas.iter().any(|arena| arena.len < arena.needed);

        (!self.has_forbidden_cycle()).then_some(())
    }

    fn check_count(&mut self, bounds: &Pool, count: u32) -> Option<()> {
        self.feed.is_lacking |= count < bounds.min;
        (count <= bounds.max).then_some(())
    }
}

/// Keeps the fields of different variants apart below one slot, and likewise the arguments of
/// different functions.
fn position_in(variant: usize, field: usize) -> u64 {
    (variant as u64) << 16 | field as u64
}
