//! Adds the nodes of the standard types that hold others: tuples, arrays, collections, `Option`
//! and `Result`.

use super::{At, Builder, Container, Listing, product, sum};
use crate::bounds::Count;
use crate::layout::Place;
use repok_model::Result;
use repok_model::schema::{self, Kind};
use repok_model::space::{Exposure, Node};
use repok_source::ty::Ty;

const MAX_ARRAY: i128 = 4096;

impl<'a> Builder<'a> {
    pub(super) fn add_tuple(&mut self, items: &[Ty], at: &At<'a>) -> Result<u32> {
        let mut fields = Vec::new();
        for item in items {
            fields.push(self.add(item, at)?);
        }
        Ok(self.push_product(Kind::Tuple(fields.clone()), fields))
    }

    /// `written` is the whole type, for an error.
    pub(super) fn add_array(
        &mut self,
        item: &Ty,
        len: &Ty,
        written: &str,
        at: &At<'a>,
    ) -> Result<u32> {
        let &Ty::Constant(len @ 0..=MAX_ARRAY) = len else {
            return Err(at.place.unbuildable(format!(
                "the length of `{written}` is not a plain constant up to {MAX_ARRAY}"
            )));
        };

        // An array has no length to bound, so a bound on `len` is left for its items.
        let item_at = At {
            is_optional: false,
            ..at.clone()
        };
        let item = self.add(item, &item_at)?;

        let kind = Kind::Array {
            item,
            len: len as u32,
        };
        let node = self.push(kind, product(vec![item; len as usize], Exposure::Container));
        self.note_container(node, item, at);
        Ok(node)
    }

    /// `kind` describes the sequence, given the node of its items.
    pub(super) fn add_sequence(
        &mut self,
        item: &Ty,
        at: &At<'a>,
        kind: impl FnOnce(u32) -> Kind,
    ) -> Result<u32> {
        let Count { min, max } = self.lengths(at)?;
        let item = self.add(item, &at.inside())?;

        let node = self.push(kind(item), Node::Sequence { item, min, max });
        self.note_container(node, item, at);
        Ok(node)
    }

    /// Adds a set, or with `value` a map. Its possible keys are listed once all nodes are there.
    pub(super) fn add_keyed(
        &mut self,
        key: &Ty,
        value: Option<&Ty>,
        repeats: bool,
        at: &At<'a>,
    ) -> Result<u32> {
        let Count { min, max } = self.lengths(at)?;
        let key = self.add(key, &self.at_side("keys", at))?;
        let value = match value {
            Some(value) => Some(self.add(value, &self.at_side("values", at))?),
            None => None,
        };

        let keyed = Node::Keyed {
            key,
            keys: Vec::new(),
            value,
            repeats,
            min,
            max,
        };
        let node = self.push(Kind::Keyed { key, value }, keyed);
        self.listings.push(Listing {
            place: at.place.clone(),
            node,
            source: key,
        });
        Ok(node)
    }

    pub(super) fn add_option(&mut self, item: &Ty, at: &At<'a>) -> Result<u32> {
        let item_at = At {
            is_optional: true,
            ..at.clone()
        };
        let item = self.add(item, &item_at)?;

        let variants = vec![std_variant("None", None), std_variant("Some", Some(item))];
        let node = self
            .as_one_choice(item)
            .unwrap_or_else(|| sum(&variants, Exposure::Container));
        Ok(self.push(Kind::Enum(variants), node))
    }

    pub(super) fn add_result(&mut self, ok: &Ty, error: &Ty, at: &At<'a>) -> Result<u32> {
        let ok = self.add(ok, at)?;
        let error = self.add(error, at)?;

        let variants = vec![std_variant("Ok", Some(ok)), std_variant("Err", Some(error))];
        let node = sum(&variants, Exposure::Open);
        Ok(self.push(Kind::Enum(variants), node))
    }

    fn note_container(&mut self, node: u32, item: u32, at: &At) {
        if at.is_outermost {
            let place = at.place.clone();
            self.containers.push(Container { place, node, item });
        }
    }

    /// Where the keys or the values of a map stand. They have the place of the map, unless a bound
    /// such as `Index.by_id.keys=…` sets them apart.
    fn at_side(&self, side: &str, map: &At<'a>) -> At<'a> {
        let field = &map.place;
        let owners = field.owners.iter();
        let place = Place {
            owners: owners
                .map(|owner| format!("{owner}::{}", field.name))
                .collect(),
            name: side.into(),
            location: field.location.clone(),
        };

        if self.bound_on(&place).is_some() {
            self.at(place).inside()
        } else {
            map.inside()
        }
    }

    /// The node for an `Option` of a scalar or a pointer, perhaps inside newtypes. As in Korat,
    /// where a field is null or one of its values, that is one choice and not two.
    fn as_one_choice(&self, mut item: u32) -> Option<Node> {
        let mut wrappers = 0;
        loop {
            match (&self.kinds[item as usize], self.node(item)) {
                (_, Node::Scalar { .. } | Node::Pointer { .. }) => {
                    return Some(Node::Optional { item, wrappers });
                }
                (Kind::Struct(newtype), Node::Product { parts, .. })
                    if !newtype.braces && parts.fields.len() == 1 && !self.has_count(item) =>
                {
                    item = parts.fields[0];
                    wrappers += 1;
                }
                _ => return None,
            }
        }
    }

    /// Whether a node is that of a type whose values are counted, and so must stay objects.
    fn has_count(&self, node: u32) -> bool {
        let ty = self.findings.user_at(node);
        ty.is_some_and(|ty| self.bound_on_count(ty).is_some())
    }
}

fn std_variant(path: &str, field: Option<u32>) -> schema::Variant {
    schema::Variant {
        path: path.into(),
        braces: false,
        fields: field.map(|node| ("0".into(), node)).into_iter().collect(),
    }
}
