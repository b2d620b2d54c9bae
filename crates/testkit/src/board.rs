//! Runs a Cortex-M image on an STM32F405 in QEMU.

use std::fs;
use std::process::{Command, Stdio};

use object::Endianness;
use object::elf::{FileHeader32, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use tempfile::TempDir;

const FLASH_ORIGIN: u64 = 0x0800_0000;
const FLASH_LENGTH: usize = 1024 * 1024;
const RAM_LENGTH: usize = 128 * 1024;
const ERASED: u8 = 0xff;
/// QEMU's RAM starts as zeros, which would hide a `.bss` that is never cleared.
const NOISE: u8 = 0xa5;
/// The status with which the test kit's startup code ends on any unexpected exception.
const FAULT: i32 = 99;
const TIMED_OUT: i32 = 124;

/// QEMU aborts when the core locks up, so core dumps are turned off.
const QEMU: &str = "ulimit -c 0; exec timeout 20 qemu-system-arm -machine netduinoplus2 \
    -nodefaults -display none -nic none -chardev stdio,id=console \
    -semihosting-config enable=on,chardev=console \
    -device loader,file=flash.bin,addr=0x08000000,force-raw=on \
    -device loader,file=ram.bin,addr=0x20000000";

/// A board that is just switched on: only flash has contents.
#[derive(Clone, Default)]
pub struct Board {
    flash: Vec<u8>,
}

/// A program tells its status by semihosting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Works,
    Returned(i32),
    /// It took a fault, or an interrupt that has no handler.
    Fault,
    /// It could not even take the fault.
    Lockup,
    Hang,
}

impl Board {
    pub fn new() -> Self {
        Self::default()
    }

    /// Bytes for any address outside flash are lost, as they would be at power-off.
    pub fn flash(mut self, address: u64, bytes: &[u8]) -> Self {
        let offset = address.wrapping_sub(FLASH_ORIGIN) as usize;
        if offset < FLASH_LENGTH {
            let end = (offset + bytes.len()).min(FLASH_LENGTH);
            self.flash.resize(end.max(self.flash.len()), ERASED);
            self.flash[offset..end].copy_from_slice(&bytes[..end - offset]);
        }
        self
    }

    /// Writes each LOAD segment, as a debug probe does.
    pub fn flash_elf(self, elf: &[u8]) -> Self {
        let endian = Endianness::Little;
        let header = FileHeader32::<Endianness>::parse(elf).expect("it is a 32-bit ELF");
        let segments = header.program_headers(endian, elf).expect("it has program headers");
        let loaded = segments.iter().filter(|segment| segment.p_type(endian) == PT_LOAD);
        loaded.fold(self, |board, segment| {
            let bytes = segment.data(endian, elf).expect("the file holds the segment");
            board.flash(segment.p_paddr(endian).into(), bytes)
        })
    }

    #[track_caller]
    pub fn run(&self) -> Ending {
        self.output().0
    }

    /// Also what the program printed by semihosting.
    #[track_caller]
    pub fn output(&self) -> (Ending, Vec<u8>) {
        let folder = TempDir::new().expect("a temporary folder can be made");
        fs::write(folder.path().join("flash.bin"), &self.flash).expect("writable file");
        fs::write(folder.path().join("ram.bin"), vec![NOISE; RAM_LENGTH]).expect("writable file");
        let mut qemu = Command::new("sh");
        qemu.args(["-c", QEMU]).current_dir(&folder).stdin(Stdio::null());
        let output = qemu.output().expect("the shell runs");
        let errors = String::from_utf8_lossy(&output.stderr);
        let ending = match output.status.code() {
            _ if errors.contains("Lockup") => Ending::Lockup,
            Some(TIMED_OUT) => Ending::Hang,
            Some(0) => Ending::Works,
            Some(FAULT) => Ending::Fault,
            Some(status) if errors.is_empty() => Ending::Returned(status),
            _ => panic!("QEMU failed with {}\n{errors}", output.status),
        };
        (ending, output.stdout)
    }
}
