//! Symbols that go together by their names: the parts of one function, and COMDAT groups.
//!
//! A linked image has no groups. Objects name their members, and without those the C++ ABI's
//! names tell: a constructor's or destructor's variants share a group, with its thunks and clones.

use std::collections::HashMap;

use size_check_elf::Binding;

use super::{Builder, Content};
use crate::inputs::NamedObject;
use crate::reach::Via;
use crate::reach::digraph::NodeId;

pub(super) fn add(builder: &mut Builder) {
    add_cold_parts(builder);
    add_inferred_groups(builder);
    let groups = builder.objects.iter().flat_map(NamedObject::grouped_symbols);
    let pieces = builder.pieces;
    let symbols = pieces.symbols.iter().filter(|symbol| symbol.name_starts_with("_Z"));
    let by_name: HashMap<_, _> = symbols.map(|symbol| (symbol.name_bytes(), symbol)).collect();
    for members in groups {
        let nodes = members.iter().filter_map(|it| pieces.node_of(by_name.get(it.name)?));
        builder.edges.tie(nodes, Via::Group);
    }
}

/// Links `f` to `f.cold`. The only way there may be a jump table or a landing pad, and those hold
/// offsets, which are not followed.
fn add_cold_parts(builder: &mut Builder) {
    let mut parts: HashMap<&[u8], Vec<NodeId>> = HashMap::new();
    let functions = builder.pieces.nodes().filter(|(_, piece)| piece.content == Content::Function);
    for (node, piece) in
        functions.filter(|(_, p)| p.symbol.is_some_and(|s| s.binding == Binding::Local))
    {
        let name = piece.name().unwrap_or_default();
        let numberless = name.len()
            - name.iter().rev().take_while(|b| b.is_ascii_digit() || **b == b'.').count();
        if let Some(whole) = name[..numberless].strip_suffix(b".cold") {
            parts.entry(whole).or_default().push(node);
        }
    }
    let mut hubs = HashMap::new();
    for symbol in &builder.pieces.symbols {
        if let Some((name, parts)) = parts.get_key_value(symbol.name_bytes())
            && let Some(node) = builder.pieces.node_of(symbol)
        {
            let hub =
                *hubs.entry(name).or_insert_with(|| builder.edges.add_hub(parts.iter().copied()));
            builder.edges.add(node, hub, Via::Call);
        }
    }
}

fn add_inferred_groups(builder: &mut Builder) {
    let pieces = builder.pieces;
    let mut members: Vec<_> = (pieces.nodes())
        .filter_map(|(node, piece)| {
            let symbol = piece
                .symbol
                .filter(|s| s.binding != Binding::Global && s.name_starts_with("_Z"))?;
            Some((signature(symbol.name_bytes()), node, symbol.binding))
        })
        .collect();
    members.sort_unstable();
    for group in members.chunk_by(|a, b| a.0 == b.0) {
        // What an anonymous namespace holds is local, and in no group.
        if group.iter().any(|&(_, _, binding)| binding == Binding::Weak) {
            builder.edges.tie(group.iter().map(|&(_, node, _)| node), Via::Group);
        }
    }
}

/// What the names of a group's members have in common.
fn signature(name: &[u8]) -> &[u8] {
    let name = name.split(|&byte| byte == b'.').next().unwrap_or(name);
    let offsets = |rest: &[u8], count: usize| {
        let ends = rest.iter().enumerate().filter(|&(_, &byte)| byte == b'_');
        ends.map(|(at, _)| at + 1).nth(count - 1)
    };
    let function = match name {
        [b'_', b'Z', b'T', b'h', rest @ ..] => offsets(rest, 1).map(|end| &rest[end..]),
        [b'_', b'Z', b'T', b'v', rest @ ..] => offsets(rest, 2).map(|end| &rest[end..]),
        // A class's virtual table with its VTT, and a static variable with its guard.
        [b'_', b'Z', b'T', b'V' | b'T', rest @ ..] | [b'_', b'Z', b'G', b'V', rest @ ..] => {
            Some(rest)
        }
        _ => name.get(2..),
    };
    match function.unwrap_or(name) {
        [class @ .., b'D', b'0'..=b'2', b'E', b'v'] => class,
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::signature;

    #[test]
    fn a_destructors_variants_thunks_and_clones_share_a_signature() {
        let names = ["_ZN3BoxD0Ev", "_ZThn8_N3BoxD1Ev", "_ZTv0_n12_N3BoxD0Ev", "_ZN3BoxD2Ev.cold"];
        for name in names {
            assert_eq!(signature(name.as_bytes()), signature(b"_ZN3BoxD2Ev"), "{name}");
        }
        assert_eq!(signature(b"_ZTTSo"), signature(b"_ZTVSo"));
        assert_ne!(signature(b"_ZN3BoxC2Ev"), signature(b"_ZN3BoxD2Ev"));
    }
}
