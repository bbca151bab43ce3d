//! Lists the items that the crate's own `macro_rules!` declare, for those who ask.
//!
//! Such an item has no text of its own, so it can be called but never edited. It is
//! [expanded](crate::Declaration::is_expanded), and all its syntax stands at the macro's call.

use super::scope::Scope;
use super::{InMacros, Loader, no_files};
use crate::ids::ImplId;
use crate::krate::Crate;
use crate::macros::{Definition, MacroCall, Macros};
use crate::parse::parse_tokens;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use std::path::Path;
use syn::Item;

/// Macros that call themselves are followed until they have written this many tokens in all.
const MOST_TOKENS: usize = 500_000;

impl Crate {
    /// Adds the items that macros declare. A call that is not understood is left as it is.
    pub fn expand_macros(&mut self) {
        let cfg = self.cfg.clone();
        let mut written = 0;
        let mut next = 0;
        while written < MOST_TOKENS
            && let Some(call) = self.unexpanded.calls.get(next)
        {
            next += 1;
            let Some(mut tokens) = self.unexpanded.expansion(call) else {
                continue;
            };
            written += count(&tokens);

            let parent = call.parent;
            if parent.is_some() {
                tokens = quote!(impl Parent { #tokens });
            }
            let Ok(file) = parse_tokens(tokens, self.edition) else {
                continue;
            };

            let mut scope = Scope::new(&cfg, call.module, call.file, Path::new(""));
            scope.expanded_after = Some(call.definitions_before);
            let mut loader = Loader {
                krate: self,
                files: &no_files,
                in_macros: InMacros::Unread,
            };
            loader.add_expansion(&file.items, parent, &scope);
        }

        self.unexpanded.calls.clear();
        self.find_owners();
    }
}

impl Loader<'_> {
    /// Keeps a macro's definition or call, for [`Crate::expand_macros`].
    pub(super) fn note_macro(
        &mut self,
        syntax: &syn::Macro,
        defines: Option<&syn::Ident>,
        parent: Option<ImplId>,
        scope: &Scope,
    ) {
        let Macros { definitions, calls } = &mut self.krate.unexpanded;
        match defines {
            _ if scope.is_test_only => {}
            Some(name) => definitions.push(Definition {
                name: name.to_string(),
                rules: syntax.tokens.clone(),
            }),
            None => calls.push(MacroCall {
                syntax: syntax.clone(),
                module: scope.module,
                file: scope.file,
                parent,
                definitions_before: scope.expanded_after.unwrap_or(definitions.len()),
            }),
        }
    }

    fn add_expansion(&mut self, items: &[Item], parent: Option<ImplId>, scope: &Scope) {
        for item in items {
            match (item, parent) {
                (Item::Impl(block), Some(parent)) => self.add_members(&block.items, parent, scope),
                // Glue may be added to a module, which takes a place in a file.
                (Item::Mod(_), _) => {}
                // Only the reading of a file can fail, and no file is read here.
                _ => _ = self.add_item(item, scope),
            }
        }
    }
}

fn count(tokens: &TokenStream) -> usize {
    let counts = tokens.clone().into_iter().map(|token| match token {
        TokenTree::Group(group) => 1 + count(&group.stream()),
        _ => 1,
    });
    counts.sum()
}
