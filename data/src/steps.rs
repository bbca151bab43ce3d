//! Remembers what a command has finished, so that it can carry on if it is stopped.

use crate::{Database, ShardEnd};
use repok_model::Result;

impl Database {
    fn command(&self) -> &str {
        self.writer.as_ref().map_or("", |writer| &writer.command)
    }

    /// `key` must change with all that the step's result depends on.
    pub fn put_step(&self, key: &str, result: &str) -> Result<()> {
        self.write(|sql| {
            Ok(sql.execute("REPLACE INTO step VALUES (?, ?, ?)", [self.command(), key, result]).map(drop)?)
        })
    }

    pub fn step(&self, key: &str) -> Result<Option<String>> {
        Ok(self
            .rows("SELECT result FROM step WHERE command = ? AND key = ?", [self.command(), key], |row| {
                Ok(row.get(0)?)
            })?
            .pop())
    }

    /// The commands that have stored some of their results, and are running or were stopped.
    pub fn unfinished(&self) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT command FROM step ORDER BY command", [], |row| Ok(row.get(0)?))
    }

    /// Forgets the steps of the command that writes, and all that only they needed.
    pub fn end_command(&self, shard: Option<&ShardEnd>) -> Result<()> {
        self.atomically(|| {
            self.attempt(|sql| Ok(sql.execute("DELETE FROM step WHERE command = ?", [self.command()])?))?;
            self.put_shard(shard)?;
            self.drop_unused_values()?;
            self.drop_unused_snapshots()
        })
    }
}
