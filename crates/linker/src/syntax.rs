//! What a script says, with every INCLUDE expanded in place.
//!
//! A script may have a statement in every few bytes, so what is large or rare is boxed.

use crate::Span;

/// A script may hold millions of names, so a short one must take no allocation.
pub type Text = ecow::EcoString;

/// A statement at the top level or inside SECTIONS. Commands with no bearing on the layout, such
/// as OUTPUT_FORMAT and PHDRS, are parsed and not kept.
#[derive(Clone, Debug)]
pub enum Statement {
    Assignment(Box<Assignment>),
    /// An output section, or one member of an OVERLAY.
    Section(Box<OutputSection>),
}

/// `ASSERT(condition, "message")`
#[derive(Clone, Debug)]
pub struct Assertion {
    pub condition: Expr,
    pub message: Text,
}

/// A name without its quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub text: Text,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub target: Target,
    /// `x += y` is stored as `x = x + y`.
    pub value: Expr,
    /// PROVIDE or PROVIDE_HIDDEN: any other definition wins.
    pub provided: bool,
    /// From the target to the end of the value.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Dot,
    Symbol(Text),
}

#[derive(Clone, Debug)]
pub struct OutputSection {
    pub name: Name,
    /// For a member of an OVERLAY, the overlay's address.
    pub address: Option<Box<Expr>>,
    pub kind: Option<(SectionType, Span)>,
    /// The colon after the name, address and type. Members of an OVERLAY have none.
    pub colon: Option<Span>,
    /// `AT(expr)`
    pub load_address: Option<Box<Expr>>,
    /// `ALIGN(expr)` after the colon.
    pub align: Option<Box<Expr>>,
    pub items: Box<[Item]>,
    /// `>REGION`, as written: it may be an alias.
    pub region: Option<Box<Name>>,
    /// `AT>REGION`, as written.
    pub load_region: Option<Box<Name>>,
    pub in_overlay: bool,
    /// From the name to the end of the last attribute after the closing brace.
    pub span: Span,
}

impl OutputSection {
    pub fn inputs(&self) -> impl Iterator<Item = &InputSections> {
        self.items.iter().filter_map(|item| match item {
            Item::Input(input) => Some(input),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionType {
    NoLoad,
    /// COPY, INFO, DSECT or OVERLAY, which all mean that the section is not allocated.
    NotAllocated,
    ReadOnly,
    /// `TYPE = …`
    Explicit,
}

/// A statement between an output section's braces.
#[derive(Clone, Debug)]
pub enum Item {
    Assignment(Box<Assignment>),
    Input(InputSections),
    /// BYTE, SHORT, LONG, QUAD, SQUAD, ASCIZ or LINKER_VERSION; the last has no known size.
    Data {
        size: Option<u64>,
        value: Option<Box<Expr>>,
        span: Span,
    },
}

/// `KEEP(file(patterns))`, with sorting and exclusions left out.
#[derive(Clone, Debug)]
pub struct InputSections {
    pub file: Text,
    /// Wildcard patterns. A bare file name, which takes all of its sections, has `*`.
    pub patterns: Box<[Name]>,
    pub keep: bool,
    /// Includes `KEEP(…)`.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(u64),
    Dot,
    Symbol(Text),
    Defined(Text),
    Origin(Text),
    Length(Text),
    Section(SectionProperty, Text),
    /// SIZEOF_HEADERS or CONSTANT(name), which the linker's target and options decide.
    LinkerConstant(Text),
    Unary(UnaryOp, Box<Expr>),
    /// `ALIGN(n)`, `NEXT(n)` and `BLOCK(n)` are stored as `Align` of `.` and `n`.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `condition ? then : otherwise`, with those two as the `arms`.
    Conditional {
        condition: Box<Expr>,
        arms: Box<[Expr; 2]>,
    },
    /// The DATA_SEGMENT_* functions, whose values only a full link decides.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionProperty {
    Address,
    LoadAddress,
    Size,
    Alignment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
    Absolute,
    Log2Ceil,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Min,
    Max,
    Align,
}
