//! Symbol rows in little room. Many boards built from one source share nearly all of their names.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use size_check_analysis::Row;

use crate::layout::escape::printable;

/// Every name of a report, once. They are numbered from 1, so that 0 can stand for none.
#[derive(Default)]
pub(super) struct Names<'a> {
    numbers: HashMap<Cow<'a, str>, u64>,
}

impl<'a> Names<'a> {
    fn number(&mut self, name: impl Into<Cow<'a, str>>) -> u64 {
        let next = self.numbers.len() as u64 + 1;
        *self.numbers.entry(name.into()).or_insert(next)
    }

    pub fn to_json(&self) -> Value {
        let mut names = vec![Value::Null; self.numbers.len() + 1];
        for (name, &number) in &self.numbers {
            names[number as usize] = printable(name).into();
        }
        names.into()
    }
}

/// Six numbers for each row: name, section, file, library, size and previous size.
pub(super) fn pack<'a>(rows: &'a [Row], is_compared: bool, names: &mut Names<'a>) -> Vec<u64> {
    let rows = rows.iter().flat_map(|row| {
        let name = names.number(row.name.to_string());
        let [section, file, library] = [&row.section, &row.file, &row.library]
            .map(|place| place.as_deref().map_or(0, |place| names.number(place)));
        [
            name,
            section,
            file,
            library,
            row.size.0,
            if is_compared { row.previous.0 } else { row.size.0 },
        ]
    });
    rows.collect()
}
