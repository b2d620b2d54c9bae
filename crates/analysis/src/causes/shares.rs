//! One region's change, shared out among its symbols.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use size_check_base::Delta;

use super::CauseKind;
use crate::names::{StableName, is_language_source};
use crate::owners::{Content, Ledger, Owner, RowName};

/// How many changed symbols of one region are traced to a cause. This bounds the memory.
const MOST_EXPLAINED: usize = 100_000;

/// The name and the file of a symbol.
pub(super) type SymbolKey = (StableName, Option<Arc<str>>);

/// Together they add up to the region's change.
#[derive(Clone, Default)]
pub(super) struct Shares {
    pub all: Vec<Share>,
    /// The rows of what belongs to no symbol.
    pub unnamed: BTreeMap<String, Delta>,
    by_symbol: HashMap<SymbolKey, usize>,
    /// Constants name their referrer, but not its file.
    by_name: HashMap<StableName, usize>,
}

/// The change of one symbol and of its constants.
#[derive(Clone)]
pub(super) struct Share {
    pub name: StableName,
    /// `New`, `Changed` or `Gone`.
    pub kind: CauseKind,
    pub delta: Delta,
    file: Option<Arc<str>>,
    library: Option<Arc<str>>,
    /// False if the symbol's own size is the same, or it lies in another region.
    has_row: bool,
}

impl Shares {
    pub fn new(ledger: &Ledger, region: usize) -> Self {
        let mut shares = Self::default();
        let mut rows = ledger.changed_symbols(region);
        if rows.len() > MOST_EXPLAINED {
            let rest = rows.drain(MOST_EXPLAINED..).map(|row| row.delta()).sum();
            shares.unnamed.insert(super::Cause::SMALLEST.into(), rest);
        }
        rows.sort_by_key(|row| !matches!(row.name, RowName::Symbol(_)));
        for row in rows {
            let (name, has_row) = match &row.name {
                RowName::Symbol(name) => (name, true),
                RowName::ConstantsOf(name) => (name, false),
                other => {
                    shares.unnamed.entry(other.to_string()).or_insert(Delta(0)).0 += row.delta().0;
                    continue;
                }
            };
            if let Some(&at) = shares.by_name.get(name).filter(|_| !has_row) {
                shares.all[at].delta.0 += row.delta().0;
                continue;
            }
            let kind = match (row.previous.is_zero(), row.size.is_zero()) {
                (true, _) if has_row => CauseKind::New,
                (_, true) if has_row => CauseKind::Gone,
                _ => CauseKind::Changed,
            };
            let (name, delta) = (name.clone(), row.delta());
            shares.push(Share {
                name,
                kind,
                delta,
                file: row.file.clone(),
                library: row.library.clone(),
                has_row,
            });
        }
        if !ledger.names_referrers() {
            shares.claim_constants(ledger, region);
        }
        shares
    }

    /// Where the rows do not say whose the constants are, those of a new symbol are still new.
    fn claim_constants(&mut self, ledger: &Ledger, region: usize) {
        let now = ledger.now(region).and_then(|now| ledger.measured.region(&now.name));
        for entry in now.into_iter().flat_map(|now| &now.entries) {
            if entry.owner.content.is_anonymous()
                && let Some(at) = self.position(&entry.owner).filter(|&at| self.all[at].is_new())
            {
                let row = ledger.row_without_referrer(entry).to_string();
                self.all[at].delta.0 += i128::from(entry.size.0);
                self.unnamed.entry(row).or_insert(Delta(0)).0 -= i128::from(entry.size.0);
            }
        }
    }

    fn push(&mut self, share: Share) {
        self.by_name.entry(share.name.clone()).or_insert(self.all.len());
        self.by_symbol.insert((share.name.clone(), share.file.clone()), self.all.len());
        self.all.push(share);
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.unnamed.is_empty()
    }

    /// The share of the symbol that `owner` is, or that refers to it.
    pub fn position(&self, owner: &Owner) -> Option<usize> {
        let name = owner.symbol()?;
        let by_name = self.by_name.get(name).copied();
        let Content::Symbol(_) = owner.content else { return by_name };
        let own = self.by_symbol.get(&(name.clone(), owner.file.clone())).copied();
        own.or(by_name.filter(|&at| !self.all[at].has_row))
    }

    /// Leaves nothing of it here.
    pub fn take(&mut self, at: usize) -> Share {
        let taken = self.all[at].clone();
        self.all[at].delta = Delta(0);
        taken
    }
}

impl Share {
    pub fn is_new(&self) -> bool {
        self.kind == CauseKind::New
    }

    /// The project's code goes by its file, and the toolchain's by its library.
    pub fn origin(&self) -> Option<Arc<str>> {
        match &self.file {
            Some(file) if !is_language_source(file) => Some(file.clone()),
            Some(_) => self.library.clone().or(Some(super::TOOLCHAIN.into())),
            None => self.library.clone(),
        }
    }
}

/// The symbols that are new to the image, and did not only move to another region.
pub(super) fn new_everywhere(regions: &[Shares]) -> HashSet<SymbolKey> {
    let keys = |is_new: bool| {
        let all = regions.iter().flat_map(|region| &region.all).filter(|it| it.has_row);
        all.filter(move |it| it.is_new() == is_new).map(|it| (it.name.clone(), it.file.clone()))
    };
    let older: HashSet<_> = keys(false).collect();
    keys(true).filter(|key| !older.contains(key)).collect()
}
