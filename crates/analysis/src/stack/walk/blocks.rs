//! Joins the steps of a function into blocks, each of which is entered at its first step.

use std::ops::Range;

use super::super::components::{Components, components};
use super::graph::{ELSEWHERE, ENTRY, Graph, StepId};

/// The first two blocks are [`ENTRY`] and [`ELSEWHERE`].
pub(super) type BlockId = usize;

/// The buffers serve one function after the other.
#[derive(Default)]
pub(super) struct Blocks {
    /// The first step of each, and then the number of steps.
    starts: Vec<StepId>,
    /// By step, for those that start one.
    block_of: Vec<u32>,
    links: Vec<(BlockId, BlockId)>,
    pub predecessors: Lists,
    pub successors: Lists,
    loops: Components,
}

/// A list of blocks for each block.
#[derive(Default)]
pub(super) struct Lists {
    parts: Vec<Range<u32>>,
    all: Vec<BlockId>,
}

impl Lists {
    pub fn of(&self, block: BlockId) -> &[BlockId] {
        let Range { start, end } = self.parts[block];
        &self.all[start as usize..end as usize]
    }

    /// Each of the `pairs` adds its second to the list of its first, unless that ends with it.
    fn fill(
        &mut self,
        count: usize,
        pairs: impl ExactSizeIterator<Item = (BlockId, BlockId)> + Clone,
    ) {
        self.parts.clear();
        self.parts.resize(count, 0..0);
        self.all.resize(pairs.len(), 0);
        pairs.clone().for_each(|(owner, _)| self.parts[owner].end += 1);
        let mut next = 0;
        for part in &mut self.parts {
            (*part, next) = (next..next, next + part.end);
        }
        for (owner, block) in pairs {
            let Range { start, end } = &mut self.parts[owner];
            if start == end || self.all[*end as usize - 1] != block {
                self.all[*end as usize] = block;
                *end += 1;
            }
        }
    }
}

impl Blocks {
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn steps(&self, block: BlockId) -> Range<StepId> {
        self.starts[block]..self.starts[block + 1]
    }

    /// Each loop with those inside it, and each block that is in none, after all that lead to it.
    /// Within a loop too, a block follows its predecessors as far as it can.
    pub fn in_order(&self) -> impl Iterator<Item = impl Iterator<Item = BlockId> + Clone> {
        self.loops.iter().rev().map(|blocks| blocks.iter().rev().copied())
    }

    pub fn cut(&mut self, graph: &Graph) {
        let mut starts_block: Vec<_> =
            graph.is_run_into.iter().map(|it| !it).chain([true]).collect();
        for &(from, to) in &graph.edges {
            (starts_block[to], starts_block[from + 1]) = (true, true);
        }
        self.starts.clear();
        self.links.clear();
        self.block_of.resize(starts_block.len(), 0);
        for (step, _) in starts_block.iter().enumerate().filter(|(_, is_start)| **is_start) {
            let block = self.starts.len();
            if graph.is_run_into.get(step) == Some(&true) {
                self.links.push((block - 1, block));
            }
            self.block_of[step] = block as u32;
            self.starts.push(step);
        }
        let block_at = |step: StepId| self.block_of[step] as BlockId;
        self.links
            .extend(graph.edges.iter().map(|&(from, to)| (block_at(from + 1) - 1, block_at(to))));
        let (count, links) = (self.count(), self.links.iter().copied());
        self.successors.fill(count, links.clone());
        self.predecessors.fill(count, links.map(|(from, to)| (to, from)));
        let successors = |block| self.successors.of(block).iter().copied();
        self.loops = components(count, [ENTRY, ELSEWHERE], successors);
    }
}
