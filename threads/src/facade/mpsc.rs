//! The channels.

pub use shuttle::sync::mpsc::{IntoIter, Iter, TryIter};
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};

use crate::stage;
use shuttle::sync::mpsc;
use std::cell::Cell;
use std::marker::PhantomData;
use std::time::Duration;

wrapper!(Sender<T> = mpsc::Sender<T>);
wrapper!(SyncSender<T> = mpsc::SyncSender<T>);

/// Like the standard one, it is not `Sync`.
pub struct Receiver<T>(mpsc::Receiver<T>, PhantomData<Cell<()>>);

pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = mpsc::channel();
    (Sender(sender), Receiver(receiver, PhantomData))
}

pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let (sender, receiver) = mpsc::sync_channel(bound);
    (SyncSender(sender), Receiver(receiver, PhantomData))
}

impl<T> Sender<T> {
    operations! { send(item: T) -> Result<(), SendError<T>>; }
}

impl<T> SyncSender<T> {
    operations! {
        send(item: T) -> Result<(), SendError<T>>;
        try_send(item: T) -> Result<(), TrySendError<T>>;
    }
}

impl<T> Receiver<T> {
    operations! {
        recv() -> Result<T, RecvError>;
        try_recv() -> Result<T, TryRecvError>;
    }

    #[track_caller]
    pub fn recv_timeout(&self, _: Duration) -> Result<T, RecvTimeoutError> {
        let mut has_timed_out = false;
        loop {
            match self.try_recv() {
                Ok(item) => return Ok(item),
                Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
                Err(TryRecvError::Empty) if has_timed_out => return Err(RecvTimeoutError::Timeout),
                Err(TryRecvError::Empty) => has_timed_out = stage::rest(),
            }
        }
    }

    pub fn iter(&self) -> Iter<'_, T> {
        self.0.iter()
    }

    pub fn try_iter(&self) -> TryIter<'_, T> {
        self.0.try_iter()
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Sender(self.0.clone())
    }
}

impl<T> Clone for SyncSender<T> {
    fn clone(&self) -> Self {
        SyncSender(self.0.clone())
    }
}

impl<T> std::fmt::Debug for Receiver<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("Receiver")
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}
