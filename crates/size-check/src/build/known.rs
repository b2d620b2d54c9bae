//! The build systems that size-check knows.

use super::system::BuildSystem;
use super::{cargo, cmake, make, ninja, platformio};

/// The first to answer a question wins, so a generator stands ahead of the tools that it drives.
pub fn systems() -> Vec<Box<dyn BuildSystem>> {
    vec![
        Box::new(cargo::programs::Cargo),
        Box::new(platformio::PlatformIo),
        Box::new(cmake::Zephyr),
        Box::new(cmake::EspIdf),
        Box::new(cmake::CMake),
        Box::new(ninja::Ninja),
        Box::new(make::Make::default()),
    ]
}
