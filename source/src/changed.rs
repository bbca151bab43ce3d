//! What has changed between two versions of a crate, and which functions may run that.
//!
//! It goes by names, so moving an item to another module or file is no change. Comments, layout,
//! documentation and tests do not count.

use crate::calls::ANY_NAME;
use crate::ids::FunctionId;
use crate::krate::Crate;
use crate::syntax::{identifiers, one_line, without_docs};
use quote::ToTokens;
use std::collections::BTreeSet;

/// These macros give what is not in the source, so it may have changed unseen.
const READING_MACROS: [&str; 5] = [
    "env",
    "include",
    "include_bytes",
    "include_str",
    "option_env",
];

/// What one version has that the other has not.
pub struct Changed<'a> {
    krate: &'a Crate,
    functions: BTreeSet<FunctionId>,
    /// Those of the other items that differ from the other version's, or are in only one.
    names: BTreeSet<String>,
    /// The names of both, and those that may lead to them.
    leading_there: BTreeSet<String>,
}

/// One thing that a name stands for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Definition {
    name: String,
    code: String,
}

impl<'a> Changed<'a> {
    pub fn new(krate: &'a Crate, other: &Crate) -> Changed<'a> {
        let ours = definitions(krate);
        let theirs = definitions(other);
        let differing = ours.symmetric_difference(&theirs);
        let mut names: BTreeSet<String> = differing.map(|it| it.name.clone()).collect();

        let functions: BTreeSet<FunctionId> = shipped(krate)
            .filter(|&id| !theirs.contains(&of_function(krate, id)))
            .collect();

        // `2 * size` and `n.into()` name no method. They do need the types of its impl.
        for &id in &functions {
            if let Some(implemented) = krate.trait_of(id) {
                let mut header = BTreeSet::new();
                identifiers(implemented.to_token_stream(), &mut header);
                let types = krate.types.iter().map(|ty| &ty.declared.name);
                names.extend(types.filter(|name| header.contains(*name)).cloned());
                names.extend(owner_name(krate, id));
            }
        }

        let mut roots = names.clone();
        roots.extend(READING_MACROS.map(String::from));
        let mut leading_there = krate.leading_to(roots);
        if has_hidden_use(krate, &leading_there) {
            leading_there.insert(ANY_NAME.into());
        }

        // A function of such a name may well be another type's.
        names.retain(|name| krate.functions.iter().all(|it| it.declared.name != *name));
        Changed {
            krate,
            functions,
            leading_there,
            names,
        }
    }

    /// Whether the function itself is new, or has other code.
    pub fn has(&self, function: FunctionId) -> bool {
        self.functions.contains(&function)
    }

    /// Whether a function may run changed code. It errs on the side of yes.
    pub fn is_reached_by(&self, function: FunctionId) -> bool {
        self.has(function)
            || self.leading_there.contains(ANY_NAME)
            || !names_in(self.krate, function).is_disjoint(&self.leading_there)
    }

    /// The changed types, constants and macros that a function has in its own code.
    pub fn named_in(&self, function: FunctionId) -> BTreeSet<String> {
        &names_in(self.krate, function) & &self.names
    }
}

/// Whether one of these constants is used where it is no token: in a format string, or to number a
/// variant.
fn has_hidden_use(krate: &Crate, names: &BTreeSet<String>) -> bool {
    let constants = krate.constants.iter().map(|it| &it.declared.name);
    constants.filter(|name| names.contains(*name)).any(|name| {
        let captures = [format!("{{{name}"), format!("{name}$")];
        let mut variants = krate.types.iter().flat_map(|ty| ty.variants());
        krate
            .files
            .iter()
            .any(|file| captures.iter().any(|it| file.text.contains(it)))
            || variants.any(|variant| variant.extras.contains(name.as_str()))
    })
}

fn shipped(krate: &Crate) -> impl Iterator<Item = FunctionId> {
    krate.function_ids().filter(|&id| {
        let declared = &krate[id].declared;
        declared.is_active && !declared.is_test_only
    })
}

fn owner_name(krate: &Crate, id: FunctionId) -> Option<String> {
    Some(krate[krate.owner(id)?].declared.name.clone())
}

fn names_in(krate: &Crate, id: FunctionId) -> BTreeSet<String> {
    let mut names = BTreeSet::from_iter(owner_name(krate, id));
    identifiers(krate[id].signature.to_token_stream(), &mut names);
    identifiers(krate[id].body.to_token_stream(), &mut names);
    names
}

fn definitions(krate: &Crate) -> BTreeSet<Definition> {
    let mut all: BTreeSet<Definition> = shipped(krate).map(|id| of_function(krate, id)).collect();
    let mut add = |name: &str, code: String| {
        let name = name.into();
        all.insert(Definition { name, code });
    };

    for ty in krate.types.iter().filter(|ty| !ty.declared.is_test_only) {
        let mut code = without_docs(&ty.attributes) + &one_line(&ty.aliased());
        for variant in ty.variants() {
            code += &format!(" {:?} {}", variant.name, variant.extras);
            for field in &variant.fields {
                code += &format!(" {}: {}", field.name, one_line(&field.ty));
            }
        }
        add(&ty.declared.name, code);
    }

    for constant in krate
        .constants
        .iter()
        .filter(|it| !it.declared.is_test_only)
    {
        let name = krate.short_name_of(&constant.declared, constant.parent);
        let [ty, value] = [one_line(&constant.ty), one_line(&constant.value)];
        add(&constant.declared.name, format!("{name}: {ty} = {value}"));
    }

    for item in &krate.macros {
        let name = item.defines.as_deref().unwrap_or(ANY_NAME);
        add(name, format!("{}!{}", item.calls, item.code));
    }

    for module in krate.modules.iter().filter(|it| !it.declared.is_test_only) {
        for (name, path) in module.imports() {
            add(name, path.join("::"));
        }
        for path in module.globs() {
            add(ANY_NAME, path.join("::"));
        }
    }
    all
}

fn of_function(krate: &Crate, id: FunctionId) -> Definition {
    let function = &krate[id];
    let mut parts = vec![
        without_docs(&function.attributes),
        one_line(&function.signature),
        one_line(&function.body),
    ];
    if let Some(block) = function.parent.map(|block| &krate[block]) {
        parts.push(one_line(&block.self_ty));
        parts.push(one_line(&block.trait_path));
        parts.extend(block.associated_types.iter().map(|(_, ty)| one_line(ty)));
    }

    Definition {
        name: function.declared.name.clone(),
        code: parts.join(" "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "
        const LIMIT: u8 = 9;
        enum Level { Low = 1 }
        struct Size(u8);
        macro_rules! twice { ($n:expr) => { $n * 2 } }
        impl Mul<Size> for u8 { fn mul(self, size: Size) -> u8 { self * size.0 } }
        fn helper() -> u8 { 1 }
        fn caller() -> u8 { helper() }
        fn limited() -> u8 { LIMIT }
        fn doubled() -> u8 { twice!(1) }
        fn scaled() -> u8 { 2 * Size(1) }
        fn level() -> u8 { Level::Low as u8 }";

    /// The functions that reach changed code after one edit.
    fn reaching(old: &str, new: &str) -> Vec<String> {
        let before = Crate::parse(BEFORE).unwrap();
        let after = Crate::parse(&BEFORE.replace(old, new)).unwrap();
        let changed = Changed::new(&after, &before);

        let ids = after.function_ids().filter(|&id| changed.is_reached_by(id));
        ids.map(|id| after[id].declared.name.clone()).collect()
    }

    #[test]
    fn each_kind_of_item_is_reached_by_those_that_use_it() {
        assert_eq!(reaching("{ 1 }", "{ 2 }"), ["helper", "caller"]);
        assert_eq!(reaching("= 9", "= 8"), ["limited"]);
        assert_eq!(reaching("$n * 2", "$n * 3"), ["doubled"]);
        assert_eq!(reaching("self * size", "self + size"), ["mul", "scaled"]);
        assert_eq!(reaching("Low = 1", "Low = 2"), ["level"]);
    }

    #[test]
    fn a_use_that_is_no_token_may_be_anywhere() {
        for source in [
            r#"const A: u8 = 1; fn f() { format!("{A}"); }"#,
            "const A: u8 = 1; enum E { V = A } fn f() {}",
        ] {
            let [before, after] =
                [source, &source.replace('1', "2")].map(|it| Crate::parse(it).unwrap());
            assert!(Changed::new(&after, &before).is_reached_by(FunctionId(0)));
        }
    }

    #[test]
    fn documentation_and_layout_are_no_change() {
        assert!(reaching("fn helper()", "/// One.\n fn   helper( )").is_empty());
    }
}
