//! Lists the keys of each set and the arguments of each function, as tapes for a search to choose
//! among.

use super::{Builder, Listing, MAX_TAPES, not_listable};
use repok_model::space::Node;
use repok_model::{Error, Result, grouped};

impl Builder<'_> {
    pub(super) fn list_tapes(&mut self) -> Result<()> {
        // The keys of a set may be sets themselves, so the inner ones are listed first.
        let mut listings = std::mem::take(&mut self.listings);
        listings.sort_by_key(|listing| listing.node);

        for listing in &listings {
            self.check_finite(listing)?;
            let Some(mut listed) = self.space.tapes(listing.source, MAX_TAPES) else {
                return Err(too_many(listing));
            };

            match self.node_mut(listing.node) {
                Node::Keyed { keys, .. } => {
                    listed.sort();
                    *keys = listed;
                }
                Node::Made { tapes, .. } => *tapes = listed,
                // This node has two listings, of which the constructors' comes first.
                Node::Calls { constructors, .. } if constructors.is_empty() => {
                    *constructors = listed;
                }
                Node::Calls { methods, .. } => *methods = listed,
                _ => {}
            }
        }
        Ok(())
    }

    /// Refuses a source whose values have no end, or mean something only inside a whole candidate.
    fn check_finite(&self, listing: &Listing) -> Result<()> {
        let cannot_be_listed = |part: u32| {
            matches!(self.node(part), Node::Pointer { .. } | Node::Index { .. })
                || part == listing.node
                || self.is_recursive(part)
        };

        let parts = self.below(&[listing.source]);
        if parts.into_iter().any(cannot_be_listed) {
            return Err(not_listable(&listing.place));
        }
        Ok(())
    }
}

fn too_many(listing: &Listing) -> Error {
    let limit = grouped(MAX_TAPES as u64);
    let why = format!("there are more than {limit} keys or arguments to make it from");

    let error = listing.place.unbuildable(why);
    error.help("lower --scope, or narrow it with --bound")
}
