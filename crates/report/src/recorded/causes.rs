//! A recorded cause.

use serde::Deserialize;
use size_check_analysis::{self as analysis, CauseKind};
use size_check_base::Delta;
use size_check_elf::SourceLine;

#[derive(Deserialize)]
pub(super) struct Cause {
    name: String,
    delta: i64,
    referenced_at: Option<String>,
    kind: CauseKind,
    other_symbols: usize,
    description: String,
    origin: Option<String>,
    keeper: Option<String>,
    inlined: Option<String>,
}

impl Cause {
    pub fn read(self) -> analysis::Cause {
        let referenced_at = self.referenced_at.as_deref().and_then(|place| {
            let (file, line) = place.rsplit_once(':')?;
            Some(SourceLine { file: file.to_owned(), line: line.parse().ok()? })
        });
        let cause = analysis::Cause {
            kind: self.kind,
            name: self.name,
            delta: Delta(self.delta.into()),
            others: self.other_symbols,
            keeper: self.keeper,
            inlined: self.inlined,
            referenced_at,
            origin: self.origin.map(Into::into),
        };
        let is_bare = cause.origin.is_none() && cause.keeper.is_none() && cause.inlined.is_none();
        if is_bare { completed(cause, &self.description) } else { cause }
    }
}

/// Earlier releases have `origin`, `keeper` and `inlined` only in the words of the description.
fn completed(bare: analysis::Cause, description: &str) -> analysis::Cause {
    let mut parts = description.split('`');
    let (first, words, second) = (parts.nth(1), parts.next().unwrap_or_default(), parts.next());
    let origin =
        words.split_once(" in ").map(|(_, rest)| rest).filter(|_| bare.referenced_at.is_none());
    let origin = origin.map(|rest| {
        let rest = rest.strip_suffix(", inlined in ").unwrap_or(rest);
        let endings = [", gone", " grew", " shrank", " changed a little"];
        endings.iter().find_map(|ending| rest.strip_suffix(ending)).unwrap_or(rest)
    });
    let cause = analysis::Cause {
        origin: origin.filter(|origin| !origin.is_empty()).map(Into::into),
        keeper: second.filter(|_| words.contains(", which ")).map(Into::into),
        inlined: first.filter(|_| words.ends_with(", inlined in ")).map(Into::into),
        ..bare.clone()
    };
    let is_right = cause.sentence() == description;
    if is_right { cause } else { bare }
}
