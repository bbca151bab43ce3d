//! Says what the user's code did to a search: on which value it crashed, hung or panicked, and
//! whether it was making that value, checking it or dropping it.

use crate::faults;
use crate::plan::Plan;
use repok_harness::MEMORY_CAP;
use repok_model::Error;
use repok_model::protocol::{Activity, Fault, Mishap, Stage, Trouble};
use repok_model::schema::Schema;

/// The names that a search's troubles are told with.
pub struct Teller<'a> {
    pub plan: &'a Plan,
    /// That of the space which the activities' nodes belong to.
    pub schema: &'a Schema,
    /// The type that is searched.
    pub ty: String,
    /// `None` if the type has no checker.
    pub checker: Option<String>,
}

impl Teller<'_> {
    /// The error for a worker that has died or fallen silent, or whose search has panicked.
    pub fn loss(&self, trouble: &Trouble) -> Error {
        let (outcome, activity) = match trouble {
            Trouble::Died { status, activity } => {
                (format!("ended the process ({status})"), activity.as_deref())
            }
            Trouble::Silent { seconds, activity } => (
                format!("gave no answer in {seconds} seconds"),
                activity.as_deref(),
            ),
            Trouble::Panicked { fault } => (self.fault(fault), None),
            _ => return Error::bug(format!("{trouble:?} is no loss of a worker")),
        };
        let message = match (activity, &self.checker) {
            (Some(activity), _) => self.sentence(activity, &outcome),
            (None, Some(checker)) if matches!(trouble, Trouble::Silent { .. }) => {
                format!("{checker}, or the code that builds its value, {outcome}")
            }
            (None, _) => format!("building a part of a `{}` {outcome}", self.ty),
        };

        let rule = format!(
            "must not exit, crash, block or use more than {} MB",
            MEMORY_CAP >> 20
        );
        let help = match activity.map(|activity| activity.stage) {
            Some(Stage::Making | Stage::Comparing) => format!(
                "the calls that make a value {rule}. Unless this is a bug, leave the call out with \
                 --skip-routine, or narrow its arguments with --bound"
            ),
            Some(Stage::Checking) => {
                format!("a checker {rule} on any value within the bounds, valid or not")
            }
            Some(Stage::Building | Stage::Dropping) => format!(
                "`Default`, `Drop` and the comparing of keys {rule} on any value within the \
                 bounds, valid or not. Narrow the fields with --bound, or use --method calls"
            ),
            None => format!(
                "the code that a search runs, `Default` and the comparing of keys included, {rule} \
                 on any value within the bounds"
            ),
        };
        Error::usage(message).help(help)
    }

    pub fn mishap(&self, Mishap { activity, fault }: &Mishap) -> String {
        self.sentence(activity, &self.fault(fault))
    }

    /// What the code does, as in "panics at …".
    fn fault(&self, fault: &Fault) -> String {
        match fault {
            Fault::Steps => "does not end, or overflows the stack or the memory".into(),
            _ => faults::describe(self.plan, fault),
        }
    }

    fn sentence(&self, activity: &Activity, outcome: &str) -> String {
        let checker = self.checker.as_deref().unwrap_or("the checker");
        let lead = match activity.stage {
            Stage::Making => "making".into(),
            Stage::Comparing => "dropping or comparing".into(),
            Stage::Building => "building".into(),
            Stage::Checking => format!("running {checker} on"),
            Stage::Dropping => "dropping".into(),
        };

        let schema = Schema {
            root: activity.node,
            ..self.schema.clone()
        };
        let value = match schema.expression(&activity.tape.0) {
            Some(value) => repok_emit::laid_out(&value, 4),
            None => "(too large to show)".into(),
        };
        format!("{lead} this value {outcome}\n    {value}")
    }
}
