//! Splits a variable's bytes among its fields.
//!
//! A field that takes a large part of the variable is split in turn. Where fields overlap, as in a
//! union or the states of an async function, each byte goes to the largest variant that has it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gimli::{DebugInfoOffset, Result};
use size_check_base::{Address, AddressRange, Size};

use super::types::{Member, Shape, TypeId, Types};

/// A field is split if it has at least one part in this many of the variable.
const LARGE_PART: u64 = 8;
/// The most types that are opened for one variable.
const MOST_OPENED: usize = 512;

#[derive(Debug, PartialEq, Eq)]
pub struct Field {
    /// As `rx[].buffer`, which is that field of all elements. None for padding.
    pub path: Option<String>,
    pub size: Size,
}

/// The sizes add up to `size`. There are none if the type has no fields.
pub(super) fn of_variable(
    types: &mut Types,
    variable: DebugInfoOffset,
    size: Size,
    is_stand_in: &dyn Fn(&str) -> bool,
) -> Result<Vec<Field>> {
    let Some(own) = types.of_variable(variable)? else { return Ok(Vec::new()) };
    // A static must spell out its type, which a future has no name for. So embassy keeps its tasks
    // in plain bytes of the right size.
    let is_opaque = types.name(own)?.is_some_and(|name| name.starts_with("TaskPoolHolder<"));
    let stand_in = if is_opaque { types.named(is_stand_in)? } else { None };
    split(types, stand_in.unwrap_or(own), size)
}

fn split(types: &mut Types, kind: TypeId, size: Size) -> Result<Vec<Field>> {
    let least = size.0.div_ceil(LARGE_PART);
    let mut sizes: BTreeMap<Option<String>, u64> = BTreeMap::new();
    // Each has its path, its type if it may be split, and how many there are with what bytes in all.
    let mut waiting = vec![(String::new(), Some(kind), 1, size.0)];
    let mut opened = 0..MOST_OPENED;
    while let Some((path, kind, elements, bytes)) = waiting.pop() {
        let kind = kind.filter(|_| bytes >= least && opened.next().is_some());
        let Some((count, parts)) = kind.map(|it| parts(types, it, bytes)).transpose()?.flatten()
        else {
            *sizes.entry(Some(path)).or_default() += bytes;
            continue;
        };
        let path = if count > elements { format!("{path}[]") } else { path };
        // A wrapper, such as `UnsafeCell`, adds nothing to the path.
        let is_wrapper = parts.len() == 1;
        let in_parts: u64 = parts.iter().map(|(_, own)| own * count).sum();
        *sizes.entry(None).or_default() += bytes - in_parts;
        for (member, own) in parts {
            // The fields of a base class or an anonymous struct pass for the record's own.
            let unopened = || (own * count < least).then(|| "[unnamed]".to_owned());
            let name = name(&member).or_else(unopened).filter(|_| !is_wrapper);
            let dot = if path.is_empty() || name.is_none() { "" } else { "." };
            let kind = member.kind.filter(|_| member.size == Some(own));
            waiting.push((
                format!("{path}{dot}{}", name.unwrap_or_default()),
                kind,
                count,
                own * count,
            ));
        }
    }
    sizes.retain(|_, size| *size > 0);
    let has_names = sizes.keys().flatten().any(|path| !path.trim_matches(['[', ']']).is_empty());
    let fields = sizes.into_iter().map(|(path, size)| Field { path, size: Size(size) });
    Ok(fields.filter(|_| has_names).collect())
}

type Parts = Vec<(Member, u64)>;

/// How many records `bytes` of this type hold, and the bytes of each member in one of those.
fn parts(types: &mut Types, kind: TypeId, bytes: u64) -> Result<Option<(u64, Parts)>> {
    let element = match types.shape(kind)? {
        Shape::Array { element } => element,
        _ => kind,
    };
    let Some(size) = types.size(element)?.filter(|size| (1..=bytes).contains(size)) else {
        return Ok(None);
    };
    let parts = match types.shape(element)? {
        Shape::Record { variants } => share_out(variants, size),
        Shape::Array { .. } => {
            let row =
                Member { name: None, offset: 0, size: Some(size), kind: Some(element), line: None };
            vec![(row, size)]
        }
        Shape::Plain => Vec::new(),
    };
    Ok((!parts.is_empty()).then_some((bytes / size, parts)))
}

fn share_out(mut variants: Vec<Vec<Member>>, size: u64) -> Parts {
    let known =
        |members: &Vec<Member>| members.iter().filter_map(|it| it.size.map(Size)).sum::<Size>();
    variants.sort_by_key(|members| Reverse(known(members)));
    let (mut taken, mut parts) = (Vec::new(), Vec::new());
    for mut members in variants {
        members.sort_by_key(|member| member.offset);
        let nexts: Vec<_> = members.iter().skip(1).map(|it| it.offset).chain([size]).collect();
        // Bit fields share bytes, which go to the first of them.
        let (mut reached, mut claimed) = (0, Vec::new());
        for (member, next) in members.into_iter().zip(nexts) {
            let end = member.size.map_or(next, |own| member.offset.saturating_add(own)).min(size);
            let start = member.offset.max(reached).min(end);
            let range = AddressRange { start: Address::new(start), end: Address::new(end) };
            let own: Size = range
                .without(range.meeting(&taken).iter().copied())
                .iter()
                .map(|it| it.size())
                .sum();
            reached = reached.max(end);
            claimed.push(range);
            parts.extend((!own.is_zero()).then_some((member, own.0)));
        }
        taken = AddressRange::joined(taken.into_iter().chain(claimed), Size::ZERO);
    }
    parts
}

/// rustc calls a tuple's fields `__0` and so on, and the future that is being awaited `__awaitee`.
fn name(member: &Member) -> Option<String> {
    let name = member.name.as_deref()?;
    let index = name.strip_prefix("__").filter(|index| index.parse::<u32>().is_ok());
    Some(match member.line {
        Some(line) if name == "__awaitee" => format!("[await at line {line}]"),
        _ => index.unwrap_or(name).to_owned(),
    })
}
