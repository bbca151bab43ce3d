//! Tells whether two functions are the same code, whatever their parts are called.
//!
//! A function is reduced to a digest of its instructions, in which each constant and each other
//! function stands by its own digest. Hints to the optimiser do not count, and nor does the place in
//! the source that a panic would name.

use super::Module;
use super::tokens::Tokens;
use repok_model::id::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

/// The digests that have been worked out, by the names of functions and globals.
#[derive(Default)]
pub(crate) struct Identities<'a>(FxHashMap<&'a str, String>);

impl<'a> Identities<'a> {
    /// What is only declared, or can be written to, is equal to nothing but itself.
    pub(crate) fn of(&mut self, module: &Module<'a>, name: &'a str) -> String {
        if let Some(known) = self.0.get(name) {
            return known.clone();
        }
        // The same holds for a function while it is met inside itself.
        self.0.insert(name, name.into());

        let identity = match module.definition(name) {
            Definition::Code(text) => self.digest(module, text),
            Definition::Constant(text) if is_location(module, text) => "a location".into(),
            Definition::Constant(text) => self.digest(module, text),
            Definition::Alias(target) => self.of(module, target),
            Definition::Variable | Definition::Elsewhere => name.into(),
        };
        self.0.insert(name, identity.clone());
        identity
    }

    fn digest(&mut self, module: &Module<'a>, text: &'a str) -> String {
        let mut digest = Digest::default();
        let mut locals = FxHashMap::default();
        let mut local = |name: &'a str| {
            let next = locals.len();
            locals.entry(name).or_insert(next).to_le_bytes()
        };

        for line in text.lines() {
            let mut tokens = Tokens::new(line);
            if tokens.eat("define") {
                // The parameters are the first locals. Their types are those of the source.
                let parameters = line.split_once('@').map_or("", |(_, rest)| rest);
                let names = Tokens::new(parameters)
                    .all()
                    .filter_map(|token| token.strip_prefix('%'));
                names.for_each(|name| digest.add(local(name)));
                continue;
            }
            if line.contains("@llvm.experimental.noalias.scope.decl") {
                continue;
            }

            let is_label = text.starts_with("define") && !line.starts_with(' ');
            let mut tokens = tokens
                .all()
                .take_while(|token| !token.starts_with('!'))
                .peekable();
            while let Some(token) = tokens.next() {
                match token.split_at_checked(1) {
                    Some(("%", name)) if !module.types.has(name) => digest.add(local(name)),
                    Some(("@", name)) => digest.add(self.of(module, name)),
                    Some(("#" | ",", _)) => {}
                    _ if is_label && tokens.peek() == Some(&":") => digest.add(local(token)),
                    _ => digest.add(token),
                }
            }
        }
        digest.finish()
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Definition<'a> {
    Code(&'a str),
    Constant(&'a str),
    /// The optimiser has found it equal to this one.
    Alias(&'a str),
    Variable,
    Elsewhere,
}

impl<'a> Module<'a> {
    /// Whether a function, with all that it names here, reads no variable of the program.
    pub(crate) fn is_stateless(&self, name: &'a str) -> bool {
        let parts = self.named_by(name);
        !parts
            .iter()
            .any(|part| matches!(part, Definition::Variable))
    }

    /// What has this name, and all that it names, directly or through others.
    pub(crate) fn named_by(&self, name: &'a str) -> Vec<Definition<'a>> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        let mut queue = vec![name];
        while let Some(name) = queue.pop() {
            if !seen.insert(name) {
                continue;
            }

            let definition = self.definition(name);
            match definition {
                Definition::Code(text) | Definition::Constant(text) => {
                    queue.extend(globals_in(text))
                }
                Definition::Alias(target) => queue.push(target),
                Definition::Variable | Definition::Elsewhere => {}
            }
            found.push(definition);
        }
        found
    }

    /// The function of this name, or that which the name is an alias of.
    pub(crate) fn function_named(&self, name: &str) -> Option<usize> {
        match self.definition(name) {
            Definition::Alias(target) => self.function_numbers.get(target).copied(),
            Definition::Code(_) => self.function_numbers.get(name).copied(),
            _ => None,
        }
    }

    fn definition(&self, name: &str) -> Definition<'a> {
        if let Some(&number) = self.function_numbers.get(name) {
            return match self.functions[number].text {
                "" => Definition::Elsewhere,
                text => Definition::Code(text),
            };
        }

        let Some(&text) = self.globals.get(name) else {
            return Definition::Elsewhere;
        };
        let mut kinds = Tokens::new(text)
            .all()
            .filter(|token| ["alias", "constant", "external", "global"].contains(token));
        match (kinds.next(), globals_in(text).last()) {
            (Some("alias"), Some(target)) => Definition::Alias(target),
            (Some("constant"), _) => Definition::Constant(text),
            _ => Definition::Variable,
        }
    }
}

fn globals_in(text: &str) -> impl Iterator<Item = &str> {
    let tokens = text.lines().flat_map(|line| Tokens::new(line).all());
    tokens.filter_map(|token| token.strip_prefix('@'))
}

/// A `Location` is the address of a file's name, with a length, a line and a column.
fn is_location(module: &Module, constant: &str) -> bool {
    let is_file_name = |name| {
        module
            .globals
            .get(name)
            .is_some_and(|text| text.contains(".rs\\00\""))
    };
    constant.contains("<{ ptr, [16 x i8] }>") && globals_in(constant).any(is_file_name)
}
