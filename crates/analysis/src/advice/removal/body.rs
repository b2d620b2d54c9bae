//! The instructions of one function that are there only for a call that reports a failure.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Flow, Instruction, Processor, StackChange};

use crate::reach::Piece;

/// From the first mention of a message to its call, there are no more instructions than this.
const MOST_UP_TO_CALL: usize = 12;
/// Nor are there more to set up one call's arguments.
const MOST_SET_UP: usize = 32;
/// The instructions ahead of a branch that are taken to work out its condition.
const CONDITION: usize = 3;
/// The instructions behind a call that are taken to halt the program or to jump back.
const MOST_AFTERMATH: usize = 6;

pub struct Body {
    instructions: Vec<Instruction>,
    /// The index of each jump's target, and its own. Sorted.
    jumps: Vec<(usize, usize)>,
}

/// How much of a failure's code goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// What sets up the call. The call itself stays, for something must end the program.
    Arguments,
    /// The call too, and the check that leads there.
    Check,
    /// And what follows a call that returns, up to where the code joins the good path again.
    CheckAndAftermath,
}

impl Body {
    pub fn of(function: &Piece, processor: &dyn Processor) -> Self {
        let run = (function.range.start, function.bytes());
        let mut body =
            Self { instructions: processor.decode(function.range, run), jumps: Vec::new() };
        for (index, instruction) in body.instructions.iter().enumerate() {
            if let Flow::Jump(target) = instruction.flow
                && let Some(target) = body.index_at(target)
            {
                body.jumps.push((target, index));
            }
        }
        body.jumps.sort_unstable();
        body
    }

    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    pub fn instruction_at(&self, address: Address) -> Option<&Instruction> {
        Some(&self.instructions[self.index_at(address)?])
    }

    pub fn can_return(&self) -> bool {
        self.instructions.iter().any(|instruction| instruction.flow == Flow::Return)
    }

    /// The code for the calls at `sites`. A site may also be where an argument is loaded.
    pub fn failure_code(&self, sites: &[Address], failure: Failure) -> Vec<AddressRange> {
        let mut goes = vec![false; self.instructions.len()];
        let calls: Vec<_> = sites.iter().filter_map(|&site| self.call_from(site)).collect();
        let mut pending = calls.clone();
        while let Some(last) = pending.pop() {
            if goes[last] {
                continue;
            }
            if self.instructions[last].is_conditional {
                if failure != Failure::Arguments {
                    let first = self.run_up_to(last, CONDITION);
                    goes[first..=last].fill(true);
                    // The other half of `a && b` skips this check, to go where it goes if all is well.
                    let onward = self.successors(last);
                    let earlier = self.jumps_to(first).chain(self.falls_into(first));
                    pending.extend(earlier.filter(|&check| {
                        let mut others = self.successors(check).into_iter().flatten();
                        self.instructions[check].is_conditional
                            && others
                                .any(|it| it != first && !goes[it] && onward.contains(&Some(it)))
                    }));
                }
                continue;
            }
            let first = self.run_up_to(last, MOST_SET_UP);
            goes[first..=last].fill(true);
            // Compilers share one call among failures, which set up their arguments and jump to it.
            pending.extend(self.jumps_to(first));
            if let Some(before) = self.falls_into(first) {
                let Instruction { flow, is_conditional, .. } = self.instructions[before];
                let is_check = is_conditional && matches!(flow, Flow::Jump(_));
                let is_set_up = self.is_plain(before) && self.jumps_to(first).next().is_some();
                pending.extend((is_check || is_set_up).then_some(before));
            }
        }
        for &call in calls.iter().filter(|_| failure == Failure::CheckAndAftermath) {
            for index in (call + 1..goes.len()).take(MOST_AFTERMATH) {
                let instruction = self.instructions[index];
                let is_jump = matches!(instruction.flow, Flow::Jump(_));
                if self.falls_into(index).is_none()
                    || self.jumps_to(index).next().is_some()
                    || !(self.is_plain(index) || (is_jump && !instruction.is_conditional))
                {
                    break;
                }
                goes[index] = true;
            }
        }
        for &call in calls.iter().filter(|_| failure == Failure::Arguments) {
            goes[call] = false;
        }
        self.ranges(|index| goes[index])
    }

    /// The code that no branch leads to, as only the unwinder enters a landing pad. None is known
    /// in a function that jumps through a table.
    pub fn landing_pads(&self) -> Vec<AddressRange> {
        let mut reached = vec![false; self.instructions.len()];
        let mut pending = Vec::from_iter(self.instructions.first().map(|_| 0));
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut reached[index], true) {
                continue;
            }
            if self.instructions[index].flow == Flow::IndirectJump {
                return Vec::new();
            }
            pending.extend(self.successors(index).into_iter().flatten());
        }
        self.ranges(|index| !reached[index])
    }

    fn ranges(&self, accepts: impl Fn(usize) -> bool) -> Vec<AddressRange> {
        let accepted = self.instructions.iter().enumerate().filter(|&(index, _)| accepts(index));
        AddressRange::joined(accepted.map(|(_, it)| it.range), Size::ZERO)
    }

    fn index_at(&self, address: Address) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |it| it.range.start).ok()
    }

    fn jumps_to(&self, target: usize) -> impl Iterator<Item = usize> {
        let onward = &self.jumps[self.jumps.partition_point(|jump| jump.0 < target)..];
        onward.iter().take_while(move |jump| jump.0 == target).map(|jump| jump.1)
    }

    /// The instruction before this one, if the processor can run on from there.
    fn falls_into(&self, index: usize) -> Option<usize> {
        let before = index.checked_sub(1)?;
        let (earlier, own) = (self.instructions.get(before)?, self.instructions.get(index)?);
        let goes_on = matches!(earlier.flow, Flow::Next | Flow::Call(_) | Flow::IndirectCall);
        (earlier.range.end == own.range.start && (goes_on || earlier.is_conditional))
            .then_some(before)
    }

    /// Where a jump leads, and where the processor may run on to.
    fn successors(&self, index: usize) -> [Option<usize>; 2] {
        let target = match self.instructions[index].flow {
            Flow::Jump(target) => self.index_at(target),
            _ => None,
        };
        [target, self.falls_into(index + 1).map(|_| index + 1)]
    }

    fn is_plain(&self, index: usize) -> bool {
        let Instruction { flow, stack, .. } = self.instructions[index];
        flow == Flow::Next && stack == StackChange::By(0)
    }

    /// The first of at most `most` plain instructions that always run just before `last`.
    fn run_up_to(&self, last: usize, most: usize) -> usize {
        let mut first = last;
        while last - first < most
            && self.jumps_to(first).next().is_none()
            && self.falls_into(first).is_some_and(|before| self.is_plain(before))
        {
            first -= 1;
        }
        first
    }

    /// The call that is certain to follow the instruction at `site`, or that this is. An endless
    /// loop counts as one.
    fn call_from(&self, site: Address) -> Option<usize> {
        let mut index = self.index_at(site)?;
        for _ in 0..MOST_UP_TO_CALL {
            let instruction = self.instructions.get(index)?;
            index = match instruction.flow {
                Flow::Call(_) | Flow::IndirectCall | Flow::TailCall(_) => return Some(index),
                Flow::Jump(target) if target == instruction.range.start => return Some(index),
                Flow::Jump(target) if !instruction.is_conditional => self.index_at(target)?,
                Flow::Next => index + 1,
                _ => return None,
            };
        }
        None
    }
}
