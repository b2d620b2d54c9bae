//! Opens the rows of variables, to show their fields.

use std::collections::{BTreeMap, HashMap, HashSet};

use size_check_base::Size;
use size_check_elf::Error;

use super::parts::largest_first;
use super::{Row, RowName};
use crate::layout::Layout;
use crate::names::with_plain_tasks;
use crate::owners::{Attribution, Content};

/// Replaces the row of each variable that has fields by a row for each of those.
pub fn open_variables(
    layout: &Layout,
    attribution: &Attribution,
    regions: &mut [Vec<Row>],
) -> Result<(), Error> {
    let listed: HashSet<_> = regions.iter().flatten().map(|row| row.name.clone()).collect();
    let definitions = layout.elf.debug_info()?.definitions.iter().rev();
    let definitions: HashMap<_, _> = definitions.map(|it| (it.address, it)).collect();
    let pieces = layout.placed.iter().flat_map(|placed| attribution.pieces(placed.section.id));
    let (names, variables): (Vec<_>, Vec<_>) = pieces
        .filter_map(|piece| {
            let Content::Symbol(name) = &piece.owner.content else { return None };
            let name = Some(RowName::Symbol(name.clone())).filter(|it| listed.contains(it))?;
            Some((name, (*definitions.get(&piece.range.start)?, piece.range.size())))
        })
        .unzip();

    let shown: Vec<_> = names.iter().map(RowName::to_string).collect();
    let is_task_of_pool = |index: usize, type_name: &str| {
        let task = type_name.strip_prefix("TaskStorage<").and_then(|it| it.strip_suffix('>'));
        task.is_some_and(|task| {
            shown[index].strip_suffix("::POOL") == Some(&with_plain_tasks(task))
        })
    };
    // Statics of one name share a row, and so do their fields.
    let mut fields: HashMap<&RowName, BTreeMap<Option<String>, Size>> = HashMap::new();
    for (name, own) in names.iter().zip(layout.elf.fields(&variables, is_task_of_pool)?) {
        for field in own {
            let size = fields.entry(name).or_default().entry(field.path).or_default();
            *size = *size + field.size;
        }
    }

    let opened = |row: Row| {
        let own = fields.get(&row.name).filter(|it| it.values().copied().sum::<Size>() == row.size);
        let Some(own) = own else { return vec![row] };
        let start = if listed.len() > 1 { row.name.to_string() } else { String::new() };
        let rows = own.iter().map(|(path, &size)| {
            let path = path.as_deref().unwrap_or("[padding]");
            let dot = if start.is_empty() || path.starts_with("[]") { "" } else { "." };
            Row { name: RowName::Plain(format!("{start}{dot}{path}").into()), size, ..row.clone() }
        });
        rows.collect()
    };
    for rows in regions {
        *rows = largest_first(rows.drain(..).flat_map(opened).collect());
    }
    Ok(())
}
