//! Ids that come from content, so that they agree across runs and machines.

use crate::Error;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;
use xxhash_rust::xxh3::Xxh3;

/// A hash of a sequence of parts.
#[derive(Clone, Default)]
pub struct Digest(Xxh3);

impl Digest {
    pub fn of<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Digest {
        let mut digest = Digest::default();
        parts.into_iter().for_each(|part| digest.add(part));
        digest
    }

    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update(&(part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part.as_ref());
    }

    /// Adds bytes to a stream, so that how it was cut into pieces does not matter.
    pub fn extend(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// Wide enough that no two of billions of things share it.
    pub fn wide(bytes: &[u8]) -> u128 {
        xxhash_rust::xxh3::xxh3_128(bytes)
    }

    pub fn finish<Id: From<String>>(&self) -> Id {
        format!("{:012x}", self.0.digest() >> 16).into()
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub String);

        impl From<String> for $name {
            fn from(id: String) -> Self {
                $name(id)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids! {
    GenerationId;
    TestSetId;
    SuiteId;
    MutantId;
    /// Identifies the source that a result came from.
    Fingerprint;
}

/// A test, by its position in the product of its parameters' values. Written `3fa9c01b77e2-1204`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestId {
    pub set: TestSetId,
    pub index: u64,
}

/// A class, by its position among the classes of a reduced suite. Written `90be12c4d7aa.3`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassId {
    pub suite: SuiteId,
    pub index: u64,
}

macro_rules! positions {
    ($($name:ident $owner:ident $separator:literal $noun:literal;)*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{}{}{}", self.$owner, $separator, self.index)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let parts = text.split_once($separator).and_then(|(owner, index)| Some((owner, index.parse().ok()?)));
                let (owner, index) = parts.ok_or_else(|| {
                    Error::usage(format!("the id of a {} looks like `3fa9c01b77e2{}12`", $noun, $separator))
                })?;
                Ok($name { $owner: owner.to_string().into(), index })
            }
        }
    )*};
}

positions! {
    TestId set '-' "test";
    ClassId suite '.' "class";
}
