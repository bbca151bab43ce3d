//! Bounds the objects of a layout: those that pointers share, and those of recursive types.

use super::Place;
use super::nodes::{At, Builder};
use crate::bounds::Bound;
use repok_model::Result;
use repok_model::schema::{Kind, Pointer, Target};
use repok_model::space::{Heap, Hold, Node, Parts, Pool};
use repok_source::ty::{Style, Ty};
use std::collections::{BTreeMap, BTreeSet};

impl<'a> Builder<'a> {
    /// The pointer's object is filled in by [`Builder::finish_heaps`], because it may still be under way.
    pub(super) fn pointer(
        &mut self,
        form: Pointer,
        counter: Option<&'static str>,
        target: &Ty,
        at: &At<'a>,
    ) -> Result<(Kind, Node)> {
        let known = self
            .heaps
            .iter()
            .position(|heap| heap.0 == counter && heap.1 == *target);
        let heap = known.unwrap_or(self.heaps.len());
        let (owners, name) = (&at.place.owners, at.place.name.as_str());
        let bounds = [
            self.limits.bounds.find(owners, &[name]),
            self.limits.bounds.find(owners, &[name, "len"]),
        ];
        let bounds = bounds.map(|bound| bound.map(Bound::values));
        if *self.heap_bounds.entry(heap).or_insert(bounds) != bounds {
            let why = format!(
                "it may share its `{}` with a pointer that has another bound",
                self.krate.write(target, Style::Short)
            );
            return Err(at.place.unbuildable(why).help(
                "give all pointers to that type the same bound, and narrow them in the checker",
            ));
        }
        if known.is_none() {
            self.heaps.push((counter, target.clone()));
            self.space.heaps.push(Heap {
                item: 0,
                count: Pool {
                    min: 0,
                    max: self.limits.scope,
                },
                is_acyclic: false,
            });
            self.space.heaps[heap].item = self.node(target, at)?;
        }
        if let (None, Ty::User(id, _)) = (counter, target) {
            self.findings.linked.insert(*id);
        }
        let hold = match form {
            Pointer::Weak => Hold::Weak,
            Pointer::Box => Hold::Unique,
            _ => Hold::Shared,
        };
        let is_nullable = matches!(form, Pointer::Weak | Pointer::Mut | Pointer::Const);
        let target = Target {
            node: 0,
            ty: self.krate.write(target, Style::Exported),
            counter: counter.map(String::from),
        };
        Ok((
            Kind::Pointer { form, target },
            Node::Pointer {
                heap: heap as u32,
                hold,
                is_nullable,
            },
        ))
    }

    pub(super) fn finish_heaps(&mut self) -> Result<()> {
        for (number, (counter, ty)) in self.heaps.clone().into_iter().enumerate() {
            let item = self.space.heaps[number].item;
            let has = |wanted: Hold| {
                self.space.nodes.iter().any(|node| matches!(*node, Node::Pointer { heap, hold, .. } if heap as usize == number && hold == wanted))
            };
            let (has_box, has_owner) = (has(Hold::Unique), has(Hold::Unique) || has(Hold::Shared));
            // Without a cell in between, an object cannot be given a counted pointer to one made after it.
            self.space.heaps[number].is_acyclic =
                has_box || (counter.is_some() && self.beyond(item).is_disjoint(&self.cells));
            for (kind, node) in self.kinds.iter_mut().zip(&mut self.space.nodes) {
                if let (Kind::Pointer { target, .. }, Node::Pointer { heap, hold, .. }) =
                    (kind, node)
                    && *heap as usize == number
                {
                    target.node = item;
                    if has_box && *hold == Hold::Shared {
                        *hold = Hold::Weak;
                    }
                }
            }
            if let Some((min, max)) = self.take_count(&ty)? {
                self.space.heaps[number].count = Pool { min, max };
            }
            if !has_owner {
                self.space.heaps[number].count = Pool { min: 0, max: 0 };
            }
        }
        Ok(())
    }

    /// The bound on the count of a type, or of the one inside its wrappers. No pool gets that bound.
    pub(super) fn take_count(&mut self, mut ty: &Ty) -> Result<Option<(u32, u32)>> {
        while let super::Build::Wrapper { item, .. } = super::build_of(self.krate, ty) {
            ty = item;
        }
        let Some(bound) = self.count_bound(ty) else {
            return Ok(None);
        };
        self.counted.extend(self.users.get(ty));
        self.count(bound).map(Some)
    }

    /// A node and all that it holds or points to.
    fn beyond(&self, node: u32) -> BTreeSet<u32> {
        let mut all = self.below(&[node]);
        loop {
            let object = |&part: &u32| match self.space.nodes[part as usize] {
                Node::Pointer { heap, .. } => self.space.heaps[heap as usize].item,
                _ => part,
            };
            let more = &self.below(&all.iter().map(object).collect::<Vec<_>>()) | &all;
            if more == std::mem::replace(&mut all, more.clone()) {
                return all;
            }
        }
    }

    fn reaches(&self, from: &[u32], target: u32) -> bool {
        self.below(from).contains(&target)
    }

    /// Gives a pool to each type that is recursive or has a bound on its count.
    pub(super) fn assign_pools(&mut self) -> Result<()> {
        let mut counts = BTreeMap::new();
        for (ty, &node) in &self.users {
            let Ty::User(id, _) = ty else { continue };
            let bound = self
                .count_bound(ty)
                .filter(|_| !self.counted.contains(&node));
            counts.insert(node, (*id, bound.map(|bound| bound.count()).transpose()?));
        }
        let (mut pools, mut pool_of) = (Vec::new(), BTreeMap::new());
        for (&node, &(id, count)) in &counts {
            let is_recursive = self.reaches(&self.space.nodes[node as usize].children(), node);
            // A bound on one type of a cycle must not be undercut by the scope on another.
            let in_cycle =
                |other: u32| self.reaches(&[node], other) && self.reaches(&[other], node);
            let neighbours = counts
                .iter()
                .filter(|(other, _)| in_cycle(**other))
                .filter_map(|(_, (_, count))| Some((*count)?.1));
            let Some((min, max)) =
                count.or(is_recursive.then(|| (0, neighbours.fold(self.limits.scope, u32::max))))
            else {
                continue;
            };
            self.findings.largest_bound = self
                .findings
                .largest_bound
                .max(count.map_or(0, |count| count.1));
            let pool = Some(*pool_of.entry(id).or_insert_with(|| {
                pools.push(Pool { min, max });
                pools.len() as u32 - 1
            }));
            let mut changed = self.space.nodes[node as usize].clone();
            match &mut changed {
                Node::Product { parts, .. } => parts.pool = pool,
                Node::Sum { variants, .. } => {
                    let counted = variants.iter_mut().filter(|variant| {
                        !is_recursive || self.reaches(&variant.parts.fields, node)
                    });
                    counted.for_each(|variant| variant.parts.pool = pool);
                }
                _ => {}
            }
            self.space.nodes[node as usize] = changed;
        }
        self.space.pools = pools;
        Ok(())
    }

    /// The search starts each choice at its first variant, so that one must end.
    pub(super) fn put_finite_variants_first(&mut self, ty: &Ty, place: &Place) -> Result<()> {
        let mut finite = vec![false; self.space.nodes.len()];
        while finite.contains(&false) {
            let known = finite.clone();
            let ends = |parts: &Parts| parts.fields.iter().all(|&field| known[field as usize]);
            for (node, finite) in self
                .space
                .nodes
                .iter_mut()
                .zip(&mut finite)
                .filter(|(_, finite)| !**finite)
            {
                *finite = match node {
                    Node::Product { parts, .. } => ends(parts),
                    Node::Sequence { item, min, .. }
                    | Node::Keyed {
                        value: Some(item),
                        min,
                        ..
                    } => *min == 0 || known[*item as usize],
                    Node::Sum { variants, .. } if variants.is_empty() => true,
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
