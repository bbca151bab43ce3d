//! Writes the assertions on what a routine gave, and on the state that it left.

use super::{WIDTH, Writer, show};
use repok_generator::subject::{Observer, Passing};
use repok_model::doc::Doc;
use repok_model::observed::{DRAIN_LIMIT, Observed, Source};
use repok_source::ty::Ty;

impl<'a> Writer<'a> {
    pub(super) fn assert_result(
        &mut self,
        ty: &Ty,
        call: &str,
        result: &'a Observed,
    ) -> Vec<String> {
        match (result, literal(ty, result)) {
            (_, Some(unit)) if unit == "()" => vec![format!("{call};")],
            (_, Some(answer)) if answer == "true" || answer == "false" => {
                vec![format!(
                    "assert!({}{call});",
                    if answer == "true" { "" } else { "!" }
                )]
            }
            (_, Some(expected)) => vec![format!("assert_eq!({call}, {expected});")],
            (Observed::Opaque, _) => vec![format!("let _ = {call};")],
            _ if self.is_observed(ty) => [
                vec![format!("let result = {call};")],
                self.assert_state(ty, "result", result),
            ]
            .concat(),
            (Observed::Wrapped(name @ ("Some" | "Ok"), state), _)
                if self.is_public
                    && ty
                        .arguments()
                        .first()
                        .is_some_and(|inner| self.is_observed(inner))
                    && self.subject.observe.is_none() =>
            {
                let unwrapped = format!(
                    "let result = {call}{}.unwrap();",
                    if *name == "Ok" { ".ok()" } else { "" }
                );
                [
                    vec![unwrapped],
                    self.assert_state(ty.arguments()[0], "result", state),
                ]
                .concat()
            }
            (Observed::None, _) => vec![format!("assert!({call}.is_none());")],
            (Observed::Wrapped(name, _), _) if self.is_hidden(result) => {
                vec![format!("assert!({call}.is_{}());", name.to_lowercase())]
            }
            _ if self.is_hidden(result) => vec![format!("let _ = {call};")],
            _ => {
                // Of an `Option` or a `Result`, only what it holds is shown.
                let mut shown = (ty, result);
                while let (Observed::Wrapped(name, inner), Some(("Option" | "Result", arguments))) =
                    (shown.1, shown.0.as_std())
                {
                    let Some(argument) = arguments.get(usize::from(*name == "Err")) else {
                        break;
                    };
                    shown = (argument, inner);
                }
                self.shown_types.push(shown.0.clone());
                vec![self.assert_shown(call, result, true)]
            }
        }
    }

    fn is_observed(&self, ty: &Ty) -> bool {
        (self.subject.observe.is_some() || self.is_public) && self.subject.ty.as_ref() == Some(ty)
    }

    /// Whether a public test would have to name private fields to write a value.
    fn is_hidden(&self, value: &Observed) -> bool {
        let mut is_hidden = false;
        value.walk(&mut |part| {
            if let Observed::Record(number, _) = part {
                let (id, variant) = self.glue.variants[*number];
                is_hidden |= self.krate[id].variants()[variant]
                    .fields
                    .iter()
                    .any(|field| !field.is_public);
            }
        });
        is_hidden && self.is_public
    }

    pub(super) fn assert_state(
        &mut self,
        ty: &Ty,
        variable: &str,
        state: &'a Observed,
    ) -> Vec<String> {
        let krate = self.krate;
        if !self.is_observed(ty) {
            return match literal(ty, state) {
                Some(expected) => vec![format!("assert_eq!({variable}, {expected});")],
                None if self.is_hidden(state) || *state == Observed::Opaque => Vec::new(),
                None => {
                    self.shown_types.push(ty.clone());
                    vec![self.assert_shown(variable, state, false)]
                }
            };
        }
        // The visible state no longer implies the invariant, so the checkers that can be called are.
        let mut lines = Vec::new();
        for checker in self.subject.inputs[0]
            .checkers
            .iter()
            .map(|&number| &self.subject.checkers[number])
        {
            let (function, call) = (
                &krate[checker.function],
                format!("{}(&{variable})", krate.short_name(checker.function)),
            );
            let is_visible = match self.library {
                Some(_) => {
                    function.declared.is_public
                        && krate.is_product(checker.function)
                        && krate.owner(checker.function).is_some()
                }
                None => krate
                    .ancestors(self.subject.home)
                    .any(|module| module == function.declared.module),
            };
            let is_callable = checker.passing == Passing::Shared
                && is_visible
                && !krate[function.declared.file].is_helper;
            match repok_source::syntax::one_line(&function.signature.output).as_str() {
                _ if checker.closure.is_some() || !is_callable => {}
                "" => lines.push(format!("{call};")),
                "-> bool" => lines.push(format!("assert!({call});")),
                _ => lines.push(format!("assert!({call}.is_ok());")),
            }
        }
        let Some(observe) = &self.subject.observe else {
            let mut seen = if let Observed::Tuple(seen) = state {
                &seen[..]
            } else {
                &[]
            };
            for observer in self.observers {
                let own = seen.split_off(..observer.calls().len()).unwrap_or_default();
                lines.append(&mut self.assert_observer(observer, variable, own));
            }
            return lines;
        };
        self.named
            .extend(observe.imports.iter().map(|&id| &krate[id].declared));
        lines.push(format!(
            "let state = {{ {} }};",
            observe.inlined(krate, &[format!("&{variable}")])
        ));
        lines.push(self.assert_shown("state", state, true));
        lines
    }

    /// Asserts what each call of an observer gave. Where all of that is plain, one assertion does.
    fn assert_observer(
        &mut self,
        observer: &Observer,
        variable: &str,
        seen: &'a [Observed],
    ) -> Vec<String> {
        let (ty, mut lines) = (&observer.call.output, Vec::new());
        let call = |writer: &mut Self, argument: String| {
            let arguments = [format!("&{variable}"), argument];
            writer.call(
                observer.function,
                &observer.call,
                variable,
                &arguments[..observer.call.parameters.len()],
            )
        };
        let literals: Option<Vec<Doc>> = seen
            .iter()
            .map(|seen| literal(ty, seen).map(Doc::Atom))
            .collect();
        if let (Some(arguments @ [_, _, ..]), Some(literals)) = (
            observer.arguments.as_deref(),
            literals.filter(|all| !all.is_empty()),
        ) {
            let each = call(self, format!("{}n", observer.call.parameters[1].1.prefix()));
            let all = Doc::group(
                "[",
                arguments.iter().map(Doc::atom).collect(),
                &format!("].map(|n| {each})"),
            );
            return vec![
                Doc::call("assert_eq!", vec![all, Doc::group("[", literals, "]")]).pretty(4, WIDTH)
                    + ";",
            ];
        }
        for (argument, seen) in observer.calls().into_iter().zip(seen) {
            if !matches!(seen, Observed::Panicked | Observed::Opaque) && !self.is_hidden(seen) {
                let call = call(self, argument);
                lines.append(&mut self.assert_result(ty, &call, seen));
            }
        }
        lines
    }

    fn assert_shown(&mut self, value: &str, observed: &'a Observed, is_owned: bool) -> String {
        let drained = |items: &[Observed], name: &str| {
            let each = if matches!(items.first(), Some(Observed::Debug(_))) || items.is_empty() {
                "Text(format!(\"{:?}\", item))"
            } else {
                "item"
            };
            let limit = if items.len() == DRAIN_LIMIT {
                format!(".take({DRAIN_LIMIT})")
            } else {
                String::new()
            };
            match (items.is_empty(), each) {
                (true, _) => format!("{name}.into_iter().map(drop).collect::<Vec<_>>()"),
                (false, "item") => format!("{name}.into_iter(){limit}.collect::<Vec<_>>()"),
                (false, each) => {
                    format!("{name}.into_iter(){limit}.map(|item| {each}).collect::<Vec<_>>()")
                }
            }
        };
        let text = match observed {
            Observed::List(Source::Drained, items) => format!("{}.show()", drained(items, value)),
            Observed::None => return format!("assert!({value}.is_none());"),
            Observed::Wrapped(name, inner) if is_owned => {
                let unwrapped = if *name == "Err" {
                    format!("{value}.err().unwrap()")
                } else if *name == "Ok" {
                    format!("{value}.ok().unwrap()")
                } else {
                    format!("{value}.unwrap()")
                };
                return if **inner == Observed::Opaque {
                    format!("{unwrapped};")
                } else {
                    self.assert_shown(&unwrapped, inner, true)
                };
            }
            _ => show::expression(&format!("&{value}"), observed),
        };
        self.shown.push(observed);
        let expected = Doc::atom(format!(
            "{:?}",
            observed.doc(&self.glue.records, false).flat()
        ));
        Doc::call("assert_eq!", vec![Doc::atom(text), expected]).pretty(4, WIDTH) + ";"
    }
}

/// A value as a Rust literal, if its type is plain enough to compare with one.
fn literal(ty: &Ty, value: &Observed) -> Option<String> {
    fn is_plain(ty: &Ty) -> bool {
        match ty {
            Ty::Scalar(name) => !name.starts_with('f'),
            Ty::Key(_) | Ty::Payload | Ty::Str => true,
            Ty::Reference { .. } | Ty::Tuple(_) => ty.arguments().into_iter().all(is_plain),
            _ => matches!(ty.as_std(), Some(("Option" | "Vec", [item])) if is_plain(item)),
        }
    }
    let list = |types: &mut dyn Iterator<Item = &Ty>, items: &[Observed]| {
        types
            .zip(items)
            .map(|(ty, item)| literal(ty, item).map(Doc::Atom))
            .collect::<Option<Vec<_>>>()
    };
    match (Some(ty).filter(|ty| is_plain(ty))?, value) {
        (Ty::Reference { target, .. }, _) if **target == Ty::Str => literal(target, value),
        (Ty::Reference { target, mutable }, _) => Some(format!(
            "&{}{}",
            if *mutable { "mut " } else { "" },
            literal(target, value)?
        )),
        (_, Observed::Literal(text)) => Some(text.clone()),
        (_, Observed::None) => Some("None".into()),
        (_, Observed::Wrapped(name, inner)) => {
            Some(format!("{name}({})", literal(ty.arguments()[0], inner)?))
        }
        (Ty::Tuple(types), Observed::Tuple(items)) => {
            Some(Doc::tuple(list(&mut types.iter(), items)?).flat())
        }
        (_, Observed::List(_, items)) if !items.is_empty() => Some(
            Doc::group(
                "vec![",
                list(&mut std::iter::repeat(ty.arguments()[0]), items)?,
                "]",
            )
            .flat(),
        ),
        _ => None,
    }
}
