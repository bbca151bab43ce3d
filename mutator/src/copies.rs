//! Writes copies of functions, each with one mutant made, so that their compiled code can be compared
//! with the original's.
//!
//! A copy stands at the end of its function's module, under a name that the compiler keeps:
//!
//! ```text
//! impl Range { #[no_mangle] fn __repok_copy_0(&self) -> u8 { if self.a < self.b { self.a } else { self.b } } }
//! impl Range { #[no_mangle] fn __repok_copy_1(&self) -> u8 { if self.a <= self.b { self.a } else { self.b } } }
//! ```
//!
//! A generic function has no code until it is called, and one call proves nothing of the others. So it
//! gets no copy.
//!
//! If the function is recursive, its copy calls the original, and a mutant that recurses for ever could
//! pass for it. No name need show that, as with an operator. So the original gets a *mark*, a number
//! that the optimiser must keep, and copies whose code comes to that prove nothing.

use crate::Seeded;
use crate::forms::on_one_line;
use quote::quote;
use repok_model::schema::integer_range;
use repok_source::patch::{Patch, Site, SiteId};
use repok_source::syntax::one_line;
use repok_source::{Crate, Function, FunctionId, ROOT, form};
use std::collections::BTreeMap;
use std::fmt::Write;
use syn::{FnArg, GenericParam, Generics, ReturnType};

/// How the interpreter gives a function its arguments, and is shown its result. The copies have no
/// runtime, so these repeat the declarations of `runtime/src/symbolic.rs`.
const HOOKS: &str = "fn repok_open(parameter: usize) -> usize; fn repok_number(out: &mut i128); \
    fn repok_phase(phase: u32); fn repok_seen(address: *const u8, size: usize);";

/// The marks are counted from here. No program is likely to have such a number.
const FIRST_MARK: u64 = 0x5ec0_de00_0000_0000;

/// A patch that adds nothing but copies and marks.
pub struct Copies<'k> {
    krate: &'k Crate,
    pub patch: Patch,
    originals: BTreeMap<FunctionId, Original>,
}

/// A function as it is written.
#[derive(Clone)]
pub struct Original {
    pub copy: FunctionCopy,
    pub mark: u64,
    /// It puts the mark into the function.
    pub site: SiteId,
}

#[derive(Clone)]
pub struct FunctionCopy {
    /// Its name in the compiled code.
    pub symbol: String,
    /// It has one if it takes only integers and `bool`s, and gives such.
    pub caller: Option<Caller>,
}

/// A function that calls a copy through the interpreter's hooks.
#[derive(Clone)]
pub struct Caller {
    pub symbol: String,
    /// Those of the copy's parameters.
    pub types: Vec<String>,
}

impl<'k> Copies<'k> {
    pub fn new(krate: &'k Crate) -> Copies<'k> {
        // The copies are built as a library that stands alone, which needs a handler of panics.
        let mut copies = Copies {
            krate,
            patch: Patch::default(),
            originals: BTreeMap::new(),
        };
        copies.append(ROOT, "extern crate std as __repok_std;".into());
        copies
    }

    /// The bytes that a copy for this mutant would add. `None` if it can have none.
    pub fn size(krate: &Crate, seeded: &Seeded) -> Option<usize> {
        let function = &krate[seeded.function?];
        let is_concrete = |generics: &Generics| {
            generics
                .params
                .iter()
                .all(|it| matches!(it, GenericParam::Lifetime(_)))
        };
        let has_own_type = function.parent.is_none_or(|block| {
            let block = &krate[block];
            block.owner.is_some()
                && matches!(block.self_ty, syn::Type::Path(_))
                && is_concrete(&block.generics)
        });

        // A static in a copy would be another static.
        let body = body_of(function);
        let text = &krate[function.declared.file].text[body.clone()];
        let is_plain = function.declared.in_macro.is_none()
            && function.signature.asyncness.is_none()
            && !one_line(&function.signature).contains("impl ")
            && !text.contains("static ");
        (is_plain && has_own_type && is_concrete(&function.signature.generics))
            .then_some(body.len())
    }

    /// Whether a crate's copies would show all that its tests can. They are built without `cfg(test)`,
    /// and the places that their code holds are not compared.
    pub fn stand_for(krate: &Crate) -> bool {
        let is_other_under_test = |line: &str| {
            let line = line.replace(' ', "");
            !line.starts_with("#![")
                && (line.contains("not(test)") || line.contains("cfg!(") && line.contains("test"))
        };
        let has_test_statement = |function: &Function| {
            let body = &krate[function.declared.file].text[body_of(function)];
            !function.declared.is_test_only && body.contains("#[cfg") && body.contains("test")
        };

        let mut texts = krate.files.iter().map(|file| &file.text);
        !texts
            .any(|text| text.contains("Location::caller") || text.lines().any(is_other_under_test))
            && !krate.functions.iter().any(has_test_statement)
    }

    /// The original, and the copy with the mutant made. That must have a [size](Copies::size).
    pub fn add(&mut self, seeded: &Seeded) -> Option<(Original, FunctionCopy)> {
        let id = seeded.function?;
        let function = &self.krate[id];
        let text = &self.krate[function.declared.file].text;
        let body = body_of(function);

        let original = match self.originals.get(&id) {
            Some(original) => original.clone(),
            None => self.mark_and_copy(id),
        };
        self.originals.insert(id, original.clone());

        let before = &text[body.start..seeded.bytes.start];
        let after = &text[seeded.bytes.end..body.end];
        let mutated = self.copy(id, &format!("{before}{}{after}", seeded.mutant.replacement));
        Some((original, mutated))
    }

    fn mark_and_copy(&mut self, id: FunctionId) -> Original {
        let krate = self.krate;
        let file = krate[id].declared.file;
        let body = body_of(&krate[id]);

        let mark = FIRST_MARK + self.originals.len() as u64;
        let statement = format!("crate::__repok_std::hint::black_box({mark}u64);");
        let inside = body.start + 1;
        Original {
            site: self
                .patch
                .add(Site::new(file, inside..inside, vec![form![statement]])),
            copy: self.copy(id, &krate[file].text[body]),
            mark,
        }
    }

    fn copy(&mut self, id: FunctionId, body: &str) -> FunctionCopy {
        let krate = self.krate;
        let function = &krate[id];
        let symbol = format!("__repok_copy_{}", self.patch.next_id().0);

        let mut signature = function.signature.clone();
        signature.ident = quote::format_ident!("{symbol}");
        let body = on_one_line(format!("{body}\n"));
        let mut code = format!("#[unsafe(no_mangle)] pub {} {body}", one_line(&signature));

        let mut path = symbol.clone();
        if let Some(block) = function.parent.map(|block| &krate[block]) {
            // Outside its trait's impl, `Self::Item` would be ambiguous.
            for (name, _) in &block.associated_types {
                let qualified = format!("< Self as {} > :: {name} ", one_line(&block.trait_path));
                code = code.replace(&format!("Self :: {name} "), &qualified);
            }

            let syn::Generics {
                params,
                where_clause,
                ..
            } = &block.generics;
            let ty = &block.self_ty;
            code = format!("{} {{ {code} }}", quote!(impl<#params> #ty #where_clause));
            path = format!("<{}>::{symbol}", one_line(ty));
        }

        let caller = scalar_parameters(function).map(|types| {
            let name = format!("{symbol}_caller");
            code += &caller(function, &name, &path, &types);
            Caller {
                symbol: name,
                types,
            }
        });
        self.append(function.declared.module, code);
        FunctionCopy { symbol, caller }
    }

    fn append(&mut self, module: repok_source::ModuleId, code: String) {
        let module = &self.krate[module];
        // The last line of a file may be a comment.
        let forms = vec![form![format!("\n{code}")]];
        self.patch
            .add(Site::new(module.file, module.end..module.end, forms));
    }
}

fn body_of(function: &Function) -> std::ops::Range<usize> {
    function.body.brace_token.span.join().byte_range()
}

/// The types of the parameters, if those and the result are all that the interpreter can be given.
fn scalar_parameters(function: &Function) -> Option<Vec<String>> {
    let is_scalar =
        |ty: &str| ty == "bool" || (integer_range(ty).is_some() && !ty.ends_with("128"));
    let ReturnType::Type(_, output) = &function.signature.output else {
        return None;
    };
    let output = one_line(output);
    let held = output
        .strip_prefix("Option < ")
        .and_then(|it| it.strip_suffix(" >"));
    if !is_scalar(held.unwrap_or(&output)) || function.signature.unsafety.is_some() {
        return None;
    }

    let types = function.signature.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => Some(one_line(&typed.ty)).filter(|ty| is_scalar(ty)),
        FnArg::Receiver(_) => None,
    });
    types.collect()
}

/// The function `name`, which calls the copy at `path` on numbers from the interpreter.
fn caller(function: &Function, name: &str, path: &str, types: &[String]) -> String {
    let mut arguments = String::new();
    for ty in types {
        let cast = if ty == "bool" {
            "!= 0".into()
        } else {
            format!("as {ty}")
        };
        _ = write!(
            arguments,
            "{{ let mut n = 0; repok_number(&mut n); n {cast} }},"
        );
    }

    // No integer of 64 bits has the value that stands for `None`.
    let as_number = match one_line(&function.signature.output).contains("Option") {
        true => ".map_or(1 << 100, |n| n as i128)",
        false => " as i128",
    };
    let routine = repok_model::symbolic::Phase::Routine as u32;
    format!(
        " #[unsafe(no_mangle)] pub fn {name}() {{ unsafe extern \"C\" {{ {HOOKS} }} unsafe {{ \
         repok_phase({routine}); repok_open(0); let result: i128 = {path}({arguments}){as_number}; \
         repok_seen(&result as *const i128 as *const u8, 16); }} }}"
    )
}
