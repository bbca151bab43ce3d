//! Writes a [`Ty`] as Rust.

use crate::RUNTIME;
use crate::krate::Crate;
use crate::syntax;
use crate::ty::{SMALL_INTEGER, Style, Ty, prelude_module};

impl Crate {
    /// A type as text.
    pub fn write(&self, ty: &Ty, style: Style) -> String {
        let write = |inner: &Ty| self.write(inner, style);
        let list = |types: &[Ty]| types.iter().map(write).collect::<Vec<_>>().join(", ");
        let with_arguments = |name: String, arguments: &[Ty]| match arguments {
            [] => name,
            _ => format!("{name}<{}>", list(arguments)),
        };

        match ty {
            Ty::Other(tokens) if style == Style::Short => syntax::formatted(tokens),
            Ty::Scalar(text) | Ty::Key(text) | Ty::Other(text) => text.clone(),
            Ty::Payload => SMALL_INTEGER.into(),
            Ty::Str => "str".into(),
            Ty::Constant(value) => value.to_string(),
            Ty::Reference { mutable, target } => {
                let prefix = if *mutable { "&mut " } else { "&" };
                format!("{prefix}{}", write(target))
            }
            Ty::Pointer { mutable, target } => {
                let prefix = if *mutable { "*mut " } else { "*const " };
                format!("{prefix}{}", write(target))
            }
            Ty::Slice(item) => format!("[{}]", write(item)),
            Ty::Array(item, length) => format!("[{}; {}]", write(item), write(length)),
            Ty::Tuple(items) if items.len() == 1 => format!("({},)", list(items)),
            Ty::Tuple(items) => format!("({})", list(items)),
            Ty::User(id, arguments) => {
                let declared = &self[*id].declared;
                let name = match style {
                    Style::Generated => format!("crate::{}", self.path(declared)),
                    Style::Short | Style::Exported => declared.name.clone(),
                };
                with_arguments(name, arguments)
            }
            Ty::Foreign(path, arguments) => {
                with_arguments(foreign_name(ty, path, style), arguments)
            }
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
    if style == Style::Generated {
        // The user's crate may be `no_std`, but the runtime always has `std`.
        format!("{RUNTIME}::std::{below_std}")
    } else if prelude_module(name).is_some() {
        name.clone()
    } else {
        format!("std::{below_std}")
    }
}
