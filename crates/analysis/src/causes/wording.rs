//! A cause in words. Every format says the same, and quotes the user's text in its own way.

use super::{Cause, CauseKind};

impl Cause {
    /// The name of the one that stands for all that are not listed.
    pub const SMALLEST: &str = "[the smallest changes]";

    /// With its names in backticks.
    pub fn sentence(&self) -> String {
        self.describe(&|name| format!("`{name}`"), &str::to_owned)
    }

    /// `name` quotes a symbol or a crate, and `place` a file or a line.
    pub fn describe(
        &self,
        name: &dyn Fn(&str) -> String,
        place: &dyn Fn(&str) -> String,
    ) -> String {
        let (own, others) = (name(&self.name), self.others);
        let plural = if others == 1 { "" } else { "s" };
        let with_more = match others {
            0 => own.clone(),
            _ => format!("{own} and {others} more symbol{plural}"),
        };
        let origin =
            self.origin.as_deref().map(|it| format!(" in {}", place(it))).unwrap_or_default();
        let subject = match (self.kind, self.keeper.as_deref().map(name)) {
            (CauseKind::Keeps, Some(keeper)) => format!("{with_more}, which only {keeper} keeps"),
            (CauseKind::BringsIn, Some(keeper)) => format!("{with_more}, which {keeper} brings in"),
            (CauseKind::Keeps | CauseKind::BringsIn, None) if others == 0 => own,
            (CauseKind::Keeps, None) => {
                format!("{own} and {others} symbol{plural} that only it keeps")
            }
            (CauseKind::BringsIn, None) => {
                format!("{own} and {others} symbol{plural} that it brings in")
            }
            (CauseKind::NewCrate, _) => format!("the new crate {own}"),
            (CauseKind::Inlined, _) => format!("code inlined from {}", place(&self.name)),
            (CauseKind::New, _) => return with_more + &origin,
            (CauseKind::Gone, _) => return format!("{with_more}{origin}, gone"),
            (CauseKind::Changed, _) => {
                let how = match (others, self.delta.0 > 0) {
                    (0, true) => "grew",
                    (0, false) => "shrank",
                    _ => "changed a little",
                };
                return match self.inlined.as_deref().map(name) {
                    Some(inlined) => format!("{inlined}{origin} {how}, inlined in {own}"),
                    None => format!("{with_more}{origin} {how}"),
                };
            }
            (CauseKind::Unnamed, _) => own,
        };
        match &self.referenced_at {
            Some(line) => format!("{subject}, first used at {}", place(&line.to_string())),
            None if others == 0 && self.keeper.is_none() => subject + &origin,
            None => subject,
        }
    }

    /// Whether it is more than a row of symbols would say.
    pub fn adds_to_rows(&self) -> bool {
        self.referenced_at.is_some()
            || self.inlined.is_some()
            || match self.kind {
                CauseKind::NewCrate | CauseKind::Inlined => true,
                CauseKind::Keeps | CauseKind::BringsIn | CauseKind::Gone => self.others > 0,
                CauseKind::New | CauseKind::Changed | CauseKind::Unnamed => false,
            }
    }
}
