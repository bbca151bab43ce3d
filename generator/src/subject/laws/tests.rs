use crate::subject::{Laws, Subject};
use repok_api::paths::Viewpoint;
use repok_source::Crate;
use std::collections::BTreeSet;

/// Each law is given as the function that is blamed, and what that does if the law is broken.
#[track_caller]
fn check(source: &str, expected: &[&str]) {
    let mut krate = Crate::parse(source).unwrap();
    let subject = Subject::whole_crate(
        &mut krate,
        Viewpoint::Outside("lib"),
        BTreeSet::new(),
        Laws::Checked,
    );

    let routines = subject.routines.iter();
    let laws: Vec<String> = routines
        .filter_map(|it| Some(format!("{} {}", it.name, it.law.as_ref()?.breach)))
        .collect();
    assert_eq!(laws, expected);
}

#[test]
fn derived_traits_get_no_law() {
    check(
        "#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)] pub struct Id(pub u8);
         impl Id { pub fn get(&self) -> u8 { self.0 } }",
        &[],
    );
}

#[test]
fn a_written_eq_must_agree_with_a_derived_hash() {
    check(
        "#[derive(Eq, Hash)] pub struct Id(pub u8);
         impl PartialEq for Id { fn eq(&self, other: &Id) -> bool { true } }",
        &[
            "Id::eq is not symmetric",
            "Id::eq lets equal values hash differently",
        ],
    );
}

#[test]
fn only_an_iterator_over_a_text_must_end() {
    let iterator = "pub struct Items<'a>(&'a str);
        impl Iterator for Items<'_> { type Item = u8; fn next(&mut self) -> Option<u8> { None } }";
    check(
        &format!("{iterator} pub fn words(text: &str) -> Items {{ Items(text) }}"),
        &["Items::next never ends on a short text"],
    );
    check(
        &format!("{iterator} pub fn count_from(n: usize) -> Items<'static> {{ Items(\"\") }}"),
        &[],
    );
}

#[test]
fn a_stack_is_neither_a_heap_nor_a_vector() {
    let with_bound = |bound: &str| {
        format!(
            "pub struct Pile<T>(Vec<T>);
             impl<T: {bound}> Pile<T> {{
                 pub fn new() -> Self {{ Pile(Vec::new()) }}
                 pub fn push(&mut self, item: T) {{}}
                 pub fn peek(&self) -> Option<&T> {{ None }}
                 pub fn pop(&mut self) -> Option<T> {{ None }}
             }}"
        )
    };
    check(&with_bound("Clone"), &[]);
    check(
        &with_bound("Ord"),
        &["Pile::pop does not give its items in order, as `BinaryHeap::pop` does"],
    );
}

#[test]
fn a_codec_is_paired_with_its_namesake() {
    check(
        "pub fn encode_vec(bytes: &[u8]) -> Vec<u8> { Vec::new() }
         pub fn decode_vec(bytes: &[u8]) -> Option<Vec<u8>> { None }
         pub fn decode_all(bytes: &[u8]) -> Vec<u8> { Vec::new() }",
        &["encode_vec is not undone by `decode_vec`"],
    );
}
