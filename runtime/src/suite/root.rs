//! The root of the small runtime that a crate's own tests are linked with. It has the modules that
//! instrumented code names, and no search.
//!
//! It does without the standard library, whose panic handler would clash with that of a `no_std`
//! crate, and whose methods could change what such a crate's code means.

#![no_std]
#![allow(dead_code)]

#[path = "../block.rs"]
mod block;
pub mod channel;
pub mod constant;
#[path = "../infect.rs"]
pub mod infect;
pub mod probe;
pub mod steps;
pub mod switch;

// The modules that a worker has too need only what `core` has.
extern crate core as std;

/// Runs before `main`, in every program that has instrumented code.
#[used]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
static START: extern "C" fn() = start;

extern "C" fn start() {
    if let Some(orders) = channel::open() {
        switch::obey(orders);
    }
}
