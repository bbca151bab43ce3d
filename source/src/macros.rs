//! The crate's own macros and their calls, as they are kept until somebody asks for their items.

use crate::ids::{FileId, ImplId, ModuleId};
use crate::macro_rules::expand;
use crate::syntax::last_segment;
use proc_macro2::TokenStream;

/// The definitions and the calls of macros where items stand, in the order in which they were read.
#[derive(Default)]
pub(crate) struct Macros {
    pub(crate) definitions: Vec<Definition>,
    pub(crate) calls: Vec<MacroCall>,
}

pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) rules: TokenStream,
}

pub(crate) struct MacroCall {
    pub(crate) syntax: syn::Macro,
    pub(crate) module: ModuleId,
    pub(crate) file: FileId,
    /// The impl that it stands in.
    pub(crate) parent: Option<ImplId>,
    /// How many definitions come before it.
    pub(crate) definitions_before: usize,
}

impl Macros {
    /// A later definition hides an earlier one of the same name. One that is exported can be called
    /// from above it.
    pub(crate) fn expansion(&self, call: &MacroCall) -> Option<TokenStream> {
        let name = last_segment(&call.syntax.path);
        let (before, after) = self.definitions.split_at(call.definitions_before);
        let mut visible = before.iter().rev().chain(after);

        let definition = visible.find(|definition| definition.name == name)?;
        let at = call.syntax.path.segments.last()?.ident.span();
        expand(&definition.rules, &call.syntax.tokens, at)
    }
}
