//! Why a region has no value, and the words for it.

use size_check_base::Problem;

use super::Declarations;
use super::resolver::Place;
use crate::{Expr, Script, limits};

/// It has no message yet, since most failures end with the ELF supplying the value.
pub(super) struct Failure<'a> {
    pub cause: Cause<'a>,
    pub at: &'a Expr,
    /// The region's bound or the assignment that holds `at`.
    pub place: Place,
}

#[derive(Clone, Copy)]
pub(super) enum Cause<'a> {
    Undefined(&'a str),
    AssignedLater(&'a str),
    IdleProvide(&'a str),
    UnknownRegion(&'a str),
    LaterRegion(&'a str),
    RegionThroughSymbol,
    Layout,
    TargetConstant,
    DivisionByZero,
    Cycle,
    TooDeep,
    TooManySteps,
}

impl Failure<'_> {
    pub(super) fn explain(
        &self,
        script: &Script,
        declared: &Declarations,
        region: &str,
    ) -> Problem {
        let cause = self.cause.describe();
        let message = format!("cannot evaluate region `{region}`: {}", cause.message);
        match self.place {
            Place::Definition(position) if position < declared.defsyms.len() => {
                let option = &declared.defsyms[position].option;
                Problem { message: format!("`{option}`: {message}"), ..cause }
            }
            _ => Problem { message, ..cause }.at(script.excerpt(self.at.span)),
        }
    }
}

impl Cause<'_> {
    fn describe(self) -> Problem {
        match self {
            Cause::Undefined(name) => undefined(name),
            Cause::AssignedLater(name) => {
                Problem::new(format!("`{name}` is assigned further down, too late for GNU ld"))
                    .help(format!("move the assignment of `{name}` above this line"))
            }
            Cause::IdleProvide(name) => Problem::new(format!(
                "GNU ld skips the PROVIDE of `{name}`, since nothing before it uses the symbol"
            ))
            .help(format!("add `EXTERN({name})`, or assign it without PROVIDE")),
            Cause::UnknownRegion(name) => unknown_region(name),
            Cause::LaterRegion(name) => Problem::new(format!(
                "this bound of `{name}` is used before it is declared"
            ))
            .help("declare it first; lld refuses this, and GNU ld silently uses a wrong value"),
            Cause::RegionThroughSymbol => Problem::new(
                "GNU ld evaluates symbols before regions, so it silently uses a wrong value here",
            )
            .help("write this expression in MEMORY itself, in place of the symbol"),
            Cause::Layout => Problem::new("this depends on where the linker places sections")
                .help("compute the region from numbers, symbols and other regions"),
            Cause::TargetConstant => Problem::new("this constant depends on the linker's target")
                .help("write its value, or give GNU ld's map file with `--map FILE`"),
            Cause::DivisionByZero => Problem::new("division by zero"),
            Cause::Cycle => Problem::new("this value depends on itself"),
            Cause::TooDeep => Problem::new(format!(
                "its symbols and operators are nested over {} levels deep",
                limits::EVALUATION_DEPTH
            )),
            Cause::TooManySteps => {
                Problem::new(format!("it takes over {} steps", limits::EVALUATION_STEPS))
            }
        }
    }
}

fn undefined(name: &str) -> Problem {
    let error = Problem::new(format!("the symbol `{name}` is not defined"));
    match name.split_once('/') {
        Some((left, right)) => {
            error.help(format!("GNU ld reads it as one name; to divide, write `{left} / {right}`"))
        }
        None => error.help(format!(
            "if the link defines it, give its value with `--defsym {name}=VALUE`, or with \
             `defsym` in budgets.toml"
        )),
    }
}

pub(super) fn unknown_region(name: &str) -> Problem {
    Problem::new(format!("no memory region is named `{name}`"))
        .help("if another script declares it, give that script too")
}
