//! Asserts a value of one of the crate's types part by part: by the looks of its view, or by its
//! public fields.

use super::Writer;
use super::actual::Actual;
use crate::literal::literal;
use repok_api::view::{Access, Look};
use repok_model::observed::Observed;
use repok_source::ty::{Style, Ty};
use repok_source::{TypeId, VariantDef};

impl<'a> Writer<'a, '_> {
    pub(super) fn assert_looks(&mut self, actual: Actual, looks: &[Look], seen: &'a [Observed]) {
        // What a look gives may borrow from the value, which must then outlast the statement.
        let is_one_statement = match seen {
            [Observed::List(_, items)] => items.iter().all(|it| matches!(it, Observed::Literal(_))),
            _ => matches!(seen, [Observed::Literal(_)]),
        };
        let value = match is_one_statement {
            true => actual,
            false => self.bind(actual, "result"),
        };

        for (look, seen) in looks.iter().zip(seen) {
            let ty = Some(&look.ty);
            let part = match (&look.access, &value.ty) {
                _ if self.says_nothing(seen) => continue,
                (Access::Method(name), _) => Actual::value(value.then(&format!(".{name}()")), ty),
                (Access::Field(name), _) => Actual::place(value.then(&format!(".{name}")), ty),
                (Access::Sliced, _) => Actual::value(format!("&{}", value.then("[..]")), ty),
                (Access::Target, Some(holder)) => Actual::place(
                    format!("{}{}", "*".repeat(layers(holder) + 1), value.code),
                    ty,
                ),
                (Access::Target, None) => continue,
            };
            self.assert_value(part, seen);
        }
    }

    /// The record is one of a type whose fields are all public.
    pub(super) fn assert_fields(&mut self, actual: Actual, record: usize, fields: &'a [Observed]) {
        let krate = self.setting.krate;
        let (id, position) = self.setting.glue.variants[record];
        let variant = &krate[id].variants()[position];
        let arguments = match actual.target() {
            Some(Ty::User(_, arguments)) => arguments.clone(),
            _ => Vec::new(),
        };
        let types = krate.field_types(id, &arguments, variant);

        if variant.name.is_some() {
            return self.assert_variant(actual, id, variant, &types, fields);
        }
        let value = self.bind(actual, "result");
        for ((field, ty), seen) in variant.fields.iter().zip(&types).zip(fields) {
            let code = value.then(&format!(".{}", field.name));
            self.assert_value(Actual::place(code, Some(ty)), seen);
        }
    }

    /// A field that is a number or the like stands in the pattern. Any other is bound by it.
    fn assert_variant(
        &mut self,
        actual: Actual,
        id: TypeId,
        variant: &VariantDef,
        types: &[Ty],
        fields: &'a [Observed],
    ) {
        let mut patterns = Vec::new();
        let mut bound = Vec::new();
        for ((field, ty), seen) in variant.fields.iter().zip(types).zip(fields) {
            let is_exact = matches!(ty, Ty::Scalar(name) if !name.starts_with('f'));
            let pattern = match literal(self.setting, ty, seen) {
                _ if self.says_nothing(seen) => "_".into(),
                Some(literal) if is_exact => literal,
                _ => {
                    let name = self.fresh_name("inner");
                    let ty = Some(ty.clone().borrowed()).filter(|_| !matches!(ty, Ty::Other(_)));
                    bound.push((Actual::place(&name, ty.as_ref()), seen));
                    name
                }
            };
            patterns.push((field.name.as_str(), pattern));
        }

        let path = self
            .setting
            .krate
            .variant_name(id, variant, Style::Qualified);
        let pattern = repok_model::expression::record(&path, variant.braces, patterns);

        // A pattern sees through references, but not through a `Box`.
        let is_boxed = actual.ty.as_ref().map(Ty::dereferenced) != actual.target();
        let stars = |it: &Actual| "*".repeat(it.ty.as_ref().filter(|_| is_boxed).map_or(0, layers));
        if bound.is_empty() {
            return self.assert_true(&format!(
                "matches!({}{}, {pattern})",
                stars(&actual),
                actual.code
            ));
        }

        let value = self.bind(actual, "result");
        let scrutinee = format!("&{}{}", stars(&value), value.code);
        self.push(format!(
            "let {pattern} = {scrutinee} else {{ panic!(\"another variant\") }};"
        ));
        for (field, seen) in bound {
            self.assert_value(field, seen);
        }
    }
}

/// The number of references and pointers around a type.
fn layers(ty: &Ty) -> usize {
    match (ty, ty.as_std()) {
        (Ty::Reference { target, .. }, _) => 1 + layers(target),
        (_, Some(("Box" | "Rc" | "Arc" | "Cow", [inner]))) => 1 + layers(inner),
        _ => 0,
    }
}
