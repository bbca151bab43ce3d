//! Remembers what a command has finished, so that it can carry on if it is stopped.
//!
//! A step is one search or one scoring. The command first asks [`Database::step`] for it, under a
//! key that digests the code and the settings. If an earlier attempt stored a result there, the
//! work is skipped. The steps are forgotten when the command ends, so running it once more does all
//! the work again.

use crate::Database;
use crate::shards::ShardEnd;
use repok_model::Result;
use std::collections::BTreeSet;

/// A command that has not ended.
#[derive(Debug, PartialEq, Eq)]
pub struct Unfinished {
    pub command: String,
    /// That of its latest step.
    pub subject: String,
}

impl Database {
    /// The result of a step, if an earlier attempt of the same command finished it.
    pub fn step(&self, subject: &str, key: &str) -> Result<Option<String>> {
        self.take_up(subject);
        self.row(
            "SELECT result FROM step WHERE command = ? AND key = ?",
            [self.command(), key],
            |row| Ok(row.get("result")?),
        )
    }

    /// Notes that a step is finished. The key must change with all that the result depends on.
    pub fn put_step(&self, subject: &str, key: &str, result: &str) -> Result<()> {
        self.execute(
            "REPLACE INTO step (command, subject, key, result) VALUES (?, ?, ?, ?)",
            [self.command(), subject, key, result],
        )
    }

    /// Counts a subject among those whose steps are forgotten when the command ends. A command
    /// calls this itself if an earlier attempt has left it no step to ask for.
    pub fn take_up(&self, subject: &str) {
        if let Some(writer) = &self.writer {
            writer.subjects.borrow_mut().insert(subject.into());
        }
    }

    /// The commands that have finished some steps and not ended, since they are running or were
    /// stopped.
    pub fn unfinished(&self) -> Result<Vec<Unfinished>> {
        self.rows(
            "SELECT command, subject FROM step
             WHERE rowid IN (SELECT max(rowid) FROM step GROUP BY command)
             ORDER BY command",
            [],
            |row| {
                Ok(Unfinished {
                    command: row.get("command")?,
                    subject: row.get("subject")?,
                })
            },
        )
    }

    /// Every subject of the commands that have not ended.
    pub fn unfinished_subjects(&self) -> Result<BTreeSet<String>> {
        let subjects = self.rows("SELECT DISTINCT subject FROM step", [], |row| {
            Ok(row.get("subject")?)
        })?;
        Ok(subjects.into_iter().collect())
    }

    /// Forgets this command's steps on the subjects that it took up, and all that only they needed.
    /// A command with `--shard` marks the database as that shard's.
    pub fn end_command(&self, shard: Option<&ShardEnd>) -> Result<()> {
        self.atomically(|| {
            if let Some(writer) = &self.writer {
                for subject in writer.subjects.take() {
                    self.execute(
                        "DELETE FROM step WHERE command = ? AND subject = ?",
                        [&writer.command, &subject],
                    )?;
                }
            }

            self.put_shard(shard)?;
            self.drop_unused_values()?;
            self.drop_unused_snapshots()
        })
    }

    /// The name of the command that writes. A reader has the empty name, and so no steps.
    fn command(&self) -> &str {
        match &self.writer {
            Some(writer) => &writer.command,
            None => "",
        }
    }
}
