//! Puts a file of tests together: its header, its imports, each test, and the helpers.

use crate::literal::quoted;
use repok_model::EXPORT_MARK;
use repok_model::protocol::NO_STRING;

/// A file of tests.
pub struct Exported {
    pub text: String,
    pub tests: Vec<TestFunction>,
    /// All that it holds but for its tests.
    pub(crate) surroundings: String,
}

pub struct TestFunction {
    pub name: String,
    /// If it is to panic, a part of the message. That is empty if the message is not known.
    pub expected_panic: Option<String>,
    pub(crate) comment: Vec<String>,
    /// Without its attributes.
    pub(crate) source: String,
}

/// What stands around the tests.
pub(crate) struct Frame {
    pub(crate) imports: String,
    pub(crate) helpers: String,
    pub(crate) user_helpers: String,
}

impl Exported {
    pub(crate) fn new(purpose: &str, frame: Frame, tests: Vec<TestFunction>) -> Exported {
        let Frame {
            imports,
            helpers,
            user_helpers,
        } = frame;
        let functions: String = tests.iter().map(TestFunction::text).collect();

        let header = format!("{EXPORT_MARK} {purpose}\n\n");

        Exported {
            text: format!("{header}{imports}{functions}{helpers}{user_helpers}"),
            surroundings: format!("{header}{imports}{helpers}{user_helpers}"),
            tests,
        }
    }
}

impl TestFunction {
    /// Its source, after a blank line.
    fn text(&self) -> String {
        let mut text = String::from("\n");
        for line in &self.comment {
            text += &format!("// {line}\n");
        }

        text += "#[test]\n";
        match self.expected_panic.as_deref() {
            None => {}
            Some("") => text += "#[should_panic]\n",
            Some(message) => text += &format!("#[should_panic(expected = {})]\n", quoted(message)),
        }
        text + &self.source
    }
}

/// The part of a panic's message that a test expects. What follows a phrase and a colon tells of
/// values, or is worded anew by each version of the standard library, and an address is never the
/// same.
pub(crate) fn expected_part(message: &str) -> String {
    let line = message.lines().next().filter(|line| *line != NO_STRING);
    let line = line.unwrap_or_default();
    let phrase = match line.split_once(": ") {
        Some((phrase, _)) if phrase.contains(' ') && phrase != "assertion failed" => phrase,
        _ => line,
    };
    phrase.split("0x").next().unwrap_or_default().into()
}

#[test]
fn a_test_expects_the_lasting_part_of_a_message() {
    let parts = [
        "index out of bounds: the len is 0 but the index is 0",
        "List::insert: no room\nat all",
        "assertion failed: n > 0",
        "bad pointer 0x7f00",
    ];
    let expected = [
        "index out of bounds",
        "List::insert: no room",
        "assertion failed: n > 0",
        "bad pointer ",
    ];
    assert_eq!(parts.map(expected_part), expected);
}
