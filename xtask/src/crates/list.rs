//! The published crates that repok is checked on.
//!
//! They are much used, small, and quick to test, and plain `cargo test` passes on their published
//! files. Each was chosen before repok was tried on it. One that repok fails on stays here.

use super::subject::Kind::{Async, BuildScript, Macros, NoStd, ProcMacro, Workspace};
use super::subject::{Form, Kind, Subject};
use crate::published::Release;

pub const SUBJECTS: [Subject; 41] = [
    package("adler2", "2.0.1", &[]),
    package("approx", "0.5.1", &[Macros, NoStd]).sampled(),
    package("async-lock", "2.5.0", &[Async]),
    package("autocfg", "1.1.0", &[]),
    package("ciborium-io", "0.2.2", &[NoStd]),
    package("document-features", "0.2.11", &[ProcMacro]),
    package("equivalent", "1.0.3", &[NoStd]),
    package("errno", "0.3.15", &[]),
    package("event-listener", "2.5.3", &[Async]),
    package("fnv", "1.0.7", &[]),
    package("getrandom", "0.4.4", &[BuildScript, NoStd]),
    package("heck", "0.5.0", &[NoStd]).sampled(),
    package("hex-literal", "0.3.4", &[ProcMacro]),
    package("http-body", "1.0.1", &[Async]),
    package("ident_case", "1.0.1", &[]),
    package("include_dir_macros", "0.7.4", &[ProcMacro]),
    package("indenter", "0.3.3", &[NoStd]),
    package("itoa", "1.0.11", &[NoStd]),
    package("lazy_static", "1.4.0", &[NoStd]),
    package("lock_api", "0.4.12", &[BuildScript, NoStd]),
    package("memoffset", "0.9.0", &[BuildScript, NoStd]),
    package("pkg-config", "0.3.34", &[]),
    package("pollster", "0.3.0", &[Async]),
    package("rand_core", "0.10.1", &[NoStd]),
    package("rustc-hash", "2.1.5", &[NoStd]),
    package("same-file", "1.0.6", &[]),
    package("scopeguard", "1.2.0", &[]),
    package("semver", "1.0.23", &[BuildScript]).sampled(),
    package("shlex", "2.0.1", &[]).sampled(),
    package("signal-hook-registry", "1.4.9", &[]),
    package("strsim", "0.11.1", &[]).sampled(),
    package("utf8parse", "0.2.2", &[NoStd]),
    package("vec_map", "0.8.2", &[]),
    package("version_check", "0.9.5", &[]),
    package("waker-fn", "1.2.0", &[Async, NoStd]),
    package("want", "0.3.1", &[Async]),
    package("wasm-bindgen-shared", "0.2.131", &[BuildScript, NoStd]),
    package("zeroize_derive", "1.4.2", &[ProcMacro]),
    workspace("anstyle", &ANSTYLE, &[NoStd, Workspace]),
    workspace("rust-unic", &RUST_UNIC, &[NoStd, Workspace]),
    workspace("rust-url", &RUST_URL, &[NoStd, Workspace]).sampled(),
];

const ANSTYLE: [Release; 2] = [
    Release::new("anstyle-query", "1.1.6"),
    Release::new("colorchoice", "1.0.6"),
];

const RUST_UNIC: [Release; 4] = [
    Release::new("unic-char-property", "0.9.0"),
    Release::new("unic-char-range", "0.9.0"),
    Release::new("unic-common", "0.9.0"),
    Release::new("unic-ucd-version", "0.9.0"),
];

const RUST_URL: [Release; 2] = [
    Release::new("percent-encoding", "2.3.2"),
    Release::new("form_urlencoded", "1.2.2"),
];

const fn package(name: &'static str, version: &'static str, kinds: &'static [Kind]) -> Subject {
    Subject {
        name,
        form: Form::Package { version },
        kinds,
        is_sampled: false,
    }
}

/// `name` is that of the repository in which the `members` are developed.
const fn workspace(
    name: &'static str,
    members: &'static [Release],
    kinds: &'static [Kind],
) -> Subject {
    Subject {
        name,
        form: Form::Workspace { members },
        kinds,
        is_sampled: false,
    }
}
