//! The parts that Thumb instructions are made of.

/// A core register, 0 to 15.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Register(u8);

/// One bit for each register.
pub(super) type Registers = u16;

pub(super) const R0: Register = Register(0);
pub(super) const R12: Register = Register(12);
pub(super) const SP: Register = Register(13);
pub(super) const LR: Register = Register(14);
pub(super) const PC: Register = Register(15);

/// What a call may change: r0 to r3, r12 and lr.
pub(super) const CALLER_SAVED: Registers = 0x500f;

impl Register {
    /// The register that the lowest four bits of `field` name.
    #[inline(always)]
    pub const fn new(field: u32) -> Self {
        Self((field & 0xf) as u8)
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 & 0xf) as usize
    }

    #[inline(always)]
    pub const fn bit(self) -> Registers {
        1 << (self.0 & 0xf)
    }

    /// The members of a set, lowest first, which is their order in memory.
    pub fn each(mut set: Registers) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let lowest = (set != 0).then(|| Self::new(set.trailing_zeros()))?;
            set &= set - 1;
            Some(lowest)
        })
    }
}

/// Each pair of variants tests one thing, and the second is the opposite of the first.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Equal, NotEqual,
    CarrySet, CarryClear,
    Negative, NotNegative,
    Overflow, NoOverflow,
    Higher, LowerOrSame,
    GreaterOrEqual, Less,
    Greater, LessOrEqual,
    Always,
}

impl Condition {
    /// The condition that the lowest four bits of `field` name.
    #[inline(always)]
    pub fn new(field: u32) -> Self {
        use Condition::*;
        #[rustfmt::skip]
        const ALL: [Condition; 16] = [
            Equal, NotEqual, CarrySet, CarryClear, Negative, NotNegative, Overflow, NoOverflow,
            Higher, LowerOrSame, GreaterOrEqual, Less, Greater, LessOrEqual, Always, Always,
        ];
        ALL[field as usize & 0xf]
    }
}

/// The conditions that an IT block has left, as the architecture's ITSTATE holds them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ItState(pub u8);

impl ItState {
    /// The condition of the next instruction, which is then used up. None outside a block.
    #[inline(always)]
    pub fn take(&mut self) -> Option<Condition> {
        let state = self.0;
        if state == 0 {
            return None;
        }
        self.0 = if state & 7 == 0 { 0 } else { state & 0xe0 | state << 1 & 0x1f };
        Some(Condition::new((state >> 4).into()))
    }
}

/// Whether an instruction sets the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flags {
    Keep,
    Set,
    /// As most 16-bit encodings do.
    SetOutsideIt,
}

impl Flags {
    #[inline(always)]
    pub fn are_set(self, is_in_it_block: bool) -> bool {
        match self {
            Self::Keep => false,
            Self::Set => true,
            Self::SetOutsideIt => !is_in_it_block,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Add,
    AddWithCarry,
    Subtract,
    SubtractWithCarry,
    /// `right - left`
    ReverseSubtract,
    And,
    AndNot,
    Or,
    OrNot,
    Xor,
}

/// An operation on one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rearrangement {
    CountLeadingZeros,
    ReverseBits,
    ReverseBytes,
    ReverseBytesOfHalves,
    ReverseSignedHalf,
}

/// What CSEL and its kin make of their second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Otherwise {
    Same,
    Incremented,
    Inverted,
    Negated,
}

/// The second operand of an operation. The PC reads as the instruction's address plus 4.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Immediate(u32),
    Plain(Register),
    /// `bits` is 1 to 32.
    Shifted { register: Register, shift: Shift, bits: u8 },
    /// By the lowest byte of `by`.
    ShiftedBy { register: Register, shift: Shift, by: Register },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shift {
    Left,
    Right,
    SignedRight,
    Rotate,
    /// RRX, by one bit.
    RotateWithCarry,
}

impl Shift {
    /// The shift that the lowest two bits of `field` name.
    #[inline(always)]
    pub fn new(field: u32) -> Self {
        [Self::Left, Self::Right, Self::SignedRight, Self::Rotate][field as usize & 3]
    }
}

impl Operand {
    /// The architecture's DecodeImmShift, in which a count of zero has a meaning of its own.
    #[inline(always)]
    pub fn shifted(register: Register, shift: Shift, bits: u32) -> Self {
        match (shift, bits) {
            (Shift::Left, 0) => Self::Plain(register),
            (Shift::Rotate, 0) => {
                Self::Shifted { register, shift: Shift::RotateWithCarry, bits: 1 }
            }
            (_, 0) => Self::Shifted { register, shift, bits: 32 },
            _ => Self::Shifted { register, shift, bits: bits as u8 },
        }
    }
}

/// What a load or a store moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Data {
    Byte(Register),
    SignedByte(Register),
    Half(Register),
    SignedHalf(Register),
    Word(Register),
    Pair(Register, Register),
    /// So many bytes of floating-point or vector registers. A predicate may leave some out.
    Extension(u8),
    /// PLD and PLI, which only warm a cache.
    Nothing,
}

impl Data {
    /// The core registers among it.
    #[inline(always)]
    pub fn registers(self) -> Registers {
        use Data::*;
        match self {
            Byte(it) | SignedByte(it) | Half(it) | SignedHalf(it) | Word(it) => it.bit(),
            Pair(first, second) => first.bit() | second.bit(),
            Extension(_) | Nothing => 0,
        }
    }

    #[inline(always)]
    pub fn bytes(self) -> u32 {
        match self {
            Self::Nothing => 0,
            Self::Byte(_) | Self::SignedByte(_) => 1,
            Self::Half(_) | Self::SignedHalf(_) => 2,
            Self::Word(_) => 4,
            Self::Pair(..) => 8,
            Self::Extension(bytes) => bytes.into(),
        }
    }
}

/// What a load or a store adds to its base register.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Offset {
    /// `[base, #n]`
    Fixed(i16),
    /// `[base, #n]!`, which writes the sum back. VPUSH is one.
    PreIndexed(i16),
    /// `[base], #n`, which adds after the access. VPOP is one.
    PostIndexed(i16),
    /// `[base, index, lsl #shift]`
    Indexed { index: Register, shift: u8 },
}

impl Offset {
    /// What is added to the base register itself.
    #[inline(always)]
    pub fn written_back(self) -> Option<i32> {
        match self {
            Self::PreIndexed(step) | Self::PostIndexed(step) => Some(step.into()),
            Self::Fixed(_) | Self::Indexed { .. } => None,
        }
    }
}

/// The registers of PUSH, POP, LDM and STM, and where they lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct List {
    pub base: Register,
    pub registers: Registers,
    /// Whether they lie just below the base's address, and not from it upwards.
    pub is_below: bool,
    pub writes_back: bool,
}

impl List {
    /// What is added to the base register.
    pub fn step(self) -> i32 {
        let bytes = if self.writes_back { self.registers.count_ones() as i32 * 4 } else { 0 };
        if self.is_below { -bytes } else { bytes }
    }
}

/// A register of MRS and MSR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Special {
    /// APSR, alone or with the rest of xPSR.
    Status,
    /// IPSR and EPSR, which read as zero outside a handler.
    Exception,
    MainStack,
    ProcessStack,
    PriorityMask,
    BasePriority,
    FaultMask,
    Control,
    /// Such as the stack limits, and the registers of the other security state.
    Other,
}

impl Special {
    pub fn new(number: u32) -> Self {
        match number & 0xff {
            0..=3 => Self::Status,
            5..=7 => Self::Exception,
            8 => Self::MainStack,
            9 => Self::ProcessStack,
            16 => Self::PriorityMask,
            17 | 18 => Self::BasePriority,
            19 => Self::FaultMask,
            20 => Self::Control,
            _ => Self::Other,
        }
    }
}
