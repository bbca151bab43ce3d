//! The byte that starts each item of an observation. Databases hold these, so none may change.

/// A signed number follows.
pub const SIGNED: u8 = 0;
/// An unsigned number follows.
pub const UNSIGNED: u8 = 1;
pub const FALSE: u8 = 2;
pub const TRUE: u8 = 3;
/// A code point follows.
pub const CHAR: u8 = 4;
/// The number follows as text.
pub const FLOAT: u8 = 5;
pub const TEXT: u8 = 6;
pub const NONE: u8 = 7;
pub const SOME: u8 = 8;
pub const OK: u8 = 9;
pub const ERR: u8 = 10;
/// Items follow, up to `END`.
pub const TUPLE: u8 = 11;
/// Items follow, up to `END`.
pub const LIST: u8 = 12;
pub const END: u8 = 13;
/// The number of one of the user's structs or variants follows, then each field.
pub const RECORD: u8 = 14;
/// The text of `Debug` follows.
pub const DEBUG: u8 = 15;
/// Nothing can be said of this value.
pub const OPAQUE: u8 = 16;
/// The number of a shared object that was already written follows.
pub const SEEN: u8 = 17;
/// What the value dereferences to follows.
pub const DEREF: u8 = 18;
/// The items of a borrowed collection follow, up to `END`.
pub const ITEMS: u8 = 19;
/// The items of a drained iterator follow, up to `END`.
pub const DRAINED: u8 = 20;
/// By `PartialEq`, the value is the original's.
pub const EQUAL: u8 = 21;
pub const UNEQUAL: u8 = 22;
/// The routine panicked, as it may.
pub const PANICKED: u8 = 23;
/// Items follow in sorted order, up to `END`.
pub const SET: u8 = 24;
/// The text of `Display` follows.
pub const DISPLAY: u8 = 25;
/// A small integer is this tag plus its value.
pub const SMALL: u8 = 32;
