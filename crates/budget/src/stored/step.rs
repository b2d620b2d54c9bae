//! The causes of the change from one commit to another. They are kept, since working them out takes
//! both baselines, and is at its best while the newer ELF is at hand.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use size_check_analysis::{Breakdown, Cause, CauseKind, Explanation, Image, Ledger};
use size_check_base::Delta;
use size_check_elf::SourceLine;

use super::Sealed;
use crate::RegionFigures;

/// In each region. The rest are kept as one.
const MOST_CAUSES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step(Vec<RegionStep>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct RegionStep {
    name: String,
    previous_name: Option<String>,
    causes: Vec<StoredCause>,
}

/// The fields of a [`Cause`], in their order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredCause(
    CauseKind,
    String,
    i64,
    u32,
    Option<String>,
    Option<String>,
    Option<(String, u64)>,
    Option<Arc<str>>,
);

impl Sealed for Step {
    const EXTENSION: &str = "step";
}

impl Step {
    /// `image` is the newer build, if it is at hand. Builds that cannot be compared have no causes.
    pub fn between(older: Arc<Breakdown>, newer: Arc<Breakdown>, image: Option<&Image>) -> Self {
        let Ok(ledger) = Ledger::against(older, newer) else { return Self::default() };
        let regions = ledger.regions.iter().zip(Explanation::of_change(&ledger, image));
        let regions = regions.map(|(account, Explanation { causes, .. })| RegionStep {
            name: account.name.clone(),
            previous_name: account.previous_name.clone(),
            causes: largest(causes),
        });
        Self(regions.filter(|it| !it.causes.is_empty() || it.previous_name.is_some()).collect())
    }

    pub(super) fn explain(&self, region: &mut RegionFigures) {
        let own = self.0.iter().find(|it| it.name == region.name);
        region.previous_name = own.and_then(|it| it.previous_name.clone());
        let causes = own.iter().flat_map(|it| &it.causes).cloned().map(Cause::from).collect();
        region.explanation = Some(Explanation { causes, by_origin: Vec::new() });
    }
}

fn largest(mut causes: Vec<Cause>) -> Vec<StoredCause> {
    if causes.len() > MOST_CAUSES + 1 {
        let rest = causes.split_off(MOST_CAUSES);
        let (name, delta) = (Cause::SMALLEST.into(), rest.iter().map(|it| it.delta).sum());
        causes.push(Cause::new(CauseKind::Unnamed, name, delta));
    }
    causes.into_iter().map(StoredCause::from).collect()
}

impl From<Cause> for StoredCause {
    fn from(cause: Cause) -> Self {
        let delta = cause.delta.0.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let others = cause.others.try_into().unwrap_or(u32::MAX);
        let line = cause.referenced_at.map(|it| (it.file, it.line));
        Self(cause.kind, cause.name, delta, others, cause.keeper, cause.inlined, line, cause.origin)
    }
}

impl From<StoredCause> for Cause {
    fn from(stored: StoredCause) -> Self {
        let StoredCause(kind, name, delta, others, keeper, inlined, line, origin) = stored;
        Self {
            others: others as usize,
            keeper,
            inlined,
            referenced_at: line.map(|(file, line)| SourceLine { file, line }),
            origin,
            ..Self::new(kind, name, Delta(delta.into()))
        }
    }
}
