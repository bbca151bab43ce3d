//! What is found in a crate, from its source alone.

use crate::build::{Build, build_of, holds_cell, is_integer};
use crate::call::Call;
use crate::code::Code;
use crate::types::fill_type;
use crate::{names, observers, via};
use repok_source::ty::{SMALL_INTEGER, Style, Ty};
use repok_source::{Crate, ROOT};

fn parse(source: &str) -> Crate {
    Crate::parse(source).unwrap()
}

fn named_type(krate: &Crate, name: &str) -> Ty {
    fill_type(krate, name).unwrap()
}

/// The types that are generated for a function's parameters, or why it cannot be called.
fn parameter_types(source: &str, name: &str) -> Result<Vec<String>, String> {
    let krate = parse(source);
    let function = names::function(&krate, name, None).unwrap();
    let call = Call::of(&krate, function.id, None, &function.given_generics(&krate))?;

    let types = call.parameter_types();
    Ok(types.map(|ty| krate.write(ty, Style::Short)).collect())
}

#[test]
fn a_type_parameter_is_a_payload_a_key_or_an_integer_by_what_code_can_do_with_it() {
    let krate = parse(
        "struct Stack<T>(Vec<T>);
         impl<T: Clone + Default> Stack<T> { fn top(&self) {} }
         impl<T: Hash> Hash for Stack<T> { fn hash(&self) {} }
         struct Tree<T>(Vec<T>);
         impl<T> Tree<T> { fn find(&self) where T: Ord {} }
         struct Table<T: Hash>(Vec<T>);",
    );
    let argument = |name| named_type(&krate, name).arguments()[0].clone();

    assert_eq!(argument("Stack"), Ty::Payload);
    assert_eq!(argument("Tree"), Ty::Key(SMALL_INTEGER.into()));
    assert_eq!(argument("Tree<u8>"), Ty::Key("u8".into()));
    assert_eq!(argument("Table"), Ty::Scalar(SMALL_INTEGER.into()));
}

#[test]
fn a_functions_generics_are_filled_by_its_turbofish_and_then_by_their_bounds() {
    let source = "
        fn extend<I: IntoIterator<Item = u8>>(items: I, name: impl AsRef<str>) {}
        fn get<K: Borrow<Q>, Q>(key: K, wanted: &Q) {}
        fn retain<F: Fn(u8) -> bool>(keep: F) {}";
    let types = |name| parameter_types(source, name);

    assert_eq!(types("extend").unwrap(), ["Vec<u8>", "String"]);
    assert_eq!(types("get::<char>").unwrap(), ["char", "char"]);
    assert_eq!(types("retain").unwrap_err(), "it takes a closure");
    assert_eq!(
        types("extend::<u8, u8>").unwrap_err(),
        "it takes 1 generic arguments, not 2"
    );
}

#[test]
fn an_ambiguous_name_means_the_method_of_the_preferred_type() {
    let krate = parse("struct A; struct B; impl A { fn len() {} } impl B { fn len() {} }");
    assert!(names::function(&krate, "len", None).is_err());

    let found = names::function(&krate, "len", krate.type_ids().last()).unwrap();
    assert_eq!(krate.short_name(found.id), "B::len");
}

#[test]
fn a_closure_becomes_statements_that_import_what_it_calls() {
    let krate = parse("mod checks { pub fn is_small(n: &u8) -> bool { true } }");
    let inlined = |text| {
        let code = Code::parse(&krate, ROOT, "--pre", text).unwrap();
        code.inlined(&krate, &["value".into()])
    };

    assert_eq!(
        inlined("|n| is_small(n)"),
        "use crate::checks::is_small; let n = value; is_small(n)"
    );
    assert_eq!(inlined("|n| { 1 } - n"), "let n = value; ({ 1 } - n)");
    assert_eq!(inlined("is_small"), "crate::checks::is_small(value)");
}

#[test]
fn a_box_is_a_pointer_only_if_raw_pointers_lead_into_it() {
    let krate = parse("struct Queue(Box<Node>, *mut Node, Box<Leaf>); struct Node; struct Leaf;");

    let shared = named_type(&krate, "Box<Node>");
    assert!(matches!(build_of(&krate, &shared), Build::Pointer { .. }));

    let owned = named_type(&krate, "Box<Leaf>");
    assert!(matches!(build_of(&krate, &owned), Build::Boxed(_)));
}

#[test]
fn cells_and_integers_are_found_through_the_crates_types() {
    let krate = parse(
        "struct Id(u32, std::marker::PhantomData<Cache>);
         struct Cache(Option<Box<Cache>>, std::cell::Cell<u8>);
         struct Endless(Endless);",
    );

    assert!(holds_cell(&krate, &named_type(&krate, "Vec<Cache>")));
    assert!(!holds_cell(&krate, &named_type(&krate, "Endless")));
    assert!(is_integer(&krate, &named_type(&krate, "Id")));
    assert!(!is_integer(&krate, &named_type(&krate, "Endless")));
}

#[test]
fn via_takes_a_function_that_returns_the_type_or_an_option_of_it() {
    let mut krate =
        parse("struct Span; impl Span { fn new() -> Option<Self> {} fn len() -> u8 {} }");
    assert!(via::declare(&mut krate, ROOT, "Span", "Span::len").is_err());

    via::declare(&mut krate, ROOT, "Span", "Span::new").unwrap();
    let span = named_type(&krate, "Span");
    assert!(matches!(build_of(&krate, &span), Build::Via(_)));
}

#[test]
fn an_observer_reads_the_value_and_takes_at_most_an_integer() {
    let krate = parse(
        "pub struct Set;
         impl Set {
             pub fn len(&self) -> usize {}
             pub fn contains(&self, key: &u8) -> bool {}
             pub fn capacity(&self) -> usize {}
             pub fn pop(&mut self) -> u8 {}
             pub fn starts_with(&self, letter: char) -> bool {}
         }",
    );

    let found = observers::find(&krate, &named_type(&krate, "Set"), |_| vec![0, 1]);
    let calls: Vec<_> = found.iter().map(|observer| observer.calls()).collect();
    assert_eq!(calls, [vec![""], vec!["&0", "&1"]]);
}
