//! The pieces of code that sites are written with.

use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use repok_source::patch::{Form, LABEL, Piece};
use repok_source::{RUNTIME, form};
use std::ops::Range;

/// The call that gives the arm to take at a site.
pub(crate) fn switch_on(site: u32) -> String {
    format!("{RUNTIME}::switch::on({site})")
}

/// A condition that holds unless a site's one mutant is on.
pub(crate) fn switch_keep(site: u32) -> String {
    format!("{RUNTIME}::switch::keep({site})")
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

/// Writes choices that leave the temporaries of what they choose to the code around them.
///
/// Every branch of a `match`, an `if` or an `&&` drops its temporaries when it ends. The last
/// expression of a block does not. So all the alternatives stand in such an expression, one after
/// the other, and `break` passes over those that are not wanted:
///
/// ```text
/// 'done: {
///     let arm = switch::on(7);
///     match (
///         'next: { (if arm != 0 { break 'next }, break 'done (original)).0 },
///         'next: { (if arm != 1 { break 'next }, break 'done (mutant)).0 },
///     ) { _ => switch::no_arm() }
/// }
/// ```
///
/// From edition 2024 on, that holds only of the blocks which the runtime's `block!` writes.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    pub(crate) edition: u32,
}

impl Blocks {
    /// The counterpart of [`choice`]. Here too the original comes first, and settles the type.
    pub(crate) fn choice(
        self,
        selector: &str,
        original: Range<usize>,
        arms: impl IntoIterator<Item = Piece>,
    ) -> Form {
        let open = self.open("done");
        let head = format!("({open} let __repok_arm = {selector}; match (");
        let mut choice = form![head, self.arm_start(0), original, self.arm_end()];

        choice.extend(arms);
        let close = self.close();
        choice.push(format!(") {{ _ => {RUNTIME}::switch::no_arm() }} {close})").into());
        choice
    }

    /// The counterpart of [`arm`].
    pub(crate) fn arm(self, number: u8, code: &str) -> Piece {
        Piece::Arm(number, self.arm_start(number) + code + &self.arm_end())
    }

    /// The counterpart of `if condition { code }`.
    pub(crate) fn only_if(self, condition: &str, code: Range<usize>) -> Form {
        let open = self.open("next");
        let head = format!("{open} (if !{condition} {{ break {LABEL}_next }}, ");
        form![head, code, format!(").0 {}", self.close())]
    }

    fn arm_start(self, number: u8) -> String {
        let open = self.open("next");
        format!("{open} (if __repok_arm != {number} {{ break {LABEL}_next }}, break {LABEL}_done (")
    }

    fn arm_end(self) -> String {
        format!(")).0 {},", self.close())
    }

    /// The macro is used only where it has to be, since it hides code from attribute macros.
    fn open(self, label: &str) -> String {
        match self.edition {
            2024.. => format!("{RUNTIME}::block!({LABEL}_{label}"),
            _ => format!("{LABEL}_{label}: {{"),
        }
    }

    fn close(self) -> &'static str {
        match self.edition {
            2024.. => ")",
            _ => "}",
        }
    }
}

/// Code on one line and without comments, so that a copy of it moves no other line.
pub(crate) fn on_one_line(code: String) -> String {
    if code.contains('\n')
        && let Ok(tokens) = code.parse::<TokenStream>()
    {
        return with_escaped_line_breaks(tokens).to_string();
    }
    code
}

/// Writes each string that runs over several lines with `\n` instead.
fn with_escaped_line_breaks(tokens: TokenStream) -> TokenStream {
    let escaped = |token| match token {
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), with_escaped_line_breaks(group.stream())).into()
        }
        TokenTree::Literal(literal) if literal.to_string().contains('\n') => {
            TokenTree::Literal(match syn::Lit::new(literal.clone()) {
                syn::Lit::Str(text) => Literal::string(&text.value()),
                syn::Lit::ByteStr(bytes) => Literal::byte_string(&bytes.value()),
                syn::Lit::CStr(text) => Literal::c_string(&text.value()),
                _ => literal,
            })
        }
        other => other,
    };
    tokens.into_iter().map(escaped).collect()
}
