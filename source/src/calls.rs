//! Which functions a function may call, as far as names can tell.
//!
//! Without types there is no exact answer, so there are two. [`Crate::mentioned`] misses nothing,
//! and may find too much. [`Crate::named_by`] finds only what is very likely called.

use crate::ids::{FunctionId, TypeId};
use crate::items::Resolved;
use crate::krate::Crate;
use crate::resolve::Namespace;
use crate::syntax::{self, last_segment};
use proc_macro2::TokenStream;
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use syn::Expr;
use syn::visit::{self, Visit};

/// Method names so common in the standard library that a call on an unknown receiver says nothing.
const COMMON_METHODS: &str = "all any append as_mut as_ref as_slice capacity clear clone cmp \
    contains contains_key count default drain entry eq extend filter find first fmt from get \
    get_mut hash index insert into into_iter is_empty iter iter_mut keys last len map max min next \
    next_back partial_cmp peek pop pop_back pop_front push push_back push_front remove replace \
    reserve reserve_exact resize retain reverse shrink_to_fit size_hint sort split_off sum swap \
    take to_string to_vec truncate values";

/// The name under which calls of macros are filed. What they write may be called by any name, so
/// this one counts as always mentioned.
pub(crate) const ANY_NAME: &str = "";

impl Crate {
    /// All functions that running code with these identifiers may enter. It errs on the side of
    /// more: it takes every function whose name is mentioned, and every trait method of a type that
    /// is.
    pub fn mentioned(&self, mut names: BTreeSet<String>) -> BTreeSet<FunctionId> {
        let mut unvisited = Meanings::of(self).by_name;
        names.insert(ANY_NAME.into());

        let mut functions = BTreeSet::new();
        while let Some(name) = names.pop_first() {
            if let Some(meaning) = unvisited.remove(&name) {
                functions.extend(meaning.functions);
                names.extend(meaning.mentions);
            }
        }
        functions
    }

    /// These names, and each other that may lead to one of them. It errs as
    /// [`mentioned`](Self::mentioned) does, of which it is the reverse.
    pub(crate) fn leading_to(&self, mut names: BTreeSet<String>) -> BTreeSet<String> {
        let mut others = Meanings::of(self).by_name;
        loop {
            let known = names.len();
            others.retain(|name, meaning| {
                let leads_there = !meaning.mentions.is_disjoint(&names);
                if leads_there {
                    names.insert(name.clone());
                }
                !leads_there
            });
            if names.len() == known {
                return names;
            }
        }
    }

    /// A function and those that it names, directly or through others, outside `debug_assert!` and
    /// without passing through `except`. It errs on the side of fewer.
    pub fn named_by(
        &self,
        function: FunctionId,
        except: &BTreeSet<FunctionId>,
    ) -> BTreeSet<FunctionId> {
        let mut found = BTreeSet::new();
        let mut queue = vec![function];
        while let Some(caller) = queue.pop() {
            if !except.contains(&caller) && found.insert(caller) {
                queue.extend(Callees::of(self, caller));
            }
        }
        found
    }

    /// A type's methods of one name. Inherent ones hide those of traits.
    pub fn methods(&self, owner: TypeId, name: &str) -> Vec<FunctionId> {
        let (of_traits, inherent): (Vec<_>, Vec<_>) = self
            .functions_named(name)
            .filter(|&id| self.owner(id) == Some(owner))
            .partition(|&id| self.trait_of(id).is_some());
        if inherent.is_empty() {
            of_traits
        } else {
            inherent
        }
    }

    fn functions_named(&self, name: &str) -> impl Iterator<Item = FunctionId> {
        self.function_ids()
            .filter(move |&id| self[id].declared.name == name)
    }
}

/// Everything that each name may stand for, in any module.
#[derive(Default)]
struct Meanings {
    by_name: BTreeMap<String, Meaning>,
}

#[derive(Default)]
struct Meaning {
    /// The functions that code with this name may enter directly.
    functions: Vec<FunctionId>,
    /// The identifiers in the definitions of those, and of all else that has the name.
    mentions: BTreeSet<String>,
}

impl Meanings {
    fn of(krate: &Crate) -> Meanings {
        let mut meanings = Meanings::default();

        for id in krate.function_ids() {
            let function = &krate[id];
            let mut tokens = function.body.to_token_stream();
            function.signature.to_tokens(&mut tokens);

            // A trait's method may run without being named, as `drop`, `deref` and `add` do.
            if krate.trait_of(id).is_some()
                && let Some(owner) = krate.owner(id)
            {
                let owner = &krate[owner].declared.name;
                meanings.add(owner, tokens.clone()).functions.push(id);
            }
            meanings
                .add(&function.declared.name, tokens)
                .functions
                .push(id);
        }

        for ty in &krate.types {
            for part in ty.fields().map(|field| &field.ty).chain(ty.aliased()) {
                meanings.add(&ty.declared.name, part.to_token_stream());
            }
        }

        for module in &krate.modules {
            // After `use a::b as c`, to mention `c` is to mention `b`.
            for (name, path) in &module.imports {
                let original = path.last().and_then(|last| last.parse().ok());
                meanings.add(name, original.unwrap_or_default());
            }
            for (name, value) in &module.values {
                if let Resolved::Constant(_, value) = value {
                    meanings.add(name, value.to_token_stream());
                }
            }
        }

        // A lazy static runs its initialiser when it is first used.
        for constant in &krate.constants {
            meanings.add(&constant.declared.name, constant.value.to_token_stream());
        }

        for item in &krate.macros {
            let meaning = meanings.entry(item.defines.as_deref().unwrap_or(ANY_NAME));
            meaning.mentions.extend(item.identifiers.iter().cloned());
        }
        meanings
    }

    fn add(&mut self, name: &str, definition: TokenStream) -> &mut Meaning {
        let meaning = self.entry(name);
        syntax::identifiers(definition, &mut meaning.mentions);
        meaning
    }

    fn entry(&mut self, name: &str) -> &mut Meaning {
        self.by_name.entry(name.into()).or_default()
    }
}

/// A search for the functions that one function names.
struct Callees<'a> {
    krate: &'a Crate,
    caller: FunctionId,
    found: Vec<FunctionId>,
}

impl Callees<'_> {
    fn of(krate: &Crate, caller: FunctionId) -> Vec<FunctionId> {
        let mut callees = Callees {
            krate,
            caller,
            found: Vec::new(),
        };
        callees.visit_block(&krate[caller].body);
        callees.found
    }

    fn add_path(&mut self, path: &syn::Path) {
        let krate = self.krate;
        let is_member_of_self = path.segments.len() == 2 && path.segments[0].ident == "Self";
        let resolved = match krate.owner(self.caller) {
            Some(owner) if is_member_of_self => Some(Resolved::Member(owner, last_segment(path))),
            _ => krate.resolve(krate[self.caller].declared.module, path, Namespace::Value),
        };

        match resolved {
            Some(Resolved::Member(owner, name)) => self.found.extend(krate.methods(owner, &name)),
            // Its twins under other `cfg` options count too.
            Some(Resolved::Function(id)) => {
                let full_name = krate.full_name(id);
                let namesakes = krate.functions_named(&krate[id].declared.name);
                self.found
                    .extend(namesakes.filter(|&twin| krate.full_name(twin) == full_name));
            }
            _ => {}
        }
    }

    /// Adds the method of this name, whose receiver's type is not known, if there is little doubt
    /// which it is. Methods in the caller's own module are preferred.
    fn guess_method(&mut self, name: &str) {
        if COMMON_METHODS
            .split_whitespace()
            .any(|common| common == name)
        {
            return;
        }

        let krate = self.krate;
        let mut candidates: Vec<FunctionId> = krate
            .functions_named(name)
            .filter(|&id| krate[id].signature.receiver().is_some())
            .collect();

        let module = krate[self.caller].declared.module;
        let is_near = |&id: &FunctionId| krate[id].declared.module == module;
        if candidates.iter().any(is_near) {
            candidates.retain(is_near);
        }

        let have_one_owner = candidates
            .iter()
            .all(|&id| krate.owner(id) == krate.owner(candidates[0]));
        if have_one_owner {
            self.found.extend(candidates);
        }
    }
}

impl Visit<'_> for Callees<'_> {
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        match &*call.func {
            Expr::Path(function) => self.add_path(&function.path),
            other => self.visit_expr(other),
        }
        for argument in &call.args {
            self.visit_expr(argument);
        }
    }

    fn visit_expr_path(&mut self, value: &syn::ExprPath) {
        // A bare name that is not called is most likely a variable.
        if value.path.segments.len() > 1 {
            self.add_path(&value.path);
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        let name = call.method.to_string();
        let is_on_self =
            matches!(&*call.receiver, Expr::Path(value) if value.path.is_ident("self"));
        match self.krate.owner(self.caller) {
            Some(owner) if is_on_self => self.found.extend(self.krate.methods(owner, &name)),
            _ => self.guess_method(&name),
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if !syntax::is_debug_assertion(call) {
            for argument in syntax::macro_expressions(call) {
                self.visit_expr(&argument);
            }
        }
    }
}

#[test]
fn a_std_method_is_not_taken_for_the_crates_own_of_that_name() {
    let source = "
        struct S(Vec<u8>);
        fn helper() {}
        fn check() {}
        impl S {
            fn push(&mut self) { self.0.len(); self.grow(); debug_assert!(check()); }
            fn grow(&self) { helper() }
            fn len(&self) {}
        }";
    let krate = Crate::parse(source).unwrap();
    let push = FunctionId(2);

    let named = krate.named_by(push, &BTreeSet::new());
    let names: Vec<String> = named.into_iter().map(|id| krate.short_name(id)).collect();
    assert_eq!(names, ["helper", "S::push", "S::grow"]);
    assert_eq!(krate.mentioned(["push".to_string()].into()).len(), 5);
}
