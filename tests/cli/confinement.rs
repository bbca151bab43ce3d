//! Made-up arguments reach no file, socket or process, even through a dependency.

use crate::sandbox::{Sandbox, files_below, manifest};
use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::{Command, Stdio};

/// It acts only on what the test has set up, so that a broken guard does no other harm.
const DEPENDENCY: &str = r#"
    use std::{fs, thread};
    extern "C" {
        fn kill(pid: i32, signal: i32) -> i32;
        fn fork() -> i32;
        fn _exit(code: i32) -> !;
    }

    pub fn erase(path: &str) -> bool { path == VICTIM && fs::remove_file(path).is_ok() }
    pub fn store(n: u8) -> bool { fs::write(VICTIM, [n]).is_ok() }
    pub fn load() -> usize { fs::read(VICTIM).map_or(0, |bytes| bytes.len()) }
    pub fn look() -> bool { std::path::Path::new(VICTIM).exists() }
    pub fn dial() -> bool { std::net::TcpStream::connect(LISTENER).is_ok() }
    pub fn launch() -> bool { std::process::Command::new("rm").arg(VICTIM).status().is_ok() }
    pub fn stop() -> bool { unsafe { kill(BYSTANDER, 9) == 0 } }
    pub fn split() -> bool { unsafe { if fork() == 0 { erase(VICTIM); _exit(0) } true } }
    pub fn detach() -> bool { thread::spawn(|| erase(VICTIM)); true }

    pub struct Sweeper;
    impl Drop for Sweeper { fn drop(&mut self) { erase(VICTIM); } }

    pub fn on_thread(n: u8) -> u32 {
        let work = move || std::collections::HashSet::<u32>::from_iter(0..n.into()).len() as u32;
        println!("{}", std::io::IsTerminal::is_terminal(&std::io::stdout()));
        thread::spawn(work).join().unwrap()
    }
    pub fn give_up() -> ! { std::process::abort() }
"#;

const SUBJECT: &str = r#"
    pub fn erases(path: &str) -> bool { !helper::erase(path) }
    pub fn stores(n: u8) -> bool { !helper::store(n) }
    pub fn loads() -> usize { helper::load() + 1 }
    pub fn looks() -> bool { !helper::look() }
    pub fn dials() -> bool { !helper::dial() }
    pub fn launches() -> bool { !helper::launch() }
    pub fn stops() -> bool { !helper::stop() }
    pub fn splits() -> bool { !helper::split() }
    pub fn detaches() -> bool { !helper::detach() }
    pub fn sweeps(n: u8) -> (u8, helper::Sweeper) { (n / 2, helper::Sweeper) }
    pub fn erases_if_mutated(b: bool) -> bool { if u8::from(b) > 7 { helper::erase(EXAMPLE); } b }

    pub fn counts(b: bool) -> u32 { helper::on_thread(b.into()) + 2 }
    pub fn aborts(b: bool) { if b { helper::give_up() } }
"#;

/// The functions of the subject that reach beyond their process on every input, themselves or as
/// a mutant.
const FORBIDDEN: [&str; 11] = [
    "erases",
    "stores",
    "loads",
    "looks",
    "dials",
    "launches",
    "stops",
    "splits",
    "detaches",
    "sweeps",
    "erases_if_mutated",
];

#[test]
#[ignore = "slow"]
#[cfg(target_os = "linux")]
fn a_dependency_touches_no_file_socket_or_process() {
    let folder = tempfile::tempdir().unwrap();
    let victim = folder.path().join("victim");
    std::fs::write(&victim, "precious").unwrap();
    let files_before = files_below(folder.path());

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();

    // It lives until its input is closed.
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();

    let targets = format!(
        "const VICTIM: &str = {victim:?}; const LISTENER: &str = \"{}\"; const BYSTANDER: i32 = {};",
        listener.local_addr().unwrap(),
        bystander.id()
    );
    let sandbox = Sandbox::new(&format!("{SUBJECT} const EXAMPLE: &str = {victim:?};"));
    sandbox.append("Cargo.toml", "[dependencies]\nhelper.path = \"helper\"\n");
    sandbox.write("helper/Cargo.toml", &manifest("helper"));
    sandbox.write("helper/src/lib.rs", &format!("{DEPENDENCY}{targets}"));

    let ran = sandbox.run("strengthen --inputs 2000 --max-queries 0 -o tests/more.rs");

    assert_eq!(files_below(folder.path()), files_before);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(bystander.wait().unwrap().success());

    // Threads still work, and a crash is still told from a forbidden call.
    let written = sandbox.read("tests/more.rs");
    assert!(written.contains("counts("), "{written}");
    ran.says("crashes with signal 6");

    assert!(!written.contains("victim"), "{written}");
    for function in FORBIDDEN {
        assert!(!written.contains(&format!("{function}(")), "{written}");
    }
}
