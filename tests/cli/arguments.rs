//! Functions that take generics, closures and borrowed values are called, and their tests compile.

use crate::sandbox::Sandbox;
use crate::strengthen::{Strengthened, check_strengthen};

/// Each function has mutants that only a call of it can kill.
const DEMANDING: &str = r#"
    use std::io::{Read, Write};
    use std::ops::{Bound, RangeBounds};

    pub struct Stack<T>(Vec<T>);
    pub struct Top<'a, T>(&'a mut Stack<T>);
    pub enum Place<'a, T> { Filled(Top<'a, T>), Empty }
    impl<T> Stack<T> {
        pub fn new() -> Self { Stack(Vec::new()) }
        pub fn place(&mut self) -> Place<'_, T> { if self.0.is_empty() { Place::Empty } else { Place::Filled(Top(self)) } }
        pub fn count<F: FnMut(&T) -> bool>(&self, mut keep: F) -> usize { self.0.iter().filter(|item| keep(item)).count() }
    }
    impl<'a, T: Copy + 'a> Extend<&'a T> for Stack<T> {
        fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) { self.0.extend(items) }
    }
    impl<T> Place<'_, T> { pub fn is_empty(&self) -> bool { matches!(self, Place::Empty) } }
    impl<T> Top<'_, T> { pub fn depth(&self) -> usize { self.0.0.len() } }

    pub struct Parser<'a>(&'a [u8]);
    impl<'a> Parser<'a> {
        pub fn new(bytes: &'a [u8]) -> Self { Parser(bytes) }
        pub fn left(&self) -> usize { self.0.len() }
    }

    pub struct Rate(u8);
    pub const USUAL: Rate = Rate(u8::MAX);
    pub fn rate(of: &'static Rate) -> u8 { of.0 }

    pub trait Area { fn area(&self) -> u32; fn is_pair(&self) -> bool { self.area() == 2 } }
    macro_rules! areas { ($($t:ty),*) => { $(impl Area for $t { fn area(&self) -> u32 { *self as u32 } })* }; }
    areas!(u8, u16);
    pub fn total(a: &dyn Area, b: Box<dyn Area>) -> u32 { a.area() + b.area() }

    fn halved(n: u8) -> u8 { n / 2 }
    macro_rules! export { ($name:ident) => { pub fn $name(n: u8) -> u8 { halved(n) } }; }
    export!(half);

    pub fn copy(from: impl Read, to: &mut impl Write) -> usize { to.write(&from.bytes().flatten().collect::<Vec<_>>()).unwrap() }
    pub fn is_open<R: RangeBounds<u8>>(range: R) -> bool { range.start_bound() == Bound::Unbounded }
    pub fn width<I: Iterator>(words: I) -> usize where I::Item: AsRef<str> { words.map(|word| word.as_ref().len()).sum() }
    #[test] fn nothing() {}"#;

#[test]
#[ignore = "slow"]
fn generics_closures_loans_and_macros_leave_no_function_out_of_reach() {
    let sandbox = Sandbox::with_edition(2021, DEMANDING);
    let Strengthened { killed, left } =
        check_strengthen(&sandbox, "--inputs 5000 --max-queries 0 -o tests/more.rs");

    let text = sandbox.read("tests/more.rs");
    // Drawn tests are not run on the mutants that stand in a macro's rule.
    let is_in_macro = |account: &String| account.contains("in a macro");
    assert!(
        killed > 30 && left.iter().all(is_in_macro),
        "{left:?}\n{text}"
    );
    assert!(text.contains("let top: Top<i32> = match owner"), "{text}");
}
