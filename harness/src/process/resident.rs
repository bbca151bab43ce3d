//! Measures the memory that processes really use, and sees whether they wait, from `/proc`.
//!
//! The system can only limit what a process has *reserved*. But each thread reserves a whole stack,
//! and a zeroed table takes no room until it is written, so a sound test may reserve any amount.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

/// Whether this system tells what processes use.
pub(crate) fn can_measure() -> bool {
    Path::new("/proc/self/status").exists()
}

/// The processes that are running, by their ids.
#[derive(Default)]
pub(super) struct Census(HashMap<u32, Lineage>);

/// Where a process stood when it was first seen.
struct Lineage {
    parent: u32,
    group: u32,
}

impl Census {
    pub(super) fn renew(&mut self) {
        let mut known = std::mem::take(&mut self.0);
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            if let Ok(id) = entry.file_name().to_string_lossy().parse()
                && let Some(lineage) = known.remove(&id).or_else(|| lineage_of(id))
            {
                self.0.insert(id, lineage);
            }
        }
    }

    /// A group's leader and all that stem from it, also those that have left the group.
    pub(super) fn family(&self, leader: u32) -> impl Iterator<Item = u32> {
        let group = |id: &u32| self.0.get(id).map(|lineage| lineage.group);
        self.0.keys().copied().filter(move |&id| {
            let line = std::iter::successors(Some(id), |id| Some(self.0.get(id)?.parent));
            // Ids are used again, so an old parent's may lead round in a circle.
            let mut line = line.take(self.0.len());
            line.any(|id| id == leader || group(&id) == Some(leader))
        })
    }
}

/// The bytes that a process holds in memory or in swap, but for those that mirror a file.
pub(super) fn bytes_used(id: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
    let kilobytes = |name: &str| {
        let line = status.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse::<u64>().ok()
    };

    let resident = kilobytes("RssAnon:").or(kilobytes("VmRSS:"));
    (resident.unwrap_or(0) + kilobytes("VmSwap:").unwrap_or(0)) << 10
}

/// Whether every thread of a process is asleep. One that only lacks a core is not.
pub(super) fn is_waiting(id: u32) -> bool {
    let mut threads = fs::read_dir(format!("/proc/{id}/task"))
        .into_iter()
        .flatten()
        .flatten();
    threads.all(|thread| {
        let line = fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
        line.rsplit_once(')')
            .is_some_and(|(_, rest)| rest.starts_with(" S"))
    })
}

/// The line is like `12 (any name) S 7 12 …`: the id, the name, the state, the parent, the group.
fn lineage_of(id: u32) -> Option<Lineage> {
    let line = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let (_, after_name) = line.rsplit_once(')')?;
    let mut fields = after_name.split_whitespace().skip(1);
    Some(Lineage {
        parent: fields.next()?.parse().ok()?,
        group: fields.next()?.parse().ok()?,
    })
}
