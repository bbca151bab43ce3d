//! Ids that come from content, so that they agree across runs and machines.

use crate::error::Error;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;
use xxhash_rust::xxh3::Xxh3;

/// A hash of a sequence of parts. It is quick, and no defence against a forger.
#[derive(Clone, Default)]
pub struct Digest(Xxh3);

impl Digest {
    pub fn of<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Digest {
        let mut digest = Digest::default();
        for part in parts {
            digest.add(part);
        }
        digest
    }

    /// Adds a part with its length, so that `ab`, `c` differs from `a`, `bc`.
    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        let part = part.as_ref();
        self.0.update(&(part.len() as u64).to_le_bytes());
        self.0.update(part);
    }

    /// Adds bytes to a stream, so that how it was cut into pieces does not matter.
    pub fn extend(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// Wide enough that no two of billions of things share it.
    pub fn wide(bytes: &[u8]) -> u128 {
        xxhash_rust::xxh3::xxh3_128(bytes)
    }

    /// The hash so far, as twelve hexadecimal digits.
    pub fn finish<Id: From<String>>(&self) -> Id {
        format!("{:012x}", self.0.digest() >> 16).into()
    }
}

/// Declares types that each wrap the text of a [`Digest`].
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize)]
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

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.set, self.index)
    }
}

impl FromStr for TestId {
    type Err = Error;

    fn from_str(text: &str) -> Result<TestId, Error> {
        let (set, index) = split_id(text, '-', "test")?;
        Ok(TestId { set, index })
    }
}

impl fmt::Display for ClassId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.suite, self.index)
    }
}

impl FromStr for ClassId {
    type Err = Error;

    fn from_str(text: &str) -> Result<ClassId, Error> {
        let (suite, index) = split_id(text, '.', "class")?;
        Ok(ClassId { suite, index })
    }
}

/// The id before the separator, and the position after it.
fn split_id<Id: From<String>>(text: &str, separator: char, noun: &str) -> Result<(Id, u64), Error> {
    if let Some((owner, index)) = text.split_once(separator)
        && let Ok(index) = index.parse()
    {
        return Ok((owner.to_string().into(), index));
    }
    Err(Error::usage(format!(
        "the id of a {noun} looks like `3fa9c01b77e2{separator}12`"
    )))
}
