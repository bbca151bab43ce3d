//! CPU time, which is what repok reports as the cost of a step.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

/// The CPU time of this process, without that of its workers.
pub fn own_cpu_seconds() -> f64 {
    seconds(UsageWho::RUSAGE_SELF)
}

/// The CPU time of this process and of its children. A child counts only once it has ended.
pub fn all_cpu_seconds() -> f64 {
    own_cpu_seconds() + seconds(UsageWho::RUSAGE_CHILDREN)
}

fn seconds(who: UsageWho) -> f64 {
    let Ok(usage) = getrusage(who) else {
        return 0.0;
    };
    let time = usage.user_time() + usage.system_time();
    time.num_microseconds() as f64 / 1e6
}
