//! What a search is asked for: the values of one type within one space.

use super::searched::Way;
use crate::plan::Plan;
use repok_generator::choices::Choice;
use repok_generator::keys::Keys;
use repok_generator::layout::{Layout, shrunk, with_scalars};
use repok_model::id::Digest;
use repok_model::protocol::{Goal, Search};
use repok_model::shard::Shard;
use repok_model::shortcuts::Shortcuts;
use repok_model::space::Space;
use repok_model::values::Setting;
use repok_model::wire::Wire;
use repok_source::ty::Style;

/// The largest sizes of the first two series of [`Need::samples`].
const FEW_SCALARS_SIZE: u32 = 6;
const SPREAD_SCALARS_SIZE: u32 = 4;

/// One set of values that is needed.
#[derive(Clone)]
pub struct Need {
    /// The position of their type among the subject's inputs.
    pub input: usize,
    pub layout: Layout,
    pub choice: Choice,
    /// Set under `--prune-by order`.
    pub keys: Option<Keys>,
    /// Set under `--prune-by routine`.
    pub watcher: Option<Watcher>,
    /// Set if only that shard's slice of the values is wanted.
    pub shard: Option<Shard>,
}

/// The routine whose branches give each value its class.
#[derive(Clone)]
pub struct Watcher {
    /// Its position among the subject's routines.
    pub routine: usize,
    /// The need of each of its parameters, with `None` for the one that is watched.
    pub arguments: Vec<Option<Need>>,
}

/// Equal for two needs of the same values.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    input: usize,
    space: Vec<u8>,
    /// All that decides which values of the space are kept.
    selection: String,
}

impl Need {
    pub fn key(&self) -> Key {
        let keys = self.keys.as_ref().map(|keys| (&keys.shortcut, keys.gaps));
        let routine = self.watcher.as_ref().map(|watcher| watcher.routine);
        Key {
            input: self.input,
            space: self.layout.space.to_bytes(),
            selection: format!("{:?} {keys:?} {routine:?}", self.choice),
        }
    }

    /// A name for the search that is the same in every run and every shard. Databases hold it.
    pub fn name_under(&self, setting: &Setting) -> String {
        let key = self.key();
        let parts = (key.input, key.space, key.selection);
        Digest::of([format!("{setting:?} {parts:?}")]).finish()
    }

    pub fn type_name(&self, plan: &Plan) -> String {
        let ty = &plan.subject.inputs[self.input].ty;
        plan.krate.write(ty, Style::Short)
    }

    pub fn has_checker(&self, plan: &Plan) -> bool {
        !plan.subject.inputs[self.input].checkers.is_empty()
    }

    /// Whether these are values of the subject's type, which the user's shortcuts are about.
    pub(super) fn is_of_subject(&self) -> bool {
        self.input == 0
    }

    /// A search of the need's space with no shortcuts.
    pub(super) fn plain_search(&self, way: Way, goal: Goal) -> Search {
        let mut search = Search {
            ty: self.input,
            space: self.layout.space.clone(),
            pruned: false,
            resumed: false,
            goal,
            shortcuts: Shortcuts::default(),
            branches: None,
            by_class: false,
        };
        way.apply_to(&mut search);
        search
    }

    /// The need of all values in a smaller space, which `reduce` makes for this `size`.
    pub(super) fn reduced(&self, reduce: fn(&Space, u32) -> Space, size: u32) -> Need {
        let mut small = self.clone();
        small.layout.space = reduce(&self.layout.space, size);
        small.choice = Choice::All;
        small.shard = None;

        if let Some(watcher) = &mut small.watcher {
            for argument in watcher.arguments.iter_mut().flatten() {
                *argument = argument.reduced(reduce, size);
            }
        }
        small
    }

    /// Three series of ever larger spaces to try a shortcut on: with few scalars, with scalars from
    /// all over their bounds, and the whole space. A check follows each as far as it can afford.
    pub(super) fn samples(&self) -> [Vec<Need>; 3] {
        let series = |reduce, most| (1..=most).map(|size| self.reduced(reduce, size)).collect();
        [
            series(shrunk, FEW_SCALARS_SIZE),
            series(with_scalars, SPREAD_SCALARS_SIZE),
            series(|space, _| space.clone(), 1),
        ]
    }

    /// A value as a message shows it.
    pub(super) fn show(&self, tape: &[u8]) -> String {
        let value = self.layout.schema.expression(tape);
        value.map_or("a value that cannot be shown".into(), |value| {
            repok_emit::laid_out(&value, 4)
        })
    }
}
