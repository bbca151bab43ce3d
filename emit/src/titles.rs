//! Gives each test a name that says which behaviour it is about.
//!
//! A name has the function, what came of the call, and as much of the inputs as tells the test from
//! the others: `split_gives_none_for_backslash`, `slab_remove_panics_after_clear_with_key_0`.

mod words;

use crate::literal::unescaped;
use crate::{Case, Setting};
use proc_macro2::{TokenStream, TokenTree};
use repok_api::functions::trait_name;
use repok_generator::subject::{Format, Parameter};
use repok_model::observed::Observed;
use repok_model::schema::Construction;
use std::collections::BTreeMap;
use words::{of_literal, of_message, of_text, snake_case};

/// A longer name gets no more words, but a number.
const LONGEST_NAME: usize = 72;
/// The most literals of one input that a name speaks of.
const MOST_LITERALS: usize = 3;

/// The name of each case's test. No two are the same.
pub(crate) fn of(setting: Setting, cases: &[Case]) -> Vec<String> {
    let mut names: Vec<String> = cases.iter().map(|it| head(setting, it)).collect();
    let details: Vec<Vec<String>> = cases.iter().map(|it| details(setting, it)).collect();

    // Each name gets the first of its details, and further ones for as long as another is the same.
    for position in 0..details.iter().map(Vec::len).max().unwrap_or(0) {
        let counts = counts(&names);
        for (name, details) in names.iter_mut().zip(&details) {
            if let Some(detail) = details.get(position)
                && (position == 0 || counts[name] > 1)
                && name.len() + detail.len() < LONGEST_NAME
            {
                *name += &format!("_{detail}");
            }
        }
    }

    let mut taken = counts(&names);
    let mut seen = BTreeMap::new();
    for name in &mut names {
        let number: &mut u32 = seen.entry(name.clone()).or_default();
        *number += 1;
        while *number > 1 && taken.insert(format!("{name}_case_{number}"), 1).is_some() {
            *number += 1;
        }
        if *number > 1 {
            *name += &format!("_case_{number}");
        }
    }
    names
}

fn counts(names: &[String]) -> BTreeMap<String, u32> {
    let mut counts = BTreeMap::new();
    for name in names {
        *counts.entry(name.clone()).or_default() += 1;
    }
    counts
}

/// The function, and what came of calling it.
fn head(setting: Setting, case: &Case) -> String {
    let Setting { krate, subject, .. } = setting;
    let routine = &subject.routines[case.routine];

    // In the tests of one type, its name would only repeat itself.
    let mut function = match subject.ty {
        Some(_) => krate[routine.function].declared.name.clone(),
        None => krate.short_name(routine.function),
    };
    if let Some(Format::Receiver(_)) = routine.format {
        function = function.replace("::fmt", "::")
            + &trait_name(krate, routine.function).unwrap_or_default();
    }

    let mut name = snake_case(&format!("{function} {}", outcome(setting, case)));
    if !name.starts_with(char::is_alphabetic) {
        name.insert_str(0, "test_");
    }
    name
}

fn outcome(setting: Setting, case: &Case) -> String {
    if case.should_panic() {
        return "panics".into();
    }

    // The text of a value would only repeat the input that it is made from.
    let routine = &setting.subject.routines[case.routine];
    if matches!(routine.format, Some(Format::Receiver(_))) {
        return String::new();
    }

    let verb = |verb: &str, words: Option<String>| Some(format!("{verb} {}", words?));
    let result = match &case.observed[0] {
        Observed::Literal(text) if text == "true" || text == "false" => Some(format!("is {text}")),
        Observed::Wrapped("Err", error) => {
            verb("fails with", value(setting, error, of_message)).or(Some("fails".into()))
        }
        Observed::Wrapped("Ok", inner) => {
            verb("gives", value(setting, inner, of_text)).or(Some("succeeds".into()))
        }
        other => verb("gives", value(setting, other, of_text)),
    };

    let mut states = case.observed[1..].iter();
    let state = states.find_map(|state| verb("leaves", value(setting, state, of_text)));
    result.or(state).unwrap_or_default()
}

/// A few words for a value. `of_text` gives those for a text.
fn value(setting: Setting, observed: &Observed, of_text: fn(&str) -> String) -> Option<String> {
    if let Some((_, seen)) = setting.looks(observed) {
        let [whole] = seen else { return None };
        return value(setting, whole, of_text);
    }

    match observed {
        Observed::Literal(text) => Some(match unescaped(observed) {
            Some(text) => of_text(&text),
            None => of_literal(text),
        }),
        Observed::Display(text) => Some(of_text(text)),
        Observed::Debug(text) if text.chars().all(char::is_alphanumeric) => Some(text.clone()),
        Observed::None => Some("none".into()),
        Observed::Wrapped(variant, inner) => {
            value(setting, inner, of_text).or(Some(variant.to_string()))
        }
        Observed::List(_, items) => Some(match items.len() {
            0 => "nothing".into(),
            1 => "one item".into(),
            count => format!("{count} items"),
        }),
        Observed::Record(number, _) => {
            let &(id, position) = setting.glue.variants.get(*number)?;
            setting.krate[id].variants()[position].name.clone()
        }
        _ => None,
    }
}

/// What can be said of the inputs, the most telling first.
fn details(setting: Setting, case: &Case) -> Vec<String> {
    let routine = &setting.subject.routines[case.routine];
    let is_alone = routine.parameters.len() == 1;

    let mut details = Vec::new();
    let mut fine_details = Vec::new();
    for (parameter, input) in routine.parameters.iter().zip(&case.inputs) {
        let mut calls = input
            .changes
            .iter()
            .rev()
            .filter_map(|it| method_called(it));
        if let Some(last) = calls.next() {
            details.push(format!("after {last}"));
            fine_details.extend(calls.next().map(|earlier| format!("and {earlier}")));
            fine_details.extend(by_literals(parameter, input, is_alone));
        } else {
            let made_by = || Some(format!("on {}", constructor(&input.initial)?));
            details.extend(by_literals(parameter, input, is_alone).or_else(made_by));
        }
    }

    if let Some(Format::Receiver(string)) = routine.format {
        let manner = match string.trim_matches(['{', ':', '}', '?']).chars().next() {
            Some('>') => "aligned right",
            Some('<') => "aligned left",
            Some('-') => "centred",
            Some('.') => "with precision",
            Some('#') => "alternate",
            _ => "",
        };
        details.splice(..0, Some(manner.to_string()).filter(|it| !it.is_empty()));
    }
    let all = details.iter().chain(&fine_details);
    all.map(|detail| snake_case(detail)).collect()
}

/// As in "with key 0" or "for empty text". `is_alone` says that there is no other parameter.
fn by_literals(parameter: &Parameter, input: &Construction, is_alone: bool) -> Option<String> {
    let code = format!("{} {}", input.initial, input.changes.concat());
    let mut literals = Vec::new();
    add_literals(code.parse().unwrap_or_default(), &mut literals);
    literals.truncate(MOST_LITERALS);
    if literals.is_empty() {
        return None;
    }

    let words = literals.join(" ");
    Some(match parameter.name.as_str() {
        "self" => format!("on {words}"),
        _ if is_alone => format!("for {words}"),
        name => format!("with {name} {words}"),
    })
}

fn add_literals(code: TokenStream, words: &mut Vec<String>) {
    let mut sign = "";
    let mut generics = 0;
    for token in code {
        match &token {
            TokenTree::Group(group) if generics == 0 => add_literals(group.stream(), words),
            TokenTree::Literal(literal) if generics == 0 => {
                words.push(of_literal(&format!("{sign}{literal}")));
            }
            TokenTree::Ident(name)
                if ["true", "false", "MAX", "MIN"].iter().any(|it| name == it) =>
            {
                words.push(name.to_string());
            }
            // The length of an array, or a capacity, is part of a type.
            TokenTree::Punct(punct) if punct.as_char() == '<' => generics += 1,
            TokenTree::Punct(punct) if punct.as_char() == '>' && generics > 0 => generics -= 1,
            _ => {}
        }
        sign = if token.to_string() == "-" { "-" } else { "" };
    }
}

/// The `push` of `value.push(1);`, or of `value = <A as B>::push(value, 1);`.
fn method_called(statement: &str) -> Option<&str> {
    let is_by_path = statement.contains(" as ");
    constructor(if is_by_path {
        statement
    } else {
        statement.split("::<").next()?
    })
}

/// The last name before the first parenthesis, as the `new` of `Slab::<i32>::new()`.
fn constructor(expression: &str) -> Option<&str> {
    let path = expression.split('(').next()?;
    let name = path.rsplit([':', '.']).next()?;
    let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    Some(name).filter(|name| is_name && !name.is_empty())
}
