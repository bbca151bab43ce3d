//! Keeps what workers have answered, so that a search or a scoring that is stopped can carry on.
//!
//! Both are made of many small requests, each of which has one right answer. Run again, they make the same
//! requests, and the checkpoint answers those that it knows. So no other state needs saving.
//!
//! It is a file beside the worker, and so holds only for that build. It is removed when its work ends
//! by itself. If it cannot be written, the work goes on without it.

use super::worker::Executable;
use crate::control::Control;
use crate::events::Event;
use repok_model::id::Digest;
use repok_model::wire::{self, Bytes, Wire};
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// What is answered in this first stretch is not kept, so most work never writes a file.
const UNKEPT_TIME: Duration = Duration::from_secs(1);

/// The checkpoints of one build.
#[derive(Clone)]
pub(super) struct Checkpoints {
    folder: PathBuf,
    control: Control,
}

pub(super) struct Checkpoint {
    path: PathBuf,
    control: Control,
    opened: Instant,
    /// Where each answer of an earlier run starts, by the digest of its request.
    offsets: HashMap<String, u64>,
    /// It is locked against other processes for as long as it is open.
    file: Mutex<Option<File>>,
}

impl Checkpoints {
    pub(super) fn of(executable: &Executable, control: &Control) -> Checkpoints {
        Checkpoints {
            folder: executable.path.with_file_name(""),
            control: control.clone(),
        }
    }

    /// `work` must have all that the answers depend on, beside the build and the requests.
    pub(super) fn open(&self, work: &Digest) -> Checkpoint {
        let mut checkpoint = Checkpoint {
            path: self
                .folder
                .join(format!("checkpoint-{}", work.finish::<String>())),
            control: self.control.clone(),
            opened: Instant::now(),
            offsets: HashMap::new(),
            file: Mutex::new(None),
        };
        if checkpoint.path.exists()
            && checkpoint.read_offsets().is_ok()
            && !checkpoint.offsets.is_empty()
        {
            self.control.notify(Event::Resuming);
        }
        checkpoint
    }
}

impl Checkpoint {
    pub(super) fn recall<T: Wire>(&self, request: &Digest) -> Option<T> {
        let &offset = self.offsets.get(&request.finish::<String>())?;
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut file = file.as_ref()?;

        file.seek(SeekFrom::Start(offset)).ok()?;
        T::from_bytes(&wire::receive::<Bytes>(&mut file).ok()?.0)
    }

    pub(super) fn note(&self, request: &Digest, answer: &impl Wire) {
        if self.offsets.is_empty() && self.opened.elapsed() < UNKEPT_TIME {
            return;
        }
        let answer = Bytes(answer.to_bytes());

        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if file.is_none() {
            *file = self.open_file().ok();
        }
        if let Some(file) = file.as_mut() {
            let request: String = request.finish();
            let _ = wire::send(&request, file).and_then(|()| wire::send(&answer, file));
        }
    }

    fn open_file(&self) -> io::Result<File> {
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&self.path)?;
        file.try_lock()?;
        Ok(file)
    }

    /// Also cuts off an entry that was left half written.
    fn read_offsets(&mut self) -> io::Result<()> {
        let mut file = self.open_file()?;
        let mut end = 0;
        while let Ok(request) = wire::receive::<String>(&mut file) {
            let offset = file.stream_position()?;
            if wire::receive::<Bytes>(&mut file).is_err() {
                break;
            }
            self.offsets.insert(request, offset);
            end = file.stream_position()?;
        }

        file.set_len(end)?;
        self.file = Mutex::new(Some(file));
        Ok(())
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        let is_ours = self.file.get_mut().is_ok_and(|file| file.is_some());
        if is_ours && self.control.check().is_ok() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn whole_answers_outlast_a_stop_and_not_the_end_of_the_work() {
        let folder = tempfile::tempdir().unwrap();
        let open = |deadline| {
            let control = Control {
                deadline,
                ..Control::default()
            };
            let checkpoints = Checkpoints {
                folder: folder.path().into(),
                control,
            };
            checkpoints.open(&Digest::of(["work"]))
        };
        let [first, second, third] = ["a", "b", "c"].map(|request| Digest::of([request]));

        let mut stopped = open(Some(Instant::now()));
        stopped.opened -= UNKEPT_TIME;
        stopped.note(&first, &7u32);
        stopped
            .file
            .get_mut()
            .unwrap()
            .as_ref()
            .unwrap()
            .write_all(&[9, 0, 0])
            .unwrap();
        drop(stopped);
        open(Some(Instant::now())).note(&second, &8u32);

        let finished = open(None);
        let answers = [&first, &second, &third].map(|request| finished.recall::<u32>(request));
        assert_eq!(answers, [Some(7), Some(8), None]);
        drop(finished);
        assert_eq!(open(None).recall::<u32>(&first), None);
    }
}
