//! The stable codes of findings, and their explanations.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Level;

/// The reference under docs/ is the one source of `size-check explain`. As this crate's readme it
/// is copied into the package, and cargo says where it is in either case.
const REFERENCE: &str = include_str!(concat!("../", env!("CARGO_PKG_README")));

macro_rules! codes {
    ($($variant:ident $name:literal $level:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code { $($variant),* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The level of its findings, unless the rule or budgets.toml says otherwise.
            pub(crate) fn level(self) -> Level {
                match self { $(Self::$variant => Level::$level),* }
            }
        }
    };
}

// Findings of one level are shown in this order, causes ahead of their effects.
codes! {
    ScriptMismatch "script-mismatch" Error,
    LoadOutsideFlash "load-outside-flash" Error,
    OutsideRegions "outside-regions" Error,
    RegionOverflow "region-overflow" Error,
    VectorTable "vector-table" Error,
    LostTable "lost-table" Error,
    DataInit "data-init" Error,
    StackPointer "stack-pointer" Error,
    StackRoom "stack-room" Error,
    ReservedRange "reserved-range" Error,
    Misplaced "misplaced" Error,
    ForbiddenSymbol "forbidden-symbol" Error,
    UnusedCode "unused-code" Error,
    OverBudget "over-budget" Error,
    OverGrowth "over-growth" Error,
    NearBudget "near-budget" Warning,
    NotChecked "not-checked" Warning,
    NoBudget "no-budget" Warning,
    HeadersLoaded "headers-loaded" Warning,
    ZerosInFlash "zeros-in-flash" Warning,
    SparseImage "sparse-image" Warning,
    OrphanSection "orphan-section" Warning,
    UnmatchedEntry "unmatched-entry" Warning,
    Accounting "accounting" Note,
}

impl Code {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name().eq_ignore_ascii_case(name))
    }

    /// Its cause, an example and the fix, as Markdown. The first paragraph is a summary.
    pub fn explanation(self) -> String {
        let lines =
            REFERENCE.lines().skip_while(|line| line.strip_prefix("## ") != Some(self.name()));
        let body: Vec<_> = lines.skip(1).take_while(|line| !line.starts_with("## ")).collect();
        body.join("\n").trim().to_owned()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_has_an_example_and_a_fix() {
        for code in Code::ALL {
            let text = code.explanation();
            assert!(text.contains("```") && text.contains("Fix:"), "{code}");
        }
    }

    #[test]
    fn the_reference_describes_no_other_code() {
        assert_eq!(
            REFERENCE.lines().filter(|line| line.starts_with("## ")).count(),
            Code::ALL.len()
        );
    }
}
