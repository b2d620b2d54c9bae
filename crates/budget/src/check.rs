//! Measures one image and runs its rules.

use std::sync::Arc;

use size_check_analysis::{Attribution, Breakdown, By, Conventions, Depth, Kind, Layout};
use size_check_elf::Elf;

use crate::config::{ImageConfig, Member, Place};
use crate::regions::{self, Regions};
use crate::rules::{self, Footprint, Subject};
use crate::stated_names::{StatedNames, missing_symbols};
use crate::{
    GraphRequest, ImageReport, Inputs, Listing, Older, Problem, View, groups, memory_map, owners,
    unused, why,
};

/// What a run wants to know of an image.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub view: View,
    pub older: Older<'a>,
    /// Every symbol, for a format that shows them. It does without an unusable map or DWARF.
    pub symbols: Option<Depth>,
    /// All that a baseline keeps.
    pub is_saved: bool,
    pub graph: GraphRequest<'a>,
}

/// An image's report before [`crate::conclude`]. It borrows nothing from the ELF, which the next
/// image's build may overwrite.
#[derive(Default)]
pub struct Checked {
    pub report: ImageReport,
    pub(crate) footprint: Option<Footprint>,
    /// The `place` entries and group patterns that match something in it.
    pub(crate) matched_patterns: Vec<Place>,
}

impl Checked {
    pub fn failed(problems: Vec<Problem>) -> Self {
        ImageReport { problems, ..ImageReport::default() }.into()
    }
}

impl From<ImageReport> for Checked {
    fn from(report: ImageReport) -> Self {
        Self { report, ..Self::default() }
    }
}

pub fn check(
    elf: &Elf,
    inputs: &Inputs,
    config: &ImageConfig,
    request: Request,
) -> Result<Checked, Vec<Problem>> {
    let view = request.view;
    let Regions { regions, budgets } = Regions::resolve(inputs, config)?;
    let stated = StatedNames::of(&config.symbols);
    let layout = Layout::new(elf, inputs.script, regions, Conventions::new(stated.convention()));
    require_declared_regions(&layout)?;

    let bin_size = elf.flat_binary().size();
    let max_bin = config.max_bin.as_ref().map(|max| max.value);
    let (bin_left, bin_over) = regions::margin(bin_size, max_bin);
    let mut checked = Checked::from(ImageReport {
        architecture: Some(elf.architecture.to_string()),
        linker: Some(elf.linker.to_string()),
        hosted: Some(layout.is_hosted),
        scripts: inputs.paths(),
        estimated: if !elf.has_section_headers {
            Some("the ELF has no section headers, so these come from its LOAD segments")
        } else {
            layout
                .regions
                .is_empty()
                .then_some("no memory regions are known, so these are sums of sections")
        },
        bin_size: Some(bin_size),
        max_bin,
        bin_left,
        bin_over,
        regions: regions::rows(&layout, &budgets),
        listing: (view == View::Sections).then(|| Listing::of(&layout)),
        ..ImageReport::default()
    });
    if request.symbols.is_some() {
        memory_map::fill(&mut checked.report.regions, &layout);
    }
    if let Err(problem) = add_owners(&mut checked, &layout, inputs, config, request) {
        checked.report.problems.push(problem);
    }
    let followed = match view {
        View::Unused => unused::fill(&mut checked.report, &layout, inputs, request.graph),
        View::Why => why::fill(&mut checked.report, &layout, inputs, request.graph),
        _ => Ok(()),
    };
    checked.report.problems.extend(followed.err());
    if view == View::Gate {
        let subject = Subject {
            layout: &layout,
            config,
            budgets: &budgets,
            report: &checked.report,
            inputs,
            graph: request.graph,
            older: request.older,
            stripped: Default::default(),
        };
        let mut results = rules::run(&subject);
        results.problems.extend(missing_symbols(elf, &config.symbols));
        checked.report.findings = results.findings;
        checked.report.problems.extend(results.problems);
        checked.matched_patterns.extend(results.matched_placements);
        checked.footprint = Some(Footprint::of(&layout, config));
    }
    Ok(checked)
}

/// What a baseline would keep of `elf`.
pub fn measure(
    elf: &Elf,
    inputs: &Inputs,
    config: &ImageConfig,
) -> Result<Breakdown, Vec<Problem>> {
    let Regions { regions, .. } = Regions::resolve(inputs, config)?;
    let stated = StatedNames::of(&config.symbols);
    let layout = Layout::new(elf, inputs.script, regions, Conventions::new(stated.convention()));
    Ok(Breakdown::new(&layout, &inputs.attribute(&layout, Depth::Files)?))
}

/// Attributes the image's bytes, as deeply as anything needs, and not at all if nothing does.
fn add_owners(
    checked: &mut Checked,
    layout: &Layout,
    inputs: &Inputs,
    config: &ImageConfig,
    request: Request,
) -> Result<(), Problem> {
    let Request { view, older, .. } = request;
    let groups = if view == View::Gate { &config.groups[..] } else { &[] };
    let members = groups.iter().flat_map(|group| &group.members).map(|member| match member.value {
        Member::Symbol(_) => Depth::Symbols,
        Member::File(_) | Member::Library(_) => Depth::Files,
    });
    let required = members.max().max(match view {
        _ if request.is_saved || older.build().is_some() => Some(Depth::Files),
        View::Top(By::Symbol | By::Section) => Some(Depth::Symbols),
        View::Top(By::File | By::Library) | View::Diff(_) => Some(Depth::Files),
        _ => None,
    });
    let report = &mut checked.report;
    let is_over = view == View::Gate && report.regions.iter().any(|row| row.over.is_some());
    let wanted = request.symbols.max(is_over.then_some(Depth::Symbols));
    report.change = older.change();
    let Some(depth) = required.max(wanted) else { return Ok(()) };

    // A diff is between like and like.
    let ignores_map =
        matches!(view, View::Diff(_)) && older.build().is_some_and(|old| !old.evidence.map);
    let inputs = &Inputs { map_file: inputs.map_file.filter(|_| !ignores_map), ..*inputs };
    let (attribution, passed_over) = attribute(layout, inputs, depth, required)?;
    let contents = Arc::new(Breakdown::new(layout, &attribution));
    owners::fill(report, contents.clone(), older, view, wanted.is_some())?;
    report.caveats.extend(passed_over);
    report.caveats.extend(groups::caveats(groups, &attribution));
    let older = older.build().filter(|_| !groups.is_empty());
    let older = older.map(|old| owners::with_todays_names(old, &contents, report));
    let demangled = &mut groups::Demangled::new(layout, groups);
    for group in groups {
        match groups::measure(
            group,
            layout,
            &report.regions,
            &contents,
            older.as_deref(),
            demangled,
        ) {
            Ok(measured) => {
                report.groups.extend(measured.rows);
                checked.matched_patterns.extend(measured.matched);
            }
            Err(problem) => report.problems.push(problem),
        }
    }
    Ok(())
}

/// Does without an unusable map or DWARF where `required` allows it, and then says so.
fn attribute(
    layout: &Layout,
    inputs: &Inputs,
    depth: Depth,
    required: Option<Depth>,
) -> Result<(Attribution, Option<String>), Problem> {
    let problem = match inputs.attribute(layout, depth) {
        Ok(attribution) => return Ok((attribution, None)),
        Err(problem) => problem,
    };
    let no_map = &Inputs { map_file: None, ..*inputs };
    let may_skip_dwarf = depth > required.unwrap_or(Depth::Symbols);
    let may_skip_map = required.is_none() && inputs.map_file.is_some();
    let fallbacks = [
        (may_skip_dwarf, inputs, Depth::Symbols, "the DWARF"),
        (may_skip_map, no_map, depth, "the map file"),
        (may_skip_dwarf && may_skip_map, no_map, Depth::Symbols, "the map file and the DWARF"),
    ];
    let allowed = fallbacks.into_iter().filter(|&(is_allowed, ..)| is_allowed);
    let mut usable = allowed.filter_map(|(_, inputs, depth, what)| {
        let caveat = format!("{what} could not be used; `size-check top --by file` says why");
        Some((inputs.attribute(layout, depth).ok()?, Some(caveat)))
    });
    usable.next().ok_or(problem)
}

/// The regions of a script, with no ELF.
pub fn list_regions(inputs: &Inputs, config: &ImageConfig) -> Result<Checked, Vec<Problem>> {
    let Regions { mut regions, .. } = Regions::resolve(inputs, config)?;
    if regions.is_empty() {
        let message = format!("`{}` declares no memory region", inputs.paths().join("`, `"));
        return Err(Problem::new(message)
            .help("give the script that has the MEMORY command")
            .into());
    }
    Kind::infer_from_script(&mut regions, inputs.script);
    let regions = regions.iter().map(regions::bare_row).collect();
    Ok(ImageReport { scripts: inputs.paths(), regions, ..ImageReport::default() }.into())
}

/// Refuses a script that lacks its MEMORY half: the image would pass with no region checked.
fn require_declared_regions(layout: &Layout) -> Result<(), Problem> {
    let script = layout.script;
    let help = "give the script that has the MEMORY command as well, or declare the regions in budgets.toml";
    let rules = layout
        .placed
        .iter()
        .filter(|placed| !placed.occupied.is_empty())
        .filter_map(|placed| placed.rule);
    let mut names = rules.flat_map(|rule| [&rule.region, &rule.load_region]).flatten();
    if let Some(name) = names.find(|name| layout.region_named(&name.text).is_none()) {
        let message =
            format!("the script places a section in region `{}`, which is not declared", name.text);
        return Err(Problem::new(message).at(Some(script.excerpt(name.span))).help(help));
    }
    match script.files.first() {
        Some(file)
            if layout.regions.is_empty()
                && !script.replaces_default_layout
                && !layout.is_hosted =>
        {
            Err(Problem::new(format!("`{}` declares no memory region", file.path.display()))
                .help(help))
        }
        _ => Ok(()),
    }
}
