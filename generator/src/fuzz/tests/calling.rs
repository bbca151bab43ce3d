//! How generic functions are called, and how the values that borrow are made.

use super::Drawing;
use repok_api::paths::Viewpoint;
use repok_source::Crate;
use repok_source::ty::Style;
use std::collections::BTreeSet;

/// Each routine of a crate, with its turbofish and the types of its parameters.
#[track_caller]
fn check_calls(source: &str, expected: &[&str]) {
    let mut krate = Crate::parse(source).unwrap();
    krate.expand_macros();
    let viewpoint = Viewpoint::Outside("lib");
    let subject =
        super::Subject::whole_crate(&mut krate, viewpoint, BTreeSet::new(), super::Laws::LeftOut);

    let mut calls = Vec::new();
    for routine in &subject.routines {
        let parameters: Vec<String> = (routine.call.parameters.iter())
            .map(|it| it.passing.prefix().to_string() + &krate.write(&it.ty, Style::Short))
            .collect();
        let path = routine.call.path(&krate, routine.function, Style::Short);
        calls.push(format!("{path}({})", parameters.join(", ")));
    }
    assert_eq!(calls, expected);
}

/// Each of the `ways` is in some test of the routine.
#[track_caller]
fn check_drawn(source: &str, routine: &str, ways: &[&str]) {
    let drawing = Drawing::of(source);
    let tests = drawing.tests(routine, 300);
    let written: String = tests.iter().map(|test| drawing.written(test)).collect();

    let written = written.replace("crate::", "");
    for way in ways {
        assert!(written.contains(way), "{way}");
    }
}

#[test]
fn the_standard_traits_are_met_by_standard_types() {
    check_calls(
        "use std::{fmt, io, str};
         pub fn text(a: impl AsRef<str>, b: &str, c: impl Into<String>) {}
         pub fn copy<R: io::Read>(from: &mut R, to: impl io::Write, log: &mut dyn fmt::Write) {}
         pub fn join<I>(words: I) where I: IntoIterator, I::Item: AsRef<[u8]> {}
         pub fn cut<const N: usize>(of: [u8; N], at: impl std::ops::RangeBounds<u8>) {}
         pub fn find<Q, K: std::borrow::Borrow<Q>>(key: K, wanted: &Q) {}",
        &[
            "text(&str, &str, String)",
            "copy::<Cursor<Vec<u8>>>(&mut Cursor<Vec<u8>>, Vec<u8>, &mut String)",
            "join::<Vec<Vec<u8>>>(Vec<Vec<u8>>)",
            "cut::<3>([u8; 3], (Bound<u8>, Bound<u8>))",
            "find::<i32, i32>(i32, &i32)",
        ],
    );
}

#[test]
fn a_hasher_is_the_same_in_every_run_if_a_constructor_takes_one() {
    let table = "use std::hash::{BuildHasher, RandomState};
        pub struct Table<S = RandomState>(S);
        impl<S: BuildHasher> Table<S> { pub fn len(&self) {} }
        impl Table { pub fn new() -> Self {} }";
    check_calls(
        table,
        &[
            "Table::<RandomState>::len(&Table<RandomState>)",
            "Table::<RandomState>::new()",
        ],
    );

    let steady = "BuildHasherDefault<DefaultHasher>";
    check_calls(
        &format!("{table} impl<S: BuildHasher> Table<S> {{ pub fn with(s: S) -> Self {{}} }}"),
        &[
            &format!("Table::<{steady}>::len(&Table<{steady}>)"),
            "Table::<RandomState>::new()",
            &format!("Table::<{steady}>::with({steady})"),
        ],
    );
}

#[test]
fn an_impl_without_bounds_is_called_on_what_a_constructor_makes() {
    check_calls(
        "pub struct Encoder<W>(W);
         impl<W> Encoder<W> { pub fn finish(self) -> W {} }
         impl<W: std::io::Write> Encoder<W> { pub fn new(to: W) -> Self {} }",
        &[
            "Encoder::<Vec<u8>>::finish(Encoder<Vec<u8>>)",
            "Encoder::<Vec<u8>>::new(Vec<u8>)",
        ],
    );
}

#[test]
fn the_crates_traits_are_met_by_its_impls_even_if_a_macro_writes_those() {
    check_calls(
        "pub trait Store { type Item; }
         macro_rules! stores {
             ($($len:expr),*) => { $(impl<T> Store for [T; $len] { type Item = T; })* };
         }
         stores!(0, 4, 64);
         pub fn put<S: Store<Item = u8>>(store: &mut S, item: S::Item) {}",
        &["put::<[u8; 4]>(&mut [u8; 4], u8)"],
    );
}

#[test]
fn a_default_method_is_called_on_a_type_that_does_not_override_it() {
    check_calls(
        "pub trait Scale<By> { type Unit; fn twice(&self, by: By, unit: Self::Unit) {} }
         impl Scale<u8> for i32 { type Unit = (); fn twice(&self, by: u8, unit: ()) {} }
         impl Scale<f32> for str { type Unit = char; }",
        &[
            "<str as Scale<f32>>::twice(&str, f32, char)",
            "<i32 as Scale<u8>>::twice(&i32, u8, ())",
        ],
    );
}

#[test]
fn a_trait_that_nothing_implements_is_the_reason_to_skip() {
    let drawing = Drawing::of("pub trait Sink {} pub fn feed<S: Sink>(sink: S) {}");
    assert_eq!(
        drawing.reason_for("feed"),
        "no type is known that has the trait `Sink`"
    );
}

#[test]
fn the_functions_that_macros_declare_are_called_unless_they_do_io() {
    check_calls(
        "pub struct Size(pub u64);
         macro_rules! unit { ($name:ident) => { pub fn $name(count: u64) -> Size {} }; }
         macro_rules! units { ($($name:ident)*) => { impl Size { $(unit!($name);)* } }; }
         macro_rules! eraser { () => { pub fn erase(p: &str) { std::fs::remove_file(p); } }; }
         units!(kib mib);
         eraser!();
         pub fn tidy(path: &str) { erase(path) }",
        &["Size::kib(u64)", "Size::mib(u64)"],
    );
}

#[test]
fn a_macro_that_calls_itself_for_ever_is_given_up_on() {
    check_calls(
        "macro_rules! again { ($($t:tt)*) => { again!($($t)* $($t)*); }; }
         again!(x);
         pub fn other() {}",
        &["other()"],
    );
}

#[test]
fn closures_fit_their_signatures() {
    check_drawn(
        "pub fn walk<F>(keep: F, change: fn(&mut u8), next: Box<dyn Fn(u8) -> Option<u8>>)
         where F: FnMut(String, &u8) -> bool {}",
        "walk",
        &[
            "|_, _| false",
            "|_, b| *b & 1 == 0",
            "|a| *a /= 2",
            "|a| Some(a)",
        ],
    );
}

const SHELF: &str = "
    pub struct Shelf<T>(Vec<T>);
    pub struct Slot<'a, T>(&'a mut T);
    pub enum Entry<'a, T> { Taken(Slot<'a, T>), Free }
    pub const EMPTY: Shelf<i32> = Shelf(Vec::new());
    impl<T> Shelf<T> {
        pub const LIMIT: usize = 3;
        pub fn entry(&mut self) -> Entry<'_, T> {}
        pub fn append(&mut self, other: &mut Self) {}
    }
    impl<T> FromIterator<T> for Shelf<T> {
        fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {}
    }
    impl<T> Extend<T> for Shelf<T> { fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {} }
    impl<T, const N: usize> From<[T; N]> for Shelf<T> { fn from(items: [T; N]) -> Self {} }
    impl<T> Slot<'_, T> { pub fn get(&self) {} }";

#[test]
fn values_are_made_from_constants_and_from_other_values() {
    let ways = [
        "(EMPTY)",
        "].into_iter().collect::<Shelf<i32>>()",
        "<Shelf<i32> as From<[i32; 3]>>::from([",
        "value.extend::<Vec<i32>>(vec![",
        "value.append(&mut ",
    ];
    check_drawn(SHELF, "Shelf::entry", &ways);
}

#[test]
fn an_entry_borrows_from_a_value_that_is_made_for_it() {
    let slot = "match Shelf::<i32>::entry(&mut *Box::leak(Box::new(EMPTY))) \
                { Entry::Taken(field) => field, _ => unreachable!() }";
    check_drawn(SHELF, "Slot::get", &[slot]);
}

#[test]
fn a_call_that_is_lent_its_argument_is_a_test_of_its_own() {
    let drawing = Drawing::of(
        "pub struct Parser<'a>(&'a [u8]);
         impl<'a> Parser<'a> {
             pub fn new(bytes: &'a [u8]) -> Self {}
             pub fn left(&self) -> usize {}
         }",
    );
    let empty = "Parser::left(crate::Parser::new(&*Box::leak(Box::new(vec![]))))";
    let mut tests = drawing.tests("Parser::left", 50).into_iter();
    let test = tests.find(|test| drawing.written(test) == empty).unwrap();

    let calls = drawing.inputs.calls_within(&test);
    assert_eq!(drawing.written(&calls[0]), "Parser::new(vec![])");
}
