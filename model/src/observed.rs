//! What a routine returned and the state that it left, decoded from a worker's bytes.
//!
//! Each value starts with a [`tag`]. The items of a tuple or a list follow it up to [`tag::END`],
//! so `Some([1])` is `SOME LIST SMALL+1 END`.

pub use repok_runtime::observe::{DRAIN_LIMIT, tag};

use crate::expression::{call, record, tuple};
use crate::wire::{Reader, Wire};

/// One of the user's structs or variants. Observations refer to it by its position in a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub path: String,
    /// Whether its fields have names.
    pub braces: bool,
    pub fields: Vec<String>,
}

/// A value, as far as a worker could see into it.
#[derive(Clone, Debug, PartialEq)]
pub enum Observed {
    /// A scalar or a string, as a literal.
    Literal(String),
    None,
    /// `Some`, `Ok` or `Err`.
    Wrapped(&'static str, Box<Observed>),
    Tuple(Vec<Observed>),
    List(Source, Vec<Observed>),
    /// The position of a [`Record`], and the values of its fields.
    Record(usize, Vec<Observed>),
    /// What a pointer leads to.
    Deref(Box<Observed>),
    /// A value that is known only by what its `Debug` writes.
    Debug(String),
    /// The same for `Display`.
    Display(String),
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
    /// The order of its items means nothing.
    Set,
    /// A collection that is known only by iterating over a reference to it.
    Borrowed,
    /// An iterator, which was used up to see them. At most [`DRAIN_LIMIT`] are taken.
    Drained,
}

impl Observed {
    /// The result, then the state of each parameter that the routine could change. `None` if the
    /// bytes do not fit the records.
    pub fn decode(bytes: &[u8], records: &[Record]) -> Option<Vec<Observed>> {
        let mut decoder = Decoder {
            input: Reader(bytes),
            records,
        };
        let mut values = Vec::new();
        while !decoder.input.is_empty() {
            values.push(decoder.value()?);
        }
        Some(values)
    }

    /// The value much as `Debug` would write it. With `sorted`, the order of named fields does not
    /// show.
    pub fn text(&self, records: &[Record], sorted: bool) -> String {
        let texts = |items: &[Observed]| -> Vec<String> {
            items
                .iter()
                .map(|item| item.text(records, sorted))
                .collect()
        };

        match self {
            Observed::Literal(text) | Observed::Debug(text) | Observed::Display(text) => {
                text.clone()
            }
            Observed::None => "None".into(),
            Observed::Wrapped(name, inner) => call(name, &[inner.text(records, sorted)]),
            Observed::Tuple(items) => tuple(&texts(items)),
            Observed::List(Source::Set, items) => {
                let mut items = texts(items);
                items.sort();
                format!("{{{}}}", items.join(", "))
            }
            Observed::List(_, items) => format!("[{}]", texts(items).join(", ")),
            Observed::Record(number, values) => {
                let Record {
                    path,
                    braces,
                    fields,
                } = &records[*number];
                let names = fields.iter().map(String::as_str);
                let mut fields: Vec<_> = names.zip(texts(values)).collect();
                if sorted && *braces {
                    fields.sort();
                }
                record(path, *braces, fields)
            }
            Observed::Deref(inner) => inner.text(records, sorted),
            Observed::Opaque => "_".into(),
            Observed::Cycle => "<cycle>".into(),
            Observed::Panicked => "<panic>".into(),
        }
    }

    /// Calls `visit` on this value and on all inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Observed)) {
        visit(self);
        match self {
            Observed::Wrapped(_, inner) | Observed::Deref(inner) => inner.walk(visit),
            Observed::Tuple(items) | Observed::List(_, items) | Observed::Record(_, items) => {
                for item in items {
                    item.walk(visit);
                }
            }
            _ => {}
        }
    }
}

struct Decoder<'a> {
    input: Reader<'a>,
    records: &'a [Record],
}

impl Decoder<'_> {
    fn value(&mut self) -> Option<Observed> {
        let input = &mut self.input;
        Some(match input.byte()? {
            small @ tag::SMALL.. => Observed::Literal((small - tag::SMALL).to_string()),
            tag::SIGNED => Observed::Literal(input.signed()?.to_string()),
            tag::UNSIGNED => Observed::Literal(input.unsigned()?.to_string()),
            tag::FALSE => Observed::Literal("false".into()),
            tag::TRUE => Observed::Literal("true".into()),
            tag::CHAR => Observed::Literal(format!("{:?}", char::from_u32(u32::get(input)?)?)),
            tag::FLOAT => Observed::Literal(String::get(input)?),
            tag::TEXT => Observed::Literal(format!("{:?}", String::get(input)?)),

            tag::NONE => Observed::None,
            tag::SOME => Observed::Wrapped("Some", self.boxed()?),
            tag::OK => Observed::Wrapped("Ok", self.boxed()?),
            tag::ERR => Observed::Wrapped("Err", self.boxed()?),
            tag::DEREF => Observed::Deref(self.boxed()?),

            tag::TUPLE => Observed::Tuple(self.items()?),
            tag::LIST => Observed::List(Source::Sequence, self.items()?),
            tag::SET => Observed::List(Source::Set, self.items()?),
            tag::ITEMS => Observed::List(Source::Borrowed, self.items()?),
            tag::DRAINED => Observed::List(Source::Drained, self.items()?),
            tag::RECORD => self.record()?,

            tag::DEBUG => Observed::Debug(String::get(input)?),
            tag::DISPLAY => Observed::Display(String::get(input)?),
            tag::OPAQUE | tag::EQUAL | tag::UNEQUAL => Observed::Opaque,
            tag::SEEN => {
                let _which_object = input.unsigned()?;
                Observed::Cycle
            }
            tag::PANICKED => Observed::Panicked,
            _ => return None,
        })
    }

    fn boxed(&mut self) -> Option<Box<Observed>> {
        self.value().map(Box::new)
    }

    fn items(&mut self) -> Option<Vec<Observed>> {
        let mut items = Vec::new();
        while *self.input.0.first()? != tag::END {
            items.push(self.value()?);
        }
        let _end = self.input.byte()?;
        Some(items)
    }

    /// A record has no end mark, since its fields are known.
    fn record(&mut self) -> Option<Observed> {
        let number = usize::get(&mut self.input)?;
        let count = self.records.get(number)?.fields.len();
        let values = (0..count).map(|_| self.value()).collect::<Option<_>>()?;
        Some(Observed::Record(number, values))
    }
}
