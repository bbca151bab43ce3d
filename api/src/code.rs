//! The user's `CODE`: the path of a function, or a closure.

use crate::names;
use repok_model::{Error, Result};
use repok_source::syntax::{self, one_line};
use repok_source::{Crate, FunctionId, ModuleId, Namespace, Resolved};
use syn::visit::{self, Visit};

/// The folder of the working copy that holds the user's code from flags.
pub const HELPER_FOLDER: &str = ".repok";

#[derive(Clone)]
pub struct Code {
    /// The flag that it came by.
    pub flag: &'static str,
    pub text: String,
    /// The free functions that it names and that are not in scope where it is compiled.
    pub imports: Vec<FunctionId>,
    /// All functions that it names by a path.
    pub functions: Vec<FunctionId>,
    form: Form,
}

#[derive(Clone)]
enum Form {
    Path {
        callee: String,
        parameters: usize,
    },
    Closure {
        patterns: Vec<String>,
        output: String,
        body: String,
    },
}

impl Code {
    pub fn parse(krate: &Crate, home: ModuleId, flag: &'static str, text: &str) -> Result<Code> {
        let mut code = Code {
            flag,
            text: text.into(),
            imports: Vec::new(),
            functions: Vec::new(),
            form: Form::Path {
                callee: String::new(),
                parameters: 0,
            },
        };
        code.form = match syn::parse_str::<syn::Expr>(text) {
            Ok(syn::Expr::Closure(closure)) => {
                Names {
                    krate,
                    home,
                    code: &mut code,
                }
                .visit_expr(&closure.body);
                let written = |range| text.get(range).map_or_else(String::new, str::to_string);
                let patterns = closure
                    .inputs
                    .iter()
                    .map(|input| written(syntax::range(input)))
                    .collect();
                Form::Closure {
                    patterns,
                    output: one_line(&closure.output),
                    body: written(syntax::range(&closure.body)),
                }
            }
            Ok(syn::Expr::Path(_)) => {
                let near = krate
                    .type_ids()
                    .find(|&id| krate[id].declared.module == home);
                let (function, _) = names::function(krate, text, near)?;
                code.functions.push(function);
                Form::Path {
                    callee: format!("crate::{}", krate.full_name(function)),
                    parameters: krate[function].signature.inputs.len(),
                }
            }
            other => {
                let cause = other
                    .err()
                    .map(|error| format!(": {error}"))
                    .unwrap_or_default();
                return Err(Error::usage(format!(
                    "{flag} `{text}` is neither a path nor a closure{cause}"
                ))
                .help(
                    "write a path such as `Tree::rep_ok`, or a closure such as '|t| t.len() < 3'",
                ));
            }
        };
        Ok(code)
    }

    pub fn is_closure(text: &str) -> bool {
        !matches!(syn::parse_str(text), Ok(syn::Expr::Path(_)))
    }

    /// Refuses code that does not take exactly these parameters.
    pub fn expect_parameters(&self, names: &[String]) -> Result<()> {
        let count = match &self.form {
            Form::Path { parameters, .. } => *parameters,
            Form::Closure { patterns, .. } => patterns.len(),
        };
        if count == names.len() {
            return Ok(());
        }
        let (flag, text) = (self.flag, &self.text);
        Err(Error::usage(format!(
            "{flag} `{text}` takes {}, and must take {}",
            repok_model::counted(count as u64, "parameter"),
            names.len()
        ))
        .help(format!(
            "write it as '|{}| …'; each is a reference",
            names.join(", ")
        )))
    }

    /// Statements that bind the arguments, then the expression that the code gives.
    pub fn inlined(&self, krate: &Crate, arguments: &[String]) -> String {
        let imports: String = self
            .imports
            .iter()
            .map(|&id| format!("use crate::{}; ", krate.full_name(id)))
            .collect();
        match &self.form {
            Form::Path { callee, .. } => format!("{callee}({})", arguments.join(", ")),
            Form::Closure { patterns, body, .. } => {
                let bindings: String = patterns
                    .iter()
                    .zip(arguments)
                    .map(|(pattern, value)| format!("let {pattern} = {value}; "))
                    .collect();
                // As a statement, a body that starts with a block would end there.
                let is_whole = syn::parse_str::<syn::Block>(&format!("{{ {body} }}"))
                    .is_ok_and(|block| block.stmts.len() == 1);
                let (open, close) = if is_whole { ("", "") } else { ("(", ")") };
                format!("{imports}{bindings}{open}{body}{close}")
            }
        }
    }

    /// The declared `-> Type`, or nothing.
    pub fn output(&self) -> &str {
        if let Form::Closure { output, .. } = &self.form {
            output
        } else {
            ""
        }
    }

    /// An expression that applies the code. The closure around it gives `return` and `?` their meaning.
    pub fn call(&self, krate: &Crate, arguments: &[String]) -> String {
        format!(
            "(|| {} {{ {} }})()",
            self.output(),
            self.inlined(krate, arguments)
        )
    }
}

struct Names<'a> {
    krate: &'a Crate,
    home: ModuleId,
    code: &'a mut Code,
}

impl Visit<'_> for Names<'_> {
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        let krate = self.krate;
        if let syn::Expr::Path(syn::ExprPath { path, .. }) = &*call.func {
            match krate.resolve(self.home, path, Namespace::Value) {
                Some(Resolved::Function(id)) => self.code.functions.push(id),
                Some(Resolved::Member(owner, name)) => {
                    self.code.functions.extend(krate.methods(owner, &name))
                }
                Some(Resolved::Foreign(name)) if name.len() == 1 => {
                    let is_named = |&id: &FunctionId| {
                        krate[id].parent.is_none()
                            && krate[id].declared.is_active
                            && krate[id].declared.name == name[0]
                    };
                    let is_below = |&id: &FunctionId| {
                        krate
                            .ancestors(krate[id].declared.module)
                            .any(|module| module == self.home)
                    };
                    let all: Vec<FunctionId> = krate.function_ids().filter(is_named).collect();
                    let below: Vec<FunctionId> = all.iter().copied().filter(is_below).collect();
                    if let ([id], _) | ([], [id]) = (below.as_slice(), all.as_slice())
                        && !self.code.imports.contains(id)
                    {
                        self.code.imports.push(*id);
                        self.code.functions.push(*id);
                    }
                }
                _ => {}
            }
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        syntax::macro_expressions(call)
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }
}
