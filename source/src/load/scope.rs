//! What an item inherits from the place where it stands.

use crate::cfg::Cfg;
use crate::ids::{FileId, MacroCodeId, ModuleId};
use crate::items::Declaration;
use crate::syntax::range;
use std::path::{Path, PathBuf};
use syn::{Attribute, Ident, Visibility};

#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub(super) cfg: &'a Cfg,
    pub(super) module: ModuleId,
    pub(super) file: FileId,
    /// Whether `cfg` keeps the code here.
    pub(super) is_active: bool,
    pub(super) is_test_only: bool,
    /// If a macro has written the code here, how many macros were defined before its call.
    pub(super) expanded_after: Option<usize>,
    pub(super) in_macro: Option<MacroCodeId>,
    /// Where the files of child modules are. In `src/a.rs`, this is `src/a`.
    pub(super) child_directory: PathBuf,
    /// What `#[path]` is relative to. In `src/a.rs`, this is `src`.
    pub(super) path_base: PathBuf,
}

impl<'a> Scope<'a> {
    /// The scope at the top of a file whose child modules are beside it, in `directory`.
    pub(super) fn new(cfg: &'a Cfg, module: ModuleId, file: FileId, directory: &Path) -> Self {
        Scope {
            cfg,
            module,
            file,
            is_active: true,
            is_test_only: false,
            expanded_after: None,
            in_macro: None,
            child_directory: directory.into(),
            path_base: directory.into(),
        }
    }

    /// Whether `cfg` keeps an item here that has these attributes.
    pub(super) fn keeps(&self, attributes: &[Attribute]) -> bool {
        self.is_active && self.cfg.keeps(attributes)
    }

    /// The scope of an item here that has these attributes.
    pub(super) fn under(&self, attributes: &[Attribute]) -> Scope<'a> {
        Scope {
            is_active: self.keeps(attributes),
            is_test_only: self.is_test_only || self.cfg.is_test_only(attributes),
            ..self.clone()
        }
    }

    /// Declares the item whose scope this is. `start` is the byte at which the item goes on after
    /// its attributes and its visibility.
    pub(super) fn declare(
        &self,
        name: &Ident,
        visibility: &Visibility,
        start: usize,
    ) -> Declaration {
        Declaration {
            name: name.to_string(),
            module: self.module,
            file: self.file,
            offset: range(name).start,
            visibility: match visibility {
                Visibility::Inherited => start..start,
                _ => range(visibility),
            },
            is_public: matches!(visibility, Visibility::Public(_)),
            is_active: self.is_active,
            is_test_only: self.is_test_only,
            is_expanded: self.expanded_after.is_some(),
            in_macro: self.in_macro,
        }
    }
}
