//! One file for each command: its flags, the job of the engine that they ask for, and the text of
//! that job's result. What a job finds on its way is printed by [`crate::reporter`].

pub mod audit;
pub mod clean;
pub mod compare;
pub mod completions;
pub mod export;
pub mod generate;
pub mod import;
pub mod init;
pub mod list;
pub mod merge;
pub mod mutate;
pub mod reduce;
pub mod report;
pub mod run;
pub mod show;
pub mod strengthen;
pub mod study;
pub mod test;
