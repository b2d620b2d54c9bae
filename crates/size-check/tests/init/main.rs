//! `init`, in each kind of project.

mod cargo;
mod cmake;
mod files;
mod make;
mod support;
mod xtask;
