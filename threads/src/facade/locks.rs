//! Locks, and the other things that a thread can wait at.

use crate::stage::{self, operate};
use shuttle::sync::{BarrierWaitResult, MutexGuard, RwLockReadGuard, RwLockWriteGuard};
use std::sync::{Arc, LockResult, PoisonError, TryLockError, TryLockResult};
use std::time::Duration;

wrapper!(Mutex<T: ?Sized> = shuttle::sync::Mutex<T>);
wrapper!(RwLock<T: ?Sized> = shuttle::sync::RwLock<T>);
wrapper!(Barrier = shuttle::sync::Barrier);

macro_rules! lock_of_value {
    ($($name:ident),*) => {$(
        impl<T> $name<T> {
            pub const fn new(value: T) -> Self {
                $name(shuttle::sync::$name::new(value))
            }

            pub fn into_inner(self) -> LockResult<T> {
                self.0.into_inner()
            }
        }

        impl<T: Default> Default for $name<T> {
            fn default() -> Self {
                $name::new(T::default())
            }
        }

        impl<T> From<T> for $name<T> {
            fn from(value: T) -> Self {
                $name::new(value)
            }
        }
    )*};
}
lock_of_value!(Mutex, RwLock);

impl<T: ?Sized> Mutex<T> {
    operations! { lock() -> LockResult<MutexGuard<'_, T>>; }

    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        noting_contention(operate("try_lock", self, || self.0.try_lock()))
    }
}

impl<T: ?Sized> RwLock<T> {
    operations! {
        read() -> LockResult<RwLockReadGuard<'_, T>>;
        write() -> LockResult<RwLockWriteGuard<'_, T>>;
    }

    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        noting_contention(operate("try_read", self, || self.0.try_read()))
    }

    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        noting_contention(operate("try_write", self, || self.0.try_write()))
    }
}

fn noting_contention<G>(attempt: TryLockResult<G>) -> TryLockResult<G> {
    let is_taken = matches!(attempt, Err(TryLockError::WouldBlock));
    stage::with(|stage| stage.was_contended |= is_taken);
    attempt
}

impl Barrier {
    pub fn new(threads: usize) -> Barrier {
        Barrier(shuttle::sync::Barrier::new(threads))
    }

    operations! { wait() -> BarrierWaitResult; }
}

/// The director needs a handle on it to end a timed wait, and `new` must be `const`.
#[derive(Debug, Default)]
pub struct Condvar(std::sync::OnceLock<Arc<shuttle::sync::Condvar>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

type TimedResult<'a, T> = LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>;

impl WaitTimeoutResult {
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

impl Condvar {
    pub const fn new() -> Condvar {
        Condvar(std::sync::OnceLock::new())
    }

    #[track_caller]
    pub fn notify_one(&self) {
        operate("notify_one", self, || self.inner().notify_one());
    }

    #[track_caller]
    pub fn notify_all(&self) {
        operate("notify_all", self, || self.inner().notify_all());
    }

    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        operate("wait", self, || self.inner().wait(guard))
    }

    #[track_caller]
    pub fn wait_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'a, T>> {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// When it times out, the other waiters wake too, as the standard library allows them to.
    #[track_caller]
    pub fn wait_timeout<'a, T>(&self, guard: MutexGuard<'a, T>, _: Duration) -> TimedResult<'a, T> {
        let task = stage::current_task();
        let condvar = self.inner().clone();
        let end_wait = Box::new(move || condvar.notify_all());
        stage::with(|stage| stage.timed_waits.push((task, end_wait)));
        stage::with_task(|task| task.has_timed_out = false);

        let woken = operate("wait_timeout", self, || self.inner().wait(guard));
        stage::with(|stage| stage.timed_waits.retain(|(other, _)| *other != task));
        let result = WaitTimeoutResult(stage::with_task(|task| task.has_timed_out));
        match woken {
            Ok(guard) => Ok((guard, result)),
            Err(poisoned) => Err(PoisonError::new((poisoned.into_inner(), result))),
        }
    }

    #[track_caller]
    pub fn wait_timeout_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        duration: Duration,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> TimedResult<'a, T> {
        let mut result = WaitTimeoutResult(false);
        while condition(&mut guard) {
            if result.timed_out() {
                return Ok((guard, result));
            }
            (guard, result) = self.wait_timeout(guard, duration)?;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    fn inner(&self) -> &Arc<shuttle::sync::Condvar> {
        self.0.get_or_init(Arc::default)
    }
}

/// The standard one would block the worker's only thread, if a task were preempted while it fills it.
#[derive(Debug)]
pub struct OnceLock<T> {
    filling: Mutex<()>,
    cell: std::sync::OnceLock<T>,
}

impl<T> OnceLock<T> {
    pub const fn new() -> Self {
        OnceLock {
            filling: Mutex::new(()),
            cell: std::sync::OnceLock::new(),
        }
    }

    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        operate("get", self, shuttle::thread::yield_now);
        self.cell.get()
    }

    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let _filling = self.filling.lock();
        self.cell.set(value)
    }

    #[track_caller]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let _filling = self.filling.lock();
        self.cell.get_or_init(make)
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.cell.get_mut()
    }

    pub fn take(&mut self) -> Option<T> {
        self.cell.take()
    }

    pub fn into_inner(self) -> Option<T> {
        self.cell.into_inner()
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        OnceLock::new()
    }
}

impl<T: Clone> Clone for OnceLock<T> {
    fn clone(&self) -> Self {
        OnceLock {
            filling: Mutex::new(()),
            cell: self.cell.clone(),
        }
    }
}
