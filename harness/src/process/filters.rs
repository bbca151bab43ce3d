//! Says which system calls a confined worker may make, as seccomp filters that it puts on itself.
//!
//! It may compute, allocate, start threads, read clocks and use the descriptors that it has. Any
//! other call ends its process with `SIGSYS` before it has an effect. That includes opening a file
//! to read it, and asking whether one exists, since a test must not record what this machine holds.
//!
//! Landlock would add nothing. It makes a call fail, and the code would go on to give a result that
//! a plain `cargo test` does not give.

use nix::libc::{self, c_long};
use repok_model::protocol::{Filter, OWN_CALL};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch, sock_filter,
};
use std::collections::BTreeMap;

/// The calls that act only on the process itself, whatever their arguments.
const HARMLESS: &[&[c_long]] = &[MEMORY, DESCRIPTORS, THREADS, SIGNALS, QUESTIONS, OLDER];

const MEMORY: &[c_long] = &[
    libc::SYS_brk,
    libc::SYS_madvise,
    libc::SYS_membarrier,
    libc::SYS_mlock,
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munlock,
    libc::SYS_munmap,
];
/// A worker has no descriptors but pipes and the null device.
const DESCRIPTORS: &[c_long] = &[
    libc::SYS_close,
    libc::SYS_dup,
    libc::SYS_dup3,
    libc::SYS_epoll_create1,
    libc::SYS_epoll_ctl,
    libc::SYS_epoll_pwait,
    libc::SYS_eventfd2,
    libc::SYS_fstat,
    libc::SYS_getdents64,
    libc::SYS_lseek,
    libc::SYS_pipe2,
    libc::SYS_ppoll,
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_write,
    libc::SYS_writev,
];
const THREADS: &[c_long] = &[
    libc::SYS_clock_nanosleep,
    // The other filter makes this one fail.
    libc::SYS_clone3,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_futex,
    libc::SYS_nanosleep,
    libc::SYS_restart_syscall,
    libc::SYS_rseq,
    libc::SYS_sched_yield,
    libc::SYS_set_robust_list,
    libc::SYS_set_tid_address,
    libc::SYS_wait4,
];
const SIGNALS: &[c_long] = &[
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
];
const QUESTIONS: &[c_long] = &[
    libc::SYS_clock_getres,
    libc::SYS_clock_gettime,
    libc::SYS_getcpu,
    libc::SYS_getpid,
    libc::SYS_getrandom,
    libc::SYS_getrusage,
    libc::SYS_gettid,
    libc::SYS_gettimeofday,
    libc::SYS_sched_getaffinity,
    libc::SYS_sysinfo,
];
/// Newer processors have only the successors of these.
#[cfg(target_arch = "x86_64")]
const OLDER: &[c_long] = &[
    libc::SYS_dup2,
    libc::SYS_epoll_wait,
    libc::SYS_pipe,
    libc::SYS_poll,
    libc::SYS_time,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[c_long] = &[];

/// For each call, the rules of which one must hold. A call with no rules is always matched.
type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

/// The filters in the order in which they are to be put on, or why this system cannot have them.
pub(crate) fn filters() -> Result<Vec<Filter>, String> {
    let programs = compile().map_err(|error| error.to_string())?;

    // A filter binds only the thread that takes it, so one that ends at once can ask the kernel.
    let trial = std::thread::scope(|scope| {
        let thread = scope.spawn(|| seccompiler::apply_filter(&programs[0]));
        thread.join()
    });
    if let Ok(Err(error)) = trial {
        return Err(format!("the kernel refuses a seccomp filter ({error})"));
    }

    let filter = |program: &BpfProgram| Filter {
        instructions: program.iter().map(as_word).collect(),
    };
    Ok(programs.iter().map(filter).collect())
}

fn compile() -> seccompiler::Result<[BpfProgram; 2]> {
    let processor = TargetArch::try_from(std::env::consts::ARCH)?;

    // A filter cannot see the flags of `clone3`. Told that there is none, the C library uses `clone`.
    let without_clone3 = SeccompFilter::new(
        Rules::from([(libc::SYS_clone3, Vec::new())]),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::ENOSYS as u32),
        processor,
    )?;
    let only_allowed = SeccompFilter::new(
        allowed()?,
        SeccompAction::KillProcess,
        SeccompAction::Allow,
        processor,
    )?;
    Ok([without_clone3.try_into()?, only_allowed.try_into()?])
}

fn allowed() -> seccompiler::Result<Rules> {
    let harmless = HARMLESS.iter().copied().flatten();
    let mut rules: Rules = harmless.map(|&call| (call, Vec::new())).collect();

    // The worker ends its children, and reads the states of its threads.
    rules.insert(libc::SYS_kill, vec![is_own(1)?]);
    rules.insert(libc::SYS_openat, vec![is_own(0)?]);

    // Threads and the worker's forks, but not the kind of process that is made to run a program.
    rules.insert(libc::SYS_clone, vec![has_bits(0, libc::CLONE_VFORK, 0)?]);

    // `abort` signals its own thread, and has to stay a crash.
    rules.insert(libc::SYS_tgkill, is_among(2, &[libc::SIGABRT])?);
    rules.insert(libc::SYS_tkill, is_among(1, &[libc::SIGABRT])?);

    // With this flag they ask about a descriptor, and not about a path.
    let no_path = libc::AT_EMPTY_PATH;
    rules.insert(libc::SYS_newfstatat, vec![has_bits(3, no_path, no_path)?]);
    rules.insert(libc::SYS_statx, vec![has_bits(2, no_path, no_path)?]);

    let on_descriptor = [
        libc::F_DUPFD,
        libc::F_DUPFD_CLOEXEC,
        libc::F_GETFD,
        libc::F_GETFL,
        libc::F_SETFD,
        libc::F_SETFL,
    ];
    rules.insert(libc::SYS_fcntl, is_among(1, &on_descriptor)?);

    // Code that prints asks whether it has a terminal.
    let on_terminal = [libc::TCGETS as i32, libc::TIOCGWINSZ as i32];
    rules.insert(libc::SYS_ioctl, is_among(1, &on_terminal)?);

    let on_itself = [
        libc::PR_GET_NAME,
        libc::PR_SET_NAME,
        libc::PR_SET_PDEATHSIG,
        libc::PR_SET_VMA,
    ];
    rules.insert(libc::SYS_prctl, is_among(0, &on_itself)?);

    let this_process = 0;
    rules.insert(libc::SYS_prlimit64, is_among(0, &[this_process])?);
    Ok(rules)
}

/// The argument at this position has the mark of the worker's own calls.
fn is_own(position: u8) -> seccompiler::Result<SeccompRule> {
    let upper_half = SeccompCmpOp::MaskedEq(u64::MAX << 32);
    let condition = SeccompCondition::new(position, SeccompCmpArgLen::Qword, upper_half, OWN_CALL)?;
    Ok(SeccompRule::new(vec![condition])?)
}

fn is_among(position: u8, values: &[i32]) -> seccompiler::Result<Vec<SeccompRule>> {
    let is_equal = |&value: &i32| has_bits(position, !0, value);
    values.iter().map(is_equal).collect()
}

/// Of the bits in `mask`, the argument at this position has just those of `value`.
fn has_bits(position: u8, mask: i32, value: i32) -> seccompiler::Result<SeccompRule> {
    let masked = SeccompCmpOp::MaskedEq(u64::from(mask as u32));
    let value = u64::from(value as u32);
    let condition = SeccompCondition::new(position, SeccompCmpArgLen::Dword, masked, value)?;
    Ok(SeccompRule::new(vec![condition])?)
}

/// An instruction as it lies in memory. Every processor that has filters puts the low byte first.
fn as_word(&sock_filter { code, jt, jf, k }: &sock_filter) -> u64 {
    u64::from(code) | u64::from(jt) << 16 | u64::from(jf) << 24 | u64::from(k) << 32
}
