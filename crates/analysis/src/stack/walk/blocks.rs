//! Joins the steps of a function into blocks, each of which is entered at its first step.

use std::ops::Range;

use super::graph::{ELSEWHERE, ENTRY, Graph, StepId};

#[derive(Default)]
pub(super) struct Block {
    pub steps: Range<StepId>,
    pub predecessors: Vec<usize>,
    pub successors: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Blocks {
    /// Those past `count` are left from a larger function, and kept for their buffers.
    pool: Vec<Block>,
    count: usize,
    /// Each follows its predecessors, but for loops.
    pub order: Vec<usize>,
}

impl Blocks {
    /// The first two are [`ENTRY`] and [`ELSEWHERE`].
    pub fn all(&self) -> &[Block] {
        &self.pool[..self.count]
    }

    pub fn cut(&mut self, graph: &Graph) {
        let count = graph.code.steps.len();
        let (mut starts_block, mut is_entered) = (vec![false; count + 1], vec![false; count + 1]);
        for &(from, to) in &graph.edges {
            if to == from + 1 && from > ELSEWHERE {
                is_entered[to] = true;
            } else {
                (starts_block[to], starts_block[from + 1]) = (true, true);
            }
        }
        self.count = 0;
        let block_of_step = |step: StepId| {
            if !is_entered[step] || starts_block[step] {
                self.open(step);
            }
            self.pool[self.count - 1].steps.end += 1;
            self.count - 1
        };
        let block_of: Vec<_> = (0..count).map(block_of_step).collect();
        let blocks = &mut self.pool;
        for &(from, to) in &graph.edges {
            let (source, target) = (block_of[from], block_of[to]);
            if blocks[target].steps.start == to
                && blocks[target].predecessors.last() != Some(&source)
            {
                blocks[source].successors.push(target);
                blocks[target].predecessors.push(source);
            }
        }
        self.put_in_order();
    }

    fn open(&mut self, first: StepId) {
        if self.count == self.pool.len() {
            self.pool.push(Block::default());
        }
        let block = &mut self.pool[self.count];
        block.steps = first..first;
        block.predecessors.clear();
        block.successors.clear();
        self.count += 1;
    }

    fn put_in_order(&mut self) {
        self.order.clear();
        let (mut path, mut is_seen) = (vec![(ELSEWHERE, 0), (ENTRY, 0)], vec![false; self.count]);
        while let Some((block, next)) = path.last_mut() {
            match self.pool[*block].successors.get(std::mem::replace(next, *next + 1)) {
                Some(&successor) if !std::mem::replace(&mut is_seen[successor], true) => {
                    path.push((successor, 0));
                }
                Some(_) => {}
                None => self.order.extend(path.pop().map(|(block, _)| block)),
            }
        }
        self.order.reverse();
    }
}
