//! The builds of one subject that reducing may need. Each is made when it is first asked for.

use crate::Context;
use crate::plan::Plan;
use crate::program::{Mutated, Probed, Speed};
use repok_generator::decisions::Detail;
use repok_model::Result;
use std::cell::OnceCell;

pub struct Builds<'a> {
    context: &'a Context,
    plan: &'a Plan,
    mutated: OnceCell<Mutated<'a>>,
    /// By their detail.
    probed: [OnceCell<Probed<'a>>; 4],
}

impl<'a> Builds<'a> {
    pub fn new(context: &'a Context, plan: &'a Plan) -> Builds<'a> {
        Builds {
            context,
            plan,
            mutated: OnceCell::new(),
            probed: Default::default(),
        }
    }

    pub fn mutated(&self) -> Result<&Mutated<'a>> {
        once(&self.mutated, || Mutated::build(self.context, self.plan))
    }

    pub fn probed(&self, detail: Detail) -> Result<&Probed<'a>> {
        once(&self.probed[detail as usize], || match detail {
            Detail::Decisions => Probed::build(self.context, self.plan, None),
            _ => Probed::in_detail(self.context, self.plan, detail, Speed::OfRuns),
        })
    }
}

fn once<T>(cell: &OnceCell<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(built) = cell.get() {
        return Ok(built);
    }
    let built = build()?;
    Ok(cell.get_or_init(|| built))
}
