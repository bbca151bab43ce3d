//! Turns declared facts into those that a search is told, and refuses any that names a field of
//! the wrong kind.

use super::{Declared, Form, Found};
use crate::bounds::is_float;
use crate::layout::Layout;
use repok_model::Result;
use repok_model::schema::Kind;
use repok_model::shortcuts::{Fact, Field};
use repok_model::space::{Domain, Node};
use std::collections::BTreeSet;

/// The facts for a search, and for each of them the position of its declaration.
pub fn resolve(declared: &[Declared], layout: &Layout) -> Result<(Vec<Fact>, Vec<usize>)> {
    let mut facts = Vec::new();
    let mut origins = Vec::new();
    let mut computed_count = 0;

    for (position, declared) in declared.iter().enumerate() {
        let placing = Placing { declared, layout };
        match &declared.form {
            Form::Tree { links } => facts.push(placing.tree(links)?),
            Form::Inverse { link, of } => facts.extend(placing.inverse(link, of)?),
            Form::Ascending { fields } => facts.extend(placing.ascending(fields, &facts)?),
            Form::Computed { field, .. } => {
                facts.push(Fact::Computed {
                    field: placing.computed_field(field)?,
                    function: computed_count,
                });
                computed_count += 1;
            }
        }
        origins.resize(facts.len(), position);
    }
    Ok((facts, origins))
}

/// One declaration, and the layout that it is placed in.
struct Placing<'a> {
    declared: &'a Declared,
    layout: &'a Layout,
}

/// The fields that one name in a fact stands for.
struct Named<'a> {
    name: &'a str,
    fields: Vec<Found>,
}

impl Placing<'_> {
    /// Boxed objects form a tree in any case, so they may be named beside the links.
    fn tree(&self, names: &[String]) -> Result<Fact> {
        let links = self.links(names, |held| held.links || held.objects)?;
        Ok(Fact::Tree { links })
    }

    fn inverse(&self, name: &String, forward_names: &[String]) -> Result<Vec<Fact>> {
        let backward = self.links([name], |held| held.links)?;
        let forward = self.links(forward_names, |held| held.links)?;
        if backward.iter().any(|link| forward.contains(link)) {
            return self.refuse("a link cannot be its own inverse");
        }

        let facts = backward.into_iter().map(|link| Fact::Inverse {
            link,
            of: forward.clone(),
        });
        Ok(facts.collect())
    }

    /// The user does not say which name is the key. It is the one that holds an integer.
    fn ascending(&self, names: &[String], earlier: &[Fact]) -> Result<Vec<Fact>> {
        let mut named = Vec::new();
        for name in names {
            let fields = self.declared.find(self.layout, name)?;
            named.push(Named { name, fields });
        }

        let is_key = |named: &Named| named.fields.iter().all(|found| self.ascends(found.node));
        let are_keys: Vec<bool> = named.iter().map(is_key).collect();
        let (before, keys, after) = match (&are_keys[..], &named[..]) {
            ([true, false], [keys, after]) => (None, keys, Some(after)),
            ([false, true], [before, keys]) => (Some(before), keys, None),
            ([false, true, false], [before, keys, after]) => (Some(before), keys, Some(after)),
            ([true, false, false], _) => {
                return self.refuse("it takes at most one link after the key");
            }
            _ => {
                return self.refuse(
                    "it takes one integer with ascending bounds, and a link before or after it, \
                     or both",
                );
            }
        };

        let mut facts = Vec::new();
        for &Found { field: key, .. } in &keys.fields {
            let beside = |side| self.link_beside(key, side, earlier);
            facts.push(Fact::Ascending {
                before: before.map(beside).transpose()?,
                key,
                after: after.map(beside).transpose()?,
            });
        }
        Ok(facts)
    }

    fn computed_field(&self, name: &str) -> Result<Field> {
        let found = self.declared.find(self.layout, name)?[0];
        let kind = &self.layout.schema.nodes[found.node as usize];
        let node = &self.layout.space.nodes[found.node as usize];

        match (kind, node) {
            (Kind::Scalar(ty), Node::Scalar { .. }) if !is_float(ty) => Ok(found.field),
            _ => self.refuse(&format!("`{name}` is not a plain integer or a `bool`")),
        }
    }

    /// The fields of these names, if `is_link` accepts what each of them holds.
    fn links<'n>(
        &self,
        names: impl IntoIterator<Item = &'n String>,
        is_link: impl Fn(&Held) -> bool,
    ) -> Result<Vec<Field>> {
        let mut links = Vec::new();
        for name in names {
            for found in self.declared.find(self.layout, name)? {
                let held = Held::by(self.layout, found.node);
                if is_link(&held) {
                    links.push(found.field);
                    continue;
                }

                let mut why = format!("`{name}` is no pointer and no link");
                if !held.objects {
                    why += "; an index is one once it has a `link` bound";
                }
                return self.refuse(&why);
            }
        }
        Ok(links)
    }

    /// Whether the search tries the values of a node in ascending order.
    fn ascends(&self, node: u32) -> bool {
        if matches!(&self.layout.schema.nodes[node as usize], Kind::Scalar(ty) if is_float(ty)) {
            return false;
        }

        match &self.layout.space.nodes[node as usize] {
            Node::Scalar {
                domain: Domain::List { values },
            } => values.is_sorted(),
            Node::Scalar { .. } => true,
            _ => false,
        }
    }

    /// The field of `side` that is in the same struct or variant as a key.
    fn link_beside(&self, key: Field, side: &Named, earlier: &[Fact]) -> Result<Field> {
        let name = side.name;
        let is_beside =
            |found: &&Found| found.field.owner == key.owner && found.field.variant == key.variant;
        let Some(link) = side.fields.iter().find(is_beside) else {
            return self.refuse(&format!("`{name}` does not stand beside the key"));
        };

        let held = Held::by(self.layout, link.node);
        if held.many || !(held.links || held.objects) {
            return self.refuse(&format!("`{name}` is not one link or one box"));
        }

        // Links may form cycles, on which "before" and "after" mean nothing.
        let has_it =
            |fact: &Fact| matches!(fact, Fact::Tree { links } if links.contains(&link.field));
        if held.links && !earlier.iter().any(has_it) {
            return self.refuse(&format!("`{name}` must be in a `tree` fact too"));
        }
        Ok(link.field)
    }

    fn refuse<T>(&self, why: &str) -> Result<T> {
        Err(self.declared.refuse(why))
    }
}

/// What a field holds, down to the first recursive type.
#[derive(Default)]
struct Held {
    /// Pointers, or indices into an arena.
    links: bool,
    /// Objects of a type that has a pool, as a recursive type does.
    objects: bool,
    /// Whether there may be several.
    many: bool,
}

impl Held {
    fn by(layout: &Layout, field: u32) -> Held {
        let mut held = Held::default();
        let mut pending = vec![field];
        let mut seen = BTreeSet::new();

        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }

            let node = &layout.space.nodes[id as usize];
            if matches!(node, Node::Index { .. } | Node::Pointer { .. }) {
                held.links = true;
            } else if is_pooled(node) {
                held.objects = true;
            } else {
                let children = node.children();
                let is_container = matches!(node, Node::Sequence { .. } | Node::Keyed { .. });
                held.many |= is_container || children.len() > 1;
                pending.extend(children);
            }
        }
        held
    }
}

fn is_pooled(node: &Node) -> bool {
    match node {
        Node::Product { parts, .. } => parts.pool.is_some(),
        Node::Sum { variants, .. } => variants.iter().any(|variant| variant.parts.pool.is_some()),
        _ => false,
    }
}
