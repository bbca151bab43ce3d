//! Replaces a function's body by a plain value of its type.

use crate::sites::{Seeder, numbered};
use repok_model::schema::integer_range;
use repok_source::patch::{Piece, Suspicion};
use repok_source::syntax::{block_start, range, squeezed};
use repok_source::ty::{Generics, Ty};
use repok_source::{RUNTIME, form};

const MOST_VALUES: usize = 4;

impl Seeder<'_, '_> {
    pub(crate) fn returned_values(&mut self, signature: &syn::Signature, body: &syn::Block) {
        let (ty, is_opaque) = match &signature.output {
            syn::ReturnType::Default => (Ty::Tuple(Vec::new()), false),
            syn::ReturnType::Type(_, ty) => {
                let module = self.declared.module;
                (
                    self.krate.lower(module, ty, &Generics::new()),
                    matches!(**ty, syn::Type::ImplTrait(_)),
                )
            }
        };
        let as_body = |value: &String| {
            if value == "()" {
                "{}".into()
            } else {
                format!("{{ {value} }}")
            }
        };
        let mut values = values(&ty);
        values.retain(|value| as_body(value) != squeezed(self.text(body)));
        values.truncate(MOST_VALUES);
        let arms = (1..)
            .zip(&values)
            .map(|(arm, value)| Piece::Arm(arm, format!("{arm} => return {value},")))
            .collect();
        let form = [
            form![format!(
                "match {RUNTIME}::switch::on({}) {{ ",
                self.number()
            )],
            arms,
            form![" _ => {} }"],
        ]
        .concat();
        // `impl Trait` stands for one type, so a value of another cannot share the build.
        let forms = if is_opaque { Vec::new() } else { vec![form] };
        self.add(
            block_start(body),
            forms,
            Suspicion::Never,
            range(body),
            numbered("return", values.iter().map(as_body)),
        );
    }
}

fn values(ty: &Ty) -> Vec<String> {
    let list = |values: &[&str]| {
        values
            .iter()
            .map(|value| value.to_string())
            .collect::<Vec<_>>()
    };
    let around = |inner: &Ty, open: &str, close: &str| {
        values(inner)
            .iter()
            .map(|value| format!("{open}{value}{close}"))
            .collect::<Vec<_>>()
    };
    match ty {
        Ty::Scalar(name) => match (name.as_str(), integer_range(name)) {
            (_, Some((0, _))) => list(&["0", "1"]),
            (_, Some(_)) => list(&["0", "1", "-1"]),
            ("bool", _) => list(&["true", "false"]),
            ("char", _) => list(&["'x'"]),
            _ => list(&["0.0", "1.0", "-1.0"]),
        },
        Ty::Tuple(items) => {
            let each: Vec<Vec<String>> = items.iter().map(values).collect();
            let nth = |n: usize| {
                each.iter()
                    .map(|values| values.get(n).or(values.last()).cloned())
                    .collect::<Option<Vec<_>>>()
            };
            let most = each.iter().map(Vec::len).max().unwrap_or(1);
            (0..most)
                .filter_map(nth)
                .map(|parts| {
                    format!(
                        "({}{})",
                        parts.join(", "),
                        if parts.len() == 1 { "," } else { "" }
                    )
                })
                .collect()
        }
        Ty::Array(item, len) => match **len {
            Ty::Constant(len) => around(item, "[", &format!("; {len}]")),
            _ => list(&["Default::default()"]),
        },
        Ty::Reference { target, mutable } => match &**target {
            Ty::Str => list(&["\"\"", "\"xyzzy\""]),
            Ty::Slice(_) => list(&[if *mutable { "&mut []" } else { "&[]" }]),
            target => around(target, "Box::leak(Box::new(", "))"),
        },
        Ty::Foreign(path, arguments) => match (path[path.len() - 1].as_str(), arguments.as_slice())
        {
            ("String", _) => list(&["String::new()", "\"xyzzy\".into()"]),
            ("Ordering", _) => ["Less", "Equal", "Greater"]
                .map(|name| format!("{}::{name}", path.join("::")))
                .into(),
            ("Option", [inner]) => [list(&["None"]), around(inner, "Some(", ")")].concat(),
            ("Result", []) => list(&["Ok(())"]),
            ("Result", [inner, ..]) => around(inner, "Ok(", ")"),
            ("Vec", [inner]) => [list(&["Vec::new()"]), around(inner, "vec![", "]")].concat(),
            ("Box", [inner]) => around(inner, "Box::new(", ")"),
            _ => list(&["Default::default()"]),
        },
        Ty::Other(text) if text.starts_with("impl") => list(if text.contains("Iterator") {
            &["std::iter::empty()"]
        } else {
            &[]
        }),
        Ty::Other(text) if text == "!" => Vec::new(),
        _ => list(&["Default::default()"]),
    }
}
