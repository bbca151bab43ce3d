//! The pieces of code that sites are written with.

use repok_source::patch::{Form, Piece};
use repok_source::{RUNTIME, form};

/// The call that gives the arm to take at a site.
pub(crate) fn switch_on(site: u32) -> String {
    format!("{RUNTIME}::switch::on({site})")
}

/// `(match selector { 0 => original, arms… })`.
///
/// The original comes first, because the first arm settles the type of a `match`. If another arm
/// has another type, the compiler then points at that one.
pub(crate) fn choice(
    selector: &str,
    original: impl Into<Piece>,
    arms: impl IntoIterator<Item = Piece>,
) -> Form {
    let mut choice = form![format!("(match {selector} {{ 0 => "), original.into(), ","];
    choice.extend(arms);
    choice.push(format!(" _ => {RUNTIME}::switch::no_arm() }})").into());
    choice
}

/// An arm of a `match` on the switch. It is dropped by itself if it does not compile.
pub(crate) fn arm(number: u8, code: &str) -> Piece {
    Piece::Arm(number, format!("{number} => {code},"))
}

/// Says that a form has an arm which the runtime carries out, and which so needs no code.
pub(crate) fn runtime_arm(number: u8) -> Piece {
    Piece::Arm(number, String::new())
}

/// Completes `head`, which is `(match … { names => `, with a body.
///
/// This binds operands as `let` would. But the temporaries in the operands live to the end of the
/// statement around the site, as they do in the original.
pub(crate) fn binding(mut head: Form, body: Form) -> Form {
    head.extend(body);
    head.push(" })".into());
    head
}

/// Code on one line and without comments, so that a copy of it moves no other line.
pub(crate) fn on_one_line(code: String) -> String {
    if code.contains('\n')
        && let Ok(tokens) = code.parse::<proc_macro2::TokenStream>()
    {
        return tokens.to_string();
    }
    code
}
