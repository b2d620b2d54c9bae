//! A link that failed: what the linker said, whether it was about room, and how to get past it.

mod assertion;
mod output;
mod relax;

use std::fmt;

use size_check_base::Size;

use crate::{Assertion, Dialect, MapFile, Script};
use assertion::speaks_of_room;

/// The errors of a link, as GNU ld and lld word them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LinkFailure {
    /// The first linker that reported an error, and the name or path that it gave for itself.
    pub linker: Option<(Dialect, String)>,
    /// One for each region.
    pub overflows: Vec<Overflow>,
    /// The first `. = address` that the sections before it had already passed.
    pub passed_address: Option<PassedAddress>,
    /// The first line of each error that is not known. A failed ASSERT prints only its message.
    pub messages: Vec<String>,
    /// Whether the link would fail in any amount of memory, as with an undefined symbol.
    pub has_other_fault: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overflow {
    pub region: String,
    /// None where the linker names only the section that does not fit.
    pub excess: Option<Size>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassedAddress {
    pub address: u64,
    pub excess: Size,
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} overflows", self.region)?;
        self.excess.map_or(Ok(()), |excess| write!(f, " by {}", excess.exact()))
    }
}

impl LinkFailure {
    /// What a map shows of its link's failure: GNU ld lists each ASSERT with its value.
    pub fn of_map(map: &MapFile) -> Option<Self> {
        let messages: Vec<_> = map.failed_assertions().collect();
        (!messages.is_empty()).then(|| Self { messages, ..Self::default() })
    }

    /// Whether it may turn out to be [about room](Self::is_about_room), once the script is known.
    pub fn may_be_about_room(&self) -> bool {
        !self.has_other_fault && (self.has_figures() || !self.messages.is_empty())
    }

    /// Whether the link failed because the firmware does not fit.
    pub fn is_about_room(&self, script: &Script) -> bool {
        !self.has_other_fault && (self.has_figures() || self.about_room(script).next().is_some())
    }

    /// The messages that are about room, each with its ASSERT where the script has it.
    pub fn about_room<'a>(
        &'a self,
        script: &'a Script,
    ) -> impl Iterator<Item = (&'a str, Option<&'a Assertion>)> {
        let paired = self.messages.iter().map(|message| {
            (message.as_str(), script.assertions.iter().find(|it| it.headline() == message))
        });
        paired.filter(|&(message, assertion)| match assertion {
            Some(assertion) => assertion.is_about_room(script),
            // With the whole script in hand, this is one of the linker's own errors.
            None => !script.has_sections && speaks_of_room(message),
        })
    }

    fn has_figures(&self) -> bool {
        !self.overflows.is_empty() || self.passed_address.is_some()
    }
}
