//! Finds the functions that must not be given made-up arguments, since they may act on the world.
//!
//! A made-up text may well be the path of a real file, so the guard errs on the side of refusing.
//! It goes by names alone, and spreads from a function to all that name it:
//!
//! ```text
//! fn erase(path: &str) { fs::remove_file(path); }   // It names `fs`.
//! fn clean(path: &str) { erase(path) }              // It names `erase`.
//! ```

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use repok_source::syntax::identifiers;
use repok_source::{Crate, FunctionId, ModuleId, Namespace, Resolved, TypeId};
use std::collections::BTreeSet;

/// The modules, types, functions and crates that lead to files, processes or the network.
const IO_NAMES: &str = "fs File OpenOptions DirBuilder Command process TcpStream TcpListener \
    UdpSocket UnixStream UnixListener set_var set_current_dir stdin libc nix reqwest hyper ureq \
    curl tempfile";

/// Why such a function is not called.
pub const REASON: &str = "it may touch files, processes or the network";

/// The functions that may touch files, processes or the network.
///
/// A function that the user has skipped counts as one, so that no other call leads into it.
pub fn does_io(krate: &Crate, is_skipped: impl Fn(FunctionId) -> bool) -> BTreeSet<FunctionId> {
    let io_names = io_names(krate);
    let mut suspect_names = BTreeSet::new();
    let product = krate
        .function_ids()
        .filter(|&id| krate.is_product(id) || krate[id].declared.is_expanded);
    let mut unsuspected: Vec<_> = product.map(|id| Mentions::of(krate, id)).collect();
    let definitions = definitions(krate);
    let open_modules = open_to_io(krate, &io_names);

    let mut found = BTreeSet::new();
    loop {
        let known_names = suspect_names.len();
        for (name, mentioned) in &definitions {
            if !mentioned.is_disjoint(&io_names) || !mentioned.is_disjoint(&suspect_names) {
                suspect_names.insert(name.clone());
            }
        }

        let suspects: Vec<_> = unsuspected
            .extract_if(.., |mentions| {
                is_skipped(mentions.function)
                    || open_modules.contains(&krate[mentions.function].declared.module)
                    || !mentions.items.is_disjoint(&io_names)
                    || !mentions.names.is_disjoint(&suspect_names)
            })
            .collect();
        if suspects.is_empty() && suspect_names.len() == known_names {
            return found;
        }

        for Mentions { function, .. } in suspects {
            found.insert(function);
            let Some(owner) = type_to_blame(krate, function) else {
                suspect_names.insert(krate[function].declared.name.clone());
                continue;
            };

            // Any value of the type may do it, as when it is dropped or printed.
            suspect_names.insert(krate[owner].declared.name.clone());
            let functions = krate.function_ids();
            found.extend(functions.filter(|&id| krate.owner(id) == Some(owner)));
        }
    }
}

/// The names in a function's parameters and body.
struct Mentions {
    function: FunctionId,
    names: BTreeSet<String>,
    /// Those that follow no dot. `self.process()` calls a method, and names no module.
    items: BTreeSet<String>,
}

impl Mentions {
    fn of(krate: &Crate, function: FunctionId) -> Mentions {
        let inputs = &krate[function].signature.inputs;

        let mut code = krate[function].body.to_token_stream();
        inputs.to_tokens(&mut code);

        let mut names = BTreeSet::new();
        identifiers(code.clone(), &mut names);
        let mut items = BTreeSet::new();
        item_names(code, &mut items);
        Mentions {
            function,
            names,
            items,
        }
    }
}

/// Adds each identifier that is not that of a method or a field.
fn item_names(code: TokenStream, names: &mut BTreeSet<String>) {
    let mut dots = 0;
    for token in code {
        match &token {
            TokenTree::Group(group) => item_names(group.stream(), names),
            // Two dots are a range.
            TokenTree::Ident(name) if dots != 1 => _ = names.insert(name.to_string()),
            _ => {}
        }
        let is_dot = matches!(token, TokenTree::Punct(punct) if punct.as_char() == '.');
        dots = if is_dot { dots + 1 } else { 0 };
    }
}

/// The name of each macro, constant and static, with the names in its code.
fn definitions(krate: &Crate) -> Vec<(String, BTreeSet<String>)> {
    let mut definitions = Vec::new();
    for item in &krate.macros {
        definitions.extend(
            item.defines
                .clone()
                .map(|name| (name, item.identifiers.clone())),
        );
    }
    for constant in &krate.constants {
        let mut names = BTreeSet::new();
        identifiers(constant.value.to_token_stream(), &mut names);
        definitions.push((constant.declared.name.clone(), names));
    }
    definitions
}

/// The modules in which any name may do I/O: those with an import such as `use std::fs::*`, and
/// those that glob one of these in turn.
fn open_to_io(krate: &Crate, io_names: &BTreeSet<String>) -> BTreeSet<ModuleId> {
    let mut open = BTreeSet::new();
    loop {
        let leads_to_io = |module: ModuleId, glob: &[String]| {
            let path = syn::parse_str(&glob.join("::")).ok();
            match path.and_then(|path| krate.resolve(module, &path, Namespace::Type)) {
                Some(Resolved::Module(source)) => open.contains(&source),
                _ => glob.iter().any(|segment| io_names.contains(segment)),
            }
        };
        let is_open = |&module: &ModuleId| {
            let mut globs = krate[module].globs().iter();
            globs.any(|glob| leads_to_io(module, glob))
        };

        let found: BTreeSet<ModuleId> = krate.module_ids().filter(is_open).collect();
        if found == open {
            return open;
        }
        open = found;
    }
}

/// [`IO_NAMES`], and what the crate imports through them, as in `use std::fs::remove_file as rm`.
fn io_names(krate: &Crate) -> BTreeSet<String> {
    let known: BTreeSet<String> = IO_NAMES.split_whitespace().map(String::from).collect();

    // A crate may have a `Command` or a `File` of its own. The standard library's can be named only
    // through their modules, which are on the list too.
    let mut names = known.clone();
    for ty in &krate.types {
        names.remove(&ty.declared.name);
    }

    for (name, path) in krate.modules.iter().flat_map(|module| module.imports()) {
        if path.iter().any(|segment| known.contains(segment)) {
            names.insert(name.clone());
        }
    }
    names
}

/// Names such as `new` and `fmt` are too common to cast suspicion on all who use them. For those
/// functions it falls on their type instead.
fn type_to_blame(krate: &Crate, id: FunctionId) -> Option<TypeId> {
    let has_common_name = krate.trait_of(id).is_some() || krate[id].declared.name == "new";
    if has_common_name {
        krate.owner(id)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(source: &str, expected: &[&str]) {
        let krate = Crate::parse(source).unwrap();
        let found = does_io(&krate, |id| krate[id].declared.name == "skipped");

        let names: Vec<_> = found.into_iter().map(|id| krate.short_name(id)).collect();
        assert_eq!(names, expected);
    }

    #[test]
    fn io_spreads_to_every_caller_and_to_nothing_else() {
        check(
            "fn tidy() { clean() }
             fn clean() { erase() }
             fn erase() { std::fs::remove_file(\"a\"); }
             fn twice(n: u8) -> u8 { n * 2 }",
            &["tidy", "clean", "erase"],
        );
    }

    #[test]
    fn a_parameter_or_a_renamed_import_is_enough() {
        check(
            "use std::fs::remove_file as rm;
             fn erase(path: &str) { rm(path); }
             fn send(to: &TcpStream) {}",
            &["erase", "send"],
        );
    }

    #[test]
    fn a_trait_method_taints_its_type_and_not_its_namesakes() {
        check(
            "struct Lock;
             impl Lock { fn id(&self) {} }
             impl Drop for Lock { fn drop(&mut self) { std::fs::remove_file(\"a\"); } }
             fn hold(lock: Lock) {}
             fn forget(text: String) { drop(text) }",
            &["Lock::id", "Lock::drop", "hold"],
        );
    }

    #[test]
    fn a_type_of_the_crate_is_not_taken_for_its_namesake() {
        check(
            "enum Command { Undo }
             fn apply(command: Command) {}
             fn start() { std::process::Command::new(\"a\"); }",
            &["start"],
        );
    }

    #[test]
    fn a_glob_import_a_macro_or_a_static_hides_nothing() {
        check(
            "mod disk {
                 use std::fs::*;
                 fn erase(path: &str) { remove_file(path); }
                 mod inner { use super::*; fn wipe(path: &str) { remove_dir_all(path); } }
             }
             macro_rules! forget { ($path:expr) => { std::fs::remove_file($path) } }
             static ERASER: fn(&str) = |path| forget!(path);
             fn by_macro(path: &str) { forget!(path); }
             fn by_static(path: &str) { ERASER(path) }
             fn pure() {}",
            &["erase", "wipe", "by_macro", "by_static"],
        );
    }

    #[test]
    fn a_method_is_not_taken_for_a_module_of_its_name() {
        check(
            "fn union(bits: Bits) { bits.process() }
             fn count() { for _ in 0..process::id() {} }",
            &["count"],
        );
    }

    #[test]
    fn what_is_skipped_is_not_reached_through_a_caller() {
        check(
            "fn outer() { skipped() } fn skipped() {} fn other() {}",
            &["outer", "skipped"],
        );
    }
}
