//! `padding`: the filler that aligns functions, and that lies between variables.

use std::cmp::Reverse;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::Section;

use crate::advice::LEAST_SAVING;
use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Change, Proposal, Site};
use crate::advice::removal::PartId;
use crate::inputs::Input;
use crate::reach::Content;

/// What functions are aligned to with no flag, for the constants among their code.
const WORD: u64 = 4;
/// Less filler ahead of a variable is not worth a mention.
const LEAST_LISTED: Size = Size(16);

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    [between_functions(evidence), between_variables(evidence)].into_iter().flatten().collect()
}

fn between_functions(evidence: &Evidence) -> Option<Proposal> {
    let alignment_of = |producer: &str| {
        let flag = producer.rsplit(' ').find_map(|it| it.strip_prefix("-falign-functions="))?;
        flag.split(':').next()?.parse::<u64>().ok().filter(|&bytes| bytes > WORD)
    };
    let alignment = evidence.own_units().find_map(|unit| alignment_of(&unit.producer))?;
    let pairs = evidence.graph.pieces.all.windows(2);
    let ranges = pairs.filter_map(|pair| {
        let [before, function] = pair else { return None };
        let unit = evidence.graph.units.at(function.range.start);
        let is_aligned = function.content == Content::Function
            && before.section.id == function.section.id
            && before.padding.0 < alignment
            && unit.is_some_and(|unit| alignment_of(&unit.producer).is_some());
        let filler = Size(before.padding.0 / WORD * WORD);
        is_aligned.then(|| (before.section, AddressRange::new(before.range.end, filler)))
    });
    let help = format!(
        "remove `-falign-functions={alignment}` from the compiler's flags, and build afresh"
    );
    let proposal = Proposal::new(
        format!("stop aligning functions to {alignment} bytes"),
        Change::in_words(help),
    )
    .frees(evidence.freed(ranges))
    .gives_up("a cycle or two at each call, where the flash is read in wide lines");
    Some(proposal)
}

/// Lays each run of like input sections out again, the most aligned first.
fn between_variables(evidence: &Evidence) -> Option<Proposal> {
    let inputs = &evidence.graph.inputs;
    let (mut ranges, mut sites, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
    for section in &evidence.elf.sections {
        let inputs = &inputs.all[inputs.of_section(section.id)];
        for run in inputs.chunk_by(|a, b| kind_of(a) == kind_of(b)) {
            let Some(kind) = kind_of(&run[0]) else { continue };
            let gaps = run
                .windows(2)
                .map(|it| AddressRange { start: it[0].range.end, end: it[1].range.start });
            let mut left = saved_by_sorting(section, run);
            if left < LEAST_SAVING {
                continue;
            }
            kinds.push(kind);
            for gap in gaps {
                let size = gap.size().min(left);
                left = left - size;
                ranges.push((section, AddressRange::new(gap.start, size)));
                sites.extend(aligned_variable(evidence, gap));
            }
        }
    }
    kinds.sort_unstable();
    kinds.dedup();
    kinds.first()?;
    sites.sort_by_key(|site| Reverse(site.size));
    let lines = kinds.iter().map(|kind| format!("*(SORT_BY_ALIGNMENT({kind}.*))"));
    let help =
        "in the linker script, put this in place of the pattern that takes those sections now";
    let proposal =
        Proposal::new("sort variables by their alignment", Change::with_lines(help, lines))
            .frees(evidence.freed(ranges))
            .at(sites)
            .gives_up("the order of the variables, which a program should not count on");
    Some(proposal)
}

/// Only a section of one variable can be moved by itself.
fn kind_of(input: &Input) -> Option<&'static str> {
    let starts =
        |kind: &&str| input.name().strip_prefix(kind).is_some_and(|it| it.starts_with('.'));
    [".bss", ".data", ".rodata"].into_iter().find(starts).filter(|_| !input.holds_merged_strings())
}

fn saved_by_sorting(section: &Section, run: &[Input]) -> Size {
    let (start, end) = (run[0].range.start, run[run.len() - 1].range.end);
    let mut sorted = Vec::with_capacity(run.len());
    let mut reached = start;
    for input in run {
        // A map of GNU ld has no alignments. The filler ahead shows the least that one can be.
        let (size, gap) = (input.range.size().0, (input.range.start - reached).0);
        let by_size =
            (1 << size.trailing_zeros().min(2)).min(input.range.start.natural_alignment().0);
        let by_gap = if gap == 0 { 1 } else { (gap + 1).next_power_of_two() };
        if by_gap > section.alignment.0 {
            return Size::ZERO;
        }
        // The first has no filler to tell by, and may be what the section is aligned for.
        let alignment = match by_gap > 8 || (sorted.is_empty() && section.alignment.0 > 8) {
            true => input.range.start.natural_alignment().min(section.alignment).0,
            false => by_size.max(by_gap),
        };
        sorted.push((alignment.max(1), size));
        reached = input.range.end;
    }
    sorted.sort_by_key(|&(alignment, _)| Reverse(alignment));
    let place = |at: u128, &(alignment, size): &(u64, u64)| {
        at.next_multiple_of(alignment.into()) + u128::from(size)
    };
    let sorted_end = sorted.iter().fold(u128::from(start.value()), place);
    end - Address::new(sorted_end.try_into().unwrap_or(u64::MAX)).min(end)
}

fn aligned_variable(evidence: &Evidence, gap: AddressRange) -> Option<Site> {
    let node = evidence.graph.pieces.node_at(gap.end).filter(|_| gap.size() >= LEAST_LISTED)?;
    let site = evidence.definition(PartId::of(node));
    Some(site.size(gap.size()).detail("has filler ahead of it"))
}
