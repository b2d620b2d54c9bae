//! Links that fail because the firmware does not fit, and maps with no ELF.

#![cfg(unix)]

mod build_systems;
mod failed_link;
mod map_alone;
mod safety;
mod support;
