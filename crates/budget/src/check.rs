//! Measures one image and runs its rules.

use size_check_analysis::{Convention, Conventions, Kind, Layout};
use size_check_elf::Elf;
use size_check_linker::Script;

use crate::config::{ImageConfig, Place, Stated, SymbolNames};
use crate::regions::{self, Regions};
use crate::rules::{self, Footprint, Subject};
use crate::{ImageReport, Listing, Problem, View};

/// What the linker was given, and what it wrote beside the ELF.
pub struct Inputs<'a> {
    /// The scripts, or the map file where that is all; empty if there is neither.
    pub script: &'a Script,
    /// A map file given beside the scripts.
    pub map: Option<&'a Script>,
}

/// An image's report before [`crate::conclude`]. It borrows nothing from the ELF, which the next
/// image's build may overwrite.
#[derive(Default)]
pub struct Checked {
    pub report: ImageReport,
    pub(crate) footprint: Option<Footprint>,
    /// The `place` entries that match something in it.
    pub(crate) matched_placements: Vec<Place>,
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
    view: View,
) -> Result<Checked, Vec<Problem>> {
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
    if view == View::Gate {
        let subject = Subject {
            layout: &layout,
            config,
            budgets: &budgets,
            report: &checked.report,
            map: inputs.map,
        };
        let mut results = rules::run(&subject);
        results.problems.extend(missing_symbols(elf, &config.symbols));
        checked.report.findings = results.findings;
        checked.report.problems = results.problems;
        checked.matched_placements = results.matched_placements;
        checked.footprint = Some(Footprint::of(&layout));
    }
    Ok(checked)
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

impl Inputs<'_> {
    fn paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for file in self.script.files.iter().chain(self.map.iter().flat_map(|map| &map.files)) {
            let path = file.path.display().to_string();
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }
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

/// The user's row of the conventions, in the shape that the table has.
struct StatedNames<'a> {
    single: [Option<&'a str>; 4],
    pairs: [Option<[&'a str; 2]>; 2],
}

impl<'a> StatedNames<'a> {
    fn of(names: &'a SymbolNames) -> Self {
        let text = |name: &'a Stated<String>| name.value.as_str();
        Self {
            single: names.single().map(|name| name.map(text)),
            pairs: [&names.data, &names.bss].map(|pair| Some(pair.as_ref()?.each_ref().map(text))),
        }
    }

    fn convention(&self) -> Convention<'_> {
        let [data_load, stack_top, min_stack, vector_symbols] =
            self.single.each_ref().map(Option::as_slice);
        let [data, bss] = self.pairs.each_ref().map(Option::as_slice);
        Convention {
            data_load,
            data,
            bss,
            stack_top,
            min_stack,
            vector_symbols,
            ..Convention::NONE
        }
    }
}

fn missing_symbols(elf: &Elf, names: &SymbolNames) -> Vec<Problem> {
    let pairs = [&names.data, &names.bss].into_iter().flatten().flatten();
    let is_table = |name: &Stated<String>| {
        names.vector_table.as_ref().is_some_and(|table| table.value == name.value)
            && elf.symbols().any(|symbol| symbol.is_named(&name.value))
    };
    let stated = names.single().into_iter().flatten().chain(pairs);
    let missing = stated.filter(|name| elf.label(&name.value).is_none() && !is_table(name));
    let problem = |name: &Stated<String>| {
        let help = if elf.is_stripped() {
            rules::STRIPPED_HELP
        } else {
            "name a symbol that the linker script assigns"
        };
        Problem::new(format!("the ELF has no linker symbol `{}`", name.value))
            .at(name.excerpt())
            .help(help)
    };
    missing.map(problem).collect()
}
