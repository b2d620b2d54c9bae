//! Strongly connected components, by Tarjan's algorithm with a stack of its own.

/// Each component follows all that it leads to, and has its nodes in the order in which the search
/// left them. The search starts from `roots`, and finds only what they reach.
pub(super) fn components<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Vec<Vec<usize>> {
    const DONE: usize = usize::MAX;
    // The number of each node in the order of entry, and the lowest that it is known to reach.
    let (mut lowest, mut entered) = (vec![0; count], 0);
    let (mut found, mut left, mut path) = (Vec::new(), Vec::new(), Vec::new());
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
                    left.push(node);
                    if lowest[node] == *number {
                        let component = left.split_off(*first);
                        component.iter().for_each(|&member| lowest[member] = DONE);
                        found.push(component);
                    }
                    path.pop();
                    if let Some(&(caller, ..)) = path.last() {
                        lowest[caller] = lowest[caller].min(lowest[node]);
                    }
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callees_come_first_and_a_cycle_is_one_component() {
        let edges: [&[usize]; 6] = [&[1, 4], &[2], &[3, 1], &[], &[3, 4], &[0]];
        let found = components(6, [0], |node| edges[node].iter().copied());
        assert_eq!(found, [vec![3], vec![2, 1], vec![4], vec![0]]);
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        const COUNT: usize = 300_000;
        assert_eq!(components(COUNT, [0], |node| [(node + 1) % COUNT].into_iter()).len(), 1);
    }
}
