//! Tells when two tapes are of the same structure.
//!
//! A list in an arena is the same list whether its nodes lie at 0 and 1 or at 1 and 0, and calls
//! may well build it either way. So the arenas are taken out of the value, and their items are
//! written after it in the order in which indices lead to them, with each index replaced by that
//! rank.

use super::{Head, Term, Value};
use crate::space::{Node, Space};
use crate::wire::Wire;

impl Value {
    /// Bytes that are equal for values which differ only in their payloads, or in how their arenas
    /// are numbered.
    pub fn identity(mut self, space: &Space) -> Vec<u8> {
        self.for_each_term(|term| {
            if let Node::Payload { .. } = space.node(term.node) {
                term.head = Head::Product;
            }
        });
        let mut arenas = Arenas::take_from(&mut self, space);

        arenas.rank_indices(&mut self, space);
        let mut identity = self.tape(space);

        let mut next = 0;
        while let Some(&Item { arena, position }) = arenas.reached.get(next) {
            let mut item = Value {
                objects: vec![arenas.items[arena][position].clone()],
            };
            arenas.rank_indices(&mut item, space);
            identity.append(&mut item.tape(space));
            next += 1;
        }

        arenas.write_unreached(space, &mut identity);
        identity
    }
}

struct Arenas {
    /// By arena and position.
    items: Vec<Vec<Term>>,
    /// For each of those, its position in `reached` plus one, or 0 if no index has led to it.
    ranks: Vec<Vec<usize>>,
    reached: Vec<Item>,
}

#[derive(Clone, Copy)]
struct Item {
    arena: usize,
    position: usize,
}

impl Arenas {
    /// Leaves the value's arenas empty.
    fn take_from(value: &mut Value, space: &Space) -> Arenas {
        let mut items = vec![Vec::new(); space.arenas.len()];
        value.for_each_term(|term| {
            if let Some(arena) = space
                .arenas
                .iter()
                .position(|arena| arena.node == term.node)
            {
                items[arena] = std::mem::take(&mut term.parts);
            }
        });

        let ranks = items.iter().map(|items| vec![0; items.len()]).collect();
        let mut arenas = Arenas {
            items,
            ranks,
            reached: Vec::new(),
        };
        for (arena, declared) in space.arenas.iter().enumerate() {
            if declared.is_pinned {
                arenas.rank(Item { arena, position: 0 });
            }
        }
        arenas
    }

    /// Replaces each index that leads to an item. Ranks count up from the least `i128`, so that
    /// none can be taken for a null or a dangling index, which stay as they are.
    fn rank_indices(&mut self, value: &mut Value, space: &Space) {
        value.for_each_term(|term| {
            let (&Node::Index { arena, base, .. }, &Head::Number(index)) =
                (space.node(term.node), &term.head)
            else {
                return;
            };
            let Ok(position) = usize::try_from(index - base) else {
                return;
            };

            let arena = arena as usize;
            if let Some(rank) = self.rank(Item { arena, position }) {
                term.head = Head::Number(i128::MIN + rank as i128);
            }
        });
    }

    /// An item's rank, which it gets when it is first reached. `None` if there is no such item.
    fn rank(&mut self, item: Item) -> Option<usize> {
        let rank = self.ranks[item.arena].get_mut(item.position)?;
        if *rank == 0 {
            self.reached.push(item);
            *rank = self.reached.len();
        }
        Some(*rank)
    }

    /// Writes each arena's length, and the items that nothing leads to.
    fn write_unreached(&self, space: &Space, identity: &mut Vec<u8>) {
        for (items, ranks) in self.items.iter().zip(&self.ranks) {
            items.len().put(identity);
            for (item, &rank) in items.iter().zip(ranks) {
                if rank == 0 {
                    item.write(space, &mut Vec::new(), identity);
                }
            }
        }
    }
}
