//! Which functions a function may call, as far as names can tell.

use crate::syntax::{self, last_segment};
use crate::{Crate, FunctionId, Namespace, Resolved, TypeId};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use syn::visit::{self, Visit};

/// Method names so common in the standard library that a call on an unknown receiver says nothing.
const COMMON_METHODS: &str = "all any append as_mut as_ref as_slice capacity clear clone cmp contains contains_key count \
    default drain entry eq extend filter find first fmt from get get_mut hash index insert into into_iter is_empty iter \
    iter_mut keys last len map max min next next_back partial_cmp peek pop pop_back pop_front push push_back push_front \
    remove replace reserve reserve_exact resize retain reverse shrink_to_fit size_hint sort split_off sum swap take \
    to_string to_vec truncate values";

impl Crate {
    /// All functions that running code with these identifiers may enter. It errs on the side of more: it
    /// takes every function whose name is mentioned, and every trait method of a type that is.
    pub fn mentioned(&self, mut names: BTreeSet<String>) -> BTreeSet<FunctionId> {
        let mut bodies: BTreeMap<String, Vec<_>> = BTreeMap::new();
        let mut add = |name: &str, id: Option<FunctionId>, tokens| {
            let mut found = BTreeSet::new();
            syntax::identifiers(tokens, &mut found);
            bodies
                .entry(name.to_string())
                .or_default()
                .push((id, found));
        };
        for id in self.function_ids() {
            let function = &self[id];
            let mut tokens = function.body.to_token_stream();
            function.signature.to_tokens(&mut tokens);
            if let (Some(_), Some(owner)) = (self.trait_of(id), self.owner(id)) {
                add(&self[owner].declared.name, Some(id), tokens.clone());
            }
            add(&function.declared.name, Some(id), tokens);
        }
        for ty in &self.types {
            let fields = ty
                .variants()
                .iter()
                .flat_map(|variant| &variant.fields)
                .map(|field| &field.ty);
            let target = if let crate::TypeBody::Alias(target) = &ty.body {
                Some(&**target)
            } else {
                None
            };
            add(
                &ty.declared.name,
                None,
                fields
                    .chain(target)
                    .map(ToTokens::to_token_stream)
                    .collect(),
            );
        }
        for module in &self.modules {
            for (name, path) in &module.imports {
                add(
                    name,
                    None,
                    path.last()
                        .and_then(|last| last.parse().ok())
                        .unwrap_or_default(),
                );
            }
            for (name, value) in &module.values {
                if let Resolved::Constant(_, value) = value {
                    add(name, None, value.to_token_stream());
                }
            }
        }
        for item in &self.macros {
            bodies
                .entry(item.defines.clone().unwrap_or_default())
                .or_default()
                .push((None, item.identifiers.clone()));
        }
        let mut functions = BTreeSet::new();
        // Code that macros write may be called under any name.
        names.insert(String::new());
        while let Some(name) = names.pop_first() {
            for (id, mentioned) in bodies.remove(&name).unwrap_or_default() {
                functions.extend(id);
                names.extend(mentioned);
            }
        }
        functions
    }

    /// A function and those that it names, directly or through others, outside `debug_assert!` and without
    /// passing through `except`. It errs on the side of fewer.
    pub fn named_by(
        &self,
        function: FunctionId,
        except: &BTreeSet<FunctionId>,
    ) -> BTreeSet<FunctionId> {
        let mut found = BTreeSet::new();
        let mut queue = vec![function];
        while let Some(function) = queue.pop() {
            if !except.contains(&function) && found.insert(function) {
                Callees {
                    krate: self,
                    function,
                    found: &mut queue,
                }
                .visit_block(&self[function].body);
            }
        }
        found
    }

    /// A type's methods of one name. Inherent ones hide those of traits.
    pub fn methods(&self, owner: TypeId, name: &str) -> Vec<FunctionId> {
        let all = self
            .function_ids()
            .filter(|&id| self[id].declared.name == name && self.owner(id) == Some(owner));
        let (of_traits, inherent): (Vec<_>, Vec<_>) =
            all.partition(|&id| self.trait_of(id).is_some());
        if inherent.is_empty() {
            of_traits
        } else {
            inherent
        }
    }
}

struct Callees<'a> {
    krate: &'a Crate,
    function: FunctionId,
    found: &'a mut Vec<FunctionId>,
}

impl Visit<'_> for Callees<'_> {
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        match &*call.func {
            syn::Expr::Path(path) => self.path(&path.path),
            other => self.visit_expr(other),
        }
        call.args
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }

    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        // A bare name that is not called is most likely a variable.
        if path.path.segments.len() > 1 {
            self.path(&path.path);
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        let (krate, name) = (self.krate, call.method.to_string());
        let on_self =
            matches!(&*call.receiver, syn::Expr::Path(path) if path.path.is_ident("self"));
        if let (true, Some(owner)) = (on_self, krate.owner(self.function)) {
            self.found.extend(krate.methods(owner, &name));
        } else if !COMMON_METHODS
            .split_whitespace()
            .any(|common| common == name)
        {
            let is_candidate = |&id: &FunctionId| {
                krate[id].declared.name == name && krate[id].signature.receiver().is_some()
            };
            let all: Vec<_> = krate.function_ids().filter(is_candidate).collect();
            let module = krate[self.function].declared.module;
            let near: Vec<_> = all
                .iter()
                .copied()
                .filter(|&id| krate[id].declared.module == module)
                .collect();
            let candidates = if near.is_empty() { all } else { near };
            if candidates
                .iter()
                .all(|&id| krate.owner(id) == krate.owner(candidates[0]))
            {
                self.found.extend(candidates);
            }
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if !syntax::is_debug_assertion(call) {
            syntax::macro_expressions(call)
                .iter()
                .for_each(|argument| self.visit_expr(argument));
        }
    }
}

impl Callees<'_> {
    fn path(&mut self, path: &syn::Path) {
        let krate = self.krate;
        let member = krate
            .owner(self.function)
            .filter(|_| path.segments.len() == 2 && path.segments[0].ident == "Self");
        let resolved = member.map(|owner| Resolved::Member(owner, last_segment(path)));
        match resolved
            .or_else(|| krate.resolve(krate[self.function].declared.module, path, Namespace::Value))
        {
            Some(Resolved::Member(owner, name)) => self.found.extend(krate.methods(owner, &name)),
            // Its twins under other `cfg` options count too.
            Some(Resolved::Function(id)) => {
                self.found.extend(krate.function_ids().filter(|&twin| {
                    krate[twin].declared.name == krate[id].declared.name
                        && krate.full_name(twin) == krate.full_name(id)
                }));
            }
            _ => {}
        }
    }
}

#[test]
fn a_std_method_is_not_taken_for_the_crates_own_of_that_name() {
    let krate = Crate::parse(
        "struct S(Vec<u8>); fn helper() {} fn check() {}
         impl S { fn push(&mut self) { self.0.len(); self.grow(); debug_assert!(check()); } fn grow(&self) { helper() } fn len(&self) {} }",
    )
    .unwrap();
    let names = |ids: BTreeSet<FunctionId>| {
        ids.into_iter()
            .map(|id| krate.short_name(id))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        names(krate.named_by(FunctionId(2), &BTreeSet::new())),
        ["helper", "S::push", "S::grow"]
    );
    assert_eq!(krate.mentioned(["push".to_string()].into()).len(), 5);
}
