//! Types that several threads share. Each is right for one thread alone.

pub mod faulty;
pub mod sound;
