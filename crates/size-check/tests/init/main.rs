//! `init`, in each kind of project.

mod cargo;
mod cmake;
mod files;
mod make;
mod sdks;
mod support;
mod xtask;
