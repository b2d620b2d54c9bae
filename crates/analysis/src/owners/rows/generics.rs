//! Sums up the instances of each generic or template.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Row, RowName};

/// `symbols` has a row for each symbol. A sole instance keeps its whole name.
pub(super) fn sum(symbols: Vec<Row>) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    let mut firsts: HashMap<String, usize> = HashMap::new();
    for mut row in symbols {
        let generic = if let RowName::Symbol(name) = &row.name { name.of_generic() } else { None };
        row.instances = usize::from(generic.is_some() && !row.size.is_zero());
        match generic.map(|generic| firsts.entry(generic)) {
            Some(Entry::Occupied(first)) => {
                let sum = &mut rows[*first.get()];
                sum.name = RowName::Plain(first.key().as_str().into());
                sum.instances += row.instances;
                sum.absorb(row);
            }
            Some(Entry::Vacant(first)) => {
                first.insert(rows.len());
                rows.push(row);
            }
            None => rows.push(row),
        }
    }
    rows
}
