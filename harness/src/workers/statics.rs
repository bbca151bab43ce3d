//! Finds where a worker's program can keep state between runs, by reading its symbol table.
//!
//! The source does not show the statics that macros make or that dependencies have. The linked
//! program shows them all, and has lost those that no routine can reach. Whatever is in doubt makes
//! the answer incomplete, and the worker then starts a process for each run.

use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use repok_model::protocol::{Span, Statics};
use std::ops::Range;

/// The statics by which the worker finds the others: see `statics.rs` in the runtime.
const ANCHOR: &str = "repok_runtime::statics::ANCHOR";
const LOCAL_ANCHOR: &str = "repok_runtime::statics::LOCAL_ANCHOR";

/// The worker itself relies on these crates' statics, so they must never be put back. None of them
/// makes one run differ from the next, but for the seeds of hashers, which are random anyway.
const HARMLESS_CRATES: [&str; 7] = [
    "repok_runtime",
    "std",
    "core",
    "alloc",
    "std_detect",
    "memchr",
    "__rustc",
];
/// The same, in a worker that schedules threads. It puts statics back while the scheduler is running.
const SCHEDULER_CRATES: [&str; 10] = [
    "repok_threads",
    "shuttle",
    "shuttle_engine",
    "shuttle_schedulers",
    "shuttle_std",
    "corosensei",
    "owo_colors",
    "scoped_tls",
    "tracing",
    "tracing_core",
];
/// The starts of the names that the compiler and the C library's start-up code add to any program.
const HARMLESS_SYMBOLS: [&str; 5] = [
    "DW.ref.",
    "completed.",
    "__dso_handle",
    "__rust_",
    "_rust_extern_with_linkage_",
];

/// The shared libraries that every Rust program has. The statics of any other are out of sight.
const SYSTEM_LIBRARIES: [&str; 8] = [
    "libc.",
    "libm.",
    "libdl.",
    "librt.",
    "libutil.",
    "libpthread.",
    "libgcc_s.",
    "ld-",
];
/// The functions of those that leave something behind in the library or in the kernel.
const STATEFUL_FUNCTIONS: [&str; 22] = [
    "setenv",
    "unsetenv",
    "putenv",
    "clearenv",
    "chdir",
    "fchdir",
    "umask",
    "setlocale",
    "setrlimit",
    "setrlimit64",
    "dlopen",
    "strtok",
    "rand",
    "srand",
    "random",
    "srandom",
    "drand48",
    "lrand48",
    "mrand48",
    "srand48",
    "fesetround",
    "pthread_atfork",
];

/// Comparing more bytes than this after each run would cost more than a new process.
const MOST_BYTES: usize = 4 << 20;

/// `program` is the contents of the executable file.
pub(super) fn find(program: &[u8]) -> Statics {
    let unknown = Statics {
        can_start_threads: true,
        ..Statics::default()
    };
    read(program).unwrap_or(unknown)
}

/// `None` if the program is no ELF file, has been stripped, or has too much to watch.
fn read(program: &[u8]) -> Option<Statics> {
    let file = object::File::parse(program).ok()?;
    let mut shared = Storage::default();
    let mut local = Storage::default();

    let mut names = file.symbols().filter_map(|symbol| symbol.name().ok());
    let mut harmless = HARMLESS_CRATES.to_vec();
    if names.any(|name| name.contains(SCHEDULER_CRATES[0])) {
        harmless.extend(SCHEDULER_CRATES);
    }

    for symbol in file.symbols().filter(|symbol| symbol.size() > 0) {
        let Some(index) = symbol.section_index() else {
            continue;
        };
        let section = file.section_by_index(index).ok()?;
        let storage = match section.kind() {
            // Only the loader writes to this one.
            _ if section.name().ok()?.starts_with(".data.rel.ro") => continue,
            SectionKind::Data | SectionKind::UninitializedData => &mut shared,
            SectionKind::Tls | SectionKind::UninitializedTls => &mut local,
            _ => continue,
        };

        let name = format!("{:#}", rustc_demangle::demangle(symbol.name().ok()?));
        if name.starts_with(ANCHOR) || name.starts_with(LOCAL_ANCHOR) {
            storage.anchor = Some(symbol.address());
        } else if !is_harmless(&name, &harmless) {
            let start = symbol.address();
            storage.places.push(start..start + symbol.size());
        }
    }

    // A C library that is linked in keeps the books of the worker's own memory among the statics.
    let imports = file.dynamic_symbols().filter(ObjectSymbol::is_undefined);
    let imports: Vec<&str> = imports.filter_map(|symbol| symbol.name().ok()).collect();
    if !imports.contains(&"malloc") {
        return None;
    }

    let mut is_complete = !imports.iter().any(|name| STATEFUL_FUNCTIONS.contains(name));
    for library in file.import_libraries().ok()? {
        let name = library.ok()?.name();
        is_complete &= starts_with_any(&String::from_utf8_lossy(name), &SYSTEM_LIBRARIES);
    }

    let statics = Statics {
        shared: shared.into_spans()?,
        local: local.into_spans()?,
        is_complete,
        can_start_threads: imports.contains(&"pthread_create"),
    };
    let spans = statics.shared.iter().chain(&statics.local);
    let bytes: usize = spans.map(|span| span.len).sum();
    (bytes <= MOST_BYTES).then_some(statics)
}

/// The program's statics, or else its thread-locals.
#[derive(Default)]
struct Storage {
    anchor: Option<u64>,
    places: Vec<Range<u64>>,
}

impl Storage {
    /// Joins the places that touch. `None` if the anchor was not found.
    fn into_spans(mut self) -> Option<Vec<Span>> {
        let anchor = self.anchor?;
        self.places.sort_by_key(|place| place.start);

        let mut joined: Vec<Range<u64>> = Vec::new();
        for place in self.places {
            match joined.last_mut() {
                Some(last) if place.start <= last.end => last.end = last.end.max(place.end),
                _ => joined.push(place),
            }
        }

        let span = |place: Range<u64>| Span {
            offset: place.start.wrapping_sub(anchor),
            len: (place.end - place.start) as usize,
        };
        Some(joined.into_iter().map(span).collect())
    }
}

/// A static inside an `impl` is named after the type and the trait, of which either may be another
/// crate's. So every crate in the name has to be harmless.
fn is_harmless(name: &str, harmless: &[&str]) -> bool {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let crates: Vec<&str> = name
        .split(|c| !is_in_path(c))
        .filter_map(|path| Some(path.split_once("::")?.0))
        .filter(|first| !first.is_empty())
        .collect();

    if crates.is_empty() {
        return starts_with_any(name, &HARMLESS_SYMBOLS);
    }
    crates.iter().all(|name| harmless.contains(name))
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_statics_of_the_standard_library_and_the_runtime_are_left_alone() {
        for name in [
            "<std::hash::random::RandomState>::new::KEYS::{K#0}::{closure#1}::VAL",
            "repok_runtime::steps::FUEL::{{constant}}::{{closure}}::VAL",
            "completed.0",
        ] {
            assert!(is_harmless(name, &HARMLESS_CRATES), "{name}");
        }
        for name in [
            "shop::std::CACHE",
            "<alloc::vec::Vec<T> as shop::Priced>::price::CACHE",
            "<u8 as core::convert::From<shop::Item>>::from::SEEN",
            "a_static_of_c",
        ] {
            assert!(!is_harmless(name, &HARMLESS_CRATES), "{name}");
        }
    }

    #[test]
    fn a_program_that_cannot_be_read_may_keep_state_anywhere() {
        let statics = find(b"no program");
        assert!(!statics.is_complete && statics.can_start_threads);
    }
}
