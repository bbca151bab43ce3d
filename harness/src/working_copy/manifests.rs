//! Changes manifests so that they mean in a copy what they mean in the user's folder.

use std::path::{Component, Path, PathBuf};
use toml::{Table, Value};

/// A `path` below one of these keys is not that of a dependency.
const WITHOUT_DEPENDENCIES: [&str; 3] = ["lib", "package", "metadata"];

/// The `[workspace]` table for a root package that has none.
///
/// The copy usually lies below the user's root, and cargo must not look there for its workspace.
/// The table excludes the other packages among `paths`. As members they would need their own
/// dev-dependencies in `Cargo.lock`.
pub(super) fn lone_workspace<'a>(root: &Path, paths: impl Iterator<Item = &'a PathBuf>) -> Table {
    let excluded: Vec<&str> = paths
        .filter(|path| path.ends_with("Cargo.toml"))
        .filter_map(|manifest| manifest.parent()?.strip_prefix(root).ok()?.to_str())
        .filter(|folder| !folder.is_empty())
        .collect();
    Table::from_iter([("exclude".into(), excluded.into())])
}

/// Makes absolute the path of each dependency that a copy of the folder `copied` would not find,
/// and gives those paths. `table` is the file `manifest`, or a table in it.
pub(super) fn redirect_paths(
    table: &mut Table,
    manifest: &Path,
    copied: Option<&Path>,
) -> Vec<PathBuf> {
    let mut outside = Vec::new();
    for (key, value) in table {
        match value {
            Value::Table(inner) if !WITHOUT_DEPENDENCIES.contains(&key.as_str()) => {
                outside.extend(redirect_paths(inner, manifest, copied));
            }
            Value::String(path) if key == "path" => {
                let Ok(target) = manifest.with_file_name("").join(&*path).canonicalize() else {
                    continue;
                };

                let holds_in_copy = copied.is_some_and(|root| {
                    is_below(&target, root) && !climbs_above(path, manifest, root)
                });
                if !holds_in_copy {
                    *path = target.to_string_lossy().into();
                    outside.push(target);
                }
            }
            _ => {}
        }
    }
    outside
}

fn is_below(canonical: &Path, root: &Path) -> bool {
    root.canonicalize()
        .is_ok_and(|root| canonical.starts_with(root))
}

/// Whether a path in a manifest leaves the root on its way. `../my-crate/macros` may come back into
/// the root, but not into its copy, which has another name.
fn climbs_above(path: &str, manifest: &Path, root: &Path) -> bool {
    let depth = match manifest.strip_prefix(root) {
        Ok(below_root) => below_root.components().count() - 1,
        Err(_) => 0,
    };
    let steps_up = Path::new(path)
        .components()
        .take_while(|part| *part == Component::ParentDir)
        .count();
    steps_up > depth
}
