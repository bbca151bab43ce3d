//! Remembers what a command has finished, so that it can carry on if it is stopped.

use crate::{Database, ShardEnd};
use repok_model::Result;
use std::collections::BTreeSet;

impl Database {
    fn command(&self) -> &str {
        self.writer.as_ref().map_or("", |writer| &writer.command)
    }

    /// The key must change with all that the step's result depends on.
    pub fn put_step(&self, (subject, key): (&str, &str), result: &str) -> Result<()> {
        self.write(|sql| {
            Ok(sql
                .execute(
                    "REPLACE INTO step VALUES (?, ?, ?, ?)",
                    [self.command(), subject, key, result],
                )
                .map(drop)?)
        })
    }

    /// Counts a subject among those that the command ends, even if an earlier attempt has left nothing to do for it.
    pub fn take_up(&self, subject: &str) {
        self.writer
            .iter()
            .for_each(|writer| _ = writer.subjects.borrow_mut().insert(subject.into()));
    }

    pub fn step(&self, (subject, key): (&str, &str)) -> Result<Option<String>> {
        self.take_up(subject);
        Ok(self
            .rows(
                "SELECT result FROM step WHERE command = ? AND key = ?",
                [self.command(), key],
                |row| Ok(row.get(0)?),
            )?
            .pop())
    }

    /// The commands that have stored some of their results, and are running or were stopped, each with its latest subject.
    pub fn unfinished(&self) -> Result<Vec<(String, String)>> {
        self.rows("SELECT command, subject FROM step WHERE rowid IN (SELECT max(rowid) FROM step GROUP BY command) ORDER BY command", [], |row| Ok(row.try_into()?))
    }

    /// Every subject of those commands.
    pub fn unfinished_subjects(&self) -> Result<BTreeSet<String>> {
        let subjects = self.rows("SELECT DISTINCT subject FROM step", [], |row| {
            Ok(row.get(0)?)
        })?;
        Ok(subjects.into_iter().collect())
    }

    /// Forgets the steps of the command that writes on its subjects, and all that only they needed.
    pub fn end_command(&self, shard: Option<&ShardEnd>) -> Result<()> {
        self.atomically(|| {
            for subject in self.writer.iter().flat_map(|writer| writer.subjects.take()) {
                self.attempt(|sql| {
                    Ok(sql.execute(
                        "DELETE FROM step WHERE command = ? AND subject = ?",
                        [self.command(), &subject],
                    )?)
                })?;
            }
            self.put_shard(shard)?;
            self.drop_unused_values()?;
            self.drop_unused_snapshots()
        })
    }
}
