//! Writes a [`Ty`] as Rust.

use crate::RUNTIME;
use crate::ids::TypeId;
use crate::items::{Declaration, VariantDef};
use crate::krate::Crate;
use crate::syntax;
use crate::ty::{SMALL_INTEGER, Style, Ty, prelude_module};

impl Crate {
    /// A type as text.
    pub fn write(&self, ty: &Ty, style: Style) -> String {
        let write = |inner: &Ty| self.write(inner, style);
        let list = |types: &[Ty]| types.iter().map(write).collect::<Vec<_>>().join(", ");
        let with_arguments = |name: String, lifetimes: usize, arguments: &[Ty]| {
            let lifetimes = if style == Style::Static { lifetimes } else { 0 };
            let mut parts = vec!["'static".to_string(); lifetimes];
            parts.extend(arguments.iter().map(write));
            match parts[..] {
                [] => name,
                _ => format!("{name}<{}>", parts.join(", ")),
            }
        };

        match ty {
            Ty::Other(tokens) if style == Style::Short => syntax::formatted(tokens),
            Ty::Scalar(text) | Ty::Key(text) | Ty::Other(text) => text.clone(),
            Ty::Payload => SMALL_INTEGER.into(),
            Ty::Str => "str".into(),
            Ty::Constant(value) => value.to_string(),
            Ty::Reference { mutable, target } => {
                let lifetime = if style == Style::Static {
                    "'static "
                } else {
                    ""
                };
                let mutability = if *mutable { "mut " } else { "" };
                format!("&{lifetime}{mutability}{}", write(target))
            }
            Ty::Pointer { mutable, target } => {
                let prefix = if *mutable { "*mut " } else { "*const " };
                format!("{prefix}{}", write(target))
            }
            Ty::Slice(item) => format!("[{}]", write(item)),
            Ty::Array(item, length) => format!("[{}; {}]", write(item), write(length)),
            Ty::Tuple(items) if items.len() == 1 => format!("({},)", list(items)),
            Ty::Tuple(items) => format!("({})", list(items)),
            // A function takes references of any lifetime.
            Ty::Function { .. } if style == Style::Static => self.write(ty, Style::Generated),
            Ty::Function { inputs, output } if **output == Ty::Tuple(Vec::new()) => {
                format!("fn({})", list(inputs))
            }
            Ty::Function { inputs, output } => format!("fn({}) -> {}", list(inputs), write(output)),
            Ty::User(id, arguments) => {
                let definition = &self[*id];
                let lifetimes = definition.generics.lifetimes().count();
                with_arguments(
                    self.item_name(&definition.declared, style),
                    lifetimes,
                    arguments,
                )
            }
            Ty::Foreign(path, arguments) => {
                let lifetimes = usize::from(matches!(ty.as_std(), Some(("Cow", _))));
                with_arguments(foreign_name(ty, path, style), lifetimes, arguments)
            }
        }
    }

    /// The name of one of the crate's types or free functions.
    pub fn item_name(&self, item: &Declaration, style: Style) -> String {
        match style {
            Style::Short | Style::Stored => item.name.clone(),
            Style::Qualified | Style::Generated | Style::Static => {
                format!("crate::{}", self.path(item))
            }
        }
    }

    /// As in `Node` or `Color::Red`.
    pub fn variant_name(&self, id: TypeId, variant: &VariantDef, style: Style) -> String {
        let name = self.item_name(&self[id].declared, style);
        match &variant.name {
            Some(variant) => format!("{name}::{variant}"),
            None => name,
        }
    }
}

/// The name of `ty`, which is another crate's type and has this path.
fn foreign_name(ty: &Ty, path: &[String], style: Style) -> String {
    let name = &path[path.len() - 1];
    if style == Style::Short || path.len() == 1 {
        return name.clone();
    }
    if ty.as_std().is_none() {
        return path.join("::");
    }

    let below_std = path[1..].join("::");
    if matches!(style, Style::Generated | Style::Static) {
        // The user's crate may be `no_std`, but the runtime always has `std`.
        format!("{RUNTIME}::std::{below_std}")
    } else if prelude_module(name).is_some() {
        name.clone()
    } else {
        format!("std::{below_std}")
    }
}
