//! What a routine returned and the state that it left, decoded from a worker's bytes.

use crate::doc::Doc;
use crate::wire::{Reader, Wire};
pub use repok_runtime::observe::DRAIN_LIMIT;
pub use repok_runtime::observe::tag;

/// One of the user's structs or variants. Observations refer to it by its position in a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub path: String,
    pub braces: bool,
    pub fields: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Observed {
    /// A scalar or a string, as a literal.
    Literal(String),
    None,
    /// `Some`, `Ok` or `Err`.
    Wrapped(&'static str, Box<Observed>),
    Tuple(Vec<Observed>),
    List(Source, Vec<Observed>),
    Record(usize, Vec<Observed>),
    Deref(Box<Observed>),
    Debug(String),
    /// A value that has no text: it can be compared by `PartialEq` only, or not at all.
    Opaque,
    /// A pointer back to an object that holds it.
    Cycle,
    Panicked,
}

/// Where the items of a list came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Sequence,
    Set,
    Borrowed,
    Drained,
}

impl Observed {
    /// The result, then the state of each parameter that the routine could change.
    pub fn decode(bytes: &[u8], records: &[Record]) -> Option<Vec<Observed>> {
        let mut input = Reader(bytes);
        std::iter::from_fn(|| (!input.is_empty()).then(|| Observed::read(&mut input, records)))
            .collect()
    }

    fn read(input: &mut Reader, records: &[Record]) -> Option<Observed> {
        let inner = |input: &mut Reader| Observed::read(input, records).map(Box::new);
        let items = |input: &mut Reader| {
            let mut items = Vec::new();
            while *input.0.first()? != tag::END {
                items.push(Observed::read(input, records)?);
            }
            input.byte().and(Some(items))
        };
        Some(match input.byte()? {
            small @ tag::SMALL.. => Observed::Literal((small - tag::SMALL).to_string()),
            tag::SIGNED => Observed::Literal(input.signed()?.to_string()),
            tag::UNSIGNED => Observed::Literal(input.unsigned()?.to_string()),
            tag @ (tag::FALSE | tag::TRUE) => Observed::Literal((tag == tag::TRUE).to_string()),
            tag::CHAR => Observed::Literal(format!("{:?}", char::from_u32(u32::get(input)?)?)),
            tag::FLOAT => Observed::Literal(String::get(input)?),
            tag::TEXT => Observed::Literal(format!("{:?}", String::get(input)?)),
            tag::NONE => Observed::None,
            tag::SOME => Observed::Wrapped("Some", inner(input)?),
            tag::OK => Observed::Wrapped("Ok", inner(input)?),
            tag::ERR => Observed::Wrapped("Err", inner(input)?),
            tag::TUPLE => Observed::Tuple(items(input)?),
            tag::LIST => Observed::List(Source::Sequence, items(input)?),
            tag::SET => Observed::List(Source::Set, items(input)?),
            tag::ITEMS => Observed::List(Source::Borrowed, items(input)?),
            tag::DRAINED => Observed::List(Source::Drained, items(input)?),
            tag::RECORD => {
                let number = usize::get(input)?;
                let fields = records
                    .get(number)?
                    .fields
                    .iter()
                    .map(|_| Observed::read(input, records));
                Observed::Record(number, fields.collect::<Option<_>>()?)
            }
            tag::DEREF => Observed::Deref(inner(input)?),
            tag::DEBUG => Observed::Debug(String::get(input)?),
            tag::OPAQUE | tag::EQUAL | tag::UNEQUAL => Observed::Opaque,
            tag::SEEN => input.unsigned().map(|_| Observed::Cycle)?,
            tag::PANICKED => Observed::Panicked,
            _ => return None,
        })
    }

    /// The value much as `Debug` would write it. With `sorted`, the order of named fields does not show.
    pub fn doc(&self, records: &[Record], sorted: bool) -> Doc {
        let all = |items: &[Observed]| {
            items
                .iter()
                .map(|item| item.doc(records, sorted))
                .collect::<Vec<_>>()
        };
        match self {
            Observed::Literal(text) | Observed::Debug(text) => Doc::atom(text),
            Observed::None => Doc::atom("None"),
            Observed::Wrapped(name, inner) => Doc::call(name, vec![inner.doc(records, sorted)]),
            Observed::Tuple(items) => Doc::tuple(all(items)),
            Observed::List(Source::Set, items) => {
                let mut items = all(items);
                items.sort_by_cached_key(Doc::flat);
                Doc::group("{", items, "}")
            }
            Observed::List(_, items) => Doc::group("[", all(items), "]"),
            Observed::Record(number, values) => {
                let record = &records[*number];
                let mut fields: Vec<_> = record
                    .fields
                    .iter()
                    .map(String::as_str)
                    .zip(all(values))
                    .collect();
                if sorted && record.braces {
                    fields.sort();
                }
                Doc::record(&record.path, record.braces, fields)
            }
            Observed::Deref(inner) => inner.doc(records, sorted),
            Observed::Opaque => Doc::atom("_"),
            Observed::Cycle => Doc::atom("<cycle>"),
            Observed::Panicked => Doc::atom("<panic>"),
        }
    }

    /// Calls `visit` on this value and on all inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Observed)) {
        visit(self);
        match self {
            Observed::Wrapped(_, inner) | Observed::Deref(inner) => inner.walk(visit),
            Observed::Tuple(items) | Observed::List(_, items) | Observed::Record(_, items) => {
                items.iter().for_each(|item| item.walk(visit));
            }
            _ => {}
        }
    }
}
