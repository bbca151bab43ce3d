//! What generated code hands over, and what it gets for one call.
//!
//! The bounds on these functions are how the compiler is asked whether a type may be shared. A call
//! that does not meet them does not compile, and is left out.

use crate::stage;
use repok_runtime::concurrent;
use repok_runtime::observe::Sink;
use repok_runtime::protocol::threads::Argument;
use repok_runtime::shape::Shape;
use repok_runtime::wire::Bytes;
use std::any::Any;

pub type Value = Box<dyn Any>;

#[derive(Clone, Copy)]
pub struct SharedType {
    pub make: fn(&Bytes) -> Value,
    /// `None` if a clone cannot be given to another thread.
    pub clone: fn(&Value) -> Option<Value>,
}

pub fn make<T: Shape<M> + 'static, M>(tape: &Bytes) -> Value {
    Box::new(concurrent::input::<T, M>(tape))
}

pub fn clone<T: Clone + Send + 'static>(value: &Value) -> Option<Value> {
    Some(Box::new(value.downcast_ref::<T>()?.clone()))
}

/// The code that makes one call.
pub type Code = fn(&mut Caller);

pub struct Caller<'a> {
    pub sink: Sink,
    pub(crate) arguments: &'a [Argument],
    pub(crate) is_observed: bool,
    pub(crate) shared: &'a [Value],
    /// This thread's clone of each shared value.
    pub(crate) clones: &'a mut [Value],
}

impl<'a> Caller<'a> {
    pub fn input<T: Shape<M>, M>(&self, parameter: usize) -> T {
        match &self.arguments[parameter] {
            Argument::Own { tape } => concurrent::input(tape),
            Argument::Shared { .. } => unreachable!("the argument is shared"),
        }
    }

    pub fn shared<T: Sync + 'static>(&self, parameter: usize) -> &'a T {
        let value = &self.shared[self.value_of(parameter)];
        value.downcast_ref().expect("the value has this type")
    }

    /// A call can have only one.
    pub fn own_clone<T: Clone + Send + 'static>(&mut self, parameter: usize) -> &'a mut T {
        let value = self.value_of(parameter);
        let clone = &mut std::mem::take(&mut self.clones)[value];
        clone.downcast_mut().expect("the value has this type")
    }

    /// Whether the result is to be observed. No other thread runs while it is, since a result may be a
    /// view of the shared value, and looking at it may take many operations.
    pub fn returned(&mut self) -> bool {
        stage::with_task(|task| task.is_observing = true);
        self.is_observed
    }

    fn value_of(&self, parameter: usize) -> usize {
        match self.arguments[parameter] {
            Argument::Shared { value } => value,
            Argument::Own { .. } => unreachable!("the argument is not shared"),
        }
    }
}
