//! What a search may be told beside its space: ways to skip candidates, and limits on the values
//! that are wanted. `search/candidate/narrow` applies them.

#![forbid(unsafe_code)]

use crate::space::NodeId;
use crate::wire::messages;

messages! {
    #[derive(Default)]
    pub struct Shortcuts {
        /// Those about trees come first.
        pub facts: Vec<Fact>,
        pub bounds: Option<TightBounds>,
        /// For each conjunction of the checker, the order in which its clauses run. It is empty for
        /// the written order.
        pub orders: Vec<Vec<u8>>,
        pub parts: Vec<Part>,
        pub keys: Option<Keys>,
        pub limit: Option<Limit>,
    }

    /// A field of a struct, or of the variant at this position in an enum's declaration.
    #[derive(Copy)]
    pub struct Field {
        pub owner: NodeId,
        pub variant: u32,
        pub position: u32,
    }

    /// Something that holds of every valid value.
    pub enum Fact {
        /// No two of these links lead to one object, and they form no cycle.
        Tree { links: Vec<Field> } = 0,
        /// `link` leads back along the others, as `parent` does along `left` and `right`. It is
        /// null if none of them leads to its object.
        Inverse { link: Field, of: Vec<Field> } = 1,
        /// The keys below `before` are less than `key`, and those below `after` are greater.
        Ascending { before: Option<Field>, key: Field, after: Option<Field> } = 2,
        /// A function gives the field's value. `function` is a position in the type's list.
        Computed { field: Field, function: u32 } = 3,
    }

    /// The values that some fields of the root struct can take together.
    pub struct Part {
        /// By position.
        pub fields: Vec<u32>,
        /// Each value as its choices, in the order of a walk from those fields. Sorted.
        pub scripts: Vec<Vec<u32>>,
    }

    /// Asks only for values whose keys are the first of their domain, but for some gaps.
    pub struct Keys {
        /// Scalars with one ascending domain.
        pub nodes: Vec<NodeId>,
        /// The most keys that one value holds.
        pub most: u32,
        pub gaps: u32,
    }

    #[derive(Copy)]
    pub enum Limit {
        /// On [`crate::value::Value::size`].
        Size { most: u64 } = 0,
        /// On the depth, as SmallCheck counts it.
        Depth { most: u32 } = 1,
    }

    /// The alternatives that each place of a value takes in some valid structure. A place is known
    /// by its path from the root, so the places form a tree. The first is its root.
    #[derive(Default)]
    pub struct TightBounds {
        pub places: Vec<Place>,
    }

    #[derive(Default)]
    pub struct Place {
        /// A bit for each of the first 64 alternatives. A link has one for null, and one for all of
        /// its objects together.
        pub taken: u64,
        /// Whether some structure leaves it open, so that nothing at or below it is bounded.
        pub is_free: bool,
        pub below: Vec<Step>,
    }

    /// The way from a place to one below it.
    #[derive(Copy)]
    pub struct Step {
        /// The alternative of the variant, if any, above the 32 bits of the field's position.
        pub key: u64,
        pub place: u32,
    }
}

impl Shortcuts {
    /// Whether any of them takes alternatives away from a choice. An order of clauses does not.
    pub(crate) fn narrow_choices(&self) -> bool {
        let Shortcuts {
            facts,
            bounds,
            orders: _,
            parts,
            keys,
            limit,
        } = self;
        !facts.is_empty()
            || !parts.is_empty()
            || bounds.is_some()
            || keys.is_some()
            || limit.is_some()
    }
}

impl Fact {
    /// The fields that it names.
    pub fn fields(&self) -> Vec<Field> {
        match self {
            Fact::Tree { links } => links.clone(),
            Fact::Inverse { link, of } => [&[*link], &of[..]].concat(),
            Fact::Ascending { before, key, after } => {
                before.iter().chain([key]).chain(after).copied().collect()
            }
            Fact::Computed { field, .. } => vec![*field],
        }
    }
}

impl Limit {
    pub(crate) fn most(self) -> u64 {
        match self {
            Limit::Size { most } => most,
            Limit::Depth { most } => most.into(),
        }
    }
}

impl TightBounds {
    pub(crate) const ROOT: u32 = 0;

    /// Widens these bounds to hold the structures of the others too.
    pub fn add(&mut self, other: &TightBounds) {
        let Some(their_root) = other.places.first() else {
            return;
        };
        self.ensure_root();

        let mut unmerged = vec![(Self::ROOT, their_root)];
        while let Some((ours, theirs)) = unmerged.pop() {
            let place = &mut self.places[ours as usize];
            place.taken |= theirs.taken;
            place.is_free |= theirs.is_free;

            for step in &theirs.below {
                let below = self.enter(ours, step.key);
                unmerged.push((below, &other.places[step.place as usize]));
            }
        }
    }

    /// The number of choices that are bounded.
    pub fn count(&self) -> u64 {
        let is_bounded = |place: &&Place| !place.is_free && place.taken != 0;
        self.places.iter().filter(is_bounded).count() as u64
    }

    pub(crate) fn ensure_root(&mut self) {
        if self.places.is_empty() {
            self.places.push(Place::default());
        }
    }

    /// The place below another, if it is bounded.
    pub(crate) fn below(&self, place: u32, key: u64) -> Option<u32> {
        let below = self.places.get(place as usize)?.step_to(key)?;
        let is_free = self.places[below as usize].is_free;
        (!is_free).then_some(below)
    }

    /// The place below another, which is added if it is new.
    pub(crate) fn enter(&mut self, place: u32, key: u64) -> u32 {
        if let Some(below) = self.places[place as usize].step_to(key) {
            return below;
        }

        let below = self.places.len() as u32;
        self.places[place as usize]
            .below
            .push(Step { key, place: below });
        self.places.push(Place::default());
        below
    }
}

impl Place {
    fn step_to(&self, key: u64) -> Option<u32> {
        let step = self.below.iter().find(|step| step.key == key)?;
        Some(step.place)
    }
}
