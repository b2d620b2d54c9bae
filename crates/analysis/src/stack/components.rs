//! Strongly connected components, by Tarjan's algorithm with a stack of its own.

/// Each component follows all that it leads to, and has its nodes in the order in which the search
/// left them.
#[derive(Default)]
pub(super) struct Components {
    pub nodes: Vec<usize>,
    /// Where each component starts among `nodes`, and where the last one ends.
    bounds: Vec<usize>,
}

impl Components {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[usize]> {
        self.bounds.windows(2).map(|bounds| &self.nodes[bounds[0]..bounds[1]])
    }
}

/// The search starts from `roots`, and finds only what they reach.
pub(super) fn components<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Components {
    const DONE: usize = usize::MAX;
    // The number of each node in the order of entry, and the lowest that it is known to reach.
    let (mut lowest, mut entered) = (vec![0; count], 0);
    let (mut nodes, mut bounds) = (Vec::with_capacity(count), Vec::with_capacity(count + 1));
    let (mut left, mut path) = (Vec::new(), Vec::with_capacity(count.min(64)));
    bounds.push(0);
    for root in roots {
        let mut next = Some(root).filter(|&root| lowest[root] == 0);
        loop {
            if let Some(node) = next.take() {
                entered += 1;
                lowest[node] = entered;
                path.push((node, entered, left.len(), successors(node)));
            }
            let Some((node, number, first, unseen)) = path.last_mut() else { break };
            let node = *node;
            match unseen.next() {
                Some(successor) if lowest[successor] == 0 => next = Some(successor),
                Some(successor) => lowest[node] = lowest[node].min(lowest[successor]),
                None => {
                    if lowest[node] == *number {
                        if *first < left.len() {
                            left[*first..].iter().for_each(|&member| lowest[member] = DONE);
                            nodes.extend(left.drain(*first..));
                        }
                        lowest[node] = DONE;
                        nodes.push(node);
                        bounds.push(nodes.len());
                    } else {
                        left.push(node);
                    }
                    path.pop();
                    if let Some(&(caller, ..)) = path.last() {
                        lowest[caller] = lowest[caller].min(lowest[node]);
                    }
                }
            }
        }
    }
    Components { nodes, bounds }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callees_come_first_and_a_cycle_is_one_component() {
        let edges: [&[usize]; 6] = [&[1, 4], &[2], &[3, 1], &[], &[3, 4], &[0]];
        let found = components(6, [0], |node| edges[node].iter().copied());
        assert_eq!(found.iter().collect::<Vec<_>>(), [vec![3], vec![2, 1], vec![4], vec![0]]);
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        const COUNT: usize = 300_000;
        assert_eq!(
            components(COUNT, [0], |node| [(node + 1) % COUNT].into_iter()).iter().count(),
            1
        );
    }
}
