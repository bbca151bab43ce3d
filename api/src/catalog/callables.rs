//! Writes the call of each function, and chooses what a test observes of its result.
//! Every error here says why a function cannot be called.

use super::{Argument, Callable, Catalog, Template, hole};
use crate::call::{Call, Parameter, Passing};
use crate::functions::{is_offered, trait_name};
use crate::types::{definition, self_type};
use repok_source::syntax::one_line;
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, FunctionId};

/// The standard library compares and prints no longer tuple.
const LONGEST_TUPLE: usize = 12;

impl Catalog<'_> {
    pub(super) fn callables_of(&mut self, id: FunctionId) -> Result<Vec<Callable>, String> {
        let krate = self.krate;
        let self_ty = self_type(krate, id);
        let implemented = trait_name(krate, id);
        let is_public = self.library.is_some() || is_offered(krate, id);
        let callable = |template, view: View| Callable {
            function: id,
            is_public,
            may_panic: krate[id].documents_panics(),
            template,
            is_literal: view.is_literal,
            adapter: view.adapter,
        };

        if let Some(formats) = implemented.as_deref().and_then(format_strings)
            && let Some(ty) = &self_ty
        {
            let templates = self.formatting(ty, formats)?.into_iter();
            return Ok(templates
                .map(|template| callable(template, View::LITERAL))
                .collect());
        }
        if implemented.as_deref() == Some("Drop") {
            return Err("it is called by no one but the compiler".into());
        }

        let call = self.allowed_call(id, self_ty.as_ref())?;
        let template = self.template(id, &call)?;
        Ok(vec![callable(template, View::of(krate, &call.output))])
    }

    /// How a function is called, as a method of `self_ty` if it can be.
    pub(super) fn allowed_call(
        &self,
        id: FunctionId,
        self_ty: Option<&Ty>,
    ) -> Result<Call, String> {
        if let Some(why) = self.refusals.get(&id) {
            return Err(why.clone());
        }
        if self.library.is_some() && !is_offered(self.krate, id) {
            return Err("it is private".into());
        }
        if self.does_io.contains(&id) {
            let why = "it may touch files, processes or the network, or call what is skipped";
            return Err(why.into());
        }
        Call::of(self.krate, id, self_ty, &[]).or_else(|_| Call::of(self.krate, id, None, &[]))
    }

    pub(super) fn template(&mut self, id: FunctionId, call: &Call) -> Result<Template, String> {
        let inputs = &self.krate[id].signature.inputs;
        let mut arguments = Vec::new();
        for (parameter, input) in call.parameters.iter().zip(inputs) {
            arguments.push(self.argument(parameter, input)?);
        }

        let qualified = self.qualify(call)?;
        let code = self.code(id, &qualified, &arguments)?;
        Ok(Template { code, arguments })
    }

    /// One use of `format!` for each format string.
    fn formatting(&mut self, ty: &Ty, formats: &[&str]) -> Result<Vec<Template>, String> {
        let receiver = Argument {
            name: "self".into(),
            shape: self.shape(ty)?,
            passing: Passing::Shared,
        };
        let templates = formats.iter().map(|format| Template {
            code: format!("format!({format:?}, {})", hole(0)),
            arguments: vec![receiver.clone()],
        });
        Ok(templates.collect())
    }

    fn argument(&mut self, parameter: &Parameter, input: &syn::FnArg) -> Result<Argument, String> {
        // A `&str` is given a literal, which reads better than a borrowed `String`.
        let is_str = parameter.passing == Passing::Shared
            && matches!(input, syn::FnArg::Typed(typed) if one_line(&typed.ty).ends_with(" str"));
        let (ty, passing) = if is_str {
            (&str_literal(), Passing::Value)
        } else {
            (&parameter.ty, parameter.passing)
        };

        let name = parameter.name.clone();
        let shape = self
            .shape(ty)
            .map_err(|why| format!("`{name}` cannot be made: {why}"))?;
        Ok(Argument {
            name,
            shape,
            passing,
        })
    }

    /// The parts of a call that name its function, with each type under its whole path.
    fn qualify(&mut self, call: &Call) -> Result<Call, String> {
        let mut qualify = |ty: &Option<Ty>| {
            let qualified = ty.as_ref().map(|ty| self.paths.qualify(ty));
            qualified.transpose()
        };
        Ok(Call {
            self_ty: qualify(&call.self_ty)?,
            trait_ty: qualify(&call.trait_ty)?,
            arguments: self.paths.qualify_all(&call.arguments)?,
            callee: String::new(),
            parameters: Vec::new(),
            output: call.output.clone(),
        })
    }

    /// The call as a person would write it.
    fn code(
        &mut self,
        id: FunctionId,
        call: &Call,
        arguments: &[Argument],
    ) -> Result<String, String> {
        let krate = self.krate;
        let function = &krate[id];
        let name = &function.declared.name;
        let turbofish = call.turbofish(krate, Style::Exported);
        let is_method = function.signature.receiver().is_some();

        let mut holes = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            holes.push(format!("{}{}", argument.passing.prefix(), hole(position)));
        }

        Ok(match (&call.self_ty, &call.trait_ty) {
            (None, _) => {
                let path = self.paths.of_item(&function.declared)?;
                format!("{path}{turbofish}({})", holes.join(", "))
            }
            (_, None) if is_method && !is_shadowed(krate, id) => {
                format!("{}.{name}{turbofish}({})", hole(0), holes[1..].join(", "))
            }
            (Some(ty), Some(_)) if name == "from_str" => {
                let ty = krate.write(ty, Style::Exported);
                format!("{}.parse::<{ty}>()", hole(0))
            }
            _ => {
                let path = call.path(krate, id, Style::Exported);
                format!("{path}({})", holes.join(", "))
            }
        })
    }
}

/// What a test observes of a result. The fields are those of [`Callable`].
struct View {
    adapter: &'static str,
    is_literal: bool,
}

impl View {
    const LITERAL: View = View {
        adapter: "\0",
        is_literal: true,
    };

    fn of(krate: &Crate, output: &Ty) -> View {
        let is_displayed = |ty| definition(ty).is_some_and(|id| krate.implements(id, "Display"));
        let by_debug = |adapter| View {
            adapter,
            is_literal: false,
        };

        match (output, output.as_std()) {
            _ if is_iterator(krate, output) => by_debug("\0.take(100).collect::<Vec<_>>()"),
            // The last digits depend on the order of the operations, which no test should pin.
            (Ty::Scalar(name), _) if name.starts_with('f') => View {
                adapter: "format!(\"{:.6}\", \0)",
                is_literal: true,
            },
            (_, Some(("Result", [_, error]))) if is_displayed(error) => {
                by_debug("\0.map_err(|error| error.to_string())")
            }
            // A `String` equals a literal, but an `Option<String>` equals no `Some` of one.
            (_, Some(("String", _))) => View::LITERAL,
            _ if prints_as_literal(output) => View::LITERAL,
            _ => by_debug("\0"),
        }
    }
}

/// The format strings that a formatting trait is tried with, the plainest first.
fn format_strings(trait_name: &str) -> Option<&'static [&'static str]> {
    Some(match trait_name {
        "Display" => &["{}", "{:>30}", "{:-^31}", "{:<30}", "{:#}", "{:.1}"],
        "Debug" => &["{:?}", "{:#?}"],
        "LowerHex" => &["{:x}", "{:#010x}"],
        "UpperHex" => &["{:X}", "{:#010X}"],
        "Binary" => &["{:b}", "{:#010b}"],
        "Octal" => &["{:o}", "{:#010o}"],
        _ => return None,
    })
}

/// Whether a method of `Ord` or `Iterator` may win over this one after a dot. Those do, since they
/// take `self` by value.
fn is_shadowed(krate: &Crate, id: FunctionId) -> bool {
    let is_in_ord = matches!(krate[id].declared.name.as_str(), "min" | "max" | "clamp");
    krate.owner(id).is_some_and(|owner| {
        (is_in_ord && krate.implements(owner, "Ord")) || krate.implements(owner, "Iterator")
    })
}

fn is_iterator(krate: &Crate, ty: &Ty) -> bool {
    match ty {
        Ty::User(id, _) => krate.implements(*id, "Iterator"),
        Ty::Other(text) => {
            text.starts_with("impl") && text.contains("Iterator") && !text.contains("IntoIterator")
        }
        _ => false,
    }
}

/// Whether the `Debug` text of a value is code for a value of the same type.
fn prints_as_literal(ty: &Ty) -> bool {
    match (ty, ty.as_std()) {
        (Ty::Scalar(name), _) => !name.starts_with('f'),
        (Ty::Key(_) | Ty::Payload, _) => true,
        (Ty::Tuple(items), _) => {
            items.len() <= LONGEST_TUPLE && items.iter().all(prints_as_literal)
        }
        (_, Some(("Option", [item]))) => prints_as_literal(item),
        _ => *ty == str_literal(),
    }
}

/// The type `&str`.
pub(super) fn str_literal() -> Ty {
    Ty::Reference {
        mutable: false,
        target: Ty::Str.into(),
    }
}
