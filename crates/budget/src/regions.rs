//! Joins the regions of a script with what budgets.toml says of them.

use size_check_analysis::{
    Because, Conventions, FoundFiles, Image, Inferred, Kind, Layout, Link, Region, RegionId,
    StandIn,
};
use size_check_base::{AddressRange, Problem, ShowPath, did_you_mean};
use size_check_elf::Elf;
use size_check_linker::{Attributes, Script};

use crate::Figures;
use crate::config::{ImageConfig, RegionConfig};
use crate::stated_names::StatedNames;

/// Lays `elf` out in its regions, and lends it to `inspect` with its figures.
pub fn with_image<T>(
    elf: &Elf,
    link: Link,
    config: &ImageConfig,
    inspect: impl FnOnce(&Image, Figures) -> T,
) -> Result<T, Vec<Problem>> {
    let Regions { regions, budgets } = Regions::resolve(&link, config)?;
    let stated = StatedNames::of(&config.symbols);
    let found = FoundFiles::default();
    let image = Image::new(elf, link, regions, Conventions::new(stated.convention()), &found);
    require_declared_regions(image.layout())?;
    Ok(inspect(&image, Figures::new(&image, config, &budgets)))
}

/// The regions of a script, with no ELF.
pub fn regions_of_script(link: &Link, config: &ImageConfig) -> Result<Vec<Region>, Vec<Problem>> {
    let Regions { mut regions, .. } = Regions::resolve(link, config)?;
    if regions.is_empty() {
        let paths: Vec<_> = link.paths().iter().map(|path| path.shown()).collect();
        let message = format!("`{}` declares no memory region", paths.join("`, `"));
        return Err(Problem::new(message)
            .help("give the script that has the MEMORY command")
            .into());
    }
    Kind::infer_from_script(&mut regions, link.script);
    Ok(regions)
}

struct Regions {
    pub regions: Vec<Region>,
    /// One for each region or, where there are none, for each of the two estimates.
    pub budgets: Vec<RegionConfig>,
}

impl Regions {
    pub fn resolve(link: &Link, config: &ImageConfig) -> Result<Self, Vec<Problem>> {
        let script = link.script;
        let mut regions = match link.map_regions {
            Some(map) if script.regions.is_empty() => Region::all_of(map)
                .into_iter()
                .map(|region| Region { span: None, ..region })
                .collect(),
            _ => Region::all_of(script),
        };
        for stated in &config.regions {
            if let Some((origin, length)) = stated.origin.zip(stated.length)
                && matching(&region_names(&regions), script, &stated.name).is_empty()
            {
                regions.push(Region {
                    name: stated.name.clone(),
                    range: AddressRange::new(origin, length),
                    attributes: Attributes::default(),
                    kind: None,
                    span: None,
                });
            }
        }

        let names = if regions.is_empty() {
            StandIn::ALL.map(StandIn::name).to_vec()
        } else {
            region_names(&regions)
        };
        let mut budgets = vec![RegionConfig::default(); names.len()];
        let mut problems = Vec::new();
        for stated in &config.regions {
            let is_half_declared = stated.origin.is_some() != stated.length.is_some()
                && (regions.is_empty() || matching(&names, script, &stated.name).is_empty());
            let at = |problem: Problem| problem.at(stated.place.excerpt());
            match find(&names, script, &stated.name) {
                _ if is_half_declared => {
                    let message = format!(
                        "no script declares region `{}`, so it needs both `origin` and `length`",
                        stated.name
                    );
                    problems.push(at(Problem::new(message)));
                }
                Err(problem) => problems.push(at(problem)),
                // The command line overrides budgets.toml.
                Ok(RegionId(index))
                    if !budgets[index].name.is_empty() && !stated.place.is_typed() =>
                {
                    let message = format!(
                        "`{}` and `{}` are the same region",
                        budgets[index].name, stated.name
                    );
                    problems.push(at(Problem::new(message).help("keep one entry for it")));
                }
                Ok(RegionId(index)) => budgets[index] = stated.clone().over(&budgets[index]),
            }
        }
        if regions.is_empty() {
            problems.extend(budgets.iter().flat_map(needs_a_length));
        }
        for (region, stated) in regions.iter_mut().zip(&budgets) {
            let origin = stated.origin.unwrap_or(region.range.start);
            region.range = AddressRange::new(origin, stated.length.unwrap_or(region.range.size()));
            region.kind = stated.kind.map(|value| Inferred { value, because: Because::Stated });
        }
        if problems.is_empty() { Ok(Self { regions, budgets }) } else { Err(problems) }
    }
}

pub(crate) fn region_names(regions: &[Region]) -> Vec<&str> {
    regions.iter().map(|region| region.name.as_str()).collect()
}

/// The region that the user means by `typed`.
pub(crate) fn find(names: &[&str], script: &Script, typed: &str) -> Result<RegionId, Problem> {
    match matching(names, script, typed)[..] {
        [index] => Ok(RegionId(index)),
        [] => Err(Problem::new(format!("there is no region `{typed}`"))
            .help(did_you_mean(typed, names.iter().copied()))),
        [first, second, ..] => {
            let message =
                format!("`{typed}` could be region `{}` or `{}`", names[first], names[second]);
            Err(Problem::new(message).help("write it in the script's letter case"))
        }
    }
}

fn matching(names: &[&str], script: &Script, typed: &str) -> Vec<usize> {
    match names.iter().position(|&name| name == typed).or_else(|| script.region_index(typed)) {
        Some(index) => vec![index],
        None => {
            (0..names.len()).filter(|&index| names[index].eq_ignore_ascii_case(typed)).collect()
        }
    }
}

/// Refuses each budget on an estimate that needs a length: a share, or `min-free`.
fn needs_a_length(budget: &RegionConfig) -> impl Iterator<Item = Problem> {
    let shares = [&budget.max, &budget.warn, &budget.max_growth]
        .into_iter()
        .flatten()
        .filter(|amount| amount.value.of(None).is_none());
    let message = format!("this budget needs the length of `{}`, which is not known", budget.name);
    let help = "give the linker script, declare the region with `origin` and `length`, or set \
                `max` in bytes";
    let problem = Problem::new(message).help(help);
    shares.chain(&budget.min_free).map(move |amount| problem.clone().at(amount.excerpt()))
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
        return Err(Problem::new(message).at(script.excerpt(name.span)).help(help));
    }
    match script.files.first() {
        Some(file)
            if !layout.has_regions() && !script.replaces_default_layout && !layout.is_hosted =>
        {
            Err(Problem::new(format!("`{}` declares no memory region", file.path.shown()))
                .help(help))
        }
        _ => Ok(()),
    }
}
