//! Lists the functions whose text stands in a macro's rule, or in the arguments of its call.
//!
//! What surrounds them there may be any syntax, so they are found by their tokens: `fn`, and then
//! braces. A rule that declares no function counts as one itself, if it reads as statements.

use super::Loader;
use super::scope::Scope;
use crate::ids::{FileId, ImplId, MacroCodeId};
use crate::items::{Function, MacroCode, MacroPart};
use crate::krate::Crate;
use crate::macro_rules::rules_in;
use crate::old_syntax::modernized;
use crate::syntax::{self, last_segment, range};
use crate::template::{self, Seams};
use crate::unread::{Unread, UnreadCode};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use repok_model::Result;
use std::collections::BTreeSet;
use std::ops::Range;
use syn::parse::{Parse, ParseStream, Parser};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Ident, ItemMacro, Signature, Visibility};

impl Loader<'_> {
    /// Reads a macro's definition, or its call where items stand. `scope` has its attributes.
    pub(super) fn read_macro(&mut self, item: &ItemMacro, scope: &Scope) -> Result<()> {
        let Some(name) = &item.ident else {
            return self.read_call(&item.mac, None, scope);
        };
        if scope.is_test_only {
            return Ok(());
        }

        let attributes = scope.cfg.effective(&item.attrs);
        let is_exported = attributes
            .iter()
            .any(|it| it.path().is_ident("macro_export"));
        for rule in rules_in(&item.mac.tokens) {
            let (tokens, seams) = template::as_rust(&rule.matcher, rule.body.stream());
            let part = MacroPart::Rule { is_exported };
            let scope = self.enter_macro(name.to_string(), part, range(&rule.body), seams, scope);

            let known = self.krate.functions.len();
            self.scan(tokens.clone(), None, &scope)?;
            if self.krate.functions.len() == known {
                self.add_rule(name, tokens, &rule.body, &scope);
            }
        }
        Ok(())
    }

    pub(super) fn read_call(
        &mut self,
        call: &syn::Macro,
        parent: Option<ImplId>,
        scope: &Scope,
    ) -> Result<()> {
        if scope.is_test_only {
            return Ok(());
        }
        let name = last_segment(&call.path);
        let scope = self.enter_macro(
            name,
            MacroPart::Arguments,
            range(call),
            Seams::default(),
            scope,
        );
        self.scan(call.tokens.clone(), parent, &scope)
    }

    /// Reads the macros that a function defines for itself.
    pub(super) fn read_local_macros(&mut self, body: &Block, scope: &Scope) {
        #[derive(Default)]
        struct Definitions<'a>(Vec<&'a ItemMacro>);
        impl<'a> Visit<'a> for Definitions<'a> {
            fn visit_item_macro(&mut self, item: &'a ItemMacro) {
                self.0.extend(item.ident.is_some().then_some(item));
            }
        }

        let mut definitions = Definitions::default();
        definitions.visit_block(body);
        for item in definitions.0 {
            // Only the reading of a file can fail, and a definition leads to none.
            _ = self.read_macro(item, &scope.under(&item.attrs));
        }
    }

    fn enter_macro<'s>(
        &mut self,
        name: String,
        part: MacroPart,
        bytes: Range<usize>,
        seams: Seams,
        outer: &Scope<'s>,
    ) -> Scope<'s> {
        let id = MacroCodeId(self.krate.macro_code.len());
        self.krate.macro_code.push(MacroCode {
            name,
            part,
            file: outer.file,
            bytes,
            seams,
        });
        Scope {
            in_macro: Some(id),
            ..outer.clone()
        }
    }

    /// Cuts tokens into what may be items: each ends with braces or with a semicolon.
    fn scan(&mut self, tokens: TokenStream, parent: Option<ImplId>, scope: &Scope) -> Result<()> {
        let mut header = Vec::new();
        for token in tokens {
            match token {
                TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
                    self.scan_braces(&std::mem::take(&mut header), &body, parent, scope)?;
                }
                TokenTree::Punct(sign) if sign.as_char() == ';' => {
                    self.scan_braceless(&std::mem::take(&mut header), parent, scope)?;
                }
                other => header.push(other),
            }
        }
        self.scan_braceless(&header, parent, scope)
    }

    fn scan_braces(
        &mut self,
        header: &[TokenTree],
        body: &Group,
        parent: Option<ImplId>,
        outer: &Scope,
    ) -> Result<()> {
        // A `cfg` here may hold variables, so only the compiler can tell what it keeps.
        let attributes = leading_attributes(header);
        if outer.under(&attributes).is_test_only {
            return Ok(());
        }

        let from = |word: &str| {
            let is_word = |token: &TokenTree| matches!(token, TokenTree::Ident(it) if it == word);
            Some(&header[header.iter().position(is_word)?..])
        };
        if let Some(keyword @ [_, TokenTree::Ident(name), ..]) = from("fn") {
            let is_const = from("const").is_some_and(|it| it.len() > keyword.len());
            let start = from("const").filter(|_| is_const).unwrap_or(keyword);
            self.add_held_function(name, start, body, parent, outer);
        } else if let Some(definition) = from("macro_rules") {
            if !self.is_in_rule(outer)
                && let Some(item) =
                    self.parsed::<ItemMacro>(quote!(#(#attributes)* #(#definition)* #body))
            {
                self.read_macro(&item, outer)?;
            }
        } else if let Some(header) = from("impl")
            && let Some(block) = self.parsed::<syn::ItemImpl>(quote!(#(#header)* {}))
        {
            let trait_path = block.trait_.map(|(_, path, _)| path);
            let id = self.start_impl(&block.generics, *block.self_ty, trait_path, outer);
            self.scan(body.stream(), Some(id), outer)?;
        } else {
            self.scan(body.stream(), parent, outer)?;
        }
        Ok(())
    }

    /// The file of a `mod` in a rule depends on where the macro is called, and is not looked for.
    fn scan_braceless(
        &mut self,
        tokens: &[TokenTree],
        parent: Option<ImplId>,
        scope: &Scope,
    ) -> Result<()> {
        if !self.is_in_rule(scope)
            && let Some(module) = self.parsed::<syn::ItemMod>(quote!(#(#tokens)*;))
        {
            return self.add_module(&module, scope);
        }

        for token in tokens {
            if let TokenTree::Group(arguments) = token
                && arguments.delimiter() == Delimiter::Parenthesis
            {
                self.scan(arguments.stream(), parent, scope)?;
            }
        }
        Ok(())
    }

    fn add_held_function(
        &mut self,
        name: &Ident,
        signature: &[TokenTree],
        body: &Group,
        parent: Option<ImplId>,
        scope: &Scope,
    ) {
        let Some(block) = self.block(body.stream(), body, scope) else {
            return self.note_unread(body, scope);
        };

        // Of a signature in a macro's own syntax, nothing is known. No value can be returned as `!`.
        let signature = self.parsed::<Signature>(quote!(#(#signature)*));
        let signature = signature.unwrap_or_else(|| syn::parse_quote!(fn #name() -> !));

        let mut declared = scope.declare(name, &Visibility::Inherited, range(name).start);
        declared.name = template::with_variables(&declared.name);
        self.krate.functions.push(Function {
            declared,
            parent,
            attributes: Vec::new(),
            signature,
            body: block,
        });
    }

    fn add_rule(&mut self, name: &Ident, tokens: TokenStream, body: &Group, scope: &Scope) {
        let Some(block) = self.block(tokens.clone(), body, scope) else {
            // Most such rules are types or patterns, in which there is nothing to mutate.
            let mut words = BTreeSet::new();
            syntax::identifiers(tokens, &mut words);
            if ["if", "let", "match"]
                .iter()
                .any(|&word| words.contains(word))
            {
                self.note_unread(body, scope);
            }
            return;
        };

        let start = range(body).start;
        let mut declared = scope.declare(name, &Visibility::Inherited, start);
        declared.name.push('!');
        declared.offset = start;
        self.krate.functions.push(Function {
            declared,
            parent: None,
            attributes: Vec::new(),
            signature: syn::parse_quote!(fn rule()),
            body: block,
        });
    }

    /// Some tokens as a block that stands where these `brackets` do.
    fn block(&self, tokens: TokenStream, brackets: &Group, scope: &Scope) -> Option<Block> {
        let braces = template::bracketed(Delimiter::Brace, tokens, brackets.span());
        let mut block = self.parsed(braces.into())?;
        (&self.krate[scope.in_macro?].seams).visit_block_mut(&mut block);
        Some(block)
    }

    fn parsed<T: Parse>(&self, tokens: TokenStream) -> Option<T> {
        crate::parse::is_shallow(tokens.clone()).then_some(())?;
        let edition = self.krate.edition;
        let parsed = syn::parse2(tokens.clone()).ok();
        parsed.or_else(|| syn::parse2(modernized(tokens, edition)).ok())
    }

    fn is_in_rule(&self, scope: &Scope) -> bool {
        scope
            .in_macro
            .is_some_and(|id| self.krate[id].part != MacroPart::Arguments)
    }

    fn note_unread(&mut self, code: &Group, scope: &Scope) {
        if let Some(id) = scope.in_macro {
            let name = self.krate[id].name.clone();
            self.krate.unread.push(Unread {
                location: self.krate[scope.file].location(range(code).start),
                code: UnreadCode::InMacro { name },
            });
        }
    }
}

impl Crate {
    /// Counts the code of a macro as test code, unless the crate exports it or its product names it.
    pub(super) fn leave_macros_of_tests(&mut self) {
        let is_private_rule =
            |code: &MacroCode| code.part == MacroPart::Rule { is_exported: false };
        let (mut unused, used): (Vec<MacroCodeId>, Vec<_>) = self
            .macro_code_ids()
            .partition(|&id| is_private_rule(&self[id]));

        let mut users: Vec<(FileId, Range<usize>)> = Vec::new();
        users.extend(
            used.iter()
                .map(|&id| (self[id].file, self[id].bytes.clone())),
        );
        users.extend(
            self.constants
                .iter()
                .map(|it| (it.declared.file, range(&it.value))),
        );
        for id in self.function_ids().filter(|&id| self.is_product(id)) {
            let Function { declared, body, .. } = &self[id];
            if declared
                .in_macro
                .is_none_or(|code| !is_private_rule(&self[code]))
            {
                users.push((declared.file, body.brace_token.span.join().byte_range()));
            }
        }

        while let Some((file, bytes)) = users.pop() {
            let text = &self[file].text[bytes];
            let named = unused.extract_if(.., |&mut id| text.contains(&self[id].name));
            users.extend(named.map(|id| (self[id].file, self[id].bytes.clone())));
        }

        for Function { declared, .. } in &mut self.functions {
            declared.is_test_only |= declared.in_macro.is_some_and(|id| unused.contains(&id));
        }
    }
}

fn leading_attributes(header: &[TokenTree]) -> Vec<Attribute> {
    let parser = |input: ParseStream| {
        let attributes = Attribute::parse_outer(input)?;
        input.parse::<TokenStream>()?;
        Ok(attributes)
    };
    parser
        .parse2(header.iter().cloned().collect())
        .unwrap_or_default()
}
