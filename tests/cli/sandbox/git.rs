//! Making a sandbox a git repository.

use super::Sandbox;

pub fn git(sandbox: &Sandbox, line: &str) -> String {
    let author = "-c user.name=Tester -c user.email=tester@example.com -c commit.gpgsign=false";
    let ran = sandbox.program("git", &format!("{author} {line}"));
    assert_eq!(ran.code, 0, "git {line}: {}", ran.err);
    ran.out
}

pub fn commit(sandbox: &Sandbox) {
    git(sandbox, "add --all");
    git(sandbox, "commit --allow-empty --message work");
}

/// A repository whose first commit has the tag `start`.
pub fn start_repository(sandbox: &Sandbox) {
    sandbox.write(".gitignore", "*.db\n*.diff\nCargo.lock\nignored.txt");
    git(sandbox, "init");
    commit(sandbox);
    git(sandbox, "tag start");
}
