//! Keeps the values of recursive types finite.
//!
//! The objects of such a type are drawn from a *pool*, which says how many of them one value may
//! hold. For `enum Tree { Leaf, Fork(Box<Tree>, Box<Tree>) }`, each `Fork` takes one from the
//! pool, and a `Leaf` is free.

use super::Builder;
use crate::bounds::Count;
use crate::layout::Place;
use repok_model::Result;
use repok_model::space::{Node, Parts};
use repok_source::TypeId;
use repok_source::ty::{Style, Ty};
use std::collections::BTreeMap;

/// One of the crate's types in a layout.
struct User {
    node: u32,
    id: TypeId,
    /// What a bound says of its count, unless a heap or an arena keeps to that.
    bound: Option<Count>,
}

impl Builder<'_> {
    /// Gives a pool to each type that is recursive or has a bound on its count.
    pub(super) fn assign_pools(&mut self) -> Result<()> {
        let users = self.users_in_order()?;

        // All the ways in which a generic type is filled share one pool.
        let mut pool_of: BTreeMap<TypeId, u32> = BTreeMap::new();
        for user in &users {
            let count = match user.bound {
                Some(count) => count,
                None if self.is_recursive(user.node) => self.count_in_cycle(user.node, &users),
                None => continue,
            };

            let pool = *pool_of.entry(user.id).or_insert_with(|| {
                self.space.pools.push(count.into());
                self.space.pools.len() as u32 - 1
            });
            self.draw_from(pool, user.node);
        }
        Ok(())
    }

    /// A search starts each choice at its first variant, so that one must lead to a finite value.
    ///
    /// Each round finds the nodes that can be made of those which earlier rounds found finite.
    pub(super) fn put_finite_variants_first(&mut self, ty: &Ty, place: &Place) -> Result<()> {
        let mut is_finite = vec![false; self.space.nodes.len()];
        while is_finite.contains(&false) {
            let before = is_finite.clone();
            for (node, is_finite) in self.space.nodes.iter_mut().zip(&mut is_finite) {
                if !*is_finite {
                    *is_finite = start_finitely(node, &before);
                }
            }

            if is_finite == before {
                let ty = self.krate.write(ty, Style::Short);
                let why = format!("within the bounds, `{ty}` has a part with no finite value");
                return Err(place.unbuildable(why));
            }
        }
        Ok(())
    }

    /// The crate's types, in the order of their nodes.
    fn users_in_order(&mut self) -> Result<Vec<User>> {
        let mut users = Vec::new();
        for (ty, node) in self.findings.users.clone() {
            let Ty::User(id, _) = ty else { continue };
            let bound = match self.bound_on_count(&ty) {
                Some(bound) if !self.counted.contains(&node) => Some(self.count(bound)?),
                _ => None,
            };
            users.push(User { node, id, bound });
        }

        users.sort_by_key(|user| user.node);
        Ok(users)
    }

    /// The count of a recursive type that has no bound. It is the scope, unless that would undercut
    /// a bound on another type of the same cycle.
    fn count_in_cycle(&self, node: u32, users: &[User]) -> Count {
        let mut max = self.limits.scope;
        for other in users {
            if let Some(bound) = other.bound
                && self.holds(node, other.node)
                && self.holds(other.node, node)
            {
                max = max.max(bound.max);
            }
        }
        Count::up_to(max)
    }

    /// Has the values of a node drawn from a pool. Of a recursive enum, only the variants that lead
    /// back to it are drawn, since the others are what ends a value.
    fn draw_from(&mut self, pool: u32, id: u32) {
        let is_recursive = self.is_recursive(id);

        let mut node = self.node(id).clone();
        match &mut node {
            Node::Product { parts, .. } => parts.pool = Some(pool),
            Node::Sum { variants, .. } => {
                for variant in variants {
                    if !is_recursive || self.below(&variant.parts.fields).contains(&id) {
                        variant.parts.pool = Some(pool);
                    }
                }
            }
            _ => {}
        }
        *self.node_mut(id) = node;
    }
}

/// Whether a node has a value that is made only of finite nodes. For an enum, the first variant
/// that has one is moved to the front.
fn start_finitely(node: &mut Node, is_finite: &[bool]) -> bool {
    let ends = |parts: &Parts| parts.fields.iter().all(|&field| is_finite[field as usize]);

    match node {
        Node::Product { parts, .. } => ends(parts),
        Node::Sequence { item, min, .. }
        | Node::Keyed {
            value: Some(item),
            min,
            ..
        } => *min == 0 || is_finite[*item as usize],
        Node::Sum { variants, .. } if !variants.is_empty() => {
            let Some(first) = variants.iter().position(|variant| ends(&variant.parts)) else {
                return false;
            };
            variants[..=first].rotate_right(1);
            true
        }
        _ => true,
    }
}
