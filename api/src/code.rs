//! The Rust code that the user gives in a flag: the path of a function, or a closure.
//!
//! Such code is compiled in one module of the working copy, its *home*, where it sees private
//! items. A closure is not pasted in as it stands, since the compiler could not infer the types of
//! its parameters. They become `let` statements, so `|t| t.len() < 3` applied to `value` is
//! `let t = value; t.len() < 3`.

use crate::names;
use repok_model::{Error, Result, counted};
use repok_source::syntax::{self, one_line};
use repok_source::{Crate, FunctionId, ModuleId, Namespace, Resolved};
use std::path::Path;
use syn::visit::{self, Visit};

/// The folder of the working copy that holds the user's code from flags.
pub const HELPER_FOLDER: &str = ".repok";

#[derive(Clone)]
pub struct Code {
    /// The flag that it came by.
    pub flag: &'static str,
    pub text: String,
    /// The free functions that it names and that are not in scope in its home.
    pub imports: Vec<FunctionId>,
    /// All functions that it names by a path.
    pub functions: Vec<FunctionId>,
    form: Form,
}

#[derive(Clone)]
enum Form {
    Path {
        callee: String,
        parameter_count: usize,
    },
    Closure {
        /// The text of each parameter.
        patterns: Vec<String>,
        /// The declared `-> Type`, or nothing.
        output: String,
        body: String,
    },
}

impl Code {
    pub fn parse(krate: &Crate, home: ModuleId, flag: &'static str, text: &str) -> Result<Code> {
        let mut callees = Callees {
            krate,
            home,
            functions: Vec::new(),
            imports: Vec::new(),
        };

        let form = match syn::parse_str(text) {
            Ok(syn::Expr::Closure(closure)) => {
                callees.visit_expr(&closure.body);
                Form::of_closure(&closure, text)
            }
            Ok(syn::Expr::Path(_)) => {
                let function = names::function_near(krate, text, home)?;
                callees.functions.push(function);
                Form::Path {
                    callee: format!("crate::{}", krate.full_name(function)),
                    parameter_count: krate[function].signature.inputs.len(),
                }
            }
            Ok(_) => return Err(not_code(flag, text, "")),
            Err(cause) => return Err(not_code(flag, text, &format!(": {cause}")).caused_by(cause)),
        };

        Ok(Code {
            flag,
            text: text.into(),
            imports: callees.imports,
            functions: callees.functions,
            form,
        })
    }

    /// Whatever is no path is taken for a closure, and [`Code::parse`] says what is wrong with it.
    pub fn is_closure(text: &str) -> bool {
        !matches!(syn::parse_str(text), Ok(syn::Expr::Path(_)))
    }

    /// Refuses code that does not take as many parameters as there are `names`.
    pub fn expect_parameters(&self, names: &[String]) -> Result<()> {
        let count = match &self.form {
            Form::Path {
                parameter_count, ..
            } => *parameter_count,
            Form::Closure { patterns, .. } => patterns.len(),
        };
        if count == names.len() {
            return Ok(());
        }

        let message = format!(
            "{} `{}` takes {}, and must take {}",
            self.flag,
            self.text,
            counted(count as u64, "parameter"),
            names.len()
        );
        let names = names.join(", ");
        Err(Error::usage(message).help(format!("write it as '|{names}| …'; each is a reference")))
    }

    /// An expression that applies the code. It is wrapped in a closure that is called at once,
    /// so that a `return` or a `?` in it leaves only the user's code.
    pub fn call(&self, krate: &Crate, arguments: &[String]) -> String {
        let body = self.inlined(krate, arguments);
        format!("(|| {} {{ {body} }})()", self.output())
    }

    /// Statements that bind the arguments, followed by the expression that the code gives.
    pub fn inlined(&self, krate: &Crate, arguments: &[String]) -> String {
        let (patterns, body) = match &self.form {
            Form::Path { callee, .. } => return format!("{callee}({})", arguments.join(", ")),
            Form::Closure { patterns, body, .. } => (patterns, body),
        };

        let mut statements = String::new();
        for &function in &self.imports {
            statements += &format!("use crate::{}; ", krate.full_name(function));
        }
        for (pattern, argument) in patterns.iter().zip(arguments) {
            statements += &format!("let {pattern} = {argument}; ");
        }

        // At the start of a statement, `if a { b } else { c } && d` would end after its last block.
        let is_one_statement = syn::parse_str::<syn::Block>(&format!("{{ {body} }}"))
            .is_ok_and(|block| block.stmts.len() == 1);
        if is_one_statement {
            format!("{statements}{body}")
        } else {
            format!("{statements}({body})")
        }
    }

    /// The declared `-> Type`, or nothing.
    pub(crate) fn output(&self) -> &str {
        match &self.form {
            Form::Closure { output, .. } => output,
            Form::Path { .. } => "",
        }
    }
}

/// Adds the `source` of one function to the module `home`, in a file of the [`HELPER_FOLDER`].
pub fn add_helper(
    krate: &mut Crate,
    home: ModuleId,
    file_name: &str,
    source: String,
) -> Result<FunctionId> {
    krate.add_helpers(home, &Path::new(HELPER_FOLDER).join(file_name), source)?;
    Ok(FunctionId(krate.functions.len() - 1))
}

impl Form {
    /// The parts are cut from `text`, so that they keep the user's spacing in an exported test.
    fn of_closure(closure: &syn::ExprClosure, text: &str) -> Form {
        let written = |range| text.get(range).map_or_else(String::new, str::to_string);
        let inputs = closure.inputs.iter();

        Form::Closure {
            patterns: inputs.map(|input| written(syntax::range(input))).collect(),
            output: one_line(&closure.output),
            body: written(syntax::range(&closure.body)),
        }
    }
}

fn not_code(flag: &str, text: &str, detail: &str) -> Error {
    let message = format!("{flag} `{text}` is neither a path nor a closure{detail}");
    Error::usage(message)
        .help("write a path such as `Tree::rep_ok`, or a closure such as '|t| t.len() < 3'")
}

/// Collects the crate's functions that a closure calls by a path.
struct Callees<'a> {
    krate: &'a Crate,
    home: ModuleId,
    functions: Vec<FunctionId>,
    imports: Vec<FunctionId>,
}

impl Callees<'_> {
    fn add(&mut self, path: &syn::Path) {
        match self.krate.resolve(self.home, path, Namespace::Value) {
            Some(Resolved::Function(id)) => self.functions.push(id),
            Some(Resolved::Member(owner, name)) => {
                self.functions.extend(self.krate.methods(owner, &name));
            }
            // The user cannot write imports in a flag, so a bare name is looked for everywhere.
            Some(Resolved::Foreign(path)) => {
                if let [name] = &path[..]
                    && let Some(id) = self.free_function(name)
                    && !self.imports.contains(&id)
                {
                    self.imports.push(id);
                    self.functions.push(id);
                }
            }
            _ => {}
        }
    }

    /// The only free function of this name below the home, or else the only one in the crate.
    fn free_function(&self, name: &str) -> Option<FunctionId> {
        let krate = self.krate;
        let has_the_name = |&id: &FunctionId| {
            let declared = &krate[id].declared;
            krate[id].parent.is_none() && declared.is_active && declared.name == name
        };

        let (below_home, elsewhere): (Vec<_>, Vec<_>) = krate
            .function_ids()
            .filter(has_the_name)
            .partition(|&id| names::is_within(krate, id, self.home));
        match (&below_home[..], &elsewhere[..]) {
            ([only], _) | ([], [only]) => Some(*only),
            _ => None,
        }
    }
}

impl Visit<'_> for Callees<'_> {
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if let syn::Expr::Path(callee) = &*call.func {
            self.add(&callee.path);
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        for argument in &syntax::macro_expressions(call) {
            self.visit_expr(argument);
        }
    }
}
