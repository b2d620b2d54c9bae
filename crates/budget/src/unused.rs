//! The report of `unused`.

use serde::{Serialize, Serializer};
use size_check_analysis::graph::{
    Flag, FlagCheck, FlagStatus, Protected, Reason, Saving, ScriptEdit, UndefinedUse, Unused,
    UnusedItem, UnusedVerdict,
};
use size_check_analysis::{Convention, Conventions, Layout};
use size_check_elf::{Linker, Size};

use crate::graph::{Built, unsupported};
use crate::{Checked, GraphRequest, ImageReport, Inputs, Problem, RegionRow};

#[derive(Clone, Debug, Serialize)]
pub struct UnusedReport {
    /// Largest first.
    #[serde(rename = "unused")]
    pub items: Vec<UnusedItem>,
    /// What `max-unused` is held against.
    pub avoidable: Size,
    /// By region: what `--gc-sections` would free.
    #[serde(serialize_with = "as_map")]
    pub savings: Vec<(String, Size)>,
    /// By region: what is unused and would stay.
    #[serde(serialize_with = "as_map")]
    pub stuck: Vec<(String, Size)>,
    pub flags: FlagCheck,
    /// To be made ahead of `lines_to_add`.
    pub script_edits: Vec<ScriptEdit>,
    /// None if no flag is missing.
    pub lines_to_add: Option<BuildLines>,
    pub undefined: Vec<UndefinedUse>,
    /// The items by verdict and reason, the firmest verdict first.
    #[serde(skip)]
    pub groups: Vec<UnusedGroup>,
}

#[derive(Clone, Debug)]
pub struct UnusedGroup {
    pub verdict: UnusedVerdict,
    pub reason: Option<Reason>,
    pub count: usize,
    pub size: Size,
}

/// They hold nothing from the user's files, so they are safe to paste.
#[derive(Clone, Debug, Serialize)]
pub struct BuildLines {
    pub make: Vec<String>,
    pub cmake: Vec<String>,
    #[serde(skip)]
    splits_sections: bool,
}

impl UnusedReport {
    fn new(unused: Unused) -> Self {
        let by_region = |size: fn(&Saving) -> Size| {
            unused.savings.iter().map(|saving| (saving.region.clone(), size(saving))).collect()
        };
        let lines_to_add = BuildLines::of(&unused);
        let splits = lines_to_add.as_ref().is_some_and(|lines| lines.splits_sections);
        let is_needed = |edit: &&ScriptEdit| {
            lines_to_add.is_some() && (splits || edit.protects != Protected::SplitSections)
        };
        Self {
            script_edits: unused.script_edits.iter().filter(is_needed).cloned().collect(),
            avoidable: unused.avoidable().map(|item| item.size).sum(),
            savings: by_region(|saving| saving.freed),
            stuck: by_region(|saving| saving.stuck),
            lines_to_add,
            groups: groups(&unused.items),
            items: unused.items,
            flags: unused.flags,
            undefined: unused.undefined,
        }
    }

    /// The first `limit` items, and the number and size of the rest if there are more.
    pub fn head(&self, limit: usize) -> (&[UnusedItem], Option<(usize, Size)>) {
        let (shown, rest) = self.items.split_at(self.items.len().min(limit));
        (shown, rest.first().map(|_| (rest.len(), rest.iter().map(|item| item.size).sum())))
    }
}

pub(crate) fn fill(
    report: &mut ImageReport,
    layout: &Layout,
    inputs: &Inputs,
    request: GraphRequest,
) -> Result<(), Problem> {
    request.with_graph(layout, inputs, |Built { graph, objects, unseen_objects }| {
        let mut unused = Unused::of_image(graph, objects);
        let has_removable =
            unused.items.iter().any(|item| item.verdict == UnusedVerdict::Removable);
        if has_removable && unseen_objects > 0 && layout.elf.linker == Linker::Gnu {
            report.caveats.push(
                "some objects that the map names were not found, and under GNU ld only they show \
                 a `retain` attribute; if the project uses it, give them too"
                    .into(),
            );
        }
        unused.name_files(graph, inputs.project);
        report.unused = Some(UnusedReport::new(unused));
    })
}

/// The report on `request`'s objects, with no linked image.
pub fn unused_in_objects(inputs: &Inputs, request: GraphRequest) -> Result<Checked, Problem> {
    let objects = request.parse_objects()?;
    let Some(first) = objects.first() else {
        return Err(Problem::new(format!("`{}` holds no object", inputs.elf_path.display())));
    };
    let unused = Unused::of_objects(&objects, inputs.script, &Conventions::new(Convention::NONE))
        .map_err(unsupported)?;
    let row = |saving: &Saving| RegionRow { name: saving.region.clone(), ..RegionRow::default() };
    Ok(Checked::from(ImageReport {
        architecture: Some(first.object.architecture.to_string()),
        scripts: inputs.paths(),
        estimated: Some("the objects are not linked, so these are sums of sections"),
        regions: unused.savings.iter().map(row).collect(),
        unused: Some(UnusedReport::new(unused)),
        ..ImageReport::default()
    }))
}

fn groups(items: &[UnusedItem]) -> Vec<UnusedGroup> {
    let mut groups: Vec<UnusedGroup> = Vec::new();
    for item in items {
        let reason = item.reason.as_ref().map(Reason::in_general);
        match groups.iter_mut().find(|group| group.reason == reason) {
            Some(group) => (group.count, group.size) = (group.count + 1, group.size + item.size),
            None => groups.push(UnusedGroup {
                verdict: item.verdict,
                reason,
                count: 1,
                size: item.size,
            }),
        }
    }
    groups.sort_by_key(|group| (group.verdict, std::cmp::Reverse(group.size)));
    groups
}

impl BuildLines {
    /// The three only work together, so once one is missing the unknown ones are added too.
    /// Under LTO they are not: the compiler drops dead code by itself, and they can cost bytes.
    fn of(Unused { flags, undefined, needs_start_stop_flag, .. }: &Unused) -> Option<Self> {
        let is_missing = |flag| flags.status(flag) == FlagStatus::Missing;
        if !Flag::ALL.into_iter().any(is_missing) && undefined.is_empty() {
            return None;
        }
        let is_needed = |flag: &Flag| flags.status(*flag) != FlagStatus::Present;
        let compile = [Flag::FunctionSections, Flag::DataSections].into_iter().filter(is_needed);
        let compile = compile.filter(|&flag| !flags.lto || is_missing(flag));
        let compile = compile.map(|flag| flag.to_string()).collect::<Vec<_>>().join(" ");
        let (mut make, mut cmake) = (Vec::new(), Vec::new());
        if !compile.is_empty() {
            make.extend(["CFLAGS", "CXXFLAGS"].map(|variable| format!("{variable} += {compile}")));
            cmake.push(format!("add_compile_options({compile})"));
        }
        if is_needed(&Flag::GcSections) {
            let tables = if *needs_start_stop_flag { ",-z,nostart-stop-gc" } else { "" };
            make.push(format!("LDFLAGS += {}{tables}", Flag::GcSections));
            cmake.push(format!("add_link_options({}{tables})", Flag::GcSections));
        }
        Some(Self { make, cmake, splits_sections: !compile.is_empty() })
    }
}

fn as_map<S: Serializer>(sizes: &[(String, Size)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(sizes.iter().map(|(region, size)| (region, size)))
}
