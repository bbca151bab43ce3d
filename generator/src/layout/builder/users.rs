//! Adds the nodes of the crate's own structs and enums.
//!
//! Such a type has one node, however many places hold it. The exception is a newtype of an integer,
//! such as `struct NodeId(u32)`. It is laid out anew at each place, since it may be a link at one
//! and not at another.

use super::{At, Builder, as_link, nodes_of, product, sum};
use crate::layout::Place;
use repok_api::build::is_integer;
use repok_model::Result;
use repok_model::schema::{self, Kind};
use repok_model::space::Exposure;
use repok_source::ty::Ty;
use repok_source::{TypeBody, TypeId, VariantDef};

impl<'a> Builder<'a> {
    /// `ty` is the type `id` with these generic `arguments`.
    pub(super) fn add_user(
        &mut self,
        ty: &Ty,
        id: TypeId,
        arguments: &[Ty],
        at: &At<'a>,
    ) -> Result<u32> {
        let definition = &self.krate[id];
        let is_struct = matches!(definition.body, TypeBody::Struct(_));
        let is_newtype = is_struct && is_integer(self.krate, ty);

        if let Some(&node) = self.findings.users.get(ty)
            && (!is_newtype || self.bound_on_count(ty).is_some())
        {
            return Ok(node);
        }
        if definition.variants().is_empty() {
            let name = &definition.declared.name;
            let why = format!("`{name}` is a union, or an enum with no variant");
            return Err(at.place.unbuildable(why));
        }

        // A field may lead back to the type, so it needs its node before that can be filled in.
        let node = self.push_product(Kind::Text, Vec::new());
        self.findings.users.insert(ty.clone(), node);
        self.findings.types.insert(id);

        let newtype_at = is_newtype.then_some(at);
        let mut variants = Vec::new();
        for variant in definition.variants() {
            variants.push(self.add_fields(id, arguments, variant, newtype_at)?);
        }

        let exposure = if self.limits.sealed.contains(&id) {
            Exposure::Sealed
        } else {
            Exposure::Open
        };
        if is_struct {
            let only = variants.remove(0);
            *self.node_mut(node) = product(nodes_of(&only.fields), exposure);
            self.kinds[node as usize] = Kind::Struct(only);
        } else {
            *self.node_mut(node) = sum(&variants, exposure);
            self.kinds[node as usize] = Kind::Enum(variants);
        }
        Ok(node)
    }

    /// `newtype_at` is where the type stands, if it is a newtype of an integer.
    fn add_fields(
        &mut self,
        id: TypeId,
        arguments: &[Ty],
        variant: &VariantDef,
        newtype_at: Option<&At<'a>>,
    ) -> Result<schema::Variant> {
        let krate = self.krate;
        let definition = &krate[id];

        // A bound may name a variant's field with its variant, or with the enum alone.
        let path = krate.path(&definition.declared);
        let owners = match &variant.name {
            Some(name) => vec![format!("{path}::{name}"), path],
            None => vec![path],
        };

        let mut fields = Vec::new();
        let types = krate.field_types(id, arguments, variant);
        for (field, ty) in variant.fields.iter().zip(types) {
            let mut at = self.at(Place {
                owners: owners.clone(),
                name: field.name.clone(),
                location: Some(krate[definition.declared.file].location(field.offset)),
            });
            if let Some(newtype_at) = newtype_at {
                at = self.through_newtype(newtype_at, at);
            }
            fields.push((field.name.clone(), self.add(&ty, &at)?));
        }

        Ok(schema::Variant {
            path: krate.variant_name(id, variant, self.style),
            braces: variant.braces,
            fields,
        })
    }

    /// Where the integer in a newtype stands. For `left: NodeId`, a bound may be on the `outer`
    /// place `Node.left`, on the `inner` place `NodeId.0`, or on the type `NodeId`, and the first
    /// of those wins. With no bound, the outer place is the one that the user knows the integer by.
    fn through_newtype(&self, outer: &At<'a>, inner: At<'a>) -> At<'a> {
        let on_type = as_link(self.limits.bounds.find(&inner.place.owners, &[]));
        let link = outer.link.or(inner.link).or(on_type);

        let takes_outer_place = self.bound_on(&outer.place).is_some()
            || (self.bound_on(&inner.place).is_none() && !outer.place.owners.is_empty());
        let place = if takes_outer_place {
            outer.place.clone()
        } else {
            inner.place
        };

        At {
            place,
            link,
            ..*outer
        }
    }
}
