//! Asks git for a workspace as it was at an earlier commit.
//!
//! The user's checkout, index and refs are only read. The old files are checked out through an
//! index of our own, into a folder below the target directory.

use crate::cargo::watch::{self, Output};
use crate::control::Control;
use crate::events::Activity;
use crate::suite::Workspace;
use crate::{files, working_copy};
use repok_model::id::Digest;
use repok_model::{Error, Result};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Turns off what would run the user's hooks, write below `.git`, or leave files out.
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "submodule.recurse=false",
];

/// The mode of a submodule in a listing of git's.
const SUBMODULE: &[u8] = b"160000";
/// How many digits of a commit's id a message shows.
const SHOWN_DIGITS: usize = 12;

/// The file that lists what the old tree has from today's checkout.
const BORROWED: &str = "borrowed";

const FETCH_MORE: &str = "fetch the history with `git fetch --unshallow`; in GitHub Actions, give \
                          the checkout `fetch-depth: 0`";

/// The files of an earlier commit.
pub struct OldCommit {
    /// The start of the commit's id, for messages.
    pub name: String,
    /// The root of the user's checkout.
    top: PathBuf,
    /// The same folder as it was then.
    tree: PathBuf,
    /// The files that the commit has, by their places in the user's checkout.
    tracked: Vec<PathBuf>,
    _lock: File,
}

/// The workspace that an old commit is wanted of.
pub(crate) struct Today<'a> {
    pub(crate) root: &'a Path,
    /// Its files, by their paths below the root.
    pub(crate) files: Vec<&'a PathBuf>,
}

impl OldCommit {
    /// The one at which today's work has branched off from a revision.
    pub fn merge_base(workspace: &Workspace, revision: &str, control: &Control) -> Result<Self> {
        let without_git = "run it in a checkout, or use --in-diff";
        let git = Git::around(&workspace.root, control).map_err(|error| Error {
            message: format!("--since needs a git repository: {}", error.message),
            ..error.help(without_git)
        })?;
        let commit = git.merge_base(revision)?;

        let id: String = Digest::of([git.folder.as_os_str().as_bytes()]).finish();
        let work = working_copy::work_folder(workspace.target_directory());
        let today = Today {
            root: &workspace.root,
            files: workspace.files().keys().collect(),
        };
        OldCommit::check_out(&git, &commit, &today, &work.join(format!("since-{id}")))
    }

    /// Puts the files of a commit below a `folder`, which is held for as long as this lives.
    pub(crate) fn check_out(git: &Git, commit: &str, today: &Today, folder: &Path) -> Result<Self> {
        let lock = files::lock(folder, git.control)?;
        let tree = git.check_out_once(commit, folder)?;

        let entries = git.entries(commit)?.into_iter();
        let old = OldCommit {
            name: commit.chars().take(SHOWN_DIGITS).collect(),
            tracked: entries.map(|entry| git.folder.join(entry.path)).collect(),
            top: git.folder.clone(),
            tree,
            _lock: lock,
        };
        let ignored = old.ignored_files(today, &git.ignored()?)?;
        old.borrow_files(&ignored, &folder.join(BORROWED))?;
        Ok(old)
    }

    /// What stands for the root of the user's checkout.
    pub(crate) fn tree(&self) -> &Path {
        &self.tree
    }

    /// Where the old version of one of today's paths is, or would be. `None` outside the repository.
    pub fn place_of(&self, path: &Path) -> Option<PathBuf> {
        let below_top = match path.strip_prefix(&self.top) {
            Ok(below) => below.to_path_buf(),
            // Git names the checkout by its real path, and cargo by the one that it was given.
            Err(_) => files::real_path(path).strip_prefix(&self.top).ok()?.into(),
        };
        Some(self.tree.join(below_top))
    }

    /// The files that the commit has and the checkout has not. The paths of those below a `folder`
    /// start as its own does.
    pub fn deleted(&self, folder: &Path) -> Vec<PathBuf> {
        let real_folder = files::real_path(folder);
        let gone = self.tracked.iter().filter(|path| !path.exists());
        gone.map(|path| folder.join(path.strip_prefix(&real_folder).unwrap_or(path)))
            .collect()
    }

    /// The workspace's files that git ignores, by their places in the old tree.
    fn ignored_files(
        &self,
        workspace: &Today,
        ignored: &[PathBuf],
    ) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let ignored: Vec<PathBuf> = ignored.iter().map(|path| self.tree.join(path)).collect();
        let is_ignored = |place: &PathBuf| ignored.iter().any(|path| place.starts_with(path));

        let manifest = workspace.root.join("Cargo.toml");
        if self.place_of(&manifest).is_none_or(|it| is_ignored(&it)) {
            let message = format!(
                "git cannot tell what has changed: the repository at `{}` ignores `{}`",
                self.top.display(),
                manifest.display()
            );
            return Err(Error::usage(message).help("commit the crate"));
        }

        let mut files = BTreeMap::new();
        for file in &workspace.files {
            let source = workspace.root.join(file);
            if let Some(place) = self.place_of(&source).filter(is_ignored) {
                files.insert(place, source);
            }
        }
        Ok(files)
    }

    /// No commit has the files that git ignores, such as a lock file or generated data, and the old
    /// tests may need them. So they are taken to have been as they are now.
    ///
    /// The `list` names those of the last run. They go first, since git may by now track them.
    fn borrow_files(&self, files: &BTreeMap<PathBuf, PathBuf>, list: &Path) -> Result<()> {
        // A link in the old tree may lead out of it, and nothing is written there.
        let is_inside = |place: &Path| files::is_inside(&self.tree, place);

        let listed = fs::read_to_string(list).unwrap_or_default();
        for place in listed.split_terminator('\0').map(Path::new) {
            if is_inside(place) {
                let _ = fs::remove_file(place);
            }
        }

        let is_free = |place: &&PathBuf| is_inside(place) && place.symlink_metadata().is_err();
        let places: Vec<&PathBuf> = files.keys().filter(is_free).collect();
        let names = places.iter().map(|place| format!("{}\0", place.display()));
        files::write(list, &names.collect::<String>())?;

        for place in places {
            files::make_way(place)
                .and_then(|()| fs::copy(&files[place], place))
                .map_err(|error| Error::unwritten(place, error))?;
        }
        Ok(())
    }
}

/// Calls of git in one folder.
pub(crate) struct Git<'a> {
    folder: PathBuf,
    control: &'a Control,
}

/// A file of a commit.
struct Entry {
    path: PathBuf,
    /// The commit that it stands for, if it is a submodule.
    submodule: Option<String>,
}

impl<'a> Git<'a> {
    /// At the root of the checkout that a folder is in.
    pub(crate) fn around(folder: &Path, control: &'a Control) -> Result<Git<'a>> {
        let git = Git {
            folder: folder.into(),
            control,
        };
        let output = git.run(&mut git.command(&["rev-parse", "--show-toplevel"]))?;
        if !output.status.success() {
            let message = format!(
                "git finds no repository that it can use at `{}`: {}",
                folder.display(),
                output.stderr.trim()
            );
            return Err(Error::usage(message));
        }

        let top = output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout);
        Ok(Git {
            folder: OsStr::from_bytes(top).into(),
            control,
        })
    }

    /// The id of the commit that a revision names.
    pub(crate) fn resolve(&self, revision: &str) -> Result<String> {
        if let Some(commit) = self.commit(revision)? {
            return Ok(commit);
        }

        let message = format!("git knows no revision `{revision}`");
        Err(if self.is_shallow()? {
            Error::usage(format!("{message} in this shallow clone"))
                .help(format!("fetch that branch, and {FETCH_MORE}"))
        } else {
            Error::usage(message)
                .help("name a branch, a tag or a commit, and fetch it if it is elsewhere")
        })
    }

    fn is_shallow(&self) -> Result<bool> {
        let answer = self.line(&["rev-parse", "--is-shallow-repository"])?;
        Ok(answer.as_deref() == Some("true"))
    }

    fn merge_base(&self, revision: &str) -> Result<String> {
        let commit = self.resolve(revision)?;
        match self.line(&["merge-base", "HEAD", &commit])? {
            Some(base) => Ok(base),
            None if self.is_shallow()? => Err(Error::usage(format!(
                "this shallow clone lacks the commit at which `HEAD` and `{revision}` part"
            ))
            .help(FETCH_MORE)),
            None => Err(
                Error::usage(format!("`HEAD` and `{revision}` have no commit in common"))
                    .help("name the branch that this work is to be merged into"),
            ),
        }
    }

    /// The id of a commit, if there is such a one.
    fn commit(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        self.line(&["rev-parse", "--verify", "--end-of-options", &commit])
    }

    /// Gives the files of a commit. They stay in `folder`, with their builds, until the next one.
    fn check_out_once(&self, commit: &str, folder: &Path) -> Result<PathBuf> {
        let folder = folder
            .canonicalize()
            .map_err(|error| Error::io("use", folder, error))?;
        let tree = folder.join(working_copy::OLD_TREE);
        let note = folder.join("commit");
        if fs::read_to_string(&note).is_ok_and(|noted| noted == commit) && tree.is_dir() {
            return Ok(tree);
        }

        let _ = fs::remove_file(&note);
        let _ = fs::remove_file(folder.join(BORROWED));
        if tree.exists() {
            fs::remove_dir_all(&tree).map_err(|error| Error::unwritten(&tree, error))?;
        }
        self.check_out(commit, &tree, &folder.join("index"))?;
        files::write(&note, commit)?;
        Ok(tree)
    }

    fn check_out(&self, commit: &str, tree: &Path, index: &Path) -> Result<()> {
        let _ = fs::remove_file(index);
        let _ = fs::remove_file(index.with_extension("lock"));
        fs::create_dir_all(tree).map_err(|error| Error::unwritten(tree, error))?;

        let mut read = self.command(&["read-tree", commit]);
        let mut write = self.command(&["checkout-index", "--all", "--prefix"]);
        write.arg(tree.join(""));
        for command in [&mut read, &mut write] {
            let output = self.run(command.env("GIT_INDEX_FILE", index))?;
            if !output.status.success() {
                return Err(Error::unwritten(tree, output.stderr.trim()));
            }
        }

        // A submodule whose old commit is not at hand stays empty, and so counts as new.
        for Entry { path, submodule } in self.entries(commit)? {
            let inner = Git {
                folder: self.folder.join(&path),
                control: self.control,
            };
            if let Some(commit) = submodule
                && inner.folder.join(".git").exists()
                && inner.commit(&commit)?.is_some()
            {
                inner.check_out(&commit, &tree.join(path), index)?;
            }
        }
        Ok(())
    }

    fn entries(&self, commit: &str) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for record in self.records(&["ls-tree", "-r", "-z", commit])? {
            // Each is like `100644 blob ID\tPATH`.
            let mut fields = record.splitn(4, |byte| b" \t".contains(byte));
            if let (Some(mode), Some(id), Some(path)) =
                (fields.next(), fields.nth(1), fields.next())
            {
                entries.push(Entry {
                    path: OsStr::from_bytes(path).into(),
                    submodule: (mode == SUBMODULE).then(|| String::from_utf8_lossy(id).into()),
                });
            }
        }
        Ok(entries)
    }

    /// The files and the whole folders that git ignores, below the root of the checkout.
    fn ignored(&self) -> Result<Vec<PathBuf>> {
        let records = self.records(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])?;
        let paths = records.iter().map(|path| OsStr::from_bytes(path).into());
        Ok(paths.collect())
    }

    /// The answer to a question that may have none.
    fn line(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.run(&mut self.command(arguments))?;
        let line = String::from_utf8_lossy(&output.stdout).trim().to_string();
        Ok(output.status.success().then_some(line))
    }

    /// The parts of an output in which each ends with a zero byte.
    fn records(&self, arguments: &[&str]) -> Result<Vec<Vec<u8>>> {
        let output = self.run(&mut self.command(arguments))?;
        if !output.status.success() {
            let said = output.stderr.trim();
            let message = format!("`git {}` failed: {said}", arguments[0]);
            return Err(Error::usage(message).help("mend the repository"));
        }

        let records = output.stdout.split(|&byte| byte == 0);
        let records = records.filter(|record| !record.is_empty());
        Ok(records.map(Vec::from).collect())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command
            .args(arguments)
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .env("GIT_OPTIONAL_LOCKS", "0");
        working_copy::forget_repository(&mut command);
        command
    }

    fn run(&self, command: &mut Command) -> Result<Output> {
        watch::output(command, Activity::ReadingWorkspace, self.control)
    }
}
