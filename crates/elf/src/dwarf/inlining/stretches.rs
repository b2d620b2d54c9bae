//! Lays the nested instances and the line table over each other.

use std::collections::BinaryHeap;

use size_check_base::{Address, AddressRange};

use super::{Instance, InstanceId, Position, Stretch};

/// The rows of one sequence of a line table, lowest first.
pub(super) type Sequence = Vec<(AddressRange, Position)>;

pub(super) fn cut(instances: &[Instance], sequences: Vec<Sequence>) -> Vec<Stretch> {
    let rows = without_overlap(sequences);
    let (mut stretches, mut ahead) = (Vec::with_capacity(rows.len()), &rows[..]);
    for (mut rest, instance) in innermost(instances) {
        while !rest.is_empty() {
            while ahead.first().is_some_and(|(row, _)| row.end <= rest.start) {
                ahead = &ahead[1..];
            }
            let (end, position) = match ahead.first() {
                Some(&(row, position)) if row.start <= rest.start => (row.end, Some(position)),
                Some((row, _)) => (row.start, None),
                None => (rest.end, None),
            };
            let range = AddressRange { end: end.min(rest.end), ..rest };
            if instance.is_some() || position.is_some() {
                stretches.push(Stretch { range, instance, position });
            }
            rest.start = range.end;
        }
    }
    stretches
}

/// Several units may describe one template or folded function; the first is the copy that was kept.
fn without_overlap(mut sequences: Vec<Sequence>) -> Sequence {
    sequences.sort_by_key(|rows| rows.first().map(|(range, _)| range.start));
    let mut all: Sequence = Vec::with_capacity(sequences.iter().map(Vec::len).sum());
    for row in sequences.into_iter().flatten() {
        if all.last().is_none_or(|(last, _)| last.end <= row.0.start) {
            all.push(row);
        }
    }
    all
}

/// Gives each address to the latest instance that covers it, which is the one nested deepest.
/// The result tiles all addresses.
fn innermost(instances: &[Instance]) -> Vec<(AddressRange, Option<InstanceId>)> {
    let ranges = (0..).map(InstanceId).zip(instances);
    let ranges = ranges.flat_map(|(id, it)| it.ranges.iter().map(move |&range| (range, id)));
    let mut ranges: Vec<_> = ranges.collect();
    ranges.sort_unstable_by_key(|(range, _)| range.start);

    let mut found = Vec::with_capacity(ranges.len());
    let mut open: BinaryHeap<(InstanceId, Address)> = BinaryHeap::new();
    let mut reached = Address::new(0);
    for next in ranges.into_iter().map(Some).chain([None]) {
        let limit = next.map_or(Address::new(u64::MAX), |(range, _)| range.start);
        while let Some(&(id, end)) = open.peek().filter(|_| reached < limit) {
            if end <= reached {
                open.pop();
            } else {
                found.push((AddressRange { start: reached, end: end.min(limit) }, Some(id)));
                reached = end.min(limit);
            }
        }
        found.push((AddressRange { start: reached, end: limit }, None));
        reached = limit;
        open.extend(next.map(|(range, id)| (id, range.end)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FileId, FunctionId};

    fn range((start, end): (u64, u64)) -> AddressRange {
        AddressRange { start: Address::new(start), end: Address::new(end) }
    }

    #[test]
    fn the_deepest_instance_wins_and_lines_cut_it_further() {
        // The outer function's second range starts inside the inlined one.
        let ranges: [&[_]; 3] = [&[(10, 20), (20, 40)], &[(14, 24), (30, 34)], &[(14, 16)]];
        let instances = ranges.map(|ranges| Instance {
            function: FunctionId(0),
            ranges: ranges.iter().copied().map(range).collect(),
            caller: None,
            called_at: None,
        });
        let row = |span, file| (range(span), Position { file: FileId(file), line: None });
        let sequences = vec![
            vec![row((10, 12), 1), row((12, 32), 2)],
            vec![row((10, 32), 3)],
            vec![row((50, 52), 4)],
        ];
        let found = cut(&instances, sequences).into_iter();
        let found =
            found.map(|it| (it.range.end.value(), it.instance.map_or(9, |id| id.0), it.position));
        let found: Vec<_> = found.map(|(end, id, at)| (end, id, at.map(|at| at.file.0))).collect();
        let lined = [(14, 0), (16, 2), (20, 1), (24, 1), (30, 0), (32, 1)];
        let lined = lined.map(|(end, id)| (end, id, Some(2)));
        assert_eq!(
            found,
            [&[(12, 0, Some(1))], &lined[..], &[(34, 1, None), (40, 0, None), (52, 9, Some(4))]]
                .concat()
        );
    }
}
