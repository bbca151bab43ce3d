//! The operator `return`, which replaces a function's body by a plain value of its type.
//!
//! The site stands before the first statement, and returns early:
//!
//! ```text
//! match switch::on(7) { 1 => return None, 2 => return Some(0), _ => {} }
//! ```

use crate::change::Operator;
use crate::forms;
use crate::seeder::{Seeder, SitePlan};
use repok_model::schema::integer_range;
use repok_source::form;
use repok_source::patch::{Form, Suspicion};
use repok_source::syntax::{block_start, range, squeezed};
use repok_source::ty::{Generics, Ty};
use syn::{Block, ReturnType, Signature, Type};

/// The most mutants that one function gets.
const MOST_VALUES: usize = 4;

pub(super) fn replace_body(seeder: &mut Seeder, signature: &Signature, body: &Block) {
    let written_type = match &signature.output {
        ReturnType::Type(_, ty) => Some(&**ty),
        ReturnType::Default => None,
    };
    let module = seeder.item.declared.module;
    let returned = match written_type {
        Some(ty) => seeder.krate.lower(module, ty, &Generics::new()),
        None => Ty::Tuple(Vec::new()),
    };

    let original = squeezed(seeder.text(body));
    let mut values = values(&returned);
    values.retain(|value| as_body(value) != original);
    values.truncate(MOST_VALUES);

    let forms = match written_type {
        // `impl Trait` stands for one type, so a value of another cannot share the build.
        Some(Type::ImplTrait(_)) => Vec::new(),
        _ => vec![early_return(seeder.next_site(), &values)],
    };
    let plan = SitePlan {
        range: block_start(body),
        forms,
        suspicion: Suspicion::Never,
    };
    let changes = Operator::Return.changes(values.iter().map(|value| as_body(value)));
    seeder.change(range(body), plan, changes);
}

fn early_return(site: u32, values: &[String]) -> Form {
    let mut form = form![format!("match {} {{ ", forms::switch_on(site))];
    for (arm, value) in (1..).zip(values) {
        form.push(forms::arm(arm, &format!("return {value}")));
    }
    form.push(" _ => {} }".into());
    form
}

fn as_body(value: &str) -> String {
    match value {
        "()" => "{}".into(),
        _ => format!("{{ {value} }}"),
    }
}

/// Code for some plain values of a type. For a type that is not known, `Default` is worth a try.
fn values(ty: &Ty) -> Vec<String> {
    match ty {
        Ty::Scalar(name) => scalars(name),
        Ty::Tuple(items) => tuples(items),
        Ty::Array(item, length) => match **length {
            Ty::Constant(length) => wrapped("[", item, &format!("; {length}]")),
            _ => default(),
        },
        Ty::Reference { target, mutable } => match &**target {
            Ty::Str => list(&[r#""""#, r#""xyzzy""#]),
            Ty::Slice(_) if *mutable => list(&["&mut []"]),
            Ty::Slice(_) => list(&["&[]"]),
            target => wrapped("Box::leak(Box::new(", target, "))"),
        },
        Ty::Foreign(path, arguments) => library_values(path, arguments),
        Ty::Other(text) if text.starts_with("impl") && text.contains("Iterator") => {
            list(&["std::iter::empty()"])
        }
        Ty::Other(text) if text.starts_with("impl") || text == "!" => Vec::new(),
        _ => default(),
    }
}

fn scalars(name: &str) -> Vec<String> {
    match (name, integer_range(name)) {
        (_, Some((0, _))) => list(&["0", "1"]),
        (_, Some(_)) => list(&["0", "1", "-1"]),
        ("bool", _) => list(&["true", "false"]),
        ("char", _) => list(&["'x'"]),
        _ => list(&["0.0", "1.0", "-1.0"]),
    }
}

/// The first value of every item, then the second, and so on. An item that runs out repeats its
/// last.
fn tuples(items: &[Ty]) -> Vec<String> {
    let values_of_items: Vec<Vec<String>> = items.iter().map(values).collect();
    if values_of_items.iter().any(Vec::is_empty) {
        return Vec::new();
    }

    // The empty tuple has one value.
    let count = values_of_items.iter().map(Vec::len).max().unwrap_or(1);
    let mut tuples = Vec::new();
    for n in 0..count {
        let parts: Vec<&str> = values_of_items
            .iter()
            .map(|values| values[n.min(values.len() - 1)].as_str())
            .collect();
        tuples.push(match parts[..] {
            [only] => format!("({only},)"),
            _ => format!("({})", parts.join(", ")),
        });
    }
    tuples
}

/// Values of another crate's type, which is known only by its name.
fn library_values(path: &[String], arguments: &[Ty]) -> Vec<String> {
    let name = path[path.len() - 1].as_str();
    match (name, arguments) {
        ("String", _) => list(&["String::new()", r#""xyzzy".into()"#]),
        ("Ordering", _) => ["Less", "Equal", "Greater"]
            .map(|variant| format!("{}::{variant}", path.join("::")))
            .into(),
        ("Option", [inner]) => [list(&["None"]), wrapped("Some(", inner, ")")].concat(),
        // This is an alias, such as `fmt::Result`.
        ("Result", []) => list(&["Ok(())"]),
        ("Result", [inner, ..]) => wrapped("Ok(", inner, ")"),
        ("Vec", [inner]) => [list(&["Vec::new()"]), wrapped("vec![", inner, "]")].concat(),
        ("Box", [inner]) => wrapped("Box::new(", inner, ")"),
        _ => default(),
    }
}

/// Each value of `inner`, between `open` and `close`.
fn wrapped(open: &str, inner: &Ty, close: &str) -> Vec<String> {
    let wrap = |value| format!("{open}{value}{close}");
    values(inner).into_iter().map(wrap).collect()
}

fn default() -> Vec<String> {
    list(&["Default::default()"])
}

fn list(values: &[&str]) -> Vec<String> {
    values.iter().map(|value| value.to_string()).collect()
}
