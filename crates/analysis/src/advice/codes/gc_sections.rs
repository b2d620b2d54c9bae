//! `gc-sections`: code and data that nothing reaches, and that a missing flag keeps.

use size_check_base::{AddressRange, count};

use crate::advice::evidence::Evidence;
use crate::advice::proposal::Proposal;
use crate::advice::removal::PartId;
use crate::reach::{Flag, FlagStatus};

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    let (unused, pieces) = (&evidence.unused, &evidence.graph.pieces);
    let Some((compile, link)) = unused.flags_to_add() else { return Vec::new() };
    let is_collected = unused.flags.status(Flag::GcSections) == FlagStatus::Present;
    let avoidable: Vec<_> =
        unused.avoidable().filter_map(|item| pieces.at(item.address?)).collect();
    let mut is_avoidable = vec![false; evidence.parts().len()];
    avoidable.iter().for_each(|(node, _)| is_avoidable[node.index()] = true);
    let goes = pieces.nodes().filter(|&(node, piece)| match piece.is_item() {
        true => is_avoidable[node.index()],
        // What a linker that collects has kept for no reason that is seen, it will keep again.
        false => {
            !unused.stays[node.index()]
                && (!is_collected || is_referred_to(evidence, PartId::of(node)))
        }
    });
    let ranges =
        goes.map(|(_, it)| (it.section, AddressRange::new(it.range.start, it.footprint())));

    let edits = unused.script_edits.len();
    let step = (edits > 0).then(|| {
        format!(
            "make the {} that `size-check unused` shows for the linker script",
            count(edits, "edit")
        )
    });
    let own = avoidable.iter().map(|&(node, piece)| (PartId::of(node), piece));
    let own = own.filter(|&(part, _)| evidence.is_own(part));
    let message = format!("let the linker drop {}", count(avoidable.len(), "unused symbol"));
    let proposal = Proposal::new(
        message,
        evidence.toolchain.add_flags(&compile, &link).after(step),
    )
    .frees(evidence.freed(ranges))
    .at(own.map(|(part, piece)| evidence.definition(part).size(piece.range.size())))
    .gives_up(
        "whatever only a debugger or another image uses, unless the script has `KEEP` for it",
    );
    vec![proposal]
}

fn is_referred_to(evidence: &Evidence, part: PartId) -> bool {
    !evidence.parts().links_to(part).is_empty()
}
