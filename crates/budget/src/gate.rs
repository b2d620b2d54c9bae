//! Holds one image against its budgets and the rules.

use size_check_analysis::{Depth, Image, Ledger, MapUse, Owners};
use size_check_base::Problem;

use crate::config::ImageConfig;
use crate::rules::{self, Footprint, Subject};
use crate::stack::{Measured, StackFigures};
use crate::stated_names::missing_symbols;
use crate::{Figures, Older, Remarks, Standing, Startup, Verdict, groups, savings};

/// In how much detail the owners of the bytes must be known.
#[derive(Clone, Copy, Default)]
pub struct OwnerNeeds {
    /// For a figure or a verdict. A damaged map or DWARF then stops the check.
    pub required: Option<Depth>,
    /// For a list that adds detail. A damaged map or DWARF then only gives a caveat.
    pub wanted: Option<Depth>,
}

/// The verdict is not final until [`crate::conclude`] has seen all images.
pub fn check(
    image: &Image,
    config: &ImageConfig,
    older: &Older,
    needs: OwnerNeeds,
    figures: &mut Figures,
    remarks: &mut Remarks,
) -> Verdict {
    // A baseline or a page that has every file's bytes has the stack too.
    let shows_stack = needs.required.max(needs.wanted) == Some(Depth::Files)
        || older.stack().is_some()
        || config.stack.budget().is_some();
    let stack = &Measured::of(image, config, shows_stack);
    let shown = stack.usage().filter(|_| shows_stack);
    figures.stack = shown.map(|usage| StackFigures::new(image, config, usage));

    let compares_owners = !config.groups.is_empty() || older.contents().is_some();
    let is_over = image.link().failure.is_some()
        || figures.regions.iter().any(|region| region.standing() == Standing::Over);
    let needs = OwnerNeeds {
        required: needs.required.max(compares_owners.then_some(Depth::Files)),
        wanted: needs.wanted.max(is_over.then_some(Depth::Symbols)),
    };
    older.label(figures);
    let mut matched = Vec::new();
    let mut add_owners = || {
        let Some(owners) = needs.find(image, &mut remarks.caveats)? else { return Ok(()) };
        figures.enter(match older.contents() {
            Some(older) => Ledger::against(older.clone(), owners.contents.clone())?,
            None => Ledger::alone(owners.contents.clone()),
        });
        figures.explain(Some(image));
        remarks.caveats.extend(figures.ledger.as_ref().and_then(Ledger::caveat));
        matched =
            groups::measure_all(config, image.layout(), &owners.attribution, figures, remarks);
        Ok(())
    };
    let failure = add_owners().err();
    remarks.problems.extend(failure);

    let mut results =
        rules::run(&Subject { image, layout: image.layout(), config, figures, older, stack });
    savings::suggest(&mut results.findings, image, config, figures);
    remarks.problems.extend(results.problems);
    remarks.problems.extend(missing_symbols(image.layout().elf, &config.symbols));
    matched.extend(results.matched_placements);
    matched.extend(config.stack.matched(stack.usage()));
    let run = (!rules::has_only_sizes(image)).then(|| image.startup()).flatten();
    let startup = run.map(|run| Startup::of(run, &results.findings));
    Verdict::provisional(results.findings, startup, Footprint::of(image.layout(), config), matched)
}

impl OwnerNeeds {
    /// The owners, or None if nothing needs them. A caveat says which input could not be used.
    pub fn find<'i>(
        self,
        image: &'i Image,
        caveats: &mut Vec<String>,
    ) -> Result<Option<&'i Owners>, Problem> {
        let Some(depth) = self.required.max(self.wanted) else { return Ok(None) };
        let problem = match image.owners(depth, MapUse::With) {
            Ok(owners) => return Ok(Some(owners)),
            Err(problem) => problem,
        };
        let may_skip_dwarf = depth > self.required.unwrap_or(Depth::Symbols);
        let may_skip_map = self.required.is_none() && image.link().map_file.is_some();
        let fallbacks = [
            (may_skip_dwarf, Depth::Symbols, MapUse::With, "the DWARF"),
            (may_skip_map, depth, MapUse::Without, "the map file"),
            (
                may_skip_dwarf && may_skip_map,
                Depth::Symbols,
                MapUse::Without,
                "the map file and the DWARF",
            ),
        ];
        let allowed = fallbacks.into_iter().filter(|&(is_allowed, ..)| is_allowed);
        let mut usable = allowed
            .filter_map(|(_, depth, map, what)| Some((image.owners(depth, map).ok()?, what)));
        let (owners, what) = usable.next().ok_or(problem)?;
        caveats.push(format!("{what} could not be used; `size-check top --by file` says why"));
        Ok(Some(owners))
    }
}
