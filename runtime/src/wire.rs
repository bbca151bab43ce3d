//! The byte encoding of stored values and of messages.
//!
//! Everything is made of integers of variable length, and nothing says what type it is. A struct is
//! its fields in order, an enum a tag and then its fields, and a list its length and then its
//! items. Databases hold these bytes, so the encoding must never change.

#![forbid(unsafe_code)]

use std::io::{self, Read, Write};

/// Appends `n` seven bits at a time, lowest first. The eighth bit says that more follow.
#[inline]
pub fn put_unsigned(out: &mut Vec<u8>, mut n: u128) {
    while n >= 0x80 {
        out.push(n as u8 | 0x80);
        n >>= 7;
    }
    out.push(n as u8);
}

/// Appends `n` with its sign in the lowest bit, so that small negative numbers stay short.
#[inline]
pub fn put_signed(out: &mut Vec<u8>, n: i128) {
    put_unsigned(out, ((n << 1) ^ (n >> 127)) as u128);
}

/// Undoes what [`put_signed`] does to a number.
#[inline]
pub(crate) fn with_sign(n: u128) -> i128 {
    (n >> 1) as i128 ^ -((n & 1) as i128)
}

/// Appends the length of some bytes, and then those.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_unsigned(out, bytes.len() as u128);
    out.extend_from_slice(bytes);
}

/// Reads what the `put_` functions wrote, and holds what is still unread. Each method gives `None`
/// on input that is cut short or malformed.
#[derive(Clone)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        let (&first, rest) = self.0.split_first()?;
        self.0 = rest;
        Some(first)
    }

    #[inline]
    pub fn unsigned(&mut self) -> Option<u128> {
        let first = self.byte()?;
        if first < 0x80 {
            Some(first.into())
        } else {
            self.long(first)
        }
    }

    /// Reads the rest of a number of several bytes.
    fn long(&mut self, first: u8) -> Option<u128> {
        let mut n = u128::from(first & 0x7f);
        for shift in (7..128).step_by(7) {
            let byte = self.byte()?;
            n |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(n);
            }
        }
        None
    }

    #[inline]
    pub fn signed(&mut self) -> Option<i128> {
        self.unsigned().map(with_sign)
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = usize::get(self)?;
        let (bytes, rest) = self.0.split_at_checked(len)?;
        self.0 = rest;
        Some(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A type with a byte encoding.
pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn get(input: &mut Reader) -> Option<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.put(&mut out);
        out
    }

    /// `None` also if bytes are left over.
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut input = Reader(bytes);
        let value = Self::get(&mut input)?;
        input.is_empty().then_some(value)
    }
}

/// Writes one message, preceded by its length.
pub fn send(message: &impl Wire, to: &mut impl Write) -> io::Result<()> {
    let mut frame = vec![0; 8];
    message.put(&mut frame);

    let len = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&len.to_le_bytes());
    to.write_all(&frame)
}

/// Reads one message that [`send`] wrote.
pub fn receive<T: Wire>(from: &mut impl Read) -> io::Result<T> {
    let mut len = [0; 8];
    from.read_exact(&mut len)?;

    // The frame grows as its bytes come, so a damaged length cannot exhaust the memory.
    let mut frame = Vec::new();
    from.take(u64::from_le_bytes(len)).read_to_end(&mut frame)?;
    T::from_bytes(&frame).ok_or_else(|| io::ErrorKind::InvalidData.into())
}

macro_rules! scalars {
    ($($ty:ty: $this:ident => $put:expr, $n:ident => $get:expr;)*) => {$(
        impl Wire for $ty {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                let $this = *self;
                put_unsigned(out, $put);
            }
            #[inline]
            fn get(input: &mut Reader) -> Option<Self> {
                let $n = input.unsigned()?;
                $get
            }
        }
    )*};
}

scalars! {
    u8: x => x.into(), n => n.try_into().ok();
    u16: x => x.into(), n => n.try_into().ok();
    u32: x => x.into(), n => n.try_into().ok();
    u64: x => x.into(), n => n.try_into().ok();
    usize: x => x as u128, n => n.try_into().ok();
    bool: x => x.into(), n => Some(n != 0);
    f64: x => x.to_bits().into(), n => n.try_into().ok().map(f64::from_bits);
}

impl Wire for i128 {
    fn put(&self, out: &mut Vec<u8>) {
        put_signed(out, *self);
    }
    fn get(input: &mut Reader) -> Option<Self> {
        input.signed()
    }
}

/// Bytes that are copied whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bytes(pub Vec<u8>);

impl Wire for Bytes {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(out, &self.0);
    }
    fn get(input: &mut Reader) -> Option<Self> {
        Some(Bytes(input.bytes()?.to_vec()))
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(out, self.as_bytes());
    }
    fn get(input: &mut Reader) -> Option<Self> {
        String::from_utf8(input.bytes()?.to_vec()).ok()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        for item in self {
            item.put(out);
        }
    }
    fn get(input: &mut Reader) -> Option<Self> {
        (0..usize::get(input)?).map(|_| T::get(input)).collect()
    }
}

impl<T: Wire> Wire for Box<T> {
    fn put(&self, out: &mut Vec<u8>) {
        T::put(self, out);
    }
    fn get(input: &mut Reader) -> Option<Self> {
        T::get(input).map(Box::new)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(item) = self {
            item.put(out);
        }
    }
    fn get(input: &mut Reader) -> Option<Self> {
        if bool::get(input)? {
            T::get(input).map(Some)
        } else {
            Some(None)
        }
    }
}

/// Declares structs, and enums with named fields, together with their [`Wire`] encoding.
///
/// Each variant is followed by `= tag`. All the types derive `Clone`, `Debug` and `PartialEq`.
macro_rules! messages {
    () => {};
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$doc:meta])* pub $field:ident: $ty:ty,)*
        }
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name { $($(#[$doc])* pub $field: $ty,)* }

        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::wire::Wire::put(&self.$field, out);)*
            }
            fn get(input: &mut $crate::wire::Reader) -> Option<Self> {
                Some($name { $($field: $crate::wire::Wire::get(input)?,)* })
            }
        }
        $crate::wire::messages!($($rest)*);
    };
    (
        $(#[$meta:meta])*
        pub enum $name:ident {$(
            $(#[$doc:meta])*
            $variant:ident
            $({ $($(#[$field_doc:meta])* $field:ident: $ty:ty),* $(,)? })?
            = $tag:literal,
        )*}
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $name {
            $($(#[$doc])* $variant $({ $($(#[$field_doc])* $field: $ty),* })?,)*
        }

        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {$(
                    $name::$variant $({ $($field),* })? => {
                        out.push($tag);
                        $($($crate::wire::Wire::put($field, out);)*)?
                    }
                )*}
            }
            fn get(input: &mut $crate::wire::Reader) -> Option<Self> {
                match input.byte()? {
                    $($tag => Some(
                        $name::$variant $({ $($field: $crate::wire::Wire::get(input)?),* })?
                    ),)*
                    _ => None,
                }
            }
        }
        $crate::wire::messages!($($rest)*);
    };
}
pub(crate) use messages;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_round_trip_at_every_width() {
        for n in (0..127)
            .flat_map(|bit| [1i128 << bit, (1 << bit) - 1, -(1 << bit)])
            .chain([i128::MIN, i128::MAX])
        {
            assert_eq!(i128::from_bytes(&n.to_bytes()), Some(n));
        }
    }

    #[test]
    fn input_that_is_cut_short_or_too_wide_is_refused() {
        assert_eq!(u64::from_bytes(&[0x80]), None);
        assert_eq!(u8::from_bytes(&300u32.to_bytes()), None);
        assert_eq!(Bytes::from_bytes(&[5, 1, 2]), None);
        assert_eq!(i128::from_bytes(&[0xff; 40]), None);
    }
}
