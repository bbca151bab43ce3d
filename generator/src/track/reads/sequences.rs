//! Tracks the items of a sequence one by one.
//!
//! A checker that stops at the first item out of order has not read the later ones. If
//! `self.items.iter()` counted as reading them all, the search would try every value of each.

use super::{Tracker, Use, shared_borrow_of};
use crate::track::wrappers::{self, Depth};
use repok_source::form;
use repok_source::syntax::range;
use syn::Expr;

impl Tracker<'_, '_> {
    /// Narrows the read of a receiver, if the method has the name of one that sees only part of it.
    pub(super) fn track_method(&mut self, call: &syn::ExprMethodCall) {
        let read_items = match call.method.to_string().as_str() {
            "len" | "is_empty" | "is_some" | "is_none" => {
                return self.set_use(&call.receiver, Use::Shape);
            }
            "iter" | "windows" | "chunks" => wrappers::read_each,
            // `Cell::get` takes no argument.
            "get" if call.args.is_empty() => return,
            "get" | "first" | "last" | "front" | "back" => wrappers::read_found,
            _ => return,
        };

        // The items are read as they are handed out. If the method is not the standard library's,
        // that does not compile, and they are read all at once.
        let receiver = range(&call.receiver);
        let end = range(call).end;
        let call_after = |depth| {
            let method = form![receiver.end..end];
            [self.reading(&call.receiver, depth), method].concat()
        };
        let one_by_one = read_items(call_after(Depth::Shape));
        let all_at_once = call_after(Depth::Contents);

        self.add(receiver.start..end, vec![one_by_one, all_at_once], &[]);
        self.set_use(&call.receiver, Use::Base);
    }

    /// Treats `for item in &self.items` as it does `self.items.iter()`.
    pub(super) fn track_loop_items(&mut self, iterated: &Expr) {
        let Some(items) = shared_borrow_of(iterated) else {
            return;
        };
        if !self.is_tracked(items) {
            return;
        }

        let iterator = [self.reading(items, Depth::Shape), form![".iter()"]].concat();
        let one_by_one = wrappers::read_each(iterator);
        let all_at_once = [form!["&"], self.reading(items, Depth::Contents)].concat();

        self.add(range(iterated), vec![one_by_one, all_at_once], &[]);
        self.set_use(items, Use::Base);
    }
}
