//! Crates that lean on their configuration, their surroundings or their environment. Each passes
//! `cargo test`, and so must get the score that cargo's view of it gives.

use crate::sandbox::{REPOK, Ran, Sandbox, manifest};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use tempfile::TempDir;

/// Every mutant of this is killed.
const FLIP: &str = "pub fn flip(bit: bool) -> bool { !bit }
    #[test] fn flips() { assert!(flip(false) && !flip(true)) }\n";

/// A package `app` in a folder that no workspace, repository or configuration is around.
struct Scene {
    sandbox: Sandbox,
    _folder: TempDir,
}

impl Scene {
    fn new(more_manifest: &str, source: &str) -> Scene {
        // Cargo splits some settings at spaces.
        let folder = TempDir::with_prefix("a scene").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let sandbox = Sandbox { root };
        sandbox.write("app/Cargo.toml", &(manifest("app") + more_manifest));
        sandbox.write("app/src/lib.rs", source);
        Scene {
            sandbox,
            _folder: folder,
        }
    }

    fn write(&self, path: &str, text: &str) {
        self.sandbox.write(path, text);
    }

    fn write_script(&self, path: &str, commands: &str) {
        self.write(path, &format!("#!/bin/sh\n{commands}\n"));
        let executable = fs::Permissions::from_mode(0o755);
        fs::set_permissions(self.sandbox.root.join(path), executable).unwrap();
    }

    /// Runs a program in `app`, whose target directory is the usual one.
    #[track_caller]
    fn exits(&self, code: i32, program: &str, line: &str) -> Ran {
        let mut command = self.sandbox.command(program, line);
        let app = self.sandbox.root.join("app");
        command.current_dir(app).env_remove("CARGO_TARGET_DIR");

        let output = command.output().unwrap();
        let ran = Ran {
            code: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        };
        assert_eq!(ran.code, code, "{line}\n{}\n{}", ran.out, ran.err);
        ran
    }

    /// Every mutant that is compiled must be killed.
    #[track_caller]
    fn check_full_score(&self) -> Ran {
        self.exits(0, REPOK, "mutate --suite cargo --min-score 100")
    }

    /// Every file but those that builds have made.
    fn users_files(&self) -> impl PartialEq + use<> {
        let mut files = self.sandbox.files();
        files.retain(|path, _| !path.starts_with(self.sandbox.root.join("app/target")));
        files
    }
}

fn host() -> String {
    let version = Sandbox::empty("host").program("rustc", "--print host-tuple");
    version.out.trim().into()
}

#[test]
#[ignore = "slow"]
fn each_setting_of_cargos_holds_once() {
    let scene = Scene::new(
        "",
        r#"
        /// ```
        /// assert!(app::only_documented() && std::env::var("RUN_BY").is_ok());
        /// ```
        pub fn only_documented() -> bool { true }
        #[cfg(not(from_file))] pub fn without_file() -> bool { true }
        #[cfg(not(all(from_outer, from_inner)))] pub fn without_wrappers() -> bool { true }
        #[test] fn settings() {
            assert_eq!((env!("ABOVE"), &*std::env::var("RUN_BY").unwrap()), ("set", "script"));
            std::fs::write(concat!(env!("HOME_OF_APP"), "/litter"), "").unwrap();
        }"#,
    );
    scene.write(
        ".cargo/config.toml",
        "include = ['more.toml']\nenv.ABOVE = 'set'",
    );
    scene.write(
        ".cargo/more.toml",
        "build.rustflags = ['--cfg', 'from_file']",
    );
    scene.write(
        "app/.cargo/config.toml",
        &format!(
            "term.quiet = true
             env.HOME_OF_APP = {{ value = '.', relative = true }}
             target.{}.runner = './run.sh script'
             [build]
             rustdocflags = ['--default-theme', 'dark']
             rustc-wrapper = './outer.sh'
             rustc-workspace-wrapper = './inner.sh'",
            host()
        ),
    );
    scene.write_script("app/run.sh", "export RUN_BY=$1; shift; exec \"$@\"");
    scene.write_script("app/outer.sh", "exec \"$@\" --cfg from_outer");
    scene.write_script("app/inner.sh", "exec \"$@\" --cfg from_inner");
    let before = scene.users_files();

    scene.check_full_score().says("inactive").says("2 tests");

    assert!(scene.users_files() == before);
}

#[test]
#[ignore = "slow"]
fn settings_above_the_workspace_hold_wherever_the_target_directory_is() {
    let scene = Scene::new(
        "",
        r#"#[cfg(fast)] pub struct Small(u8);
        #[cfg(fast)] impl Small {
            pub fn rep_ok(&self) -> bool {
                self.0 < std::env::var("END").unwrap().parse().unwrap()
                    && include_str!("../Cargo.toml").contains("End of")
            }
        }"#,
    );
    scene
        .sandbox
        .append("app/Cargo.toml", "# End of the manifest.\n");
    scene.write("app/src/flip.rs", FLIP);
    scene.write(
        "app/tests/runner.rs",
        r#"#[test] fn is_under_it() { std::env::var("RUN_BY").unwrap(); }"#,
    );
    scene.sandbox.append("app/src/lib.rs", "pub mod flip;");
    scene.write(
        ".cargo/config.toml",
        "env.END = '2'\n[target.'cfg(unix)']\nrunner = 'env RUN_BY=env'\nrustflags = '--cfg fast'",
    );

    // This one lies inside another workspace, with another configuration.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("far-target");
    let _ = fs::remove_dir_all(&target);
    let repok = format!("'CARGO_TARGET_DIR={}' '{REPOK}'", target.display());

    let mutate = format!("{repok} mutate --suite cargo --function flip --min-score 100");
    scene.exits(0, "env", &mutate);
    let count = format!("{repok} generate --count --type Small --scope 5 --message-format json");
    scene.exits(0, "env", &count).says("\"valid\":2");
}

#[test]
#[ignore = "slow"]
fn the_copy_has_what_tests_see_at_home_and_no_write_gets_back() {
    let scene = Scene::new(
        "# A remark.
         [dependencies]
         inner.path = 'third/inner'
         [dev-dependencies]
         old = { package = 'app', path = '../old' }",
        FLIP,
    );
    scene.write(
        "app/third/inner/Cargo.toml",
        &(manifest("inner") + "[workspace]"),
    );
    scene.write("app/third/inner/src/lib.rs", "");
    scene.write("old/Cargo.toml", &manifest("app").replace("0.1.0", "0.0.1"));
    scene.write("old/src/lib.rs", "");
    for file in [
        "notes",
        "docs/api",
        "far/data",
        "unnamed",
        "app/node_modules/a/b",
    ] {
        scene.write(file, "text");
    }
    let root = &scene.sandbox.root;
    symlink("node_modules/a/b", root.join("app/near")).unwrap();
    symlink(root.join("far"), root.join("app/far")).unwrap();
    scene.write(
        "app/build.rs",
        r#"fn main() {
            let tag = std::process::Command::new("git").args(["describe", "--tags"]).output();
            assert_eq!(tag.unwrap().stdout, b"first\n");
            let changes = std::process::Command::new("git").args(["diff", "--diff-filter=DT"]).output();
            assert!(changes.unwrap().stdout.is_empty());
        }"#,
    );
    scene.write(
        "app/tests/home.rs",
        r#"use std::{fs, path::Path, process::Command};
        #[test] fn reads() {
            assert!(include_str!("../Cargo.toml").contains("A remark."));
            assert_eq!(include_str!("../../notes"), include_str!("../node_modules/a/b"));
            assert!(Path::new("near").is_symlink() && Path::new("far").is_symlink());
            assert!(fs::read_dir("..").unwrap().count() >= 7);
        }
        #[test] fn writes() {
            let top = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
            for path in [Path::new("near"), Path::new("far/data"), &top.join("docs/api")] {
                fs::write(path, "changed").unwrap();
            }
            fs::write(top.join(["unn", "amed"].concat()), "changed").unwrap();
            let git = Command::new("git").args(["rm", "--cached", "--ignore-unmatch", "-f", "build.rs"]).status();
            assert!(git.unwrap().success());
        }"#,
    );
    for line in ["init", "add .", "commit -m first", "tag first"] {
        let line = format!("-C .. -c user.name=a -c user.email=a@example.org {line}");
        scene.exits(0, "git", &line);
    }
    let before = scene.users_files();

    scene.check_full_score();
    assert!(scene.users_files() == before);

    // What is read outside the workspace is one of its inputs.
    scene.write("notes", "other text");
    scene
        .exits(4, REPOK, "mutate --suite cargo")
        .says("home reads");
}

#[test]
#[ignore = "slow"]
fn the_packages_and_doctests_are_those_that_cargo_tests_here() {
    let scene = Scene::new(
        "[workspace]\nmembers = ['chosen', 'other']\ndefault-members = ['.', 'chosen']",
        FLIP,
    );
    for name in ["chosen", "other"] {
        let table = manifest(name) + "[lib]\ndoctest = false";
        let source = format!("/// ```\n/// panic!()\n/// ```\npub fn of_{name}() -> u8 {{ 1 }}");
        scene.write(&format!("app/{name}/Cargo.toml"), &table);
        scene.write(&format!("app/{name}/src/lib.rs"), &source);
    }

    scene
        .exits(5, REPOK, "mutate --suite cargo --min-score 100")
        .says("of_chosen")
        .never_says("of_other");
}

#[test]
#[ignore = "slow"]
fn a_test_may_call_the_compiler_read_backtraces_and_start_many_threads() {
    // The environment may turn off the debug information of the profile `dev`.
    let scene = Scene::new("[profile.test]\ndebug = \"line-tables-only\"\n", FLIP);
    scene.write(
        "app/sample.rs",
        "extern crate app; fn main() { app::flip(true); }",
    );
    scene.write(
        "app/tests/demanding.rs",
        r#"#[test] fn compiles() {
            let libraries = std::env::current_exe().unwrap().with_file_name("");
            let mut rustc = std::process::Command::new("rustc");
            rustc.args(["sample.rs", "--emit=metadata", "--out-dir"]).arg(std::env::temp_dir());
            assert!(rustc.arg("-L").arg(libraries).status().unwrap().success());
        }
        #[test] fn traces() {
            let trace = std::backtrace::Backtrace::force_capture();
            assert!(trace.to_string().contains("demanding.rs"));
        }
        #[test] fn meets() {
            let all = std::sync::Barrier::new(400);
            std::thread::scope(|threads| for _ in 0..400 { threads.spawn(|| all.wait()); });
        }"#,
    );

    scene.check_full_score();
}

#[test]
#[ignore = "slow"]
fn a_program_that_a_build_script_has_cargo_run_is_run() {
    // Neither this name nor the script's variable makes a build script of anything else.
    let scene = Scene::new("[lib]\nname = 'build_script_helpers'", FLIP);
    scene.write("app/tool/Cargo.toml", &manifest("tool"));
    scene.write("app/tool/src/main.rs", r#"fn main() { print!("ran") }"#);
    scene.write(
        "app/build.rs",
        r#"fn main() {
            let mut cargo = std::process::Command::new(env!("CARGO"));
            assert_eq!(cargo.arg("run").current_dir("tool").output().unwrap().stdout, b"ran");
            println!("cargo::rustc-env=NUM_JOBS=7");
        }"#,
    );

    scene.check_full_score();
}

#[test]
#[ignore = "slow"]
fn only_the_compiler_sees_instrumented_source() {
    let scene = Scene::new("", &format!("{FLIP}#[cfg(test)] mod written;"));
    let length = scene.sandbox.read("app/src/lib.rs").len();
    scene.write(
        "app/build.rs",
        r#"fn main() {
            let length = std::fs::read("src/lib.rs").unwrap().len();
            let constant = format!("pub const LENGTH: usize = {length};");
            std::fs::write("src/written.rs", constant).unwrap();
            println!("cargo::rerun-if-changed=build.rs");
        }"#,
    );
    scene.write(
        "app/tests/source.rs",
        &format!(
            r#"#[path = "../src/written.rs"] mod written;
            #[test] fn lengths() {{
                let read = std::fs::read("src/lib.rs").unwrap().len();
                let included = include_str!("../src/lib.rs").len();
                assert_eq!([read, included, written::LENGTH], [{length}; 3]);
                assert_eq!(file!(), "tests/source.rs");
            }}"#
        ),
    );

    scene.check_full_score();

    // The script has to write its file again, though nothing that it watches has changed.
    scene.exits(0, REPOK, "mutate --suite cargo --min-score 100 --no-reuse");
}

#[test]
#[ignore = "slow"]
fn what_a_script_writes_over_a_file_is_never_lost() {
    let source = r#"pub mod made; #[test] fn fresh() { assert!(include!("value.in")) }"#;
    let scene = Scene::new("build = 'make/main.rs'", &format!("{FLIP}{source}"));
    let made = "pub fn number() -> u8 { 3 } #[test] fn three() { assert_eq!(number(), 3) }";
    scene.write("app/src/value.in", "false");
    scene.write("app/src/made.rs", made);
    scene.write(
        "app/make/main.rs",
        &format!(
            r#"fn main() {{
                std::fs::write("src/value.in", "true").unwrap();
                std::fs::write("src/made.rs", {made:?}).unwrap();
                println!("cargo::rerun-if-changed=make");
            }}"#
        ),
    );
    let mutate = "mutate --suite cargo --min-score 100 --no-reuse --no-doctests";

    scene.exits(0, REPOK, mutate);
    scene.exits(0, REPOK, mutate);

    scene.write("app/src/made.rs", &made.replace('3', "4"));
    scene
        .exits(4, REPOK, mutate)
        .says("writes other code to")
        .says("src/made.rs");
}

#[test]
#[ignore = "slow"]
fn a_member_beside_the_root_and_a_module_that_a_script_chooses_are_mutated() {
    let scene = Scene::new("[workspace]\nmembers = ['../beside']", FLIP);
    scene.write(
        "beside/Cargo.toml",
        &(manifest("beside") + "workspace = '../app'"),
    );
    scene.write(
        "beside/build.rs",
        r#"fn main() { println!("cargo::rustc-cfg=new") }"#,
    );
    scene.write(
        "beside/src/lib.rs",
        r#"#[cfg_attr(new, path = "new.rs")] pub mod old;
        pub fn join(start: String) -> String { start + "b" }
        #[test] fn joins() { assert_eq!(join("a".into()), "ab") }"#,
    );
    scene.write("beside/src/old.rs", FLIP);
    scene.write("beside/src/new.rs", "pub fn untested() -> bool { true }");
    let before = scene.users_files();

    scene
        .exits(0, REPOK, "mutate --suite cargo -p beside")
        .says("../beside/src/new.rs:1:")
        .says("unviable")
        .never_says("`join`");

    assert!(scene.users_files() == before);
}

#[test]
#[ignore = "slow"]
fn a_crate_that_is_only_a_macro_gets_a_score() {
    let scene = Scene::new(
        "[lib]\nproc-macro = true",
        r#"use proc_macro::TokenStream;
        fn truth() -> bool { true }
        #[proc_macro] pub fn yes(_: TokenStream) -> TokenStream { truth().to_string().parse().unwrap() }"#,
    );
    scene.write(
        "app/tests/uses.rs",
        "#[test] fn says_yes() { assert!(app::yes!()) }",
    );

    scene.exits(
        0,
        REPOK,
        "mutate --suite cargo --function truth --min-score 100",
    );
}

#[test]
#[ignore = "slow"]
fn a_mutant_that_fills_memory_without_taking_steps_is_stopped() {
    let sandbox = Sandbox::new(
        "pub fn is_done() -> bool { true }
         #[test] fn hoards() {
             // The wait leaves a mutant time to reach the limit. Past 3 GB, it would pass.
             std::thread::sleep(std::time::Duration::from_secs(2));
             let blocks = if is_done() { 0 } else { 96 };
             let kept: Vec<Vec<u8>> = (0..blocks).map(|_| vec![1; 32 << 20]).collect();
             std::hint::black_box(kept);
         }",
    );

    sandbox.run("mutate --suite cargo --operator return");

    assert_eq!(sandbox.statuses("is_done"), "crashed");
}

#[test]
fn a_crate_without_std_keeps_its_panic_handler_and_its_old_names() {
    let sandbox = Sandbox::with_edition(
        2015,
        "#![cfg_attr(not(test), no_std)] #![forbid(warnings, unsafe_code)] #![allow(keyword_idents)]
         #[cfg(not(test))] #[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
         pub fn flip(dyn: bool) -> bool { !dyn }
         #[test] fn flips() { assert!(flip(false) && !flip(true)) }",
    );

    sandbox.run("mutate --suite cargo --function flip --min-score 100");
}

#[test]
#[ignore = "slow"]
fn a_failure_is_blamed_on_the_crate_only_if_plain_cargo_fails_too() {
    let scene = Scene::new("", FLIP);
    let mutate = "mutate --suite cargo --memory-limit 100";

    let hungry = "#[test] fn hungry() { std::hint::black_box(vec![app::flip(true); 200 << 20]); }";
    scene.write("app/tests/one.rs", hungry);
    scene
        .exits(4, REPOK, mutate)
        .says("plain `cargo test` passes 1 test")
        .never_says("fix");

    scene.write("app/tests/one.rs", "#[test] fn wrong() { panic!() }");
    scene
        .exits(4, REPOK, mutate)
        .says("under plain `cargo test` too");

    scene.write("app/tests/one.rs", "const WRONG: u8 = true;");
    scene
        .exits(4, REPOK, mutate)
        .says("even unedited and with plain cargo");
}

#[test]
#[ignore = "slow"]
fn a_build_that_cannot_write_is_no_fault_of_the_crate() {
    let sandbox = Sandbox::new(FLIP);

    for (number, command) in ["mutate --suite cargo", "run --routine flip"]
        .iter()
        .enumerate()
    {
        // The first run compiles the runtime, and the second has only the crate to build.
        sandbox.run(command);
        sandbox.append("src/lib.rs", &format!("pub struct Added{number};"));

        let script = format!("ulimit -f 1000; exec \"$0\" {command} limited.db");
        let ran = sandbox.program("sh", &format!("-c '{script}' '{REPOK}'"));
        assert_eq!(ran.code, 3, "{}", ran.err);
        ran.says("the build cannot write its files");
    }
}
