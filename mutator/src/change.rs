//! The list of operators, and the changes that they make.

use repok_model::switch::MAX_ARM;

/// Declares [`Operator`] and [`OPERATORS`] from one list, so that the two cannot differ.
macro_rules! operators {
    ($($variant:ident = $name:literal,)*) => {
        /// A kind of change.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Operator {
            $($variant,)*
        }

        /// The name of each operator, as `--operator` takes it.
        pub const OPERATORS: [&str; [$($name,)*].len()] = [$($name,)*];
    };
}

// An operator's name is hashed into the ids of its mutants, so it must never change.
operators! {
    Arithmetic = "arithmetic",
    Relational = "relational",
    Logical = "logical",
    Bitwise = "bitwise",
    Shift = "shift",
    Assignment = "assignment",
    UnaryInsertion = "unary-insertion",
    UnaryDeletion = "unary-deletion",
    OperandDeletion = "operand-deletion",
    Literal = "literal",
    Condition = "condition",
    Range = "range",
    StatementDeletion = "statement-deletion",
    ArmDeletion = "arm-deletion",
    FieldDeletion = "field-deletion",
    Jump = "jump",
    Return = "return",
    Swap = "swap",
    EarlyUnlock = "early-unlock",
}

/// One mutant of a site.
#[derive(Clone)]
pub(crate) struct Change {
    /// The number that the switch gives to turn it on. 0 is the original.
    pub(crate) arm: u8,
    pub(crate) operator: Operator,
    /// The text in place of the original.
    pub(crate) replacement: String,
}

impl Operator {
    pub(crate) fn name(self) -> &'static str {
        OPERATORS[self as usize]
    }

    /// A change at an arm that the runtime gives a meaning to, such as `relation::LT`.
    pub(crate) fn change(self, arm: u8, replacement: impl Into<String>) -> Change {
        Change {
            arm,
            operator: self,
            replacement: replacement.into(),
        }
    }

    /// One change for each replacement, from arm 1 on. Those past the switch's last arm are
    /// dropped.
    pub(crate) fn changes(self, replacements: impl IntoIterator<Item = String>) -> Vec<Change> {
        (1..=MAX_ARM)
            .zip(replacements)
            .map(|(arm, replacement)| self.change(arm, replacement))
            .collect()
    }
}

#[test]
fn a_site_has_no_more_arms_than_the_switch() {
    let changes = Operator::Literal.changes(std::iter::repeat(String::new()));
    assert_eq!(changes.last().unwrap().arm, MAX_ARM);
}
