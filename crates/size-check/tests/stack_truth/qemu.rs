//! Runs a program in QEMU, which logs SP ahead of each instruction.
//!
//! Painting the stack would miss a buffer that is reserved and never written.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use size_check_testkit::Project;

use crate::toolchain::run;

/// A program that runs for longer is taken to hang.
const MOST_INSTRUCTIONS: usize = 500_000;

pub struct Measured {
    /// From the initial SP to the lowest, with exception frames.
    pub whole: u64,
    /// By exception number, with 0 for reset: what its own code took.
    pub own: BTreeMap<u64, u64>,
}

pub fn measure(project: &Project) -> Measured {
    let has_old_option = run(project, "qemu-system-arm -help").contains("\n-singlestep");
    let step = if has_old_option { "-singlestep" } else { "-accel tcg,one-insn-per-tb=on" };
    let options = format!(
        "-M mps2-an386 -display none -serial null -monitor none -nic none -semihosting \
         -kernel fw.elf {step} -d cpu,nochain"
    );
    let mut command = project.command("qemu-system-arm");
    command.args(options.split(' ')).stdin(Stdio::null()).stderr(Stdio::piped());
    let mut qemu = command.spawn().expect("QEMU is installed");

    let (mut sp, mut steps) = (0, Vec::new());
    for line in BufReader::new(qemu.stderr.take().unwrap()).lines().map(Result::unwrap) {
        let register = |name| u64::from_str_radix(line.split_once(name)?.1.get(..8)?, 16).ok();
        sp = register("R13=").unwrap_or(sp);
        steps.extend(register("XPSR=").map(|status| (status & 0x1ff, sp)));
        if steps.len() > MOST_INSTRUCTIONS {
            qemu.kill().unwrap();
            break;
        }
    }
    assert!(qemu.wait().unwrap().success(), "the program faults or hangs");

    // Each exception that is active, with the SP that it began with.
    let mut active: Vec<(u64, u64)> = Vec::new();
    let mut own = BTreeMap::new();
    for &(exception, sp) in &steps {
        match active.iter().position(|&(number, _)| number == exception) {
            Some(index) => active.truncate(index + 1),
            None => active.push((exception, sp)),
        }
        let most = own.entry(exception).or_insert(0);
        *most = active[active.len() - 1].1.saturating_sub(sp).max(*most);
    }
    Measured { whole: steps[0].1 - steps.iter().map(|&(_, sp)| sp).min().unwrap(), own }
}
