//! Digests the code that has run during a build, and what it has made.
//!
//! No test notes that it entered a function which ran in a build script or in a procedural macro.
//! So those are judged by the build itself: the programs that cargo linked for them, with all that
//! they depend on, and what each script put out.

use crate::cargo::Attempt;
use cargo_metadata::PackageId;
use repok_model::id::Digest;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use walkdir::WalkDir;

pub(super) fn digest(attempt: &Attempt) -> String {
    // Each call of cargo reports what it needs, and in any order.
    let mut facts = BTreeSet::new();

    for artifact in &attempt.artifacts {
        let target = &artifact.target;
        let package = &artifact.package_id;
        let runs = !artifact.profile.test && (target.is_proc_macro() || target.is_custom_build());
        for file in &artifact.filenames {
            match (runs, is_local(package)) {
                (true, true) => facts.insert(contents(file.as_std_path())),
                // A published package is built again only if it is patched to use a local one.
                (true, false) => facts.insert(format!("{file} {:?}", time_of(file.as_std_path()))),
                // The name has a hash of the version, the features and the compiler.
                (false, false) => facts.insert(file.to_string()),
                (false, true) => continue,
            };
        }
    }

    for script in &attempt.scripts {
        let settings = (&script.cfgs, &script.env, &script.linked_libs);
        facts.insert(format!("{} {settings:?}", script.package_id));
        if is_local(&script.package_id) {
            let made = WalkDir::new(&script.out_dir).into_iter().flatten();
            let files = made.filter(|entry| entry.path().is_file());
            facts.extend(files.map(|file| contents(file.path())));
        }
    }
    Digest::of(facts).finish()
}

fn is_local(package: &PackageId) -> bool {
    package.repr.starts_with("path+")
}

fn contents(file: &Path) -> String {
    let digest = fs::read(file).ok().map(|bytes| Digest::wide(&bytes));
    format!("{} {digest:?}", file.display())
}

fn time_of(file: &Path) -> Option<std::time::SystemTime> {
    fs::metadata(file).ok()?.modified().ok()
}
