//! What a format that draws an image needs of it, beside the figures.

use size_check_analysis::reach::OutlineNode;
use size_check_analysis::{Depth, Image, MapUse, MemoryMap, Owner, Stretch};

#[derive(Default)]
pub struct Drawing {
    /// One for each region that the image has.
    pub maps: Vec<MemoryMap>,
    pub flat_binary: Vec<Stretch>,
    /// Each node with the owner of its symbol. Empty where references cannot be followed.
    pub references: Vec<(OutlineNode, Option<Owner>)>,
}

impl Drawing {
    pub fn of(image: &Image) -> Self {
        Self {
            maps: image.layout().memory_maps(),
            flat_binary: image.layout().flat_binary_map(),
            references: references(image).unwrap_or_default(),
        }
    }
}

fn references(image: &Image) -> Option<Vec<(OutlineNode, Option<Owner>)>> {
    let attribution = &image.owners(Depth::Files, MapUse::With).ok()?.attribution;
    let nodes = image.reach(MapUse::With).ok()?.outline();
    let nodes = nodes.into_iter().map(|node| {
        let owner = node.symbol.and_then(|(section, start)| attribution.owner_at(section, start));
        (node, owner.cloned())
    });
    Some(nodes.collect())
}
