//! One module for each command. Its `run` opens the project, asks each image what it needs, and
//! publishes its own view. Nothing below this folder knows which command runs.

pub mod advise;
pub mod diff;
pub mod explain;
pub mod gate;
pub mod history;
pub mod init;
pub mod merge;
pub mod regions;
pub mod sections;
pub mod stack;
pub mod store;
pub mod top;
pub mod unused;
pub mod why;
