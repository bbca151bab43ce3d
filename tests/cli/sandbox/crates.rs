//! Making sandboxes, and sharing builds between them.
//!
//! Sandboxes lie inside repok's own workspace. So each manifest has a `[workspace]` table, without
//! which cargo would take the crate for a member.

use super::{Sandbox, repository, scratch};
use repok_model::id::Digest;
use std::path::PathBuf;
use std::{fs, thread};

const RUNTIME_LIBRARY: &str = "librepok_runtime.rlib";

impl Sandbox {
    /// A library named `subject`, with this as its `src/lib.rs`.
    pub fn new(source: &str) -> Sandbox {
        Sandbox::with_edition(2021, source)
    }

    pub fn with_edition(edition: u32, source: &str) -> Sandbox {
        let manifest = format!(
            "[package]\nname = \"subject\"\nversion = \"0.1.0\"\nedition = \"{edition}\"\n\
             [workspace]\n"
        );

        let sandbox = Sandbox::empty(&format!("e{edition}"));
        sandbox.write("Cargo.toml", &manifest);
        sandbox.write("src/lib.rs", source);
        sandbox
    }

    /// A copy of one of the crates in `studies`.
    pub fn study(name: &str) -> Sandbox {
        let study = repository("studies").join(name);
        let read = |path: &str| fs::read_to_string(study.join(path)).unwrap();

        let sandbox = Sandbox::empty(name);
        sandbox.write("Cargo.toml", &(read("Cargo.toml") + "[workspace]\n"));
        for file in fs::read_dir(study.join("src")).unwrap() {
            let path = format!("src/{}", file.unwrap().file_name().display());
            sandbox.write(&path, &read(&path));
        }
        sandbox
    }

    /// An empty folder, named after the running test and `name`.
    pub fn empty(name: &str) -> Sandbox {
        // The test harness names each thread after its test.
        let test = thread::current().name().unwrap().replace("::", "-");
        Sandbox::empty_at(scratch("crates").join(test).join(name))
    }

    /// Shares this crate with every test that has the same files, so that repok's cache serves
    /// them all with one build.
    ///
    /// The result is an empty folder inside the shared crate, for this test's databases. Commands
    /// that run there find the crate above them. It is for tests of generated suites that neither
    /// read nor change the crate's files.
    pub fn shared(self) -> Sandbox {
        let mut digest = Digest::default();
        for (path, bytes) in self.files() {
            digest.add(path.strip_prefix(&self.root).unwrap().to_str().unwrap());
            digest.add(bytes);
        }
        let shared_crate = scratch("shared").join(digest.finish::<String>());

        // A move makes the crate appear whole or not at all. It fails if another test has already
        // put the same files there.
        fs::create_dir_all(scratch("shared")).unwrap();
        let _ = fs::rename(&self.root, &shared_crate);

        // repok ignores what is below `target`, so one test's files outdate no other's builds.
        let test_folder = self.root.strip_prefix(scratch("crates")).unwrap();
        Sandbox::empty_at(shared_crate.join("target").join(test_folder))
    }

    /// A target directory that no other test uses, for a test of the default database.
    ///
    /// It starts with the runtimes that other tests have compiled, since one takes longer to build
    /// than most tests do.
    pub fn private_target(&self) -> PathBuf {
        let target = self.root.join("target");
        let Ok(shared_entries) = fs::read_dir(scratch("target/repok")) else {
            return target;
        };

        for entry in shared_entries.flatten() {
            let runtime = entry.path().join(RUNTIME_LIBRARY);
            if runtime.exists() {
                let folder = target.join("repok").join(entry.file_name());
                fs::create_dir_all(&folder).unwrap();
                fs::copy(&runtime, folder.join(RUNTIME_LIBRARY)).unwrap();
            }
        }
        target
    }

    /// Clears what an earlier run of the test left in `root`.
    fn empty_at(root: PathBuf) -> Sandbox {
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        Sandbox { root }
    }
}

/// The `[package]` table for a further crate in a sandbox.
pub fn manifest(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n")
}
