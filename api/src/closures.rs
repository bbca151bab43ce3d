//! Writes the few closures that are passed where a function of some signature is asked for.
//!
//! Each is pure and captures nothing. None panics, so a failure is never the closure's fault. The
//! exception is one on [counted elements](counted_element), where only drops are judged.

use crate::standard::counted_element;
use repok_model::schema::integer_range;
use repok_source::Crate;
use repok_source::ty::Ty;

/// Each closure is a function of the glue, which costs time to compile.
const MOST_CLOSURES: usize = 5;

/// What the parameters that a body uses are called, by their positions.
const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// The closures that take these inputs and give this output, with the plainest first.
pub(crate) fn closures(krate: &Crate, inputs: &[Ty], output: &Ty) -> Vec<String> {
    let operands: Vec<Operand> = (inputs.iter().zip(NAMES))
        .map(|(ty, name)| Operand { name, ty })
        .collect();

    let closure = |body: String| {
        let names = (0..inputs.len()).map(|position| match NAMES.get(position) {
            Some(name) if crate::generics::has_word(&body, name) => name,
            _ => "_",
        });
        format!("|{}| {body}", names.collect::<Vec<_>>().join(", "))
    };
    let bodies = bodies(krate, &operands, output).into_iter();
    bodies.take(MOST_CLOSURES).map(closure).collect()
}

/// A parameter of a closure.
struct Operand<'a> {
    name: &'static str,
    ty: &'a Ty,
}

impl Operand<'_> {
    /// The expression for the value behind all its references.
    fn value(&self) -> String {
        let mut value = self.name.to_string();
        let mut ty = self.ty;
        while let Ty::Reference { target, .. } = ty {
            value.insert(0, '*');
            ty = target;
        }
        value
    }

    fn is_integer(&self) -> bool {
        is_integer(self.ty.dereferenced())
    }
}

fn bodies(krate: &Crate, operands: &[Operand], output: &Ty) -> Vec<String> {
    let inside = |variant: &str, ty: &Ty| {
        let bodies = bodies(krate, operands, ty).into_iter();
        Vec::from_iter(bodies.map(|body| format!("{variant}({body})")))
    };

    let mut found = match (output, output.as_std()) {
        (Ty::Tuple(items), _) if items.is_empty() => return effects(operands),
        (Ty::Scalar(name), _) if name == "bool" => predicates(operands),
        (Ty::Scalar(_), _) if is_integer(output) => numbers(operands, output),
        (Ty::Tuple(items), _) if items.len() > 1 => {
            let firsts = items.iter().map(|item| bodies(krate, &[], item).pop());
            let firsts: Option<Vec<String>> = firsts.collect();
            Vec::from_iter(firsts.map(|items| format!("({})", items.join(", "))))
        }
        (_, Some(("Ordering", _))) => comparisons(operands),
        (_, Some(("Option", [item]))) => [vec!["None".into()], inside("Some", item)].concat(),
        (_, Some(("Result", [ok, errors @ ..]))) => {
            let failures = errors.iter().flat_map(|error| inside("Err", error).pop());
            failures.chain(inside("Ok", ok)).collect()
        }
        _ if has_default(krate, output) => vec!["Default::default()".into()],
        _ => Vec::new(),
    };

    if let Some(same) = operands.iter().find(|operand| operand.ty == output) {
        found.insert(0, same.name.into());
    }
    found
}

/// The bodies that give nothing, and may change an integer that they are lent.
fn effects(operands: &[Operand]) -> Vec<String> {
    let mut bodies = vec!["()".to_string()];
    let is_writable = |operand: &&Operand| match operand.ty {
        Ty::Reference { mutable, target } => *mutable && is_integer(target),
        _ => false,
    };
    if let Some(operand) = operands.iter().find(is_writable) {
        let place = operand.value();
        bodies.push(format!("{place} /= 2"));
        bodies.push(format!("{place} ^= 7"));
        bodies.push(format!("{place} = !{place}"));
    }
    bodies
}

fn predicates(operands: &[Operand]) -> Vec<String> {
    let mut bodies = vec!["true".to_string(), "false".to_string()];
    if let Some([first, second]) = comparable_pair(operands) {
        bodies.push(format!("{} == {}", first.value(), second.value()));
        bodies.push(format!("{} < {}", first.value(), second.value()));
    }
    for operand in operands {
        let name = operand.name;
        match operand.ty.dereferenced() {
            _ if operand.is_integer() => bodies.push(format!("{} & 1 == 0", operand.value())),
            Ty::Scalar(ty) if ty == "char" => bodies.push(format!("{name}.is_alphabetic()")),
            ty if *ty == counted_element() => {
                let number = format!("*{}", operand.value());
                bodies.push(format!("{number} & 1 == 0"));
                bodies.push(format!(
                    "if {number} == 2 {{ panic!() }} else {{ {number} == 0 }}"
                ));
            }
            Ty::Str | Ty::Slice(_) => bodies.push(format!("{name}.len() > 1")),
            _ => {}
        }
    }
    bodies
}

fn numbers(operands: &[Operand], output: &Ty) -> Vec<String> {
    let mut bodies = vec!["0".to_string(), "1".to_string()];
    let alike = operands.iter().filter(|it| it.ty.dereferenced() == output);
    match &alike.map(Operand::value).collect::<Vec<_>>()[..] {
        [] => {}
        [only] => bodies.extend([format!("{only} / 2"), format!("!{only}")]),
        [first, second, ..] => bodies.push(format!("{first} ^ {second}")),
    }
    bodies
}

fn comparisons(operands: &[Operand]) -> Vec<String> {
    let mut bodies = vec!["std::cmp::Ordering::Equal".to_string()];
    if let Some([first, second]) = comparable_pair(operands) {
        let borrow = match first.ty {
            Ty::Reference { .. } => "",
            _ => "&",
        };
        bodies.push(format!("{}.cmp({borrow}{})", first.name, second.name));
        bodies.push(format!("{}.cmp({borrow}{})", second.name, first.name));
    } else if let Some(operand) = operands.iter().find(|operand| operand.is_integer()) {
        bodies.push(format!("Ord::cmp(&{}, &1)", operand.value()));
    }
    bodies
}

/// The first two operands in a row that are integers of one type.
fn comparable_pair<'a>(operands: &'a [Operand<'a>]) -> Option<[&'a Operand<'a>; 2]> {
    let mut pairs = operands.windows(2).map(|pair| [&pair[0], &pair[1]]);
    pairs.find(|[first, second]| first.is_integer() && first.ty == second.ty)
}

fn is_integer(ty: &Ty) -> bool {
    matches!(ty, Ty::Scalar(name) if integer_range(name).is_some())
}

fn has_default(krate: &Crate, ty: &Ty) -> bool {
    match ty {
        Ty::Scalar(_) => true,
        Ty::User(id, _) => krate.implements(*id, "Default"),
        _ => matches!(ty.as_std(), Some(("String" | "Vec", _))),
    }
}
