//! The bytes that may be a group's own, though its patterns cannot find them.

use std::collections::{BTreeMap, HashMap, HashSet};

use size_check_analysis::{Attribution, Breakdown, Doubt, Entry, Layout, RegionBytes, StableName};
use size_check_analysis::{is_crate, is_toolchain_file};
use size_check_base::{Problem, Size};

use crate::config::{GroupConfig, ImageConfig, Member, Stated};
use crate::rules::OVER_BUDGET;
use crate::{Finding, GroupFigures, Headroom, Level};

/// The doubtful bytes of one group in one region, by their cause.
#[derive(Default)]
pub(super) struct Doubts {
    sizes: BTreeMap<Doubt, Size>,
    /// The largest symbol among them.
    example: Option<(Size, StableName)>,
}

/// Asks of an entry only what one group's patterns depend on.
pub(super) struct Doubter<'a> {
    attribution: &'a Attribution,
    members: &'a [Stated<Member>],
    code_sections: HashSet<&'a str>,
    may_name_crate: bool,
    may_name_archive: bool,
}

impl<'a> Doubter<'a> {
    pub fn new(
        group: &'a GroupConfig,
        layout: &'a Layout,
        attribution: &'a Attribution,
        contents: &Breakdown,
    ) -> Self {
        let entries = contents.regions.iter().flat_map(|region| &region.entries);
        let libraries: HashSet<&str> =
            entries.filter_map(|it| Some(&**it.owner.charged_library()?)).collect();
        let (mut may_name_crate, mut may_name_archive) = (false, false);
        for member in group.members.iter().filter(|it| matches!(it.value, Member::Library(_))) {
            let named: Vec<_> = libraries
                .iter()
                .filter(|it| member.value.matches(it, &mut HashMap::new()))
                .collect();
            // What matches nothing may have been inlined everywhere.
            may_name_crate |= match named[..] {
                [] => libraries.iter().any(|it| is_crate(it)),
                _ => named.iter().any(|it| is_crate(it)),
            };
            may_name_archive |=
                named.is_empty() || named.iter().any(|it| !is_crate(it) && !is_toolchain_file(it));
        }
        let code = layout.elf.sections.iter().filter(|section| section.executable);
        let code_sections = code.map(|section| &*section.name).collect();
        Self {
            attribution,
            members: &group.members,
            code_sections,
            may_name_crate,
            may_name_archive,
        }
    }

    /// `belongs` says of each entry whether the group has it already.
    pub fn doubts(&self, region: &RegionBytes, belongs: &[bool]) -> Doubts {
        let (mut doubts, mut stand_ins) = (Doubts::default(), HashMap::new());
        for (entry, _) in region.entries.iter().zip(belongs).filter(|(_, belongs)| !**belongs) {
            let of_file = self.attribution.doubt_of_file(entry).filter(|_| {
                let file = entry.owner.charged_file().map(|file| &**file);
                *stand_ins.entry(file).or_insert_with(|| self.may_name_source_of(file))
            });
            if let Some(doubt) = of_file.or_else(|| self.of_library(entry)) {
                let size = doubts.sizes.entry(doubt).or_default();
                *size = *size + entry.size;
                let symbol = entry.owner.symbol().map(|name| (entry.size, name.clone()));
                doubts.example = doubts.example.max(symbol);
            }
        }
        doubts
    }

    /// `stand_in` is an object or a bare file name, where that much is known.
    fn may_name_source_of(&self, stand_in: Option<&str>) -> bool {
        self.members.iter().any(|member| match &member.value {
            Member::File(pattern) => stand_in.is_none_or(|it| pattern.may_match_source_of(it)),
            _ => false,
        })
    }

    fn of_library(&self, entry: &Entry) -> Option<Doubt> {
        let is_code = || entry.section.as_deref().is_some_and(|it| self.code_sections.contains(it));
        let of_crate =
            self.may_name_crate.then(|| self.attribution.doubt_of_crate(entry, is_code()));
        let of_archive =
            || self.attribution.doubt_of_archive(entry).filter(|_| self.may_name_archive);
        of_crate.flatten().or_else(of_archive)
    }
}

impl Doubts {
    pub fn total(&self) -> Size {
        self.sizes.values().copied().sum()
    }

    /// None unless the group is within its budget, and would fail with these bytes.
    pub fn refusal(
        &self,
        row: &GroupFigures,
        config: &ImageConfig,
        has_map: bool,
    ) -> Option<Problem> {
        let (max, left) = (row.total.max.as_ref()?, row.total.headroom().and_then(Headroom::left)?);
        if row.doubtful <= left || !could_fail(row, config) {
            return None;
        }
        let mut causes: Vec<_> = self.sizes.iter().map(|(&doubt, &size)| (size, doubt)).collect();
        causes.sort_by(|a, b| b.cmp(a));
        let listed: Vec<_> = causes.iter().map(|&(size, doubt)| describe(size, doubt)).collect();
        let example = self.example.as_ref().map(|(_, name)| format!("; the largest is `{name}`"));
        let message = format!(
            "group `{}` in {} cannot be checked: it has {} left, and may also own {}{}",
            row.name,
            row.region,
            left.exact(),
            listed.join(" and "),
            example.unwrap_or_default(),
        );
        let enough = (row.total.used + row.doubtful).exact();
        let help = match way_out(causes[0].1, has_map) {
            Some(way_out) => format!("{way_out}; or raise `max` to {enough}"),
            None => format!("raise `max` to {enough}, which holds whoever owns them"),
        };
        Some(Problem::new(message).help(help).at(max.excerpt()))
    }

    /// Keeps in `noted` the most bytes for each cause. Nearly every image has a few of unknown
    /// source, so less than a hundredth of the region's `used` is not worth a note.
    pub fn note_in(&self, noted: &mut Self, used: Size) {
        for (&doubt, &size) in self.sizes.iter().filter(|(_, size)| size.0 >= used.0 / 100) {
            let known = noted.sizes.entry(doubt).or_default();
            *known = size.max(*known);
        }
    }

    pub fn caveats(&self) -> impl Iterator<Item = String> {
        let sizes = self.sizes.iter();
        sizes.map(|(&doubt, &size)| format!("a group may also own {}", describe(size, doubt)))
    }
}

/// Not so where `allow` or `levels` would let the group pass over its budget.
fn could_fail(row: &GroupFigures, config: &ImageConfig) -> bool {
    let finding = Finding::new(OVER_BUDGET, String::new()).region(&row.region);
    let finding = Finding { group: Some(row.name.clone()), ..finding };
    config.level_of(OVER_BUDGET, finding.level) == Some(Level::Error)
        && !config.allow.iter().any(|entry| finding.is_accepted_by(&entry.value))
}

fn describe(size: Size, doubt: Doubt) -> String {
    let words = match doubt {
        Doubt::NoSource => "that have no source path in DWARF",
        Doubt::JoinedConstructors => "of static constructors that GCC's LTO joined",
        Doubt::NoReferrer => "that have no name and no known referrer",
        Doubt::NoFrames => "of Rust with no DWARF to say what was inlined into it",
        Doubt::NoArchive => "that went through LTO, which hides archives",
    };
    format!("{} {words}", size.exact())
}

fn way_out(doubt: Doubt, has_map: bool) -> Option<&'static str> {
    Some(match (doubt, has_map) {
        (Doubt::NoSource, true) => {
            "compile and assemble every file with -g (for cargo, `debug = true`), which takes no \
             flash; `size-check top --by file` shows the objects that lack it"
        }
        (Doubt::NoSource, false) => {
            "compile and assemble every file with -g (for cargo, `debug = true`), which takes no \
             flash; and set `map`, which tells the toolchain's code from yours"
        }
        (Doubt::JoinedConstructors, _) => {
            "compile the files that have such constructors with -fno-lto"
        }
        (Doubt::NoFrames, _) => "set `debug = true` in cargo's profile, which takes no flash",
        (Doubt::NoArchive, _) => "name the library's sources with `files`, which LTO does not hide",
        (Doubt::NoReferrer, false) => "link with -Wl,-Map=FILE, and set `map`",
        (Doubt::NoReferrer, true) => return None,
    })
}
