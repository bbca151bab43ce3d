//! CPU time.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

fn seconds(who: UsageWho) -> f64 {
    getrusage(who).map_or(0.0, |usage| {
        (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
    })
}

/// That of this process, without its workers.
pub fn own_cpu_seconds() -> f64 {
    seconds(UsageWho::RUSAGE_SELF)
}

/// With that of the processes which have ended.
pub fn all_cpu_seconds() -> f64 {
    own_cpu_seconds() + seconds(UsageWho::RUSAGE_CHILDREN)
}
