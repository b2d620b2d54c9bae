//! What a Thumb instruction does to the program counter and the stack pointer.

use size_check_base::Address;

use super::instruction::Instruction::{self, *};
use super::operands::{LR, PC, SP};
use crate::{Flow, StackChange};

impl Instruction {
    #[inline(always)]
    pub fn flow(self) -> Flow {
        let address = |target: u32| Address::new(target.into());
        match self {
            Branch { target, .. }
            | CompareAndBranch { target, .. }
            | LoopStart { exit: Some(target), .. }
            | LoopEnd { target, .. } => Flow::Jump(address(target)),
            Call { target } => Flow::Call(address(target)),
            CallRegister { .. } => Flow::IndirectCall,
            BranchRegister { register: LR, .. } => Flow::Return,
            BranchRegister { .. } | BranchForward { .. } | BranchTable { .. } => Flow::IndirectJump,
            LoadLiteral { .. } | Load { .. } | LoadMultiple(_) if self.writes() & PC.bit() != 0 => {
                let pops = matches!(self.stack_change(), StackChange::By(1..));
                if pops { Flow::Return } else { Flow::IndirectJump }
            }
            Trap => Flow::Trap,
            _ => Flow::Next,
        }
    }

    #[inline(always)]
    pub fn stack_change(self) -> StackChange {
        let step = match self {
            Load { base: SP, offset, .. } | Store { base: SP, offset, .. } => offset.written_back(),
            LoadMultiple(list) | StoreMultiple(list) if list.base == SP => Some(list.step()),
            _ => match self.as_addition() {
                Some((SP, SP, step)) => Some(step),
                _ => None,
            },
        };
        match step {
            Some(step) => StackChange::By(step.into()),
            None if self.writes() & SP.bit() != 0 => StackChange::Unknown,
            None => StackChange::By(0),
        }
    }
}
