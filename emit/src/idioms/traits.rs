//! Shortens a call of the form `<Type as Trait>::method(…)`.

use super::{method_call, unborrowed};
use repok_api::functions::{shipped_functions, trait_name};
use repok_source::syntax::one_line;
use repok_source::{Crate, FunctionId};
use syn::{
    BinOp, Expr, ExprBinary, ExprCall, ExprUnary, Lit, LitInt, Path, PathArguments, PathSegment,
    Type, UnOp, parse_quote,
};

/// Each trait of a binary operator with its sign. Each also has an `…Assign`.
const OPERATORS: [(&str, &str); 10] = [
    ("Add", "+"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Div", "/"),
    ("Mul", "*"),
    ("Rem", "%"),
    ("Shl", "<<"),
    ("Shr", ">>"),
    ("Sub", "-"),
];

/// The traits that need no import in any edition, and whose methods' results do not pick the impl.
const PRELUDE: [&str; 10] = [
    "Clone",
    "Default",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "Extend",
    "From",
    "IntoIterator",
    "Iterator",
    "Ord",
    "PartialOrd",
];

/// A call of a trait's method, in its parts.
struct TraitCall<'a> {
    krate: &'a Crate,
    self_ty: &'a Path,
    /// The path of the trait, and the name at its end.
    trait_path: Path,
    trait_name: String,
    method: &'a PathSegment,
    arguments: Vec<Expr>,
    /// The functions of `self_ty` that have the method's name, of any trait or of none.
    namesakes: Vec<FunctionId>,
}

/// `None` unless it is such a call, and has a shorter form.
pub(super) fn shortened(krate: &Crate, call: &ExprCall) -> Option<Expr> {
    let mut call = TraitCall::of(krate, call)?;
    if !call.can_tell_its_impl() {
        return None;
    }
    (call.as_operator())
        .or_else(|| call.as_method())
        .or_else(|| call.without_type())
}

impl<'a> TraitCall<'a> {
    fn of(krate: &'a Crate, call: &'a ExprCall) -> Option<TraitCall<'a>> {
        let Expr::Path(function) = &*call.func else {
            return None;
        };

        // A slice or a `str` is given its owner, which only the whole path turns into it.
        let Type::Path(self_ty) = &*function.qself.as_ref()?.ty else {
            return None;
        };
        if self_ty.path.is_ident("str") {
            return None;
        }

        let method = function.path.segments.last()?;
        let mut trait_path = function.path.clone();
        trait_path.segments.pop();
        trait_path.segments.pop_punct();

        let type_name = &self_ty.path.segments.last()?.ident;
        let short_name = format!("{type_name}::{}", method.ident);
        let namesakes = shipped_functions(krate).filter(|&id| krate.short_name(id) == short_name);
        Some(TraitCall {
            krate,
            self_ty: &self_ty.path,
            trait_name: trait_path.segments.last()?.ident.to_string(),
            trait_path,
            method,
            arguments: call.args.iter().cloned().collect(),
            namesakes: namesakes.collect(),
        })
    }

    /// Whether the arguments leave only one impl of the trait. A number gets a suffix for that.
    fn can_tell_its_impl(&mut self) -> bool {
        let segment = &self.trait_path.segments[self.trait_path.segments.len() - 1];
        let PathArguments::AngleBracketed(generics) = &segment.arguments else {
            // `Add` stands for `Add<Self>`, which has no number for its argument.
            return self.arguments.iter().skip(1).all(states_its_type) || self.has_one_impl();
        };
        let argument_ty = one_line(&generics.args);

        // Many standard traits have a blanket impl beside the crate's, as `From<Self>` is.
        let is_operator = OPERATORS
            .iter()
            .any(|(name, _)| self.trait_name.starts_with(name));
        let has_no_other = is_operator || self.trait_name.starts_with("Index");
        if has_no_other && self.has_one_impl() && self.is_own_type() && !self.is_generic() {
            return true;
        }

        let takes_self = self.takes_self();
        match &mut self.arguments[usize::from(takes_self)..] {
            // A reference may be to the owner of what the trait takes.
            _ if argument_ty.contains('[') || argument_ty == "str" => false,
            [number] => add_suffix(number, &argument_ty) || states_its_type(number),
            _ => false,
        }
    }

    fn has_one_impl(&self) -> bool {
        let namesakes = self.namesakes.iter();
        namesakes.filter(|&&id| self.is_of_the_trait(id)).count() <= 1
    }

    /// Whether the trait's argument may be of many types, as in `impl<T: Into<u64>> Add<T>`.
    fn is_generic(&self) -> bool {
        let krate = self.krate;
        let mut blocks = self.namesakes.iter().filter_map(|&id| krate[id].parent);
        blocks.any(|block| {
            let written = one_line(&krate[block].trait_path);
            let mut parameters = krate[block].generics.type_params();
            parameters.any(|parameter| written.ends_with(&format!("< {} >", parameter.ident)))
        })
    }

    fn is_of_the_trait(&self, id: FunctionId) -> bool {
        trait_name(self.krate, id).is_some_and(|name| name == self.trait_name)
    }

    fn is_own_type(&self) -> bool {
        self.self_ty.segments[0].ident == "crate"
    }

    fn takes_self(&self) -> bool {
        let mut functions = shipped_functions(self.krate);
        !self.arguments.is_empty()
            && functions.any(|id| {
                self.is_of_the_trait(id)
                    && self.method.ident == self.krate[id].declared.name
                    && self.krate[id].signature.receiver().is_some()
            })
    }

    fn as_operator(&self) -> Option<Expr> {
        // The crate may have a trait of its own by such a name.
        if self.trait_path.segments[0].ident == "crate" {
            return None;
        }
        let binary = |left: &Expr, sign: &str, right: &Expr| {
            Some(Expr::Binary(ExprBinary {
                attrs: Vec::new(),
                left: left.clone().into(),
                op: syn::parse_str::<BinOp>(sign).ok()?,
                right: right.clone().into(),
            }))
        };
        let unary = |sign: &str, operand: &Expr| {
            Some(Expr::Unary(ExprUnary {
                attrs: Vec::new(),
                op: syn::parse_str::<UnOp>(sign).ok()?,
                expr: operand.clone().into(),
            }))
        };

        let method = self.method.ident.to_string();
        match (self.trait_name.as_str(), &self.arguments[..]) {
            ("Neg", [operand]) => unary("-", operand),
            ("Not", [operand]) => unary("!", operand),
            ("PartialEq", [left, right]) if method == "eq" => {
                binary(unborrowed(left), "==", unborrowed(right))
            }
            ("Index" | "IndexMut", [Expr::Reference(list), at]) => {
                let (mutability, list) = (list.mutability, &list.expr);
                Some(parse_quote!(&#mutability #list[#at]))
            }
            (name, [left, right]) => {
                let stem = name.trim_end_matches("Assign");
                let (_, sign) = OPERATORS.iter().find(|(name, _)| *name == stem)?;
                match stem == name {
                    true => binary(left, sign, right),
                    false => binary(unborrowed(left), &format!("{sign}="), right),
                }
            }
            _ => None,
        }
    }

    /// `value.method(…)` or `Type::method(…)`, if no other function can be meant by that.
    fn as_method(&self) -> Option<Expr> {
        let is_in_scope = PRELUDE.contains(&self.trait_name.as_str())
            || (self.krate.edition >= 2021
                && ["FromIterator", "TryFrom"].contains(&&*self.trait_name));
        let is_alone = self.namesakes.iter().all(|&id| self.is_of_the_trait(id));

        // An iterator has a `cmp`, a `max` and so on of its own.
        let mut owners = self.namesakes.iter().filter_map(|&id| self.krate.owner(id));
        let is_shadowed = self.trait_name.ends_with("Ord")
            && owners.any(|owner| self.krate.implements(owner, "Iterator"));
        if !self.is_own_type() || !is_alone || is_shadowed {
            return None;
        }

        let (method, ty) = (self.method, with_turbofish(self.self_ty));
        match &self.arguments[..] {
            [text @ Expr::Lit(_)] if self.trait_name == "FromStr" => {
                Some(parse_quote!(#text.parse::<#ty>()))
            }
            _ if !is_in_scope => None,
            [receiver, others @ ..] if self.takes_self() => {
                Some(method_call(unborrowed(receiver), method, others.iter()))
            }
            arguments => Some(parse_quote!(#ty::#method(#(#arguments),*))),
        }
    }

    /// `Trait::method(&value, …)`, where a variable tells the type.
    fn without_type(&self) -> Option<Expr> {
        let receiver = unborrowed(self.arguments.first()?);
        if !self.takes_self() || !matches!(receiver, Expr::Path(_)) {
            return None;
        }

        let (path, method, arguments) = (
            with_turbofish(&self.trait_path),
            self.method,
            &self.arguments,
        );
        Some(parse_quote!(#path::#method(#(#arguments),*)))
    }
}

/// A path as an expression must have it, with `::` before its generic arguments.
fn with_turbofish(path: &Path) -> Path {
    let mut path = path.clone();
    for segment in &mut path.segments {
        if let PathArguments::AngleBracketed(generics) = &mut segment.arguments {
            generics.colon2_token = Some(Default::default());
        }
    }
    path
}

/// Whether the compiler can tell the type of an expression from that alone.
fn states_its_type(expression: &Expr) -> bool {
    match expression {
        Expr::Reference(reference) => states_its_type(&reference.expr),
        Expr::Lit(literal) => matches!(literal.lit, Lit::Str(_) | Lit::Char(_) | Lit::Bool(_)),
        Expr::Path(path) => !path.path.is_ident("None"),
        _ => {
            let code = one_line(expression);
            code.starts_with("crate ::") || (code.starts_with('"') && code.contains(". parse :: <"))
        }
    }
}

/// If an expression is an integer, this gives it the suffix `ty`, and says so.
fn add_suffix(expression: &mut Expr, ty: &str) -> bool {
    match expression {
        Expr::Unary(negated) => add_suffix(&mut negated.expr, ty),
        Expr::Lit(literal) if repok_model::schema::integer_range(ty).is_some() => {
            let Lit::Int(number) = &mut literal.lit else {
                return false;
            };
            *number = LitInt::new(&format!("{}{ty}", number.base10_digits()), number.span());
            true
        }
        _ => false,
    }
}
