//! The crates and source files that are new to an image, and what they add to its older functions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use size_check_base::{Delta, Size};
use size_check_elf::SourceLine;

use super::shares::Shares;
use super::{Cause, CauseKind, Newer};
use crate::names::{is_crate, is_language_crate, is_language_source};
use crate::owners::{Content, Entry, Ledger, Owner, RegionBytes, Row, RowName};

/// Less inlined code than this stays with its function, even if it comes from a new file.
const LEAST_INLINED: Size = Size(64);
const OTHER: &str = "[other]";

/// What the older build has no byte of.
#[derive(Default)]
pub(super) struct NewOrigins {
    crates: HashSet<Arc<str>>,
    files: HashSet<Arc<str>>,
    /// For each crate or file, the first line of older source that uses it.
    first_uses: HashMap<Arc<str>, SourceLine>,
    /// The constants that older code passes to a new crate, each with that crate.
    arguments: Vec<(Arc<str>, Entry)>,
}

impl NewOrigins {
    /// `files` and `libraries` are the rows that changed, for each region.
    pub fn new(ledger: &Ledger, files: &[Vec<Row>], libraries: &[Vec<Row>]) -> Self {
        // Against an older build that does not say what was inlined, any inlined file looks new.
        let Some(older) = ledger.older.as_ref().filter(|it| !it.lacks_charges) else {
            return Self::default();
        };
        let mut files = new_names(files, |file| !is_language_source(file));
        let mut crates = new_names(libraries, |name| is_crate(name) && !is_language_crate(name));
        // A region in which it did not change has no row for it.
        let is_empty = files.is_empty() && crates.is_empty();
        for entry in older.regions.iter().filter(|_| !is_empty).flat_map(|it| &it.entries) {
            entry.owner.charged_file().map(|file| files.remove(file));
            entry.owner.charged_library().map(|library| crates.remove(library));
        }
        Self { crates, files, ..Self::default() }
    }

    pub fn has_crate(&self, library: &str) -> bool {
        self.crates.contains(library)
    }

    pub fn has_file(&self, file: &str) -> bool {
        self.files.contains(file)
    }

    fn of<'o>(&self, owner: &'o Owner) -> Option<(CauseKind, &'o Arc<str>)> {
        let in_crate = owner.charged_library().filter(|it| self.crates.contains(*it));
        let in_file = || owner.charged_file().filter(|it| self.files.contains(*it));
        (in_crate.map(|name| (CauseKind::NewCrate, name)))
            .or_else(|| Some((CauseKind::Inlined, in_file()?)))
    }

    /// Finds the lines that use each origin, and the constants that those lines refer to.
    pub fn find_uses(&mut self, newer: &Newer) {
        if self.files.is_empty() && self.crates.is_empty() {
            return;
        }
        let mut uses = self.uses(newer);
        uses.sort_by(|a, b| (&b.0.file, b.0.line).cmp(&(&a.0.file, a.0.line)));
        self.first_uses =
            uses.iter().map(|(line, origin)| (origin.clone(), line.clone())).collect();
        uses.retain(|(_, origin)| self.crates.contains(origin));
        let Some(keepers) = uses.first().and_then(|_| newer.keepers()) else { return };

        // A table that a crate's `const fn` fills in belongs to the caller, by its DWARF.
        let by_line: HashMap<_, _> =
            uses.into_iter().map(|(at, it)| ((at.file, at.line), it)).collect();
        let crate_at = |site: Option<_>| {
            let line = newer.lines().own_of_load(site?)?;
            by_line.get(&(line.file, line.line))
        };
        for &node in keepers.order() {
            let Some((piece, range)) = keepers.bytes(node) else { continue };
            let Some(owned) = newer.attribution.piece_at(piece.section.id, range.start) else {
                continue;
            };
            let references = keepers.edges_to(node).filter(|edge| edge.is_reference());
            let mut crates = references.map(|edge| crate_at(keepers.site(&edge)));
            if owned.owner.content.is_anonymous()
                && self.of(&owned.owner).is_none()
                && let Some(Some(first)) = crates.next()
                && crates.all(|other| other == Some(first))
                && let Some(range) = owned.range.overlap(range)
            {
                let constant = Entry::of(piece.section.name.as_ref().into(), owned, range);
                self.arguments.push((first.clone(), constant));
            }
        }
    }

    /// The lines at which an origin is inlined, or that refer to a symbol of a new crate.
    fn uses(&self, newer: &Newer) -> Vec<(SourceLine, Arc<str>)> {
        let older_line = |site| {
            let frames = newer.attribution.inlines.as_ref()?.frames_at(site).into_iter();
            let mut lines = frames.filter(|it| it.is_own).filter_map(|it| it.line);
            lines.find(|it| !self.files.contains(&*it.file))
        };
        let mut uses = Vec::new();
        let sections = newer.image.layout().elf.sections.iter();
        for piece in sections.flat_map(|section| newer.attribution.pieces(section.id)) {
            let (Content::Symbol(_), Some((kind, origin))) =
                (&piece.owner.content, self.of(&piece.owner))
            else {
                continue;
            };
            let mut sites = vec![piece.range.start];
            if kind == CauseKind::NewCrate && piece.owner.inlined().is_none() {
                sites.extend(
                    newer.keepers().into_iter().flat_map(|it| it.sites_of(piece.range.start)),
                );
            }
            uses.extend(
                sites.into_iter().filter_map(older_line).map(|line| (line, origin.clone())),
            );
        }
        uses
    }

    /// Takes what comes from a new origin away from the older symbols that hold it.
    pub fn take(&self, region: &RegionBytes, shares: &mut Shares) -> Vec<Cause> {
        let entries = region.entries.iter().filter(|it| it.owner.inlined().is_some());
        let inlined = entries.filter_map(|entry| Some((self.of(&entry.owner)?, entry)));
        let sections: HashSet<_> = (region.entries.iter())
            .filter(|it| !self.arguments.is_empty() && it.owner.content.is_anonymous())
            .map(|it| &it.section)
            .collect();
        let arguments = self.arguments.iter().filter(|(_, it)| sections.contains(&it.section));
        let arguments = arguments.map(|(name, entry)| ((CauseKind::NewCrate, name), entry));

        let mut by_origin: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (origin, entry) in inlined.chain(arguments) {
            let host = shares.position(&entry.owner).filter(|&at| !shares.all[at].is_new());
            by_origin.entry(origin).or_default().extend(host.map(|host| (host, entry.size)));
        }
        let causes = by_origin.into_iter().filter_map(|((kind, name), parts)| {
            let size: Size = parts.iter().map(|&(_, size)| size).sum();
            (size >= LEAST_INLINED || kind == CauseKind::NewCrate).then(|| {
                parts
                    .iter()
                    .for_each(|&(host, size)| shares.all[host].delta.0 -= i128::from(size.0));
                Cause { delta: Delta::between(Size::ZERO, size), ..self.cause(kind, name) }
            })
        });
        causes.collect()
    }

    /// With no bytes yet.
    pub fn cause(&self, kind: CauseKind, origin: &str) -> Cause {
        let referenced_at = self.first_uses.get(origin).cloned();
        Cause { referenced_at, ..Cause::new(kind, origin.to_owned(), Delta(0)) }
    }
}

/// The names of the rows that are new in every region where they changed.
fn new_names(regions: &[Vec<Row>], accepts: impl Fn(&str) -> bool) -> HashSet<Arc<str>> {
    let names = |is_new: bool| {
        let rows = regions.iter().flatten().filter(move |row| row.previous.is_zero() == is_new);
        rows.filter_map(|row| if let RowName::Plain(name) = &row.name { Some(name) } else { None })
    };
    let older: HashSet<_> = names(false).collect();
    names(true).filter(|name| !older.contains(name) && accepts(name)).cloned().collect()
}

/// One region's change by crate; or, with no Rust in it, by static library and else by folder.
pub(super) fn by_crate_or_folder(files: &[Row], libraries: &[Row]) -> Vec<(String, Delta)> {
    let is_rust =
        libraries.iter().any(|it| matches!(&it.name, RowName::Plain(name) if is_crate(name)));
    let mut sums: BTreeMap<String, Delta> = BTreeMap::new();
    for row in if is_rust { libraries } else { files } {
        let origin = match (&row.name, &row.library) {
            (RowName::Plain(name), _) if is_rust => name.to_string(),
            (_, Some(library)) => library.to_string(),
            (RowName::Plain(file), _) if is_language_source(file) => super::TOOLCHAIN.to_owned(),
            (RowName::Plain(file), _) => {
                format!("{}/", file.rsplit_once('/').map_or(".", |it| it.0))
            }
            _ => OTHER.to_owned(),
        };
        sums.entry(origin).or_insert(Delta(0)).0 += row.delta().0;
    }
    let mut sums: Vec<_> = sums.into_iter().filter(|&(_, delta)| delta != Delta(0)).collect();
    sums.sort_by_key(|&(_, delta)| super::largest_first(delta));
    if sums.iter().filter(|it| it.0 != OTHER).count() > 1 { sums } else { Vec::new() }
}
