//! One module for each job. Its function takes a [`Context`](crate::Context) and plain options, and
//! returns typed results. What it finds on the way goes to the context's observer.

pub mod audit;
pub mod clean;
pub mod compare;
pub mod export;
pub mod generate;
pub mod import;
pub mod init;
pub mod list;
pub mod merge;
pub mod reduce;
pub mod run;
pub mod score;
pub mod show;
pub mod strengthen;
pub mod study;
pub mod test;
