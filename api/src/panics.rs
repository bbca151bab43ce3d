//! Tells whether a panic is meant, where nobody has stated a function's preconditions.
//!
//! Three things are asked, in this order:
//!
//! 1. Did the crate raise it on purpose, by `assert!` or the like? Then it is a result, unless the
//!    code says that it cannot happen, as `unreachable!` does.
//! 2. Do the function's docs describe a panic of that sort? One sort does not excuse another.
//! 3. Has the function promised not to panic, as one does that returns a `Result`?

use crate::call::{Call, Parameter, Passing};
use crate::functions::{is_offered, trait_name};
use repok_model::finding::Grade;
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId};

/// The methods of these traits have no way to refuse, and no caller expects them to panic.
const TOTAL_TRAITS: &str = "Clone Debug Display DoubleEndedIterator Drop ExactSizeIterator Hash \
    Iterator Ord PartialEq PartialOrd";
/// These panic as the operators of numbers and slices do, and so do their `…Assign` and `…Mut`.
const OPERATORS: &str = "Add Div Index Mul Neg Product Rem Shl Shr Sub Sum";
/// A function with one of these words in its name divides, and may refuse a zero as `/` does.
const DIVIDING: &str = "div divide divides inv inverse mod modulo multiple quot recip rem";
/// A function with one of these leaves it to its caller to keep the type's invariant.
const UNCHECKED: &str = "raw unchecked";
/// The macros that may stand in a line that panics, and are not what panics.
const HARMLESS_MACROS: &str = "cfg concat format matches stringify vec write writeln";

pub struct Panic<'a> {
    pub message: &'a str,
    pub file: &'a str,
    pub line: u32,
    /// Whether its test holds a number so large that few callers would give it.
    pub has_huge_number: bool,
}

/// How a panic came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// `unreachable!`, or a `debug_assert!` that does not check the caller.
    Impossible,
    /// `assert!`, `panic!`, or a macro of the crate's.
    Raised,
    /// A subtraction overflows, as it does on a length that was thought to be greater.
    Underflow,
    /// Any other arithmetic does.
    Overflow,
    DivisionByZero,
    OutOfBounds,
    /// More memory was asked for than there can be.
    Allocation,
    /// Anything else, as from `unwrap`.
    Other,
}

/// The grade of a panic in a call of the function `id`. `None` if it is a result.
pub fn grade(krate: &Crate, id: FunctionId, call: &Call, panic: &Panic) -> Option<Grade> {
    let implemented = trait_name(krate, id).unwrap_or_default();
    let documented = panic_docs(&krate.docs(id));
    let is_total = is_among(&implemented, TOTAL_TRAITS) || promises_no_panic(call);

    let cause = cause(krate, id, panic);
    match cause {
        Cause::Impossible => return Some(Grade::Failure),
        Cause::Raised | Cause::Allocation => return None,
        _ if is_operator(&implemented) || describes(&documented, cause) => return None,
        Cause::DivisionByZero if !is_total && has_word_of(krate, id, DIVIDING) => return None,
        Cause::OutOfBounds if !is_total && fills_a_buffer(call) => return None,
        _ => {}
    }

    // Where the true result does not fit its type, the standard library overflows too. That may come
    // of small numbers, as in `pow(4, 16)`.
    let is_arithmetic = matches!(cause, Cause::Overflow | Cause::Underflow);
    if (cause == Cause::Overflow && !is_total) || (is_arithmetic && panic.has_huge_number) {
        return is_total.then_some(Grade::Suspicion);
    }

    // Such a method has no way to say that its result does not fit, or that it cannot be shown. And
    // the docs may mean this panic in words that are not known here.
    let has_no_way_out = is_among(&implemented, TOTAL_TRAITS)
        && (cause == Cause::Overflow || panic.message.starts_with("a formatting trait"));

    // An `expect` may well check that the methods are called in the right order.
    let is_expected = source_line(krate, panic).contains(".expect(");
    if is_total && !has_no_way_out && !is_expected && documented.is_empty() {
        Some(Grade::Failure)
    } else {
        Some(Grade::Suspicion)
    }
}

/// Whether a test may expect a panic: the crate raises it on purpose, or its docs describe it. It must
/// also happen in a release build, which has no checks of overflow and no `debug_assert!`.
pub fn is_promised(krate: &Crate, id: FunctionId, panic: &Panic) -> bool {
    let is_debug_only = source_line(krate, panic).contains("debug_assert")
        || (panic.message.starts_with("attempt to") && panic.message.ends_with("overflow"));
    let indexes = trait_name(krate, id).is_some_and(|name| name.starts_with("Index"));

    match cause(krate, id, panic) {
        _ if is_debug_only => false,
        Cause::Impossible | Cause::Allocation => false,
        Cause::Raised => true,
        cause => indexes || describes(&panic_docs(&krate.docs(id)), cause),
    }
}

/// Whether a function takes nothing but text and bytes, all of which it must be ready for.
pub fn takes_only_text(call: &Call) -> bool {
    let is_text = |ty: &Ty| match ty.as_std() {
        Some(("String", _)) => true,
        Some(("Vec", [Ty::Scalar(item)])) => item == "u8",
        _ => *ty.dereferenced() == Ty::Str,
    };
    !call.parameters.is_empty() && call.parameter_types().all(is_text)
}

/// Whether a function says by its name that it may make a value which breaks its type's invariant.
pub fn is_unchecked(krate: &Crate, id: FunctionId) -> bool {
    has_word_of(krate, id, UNCHECKED)
}

fn has_word_of(krate: &Crate, id: FunctionId, words: &str) -> bool {
    let mut parts = krate[id].declared.name.split('_');
    parts.any(|part| is_among(part, words))
}

/// Whether a function takes an input, and bytes to write to. It is then for the caller to make room.
fn fills_a_buffer(call: &Call) -> bool {
    let is_buffer = |parameter: &Parameter| {
        parameter.passing == Passing::Mutable
            && matches!(parameter.ty.as_std(), Some(("Vec", [Ty::Scalar(item)])) if item == "u8")
    };
    call.parameters.len() > 1 && call.parameters.iter().any(is_buffer)
}

fn promises_no_panic(call: &Call) -> bool {
    matches!(call.output.as_std(), Some(("Option" | "Result", _))) || takes_only_text(call)
}

/// How a panic came about in a call of the function `id`.
pub fn cause(krate: &Crate, id: FunctionId, panic: &Panic) -> Cause {
    let message = panic.message;
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let line = source_line(krate, panic);

    let is_documented = !panic_docs(&krate.docs(id)).is_empty();
    let is_said_to_be_impossible = line.contains("unreachable!")
        || (line.contains("debug_assert") && !is_documented && !is_in_public_body(krate, panic));

    // The compiler's own checks may stand in the line of an assertion, so they come first.
    if message.starts_with("attempt to ") {
        if has_any(&["zero"]) {
            Cause::DivisionByZero
        } else if has_any(&["subtract"]) {
            Cause::Underflow
        } else {
            Cause::Overflow
        }
    } else if has_any(&["capacity overflow", "LayoutError"]) {
        Cause::Allocation
    } else if has_any(&["radix"]) {
        // The standard library has checked an argument that was handed on to it.
        Cause::Raised
    } else if message.starts_with("index out of bounds: the len") {
        Cause::OutOfBounds
    } else if is_said_to_be_impossible {
        Cause::Impossible
    } else if calls_raising_macro(line) || (is_documented && line.contains(".expect(")) {
        Cause::Raised
    } else if has_any(&["index", "range", "bounds", "boundary", "> len"]) {
        Cause::OutOfBounds
    } else if has_any(&["overflow"]) {
        Cause::Overflow
    } else {
        Cause::Other
    }
}

/// It is empty for a panic outside the crate.
fn source_line<'a>(krate: &'a Crate, panic: &Panic) -> &'a str {
    let file = krate.files.iter().find(|file| file.path == panic.file);
    let line = file.and_then(|file| file.text.lines().nth(panic.line.checked_sub(1)? as usize));
    line.unwrap_or_default()
}

/// Whether a panic is in a public function, where an assertion most likely checks the caller.
fn is_in_public_body(krate: &Crate, panic: &Panic) -> bool {
    let public = krate.function_ids().filter(|&id| is_offered(krate, id));
    public.map(|id| &krate[id]).any(|function| {
        let file = &krate[function.declared.file];
        let body = repok_source::syntax::range(&function.body);
        file.path == panic.file
            && !function.declared.is_expanded
            && (file.location(body.start).line..=file.location(body.end).line).contains(&panic.line)
    })
}

fn calls_raising_macro(line: &str) -> bool {
    let mut calls = line
        .match_indices('!')
        .filter(|&(at, _)| line[at + 1..].starts_with(['(', '{', '[']));
    calls.any(|(at, _)| {
        let name = line[..at]
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
            .next();
        name.is_some_and(|name| !name.is_empty() && !is_among(name, HARMLESS_MACROS))
    })
}

/// The paragraphs of some docs that speak of panics, in lower case. A heading that does brings its
/// whole section.
fn panic_docs(docs: &str) -> String {
    let docs = docs.to_lowercase();
    let lines: Vec<&str> = docs.lines().map(str::trim).collect();

    let mut found = String::new();
    let mut is_in_section = false;
    for paragraph in lines
        .split(|line| line.is_empty())
        .map(|lines| lines.join(" "))
    {
        if paragraph.starts_with(['#', '*']) || paragraph.starts_with("```") {
            is_in_section = !paragraph.starts_with("```") && paragraph.contains("panic");
        }
        if is_in_section || (paragraph.contains("panic") && !paragraph.starts_with("```")) {
            found += &paragraph;
            found.push(' ');
        }
    }
    found
}

/// Whether what the docs say of panics seems to cover this cause.
fn describes(docs: &str, cause: Cause) -> bool {
    let words = match cause {
        Cause::OutOfBounds => {
            "bound index range len larg great exceed small short enough less valid empty capacity \
             full size fit"
        }
        Cause::Overflow | Cause::Underflow => {
            "flow exceed larg great fit range max min negative represent less zero"
        }
        Cause::DivisionByZero => "zero 0",
        // Its message does not say what went wrong, so any panic may be the one that is meant.
        _ => "panic",
    };
    words.split_whitespace().any(|word| docs.contains(word))
}

fn is_operator(name: &str) -> bool {
    is_among(
        name.trim_end_matches("Assign").trim_end_matches("Mut"),
        OPERATORS,
    )
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|other| other == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    const INDEX: &str = "index out of bounds: the len is 0 but the index is 0";
    const OVERFLOW: &str = "attempt to add with overflow";

    /// Grades a panic with this message in the last line of the source, in a call of `f`.
    fn graded(source: &str, message: &str, has_huge_number: bool) -> Option<Grade> {
        let krate = Crate::parse(source).unwrap();
        let id = krate
            .function_ids()
            .find(|&id| ["f", "index", "div_floor"].contains(&&*krate[id].declared.name));
        let id = id.unwrap();
        let panic = Panic {
            message,
            file: &krate.files[0].path,
            line: source.lines().count() as u32,
            has_huge_number,
        };
        grade(
            &krate,
            id,
            &Call::of(&krate, id, None, &[]).unwrap(),
            &panic,
        )
    }

    #[test]
    fn an_accident_fails_a_function_that_has_another_way_to_refuse() {
        let failure = Some(Grade::Failure);
        assert_eq!(
            graded("fn f(n: usize) -> Option<u8> { A[n] }", INDEX, false),
            failure
        );
        assert_eq!(
            graded("fn f(text: &str) -> u8 { A[0] }", INDEX, false),
            failure
        );
        assert_eq!(
            graded("fn f(n: usize) -> u8 { A[n] }", INDEX, false),
            Some(Grade::Suspicion)
        );
    }

    #[test]
    fn what_the_code_raises_is_a_result_unless_it_is_said_to_be_impossible() {
        assert_eq!(
            graded("fn f(n: u8) { assert!(n > 0) }", "assertion failed", false),
            None
        );
        assert_eq!(
            graded(
                "fn f(n: u8) { g(n) }\npub fn g(n: u8) { debug_assert!(n > 0) }",
                "assertion failed",
                false
            ),
            None
        );
        assert_eq!(
            graded("fn f(n: u8) { too_full!() }", "index 3 is too large", false),
            None
        );

        let inner = "fn f() { g() }\nfn g() { debug_assert!(false) }";
        assert_eq!(
            graded(inner, "assertion failed", false),
            Some(Grade::Failure)
        );
        assert_eq!(
            graded("fn f() { unreachable!() }", "internal error", false),
            Some(Grade::Failure)
        );
    }

    #[test]
    fn one_documented_panic_does_not_excuse_another() {
        let bounds =
            "/// ***Panics*** if `n` is out of bounds.\nfn f(n: usize) -> Option<u8> { A[n] }";
        assert_eq!(graded(bounds, INDEX, false), None);

        let same =
            "/// # Panics\n///\n/// If both are the same.\nfn f(a: usize) -> Option<u8> { A[a] }";
        assert_eq!(graded(same, INDEX, false), Some(Grade::Suspicion));
    }

    #[test]
    fn only_a_division_may_divide_by_zero() {
        let message = "attempt to divide by zero";
        assert_eq!(
            graded("fn div_floor(a: u8, b: u8) -> u8 { a / b }", message, false),
            None
        );
        assert_eq!(
            graded("fn f(a: u8, b: u8) -> u8 { a / b }", message, false),
            Some(Grade::Suspicion)
        );
    }

    #[test]
    fn a_subtraction_from_a_small_number_is_suspect_and_a_sum_is_not() {
        let source = "fn f(n: u8) -> u8 { n }";
        assert_eq!(graded(source, OVERFLOW, false), None);
        assert_eq!(
            graded(source, "attempt to subtract with overflow", false),
            Some(Grade::Suspicion)
        );
    }

    #[test]
    fn operators_and_huge_numbers_may_panic_as_they_do_for_primitives() {
        let index =
            "struct S; impl Index<usize> for S { fn index(&self, n: usize) -> &u8 { &A[n] } }";
        assert_eq!(graded(index, INDEX, false), None);

        assert_eq!(
            graded("fn f(n: u32) -> u32 { n + 1 }", OVERFLOW, true),
            None
        );
        let checked = "fn f(n: u32) -> Option<u32> { Some(n + 1) }";
        assert_eq!(graded(checked, OVERFLOW, true), Some(Grade::Suspicion));
    }
}
