//! Holds the stack analysis against other witnesses: QEMU, the compilers, and stand-in kernels.

mod frames;
mod programs;
mod qemu;
mod random;
mod tasks;
mod toolchain;
