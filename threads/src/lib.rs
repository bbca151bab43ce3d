//! Runs a test from several threads under each of its schedules, by shuttle. Internal to repok, with no
//! stable interface.
//!
//! Like the runtime, it travels inside repok as text and is linked into a working copy. It is apart
//! from the runtime because it has a dependency, and so is built only for `--threads`.
//!
//! | Module | Job |
//! |---|---|
//! | `judging` | Finds a history that no order of the calls explains |
//! | `schedules` | Runs every schedule within a bound |
//! | `directing` | Makes the calls of one run, phase by phase |
//! | `stage` | Knows what each thread is doing, and which may run next |
//! | `glue` | What generated code names |
//! | `facade` | What stands for `std` in the working copy |

#[cfg(feature = "scheduled")]
mod directing;
#[cfg(feature = "scheduled")]
pub mod facade;
#[cfg(feature = "scheduled")]
pub mod glue;
#[cfg(feature = "scheduled")]
mod judging;
#[cfg(feature = "scheduled")]
mod schedules;
#[cfg(feature = "scheduled")]
mod stage;

#[cfg(not(repok_working_copy))]
mod sources;
#[cfg(not(repok_working_copy))]
pub use sources::{MANIFEST, SOURCES};

#[cfg(feature = "scheduled")]
pub use judging::{Answer, run};
