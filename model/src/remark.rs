//! What is known of a live mutant beside its status: whether it is worth a test.

/// The best reason to write a test comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    /// Nothing speaks against it.
    #[default]
    Gap,
    /// Mutants that live in this way are often equivalent.
    Doubtful,
    /// It changes a capacity, a log or a message.
    Minor,
    /// It has been proved to behave as the original does.
    Equivalent,
}

impl Worth {
    pub fn name(self) -> &'static str {
        match self {
            Worth::Gap => "gap",
            Worth::Doubtful => "doubtful",
            Worth::Minor => "minor",
            Worth::Equivalent => "equivalent",
        }
    }

    pub fn named(name: &str) -> Option<Worth> {
        let all = [Worth::Gap, Worth::Doubtful, Worth::Minor, Worth::Equivalent];
        all.into_iter().find(|worth| worth.name() == name)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remark {
    pub worth: Worth,
    /// It may be empty for a gap.
    pub reason: String,
    /// Whether it is of a kind that a baseline of format 1 could not have listed.
    pub is_recent: bool,
}

impl Remark {
    pub fn new(worth: Worth, reason: impl Into<String>) -> Remark {
        Remark {
            worth,
            reason: reason.into(),
            is_recent: false,
        }
    }
}
