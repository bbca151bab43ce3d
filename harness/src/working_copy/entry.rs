//! What a copy of the workspace may hold at one path.

use std::path::PathBuf;

#[derive(Clone)]
pub(super) enum Entry {
    Folder,
    /// This file of the user's, as it is when it is copied.
    File(PathBuf),
    Text(String),
    /// A text in which the path of the workspace's root is to become that of the copy's.
    Relocated(String),
    /// A link that says this.
    Link(PathBuf),
    /// A link to the copy of this absolute path.
    LinkToCopy(PathBuf),
}
