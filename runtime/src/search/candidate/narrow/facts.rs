//! What each declared fact leaves of a choice, and whether it holds of a whole value.

use super::{Narrowing, Window, bit};
use crate::search::candidate::{Candidate, Flow, NONE};
use crate::search::run;
use crate::shortcuts::{Fact, Field};
use crate::space::{Exposure, Node};

/// A field that is to be computed before it is chosen.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub(crate) cell: u32,
    pub(crate) function: u32,
    pub(crate) owner: *const u8,
}

impl Narrowing {
    #[inline(always)]
    pub(super) fn is_in(&self, id: u32, fields: &[Field]) -> bool {
        self.spot(id)
            .field
            .is_some_and(|field| fields.contains(&field))
    }
}

impl Candidate {
    /// If the value is whole, nothing is left to be decided later.
    pub(super) fn fact_window(
        &self,
        narrowing: &Narrowing,
        fact: &Fact,
        id: u32,
        is_whole: bool,
    ) -> Window {
        let is_link = self.cells[id as usize].class.is_link();
        match fact {
            Fact::Tree { links } if is_link && narrowing.is_in(id, links) => {
                self.tree_window(narrowing, links, id)
            }
            Fact::Inverse { link, of } if is_link && narrowing.is_in(id, &[*link]) => {
                let object = narrowing.spot(id).object;
                let leads_here =
                    |&(other, target): &_| target == Some(object) && narrowing.is_in(other, of);
                let holders = self
                    .links()
                    .filter(leads_here)
                    .map(|(other, _)| narrowing.spot(other).object);
                let windows = holders.map(|holder| self.leading_to(id, holder));
                windows.reduce(Window::and).unwrap_or(if is_whole {
                    self.leading_to(id, NONE)
                } else {
                    Window::ALL
                })
            }
            Fact::Inverse { link, of } if is_link && narrowing.is_in(id, of) => {
                let holder = narrowing.spot(id).object;
                let leads_elsewhere = |&(back, target): &(_, Option<u32>)| {
                    narrowing.is_in(back, &[*link]) && target.unwrap_or(NONE) != holder
                };
                let taken = self
                    .links()
                    .filter(leads_elsewhere)
                    .map(|(back, _)| narrowing.spot(back).object);
                taken
                    .filter_map(|object| self.alternative_to(id, object))
                    .fold(Window::ALL, Window::without)
            }
            Fact::Ascending { before, key, after } if narrowing.is_in(id, &[*key]) => {
                self.ascending_window(narrowing, [*before, *after], *key, id)
            }
            _ => Window::ALL,
        }
    }

    fn leading_to(&self, id: u32, object: u32) -> Window {
        if object == NONE {
            Window::range(0, self.nulls(id))
        } else {
            Window::only(self.alternative_to(id, object))
        }
    }

    fn tree_window(&self, narrowing: &Narrowing, links: &[Field], id: u32) -> Window {
        let (kind, nulls, mut taken) = (self.cells[id as usize].class.kind(), self.nulls(id), 0);
        let others = || {
            self.links()
                .filter(|&(link, to)| to.is_some() && link != id && narrowing.is_in(link, links))
        };
        for (link, _) in
            others().filter(|(link, _)| self.cells[*link as usize].class.kind() == kind)
        {
            taken |= bit(self.cells[link as usize].alternative - self.nulls(link) + nulls);
        }
        let window = Window::masked(!taken);
        if u64::from(taken.count_ones()) == self.drawn(id) {
            return window;
        }
        // Of the objects above the link, only the topmost has no link to it yet.
        let above = |&object: &u32| {
            others()
                .find(|other| other.1 == Some(object))
                .map(|other| narrowing.spot(other.0).object)
        };
        let top = std::iter::successors(Some(narrowing.spot(id).object), above)
            .take(self.cells.len())
            .last();
        top.and_then(|top| self.alternative_to(id, top))
            .into_iter()
            .fold(window, Window::without)
    }

    /// Leaves room in the key's domain for each key that is known to come before it, and after it.
    fn ascending_window(
        &self,
        narrowing: &Narrowing,
        sides: [Option<Field>; 2],
        key: Field,
        id: u32,
    ) -> Window {
        let fields: Vec<Field> = sides.into_iter().flatten().collect();
        let above = |&owner: &u32| {
            let object = narrowing.spot(owner).object;
            let link = || {
                self.links()
                    .find(|&(link, to)| to == Some(object) && narrowing.is_in(link, &fields))
            };
            let from = if narrowing.is_in(owner, &fields) {
                owner
            } else {
                link()?.0
            };
            Some(narrowing.spot(from).owner)
        };
        let top = std::iter::successors(Some(narrowing.spot(id).owner), above)
            .take(self.cells.len())
            .last();
        let mut keys = Vec::new();
        top.into_iter()
            .for_each(|top| self.list_keys(top, sides, key, &mut keys, 0));
        let Some(own) = keys.iter().position(|&cell| cell == id) else {
            return Window::ALL;
        };
        let (mut first, mut end) = (
            own as u64,
            self.nulls(id).saturating_sub((keys.len() - own - 1) as u64),
        );
        for (position, cell) in keys
            .iter()
            .map(|&cell| &self.cells[cell as usize])
            .enumerate()
        {
            if !cell.is_undecided && position < own {
                first = first.max(cell.alternative + (own - position) as u64);
            } else if !cell.is_undecided && position > own {
                end = end.min((cell.alternative + 1).saturating_sub((position - own) as u64));
            }
        }
        Window::range(first, end)
    }

    /// Lists the keys at and below a cell from the least to the greatest, as far as the structure is decided.
    fn list_keys(
        &self,
        id: u32,
        sides: [Option<Field>; 2],
        key: Field,
        keys: &mut Vec<u32>,
        depth: usize,
    ) {
        let cell = &self.cells[id as usize];
        if cell.children.is_empty() || depth > self.cells.len() || keys.len() > self.cells.len() {
            return;
        }
        if cell.node != key.owner {
            return self.list_keys(cell.children.start, sides, key, keys, depth + 1);
        }
        if let Node::Sum { variants, .. } = self.space.node(cell.node)
            && variants[cell.alternative as usize].index != key.variant
        {
            return;
        }
        let [before, after] =
            sides.map(|side| side.map(|side| cell.children.start + side.position));
        before
            .into_iter()
            .for_each(|side| self.list_keys(side, sides, key, keys, depth + 1));
        keys.push(cell.children.start + key.position);
        after
            .into_iter()
            .for_each(|side| self.list_keys(side, sides, key, keys, depth + 1));
    }

    fn computed(&self, narrowing: &Narrowing, fact: &Fact, id: u32) -> Option<Wanted> {
        let &Fact::Computed { field, function } = fact else {
            return None;
        };
        let owner = narrowing
            .is_in(id, &[field])
            .then(|| &self.cells[narrowing.spot(id).owner as usize])?;
        Some(Wanted {
            cell: id,
            function,
            owner: owner.place.address,
        })
    }

    /// A field is computed when the checker reads it, if the function's own reads of its owner can be tracked.
    pub(super) fn wanted_for(&self, narrowing: &Narrowing, id: u32) -> Option<Wanted> {
        let wanted = narrowing
            .shortcuts
            .facts
            .iter()
            .find_map(|fact| self.computed(narrowing, fact, id))?;
        let is_sealed = matches!(
            self.space
                .node(self.cells[narrowing.spot(id).owner as usize].node),
            Node::Product {
                exposure: Exposure::Sealed,
                ..
            } | Node::Sum {
                exposure: Exposure::Sealed,
                ..
            }
        );
        (narrowing.is_enforced && is_sealed && run::can_compute()).then_some(wanted)
    }

    /// The field that the last read stopped at, if it is to be computed.
    pub(crate) fn take_wanted(&mut self) -> Option<Wanted> {
        self.narrowing.as_mut()?.wanted.take()
    }

    /// Chooses a field's computed value.
    pub(crate) fn settle(&mut self, id: u32, value: i128) -> Flow {
        self.decide_within(id, Window::only(self.alternative_of(id, value)))
    }

    fn alternative_of(&self, id: u32, value: i128) -> Option<u64> {
        let Node::Scalar { domain } = self.space.node(self.cells[id as usize].node) else {
            return None;
        };
        domain.position(value)
    }

    /// The position of the first fact that does not hold. Everything must have been read.
    pub(crate) fn broken_fact(&self, compute: impl Fn(Wanted) -> Option<i128>) -> Option<u32> {
        let narrowing = self.narrowing.as_deref()?;
        let is_broken = |fact: &Fact| {
            self.frames.iter().map(|frame| frame.cell).any(|id| {
                let window = match self.computed(narrowing, fact, id) {
                    Some(wanted) => Window::only(
                        compute(wanted).and_then(|value| self.alternative_of(id, value)),
                    ),
                    None => self.fact_window(narrowing, fact, id, true),
                };
                !window.has(self.cells[id as usize].alternative)
            })
        };
        narrowing
            .shortcuts
            .facts
            .iter()
            .position(is_broken)
            .map(|position| position as u32)
    }
}
