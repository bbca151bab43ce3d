//! What a command works with: the engine's context, and the console that shows its results.

use crate::console::{Console, Reporter};
use repok_engine::Context;
use repok_harness::Control;
use std::sync::Arc;

pub struct Session {
    pub context: Context,
    pub console: Console,
    /// The observer of `context`.
    pub reporter: Arc<Reporter>,
}

impl Session {
    pub fn new(command: &str, console: Console, control: Control) -> Session {
        let reporter = Arc::new(Reporter::new(console));
        Session {
            context: Context::new(command, control, reporter.clone()),
            console,
            reporter,
        }
    }
}

impl std::ops::Deref for Session {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
