//! What a search may be told beside its space: ways to skip candidates, and limits on the values wanted.

use crate::space::NodeId;
use crate::wire::messages;

messages! {
    #[derive(Default)]
    pub struct Shortcuts {
        /// Those about trees come first.
        pub facts: Vec<Fact>,
        pub bounds: Option<TightBounds>,
        /// For each conjunction of the checker, the order in which its clauses run. Empty for the written order.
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
        /// `link` leads to the object that holds one of the others to here, and is null if there is none.
        Inverse { link: Field, of: Vec<Field> } = 1,
        /// The keys below `before` are less than `key`, and those below `after` are greater.
        Ascending { before: Option<Field>, key: Field, after: Option<Field> } = 2,
        /// `function` is a position in the type's list.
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

    /// The alternatives that each place of a value takes in some valid structure. A place is known by its path
    /// from the root, which is the first.
    #[derive(Default)]
    pub struct TightBounds {
        pub places: Vec<Place>,
    }

    #[derive(Default)]
    pub struct Place {
        /// A bit for each of the first 64 alternatives. A link has one for null, and one for every object.
        pub taken: u64,
        /// Whether some structure leaves it open, so that nothing at or below it is bounded.
        pub is_free: bool,
        pub below: Vec<Step>,
    }

    #[derive(Copy)]
    pub struct Step {
        pub key: u64,
        pub place: u32,
    }
}

impl Fact {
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

impl TightBounds {
    /// The place below another, if it is bounded.
    pub(crate) fn below(&self, place: u32, key: u64) -> Option<u32> {
        let step = self
            .places
            .get(place as usize)?
            .below
            .iter()
            .find(|step| step.key == key)?;
        Some(step.place).filter(|&place| !self.places[place as usize].is_free)
    }

    /// The same, added if it is new.
    pub(crate) fn enter(&mut self, place: u32, key: u64) -> u32 {
        let (next, below) = (
            self.places.len() as u32,
            &mut self.places[place as usize].below,
        );
        if let Some(step) = below.iter().find(|step| step.key == key) {
            return step.place;
        }
        below.push(Step { key, place: next });
        self.places.push(Place::default());
        next
    }

    /// Widens these bounds to hold the structures of the others too.
    pub fn add(&mut self, other: &TightBounds) {
        self.places.resize(
            self.places.len().max(other.places.len().min(1)),
            Place::default(),
        );
        let mut pairs = Vec::from_iter(other.places.first().map(|root| (0, root)));
        while let Some((own, theirs)) = pairs.pop() {
            self.places[own as usize].taken |= theirs.taken;
            self.places[own as usize].is_free |= theirs.is_free;
            for step in &theirs.below {
                pairs.push((
                    self.enter(own, step.key),
                    &other.places[step.place as usize],
                ));
            }
        }
    }

    /// The number of choices that are bounded.
    pub fn count(&self) -> u64 {
        self.places
            .iter()
            .filter(|place| !place.is_free && place.taken != 0)
            .count() as u64
    }
}
