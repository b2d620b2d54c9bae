//! Why a region's use changed, in the few statements that a reviewer wants to read.
//!
//! The change of each row goes to exactly one cause, so that the causes add up:
//!
//! 1. A new symbol joins the family of the reference that brought it in (`families`).
//! 2. What was inlined from a new crate or file leaves the function that holds it (`origins`).
//! 3. A symbol that changed by much stands alone, and the others stand together (`rest`).
//! 4. What is gone is summed up by its library or file, since the older build has no graph.
//!
//! A symbol's strings and other constants go with it. With no older build every symbol is new, and
//! the causes say what keeps the most.

mod families;
mod origins;
mod rest;
mod shares;
mod wording;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use size_check_base::Delta;
use size_check_elf::SourceLine;

use crate::image::{Image, MapUse};
use crate::owners::{Attribution, By, Depth, Ledger, Lines};
use crate::reach::Keepers;
use families::{Family, Newcomers};
use origins::NewOrigins;
use shares::Shares;

/// Stands for the origin of the toolchain's code, where no map names its library.
const TOOLCHAIN: &str = "[toolchain]";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub kind: CauseKind,
    /// The symbol that stands for it; or a crate, a file, or words in brackets.
    pub name: String,
    pub delta: Delta,
    /// How many symbols it has beside the one that it is named for.
    pub others: usize,
    /// The new function that keeps them, if that lies in another region.
    pub keeper: Option<String>,
    /// The function that is inlined in it and that changed the most. `origin` is then that one's.
    pub inlined: Option<String>,
    /// The line that brings it in.
    pub referenced_at: Option<SourceLine>,
    /// The file or the library that defines it.
    pub origin: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CauseKind {
    /// A symbol, and those that only it keeps.
    Keeps,
    /// The same, where other new code needs some of them too.
    BringsIn,
    /// New symbols of one origin, with no known reference.
    New,
    NewCrate,
    /// Code from a new file that lies inside older functions.
    Inlined,
    Changed,
    Gone,
    /// Padding, and whatever else belongs to no symbol.
    Unnamed,
}

/// What a region's change comes from. Each list adds up to it, and has the largest change first.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    pub causes: Vec<Cause>,
    /// By crate or static library, and else by folder. Empty where there is only one.
    pub by_origin: Vec<(String, Delta)>,
}

impl Explanation {
    /// For each region, what keeps the most. Empty if the DWARF or the map is unusable.
    pub fn of_whole(image: &Image) -> Vec<Self> {
        let Ok(owners) = image.owners(Depth::Files, MapUse::With) else { return Vec::new() };
        Self::of_change(&Ledger::alone(owners.contents.clone()), Some(image))
    }

    /// One for each of the ledger's regions. Without the newer image there are only the rows.
    pub fn of_change(ledger: &Ledger, image: Option<&Image>) -> Vec<Self> {
        let newer = image.and_then(|image| Newer::new(image, ledger));
        let shares: Vec<_> = (0..ledger.regions.len()).map(|at| Shares::new(ledger, at)).collect();
        let [files, libraries] = [By::File, By::Library].map(|by| -> Vec<_> {
            let changes = |(at, it): (_, &Shares)| (!it.is_empty()).then(|| ledger.changes(by, at));
            shares.iter().enumerate().map(|it| changes(it).unwrap_or_default()).collect()
        });
        let mut origins = NewOrigins::new(ledger, &files, &libraries);
        newer.iter().for_each(|newer| origins.find_uses(newer));
        let new = shares::new_everywhere(&shares);
        let newcomers =
            newer.as_ref().filter(|_| !new.is_empty()).and_then(|it| Newcomers::new(it, &new));

        let explain = |(region, mut shares): (usize, Shares)| {
            let now = ledger.now(region).filter(|_| !shares.is_empty());
            let mut causes = now.map(|now| origins.take(now, &mut shares)).unwrap_or_default();
            let families =
                newcomers.as_ref().map(|it| it.families(&shares, ledger.older.is_some()));
            for family in families.into_iter().flatten() {
                add_family(&mut causes, family, &mut shares, &origins);
            }
            causes.extend(rest::causes(ledger, region, &shares, |file| origins.has_file(file)));
            causes.retain(|cause| cause.delta != Delta(0));
            causes.sort_by_key(|cause| largest_first(cause.delta));
            Self {
                causes,
                by_origin: origins::by_crate_or_folder(&files[region], &libraries[region]),
            }
        };
        shares.into_iter().enumerate().map(explain).collect()
    }
}

/// The newer build. Its graph and its lines are worked out only if something new asks for them.
struct Newer<'n, 'a> {
    image: &'n Image<'a>,
    attribution: &'n Attribution,
    keepers: OnceCell<Option<Keepers<'n, 'a>>>,
    lines: OnceCell<Lines<'n>>,
}

impl<'n, 'a> Newer<'n, 'a> {
    fn new(image: &'n Image<'a>, ledger: &Ledger) -> Option<Self> {
        let map_use = if ledger.measured.evidence.map { MapUse::With } else { MapUse::Without };
        let attribution = &image.owners(Depth::Files, map_use).ok()?.attribution;
        Some(Self { image, attribution, keepers: OnceCell::new(), lines: OnceCell::new() })
    }

    /// None where references cannot be followed, as in a stripped image.
    fn keepers(&self) -> Option<&Keepers<'n, 'a>> {
        let graph =
            || self.image.reach(MapUse::With).or_else(|_| self.image.reach(MapUse::Without));
        self.keepers.get_or_init(|| graph().ok().map(Keepers::new)).as_ref()
    }

    fn lines(&self) -> &Lines<'n> {
        let (elf, inlines) = (self.image.layout().elf, self.attribution.inlines.as_ref());
        self.lines.get_or_init(|| Lines::new(elf, inlines, self.image.link().root))
    }
}

/// The families of a new crate are one cause.
fn add_family(causes: &mut Vec<Cause>, family: Family, shares: &mut Shares, origins: &NewOrigins) {
    let members: Vec<_> = family.members.iter().map(|&at| shares.take(at)).collect();
    let head = members.iter().find(|it| it.name == family.head);
    let Some(named) = head.or(members.iter().max_by_key(|it| it.delta)) else { return };
    let delta: Delta = members.iter().map(|it| it.delta).sum();
    if let Some(library) = family.library.filter(|it| origins.has_crate(it)) {
        let known =
            causes.iter_mut().find(|it| it.kind == CauseKind::NewCrate && it.name == *library);
        return match known {
            Some(cause) => cause.delta.0 += delta.0,
            None => causes.push(Cause { delta, ..origins.cause(CauseKind::NewCrate, &library) }),
        };
    }
    let kind = if family.is_exclusive { CauseKind::Keeps } else { CauseKind::BringsIn };
    causes.push(Cause {
        others: members.len() - 1,
        keeper: head.is_none().then(|| family.head.to_string()),
        referenced_at: family.referenced_at,
        origin: named.origin(),
        ..Cause::new(kind, named.name.to_string(), delta)
    });
}

impl Cause {
    pub fn new(kind: CauseKind, name: String, delta: Delta) -> Self {
        Self {
            kind,
            name,
            delta,
            others: 0,
            keeper: None,
            inlined: None,
            referenced_at: None,
            origin: None,
        }
    }
}

fn largest_first(delta: Delta) -> impl Ord {
    Reverse((delta.magnitude(), delta))
}
