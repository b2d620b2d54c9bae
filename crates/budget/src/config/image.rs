//! The keys of budgets.toml.

use std::collections::HashSet;

use size_check_analysis::{Kind, Pattern};
use size_check_base::{Address, AddressRange, Problem, did_you_mean};

use super::reader::Node;
use super::{
    Allow, Forbidden, GroupConfig, ImageConfig, Member, PathPattern, Placement, PlacementSubject,
    RegionConfig, Reserved, Stated, Storage, SymbolNames,
};
use crate::{Code, Level};

pub(super) fn images(root: Node) -> Option<Vec<ImageConfig>> {
    let [defaults, images] =
        root.fields(|fields| ["defaults", "image"].map(|key| fields.take(key)))?;
    let mut base = ImageConfig { folder: root.folder().to_owned(), ..ImageConfig::default() };
    if let Some(defaults) = defaults {
        read_over(defaults, &mut base);
    }
    let nodes = images.map_or(Some(Vec::new()), Node::entries)?;
    defaults.map_or(Some(()), |defaults| defaults.fits_copies(nodes.len()))?;
    if nodes.is_empty() {
        let message =
            format!("`{}` has no image, so there is nothing to check", root.file_path().display());
        root.report(
            Problem::new(message)
                .help("add a table such as `[image.app]`, with `elf` and `linker-script`"),
        );
    }

    let names: HashSet<_> = nodes.iter().map(|node| node.key).collect();
    let mut images = Vec::new();
    for &node in &nodes {
        if !node.is_table() {
            let help = "an image has a name of its own, as in `[image.app]`";
            node.refuse::<()>(format!("image `{}` is not a table", node.key), help);
            continue;
        }
        let mut image =
            ImageConfig { name: node.key.to_owned(), place: node.key_place(), ..base.clone() };
        read_over(node, &mut image);
        // `[defaults]` may name an image for all the others to keep clear of.
        image
            .reserved
            .retain(|entry| !matches!(&entry.value, Reserved::Image(name) if name == node.key));
        for entry in &image.reserved {
            if let Reserved::Image(name) = &entry.value
                && !node.is_full()
                && !names.contains(name.as_str())
            {
                let help = did_you_mean(name, nodes.iter().map(|node| node.key));
                node.report(
                    Problem::new(format!("there is no image `{name}`"))
                        .help(help)
                        .at(entry.excerpt()),
                );
            }
        }
        images.push(image);
    }
    Some(images)
}

/// Replaces what `node` states in `image`, and keeps the rest.
fn read_over(node: Node, image: &mut ImageConfig) {
    node.fields(|fields| {
        let mut key = |name, read: &mut dyn FnMut(Node)| fields.take(name).map(read);
        key("build", &mut |node| image.build = commands(node));
        key("build-dir", &mut |node| image.build_dir = node.path());
        key("env", &mut |node| image.env.extend(pairs(node)));
        key("bin", &mut |node| image.bin = node.stated(Node::string));
        key("elf", &mut |node| image.elf = node.stated(Node::path));
        key("linker-script", &mut |node| {
            let paths = |node: Node| Some(node.list(Node::path_as_written));
            image.linker_script = node.stated(paths);
        });
        key("link-dir", &mut |node| image.link_dir = node.path());
        key("search-dirs", &mut |node| image.search_dirs = node.list(Node::path));
        key("defsym", &mut |node| {
            let defsyms = if node.is_table() { pairs(node) } else { node.list(defsym) };
            image.defsyms.retain(|(name, _)| defsyms.iter().all(|(stated, _)| stated != name));
            image.defsyms.extend(defsyms);
        });
        key("map", &mut |node| image.map = node.stated(Node::path));
        key("regions", &mut |node| regions_over(node, &mut image.regions));
        key("groups", &mut |node| {
            let groups: Vec<_> = node.entries().into_iter().flatten().filter_map(group).collect();
            image.groups.retain(|known| groups.iter().all(|stated| stated.name != known.name));
            image.groups.extend(groups);
        });
        key("max-bin", &mut |node| image.max_bin = node.stated(Node::size));
        key("max-unused", &mut |node| image.max_unused = node.stated(Node::size));
        key("forbid", &mut |node| image.forbid = node.list(|item| item.stated(forbidden)));
        key("reserved", &mut |node| image.reserved = node.list(|item| item.stated(reserved)));
        key("place", &mut |node| image.placements = node.list(|item| item.stated(placement)));
        key("symbols", &mut |node| symbols_over(node, &mut image.symbols));
        key("allow", &mut |node| image.allow = node.list(|item| item.stated(allow)));
        key("levels", &mut |node| {
            image.levels.extend(node.entries().into_iter().flatten().filter_map(level))
        });
    });
}

fn commands(node: Node) -> Vec<Stated<Vec<String>>> {
    let command = |node: Node| {
        let words = node.list(Node::string);
        if !node.is_list() || node.items().is_empty() {
            let help = r#"it runs with no shell; write it as in `build = ["make", "all"]`"#;
            return node.refuse("a build command is a list of words", help);
        }
        Some(words)
    };
    match node.items().first() {
        Some(first) if !first.is_list() => node.stated(command).into_iter().collect(),
        _ => node.list(|item| item.stated(command)),
    }
}

fn pairs(node: Node) -> Vec<(String, String)> {
    let entries = node.entries().into_iter().flatten();
    entries.filter_map(|entry| Some((entry.key.to_owned(), entry.text()?))).collect()
}

fn defsym(node: Node) -> Option<(String, String)> {
    match node.string()?.split_once('=') {
        Some((name, value)) => Some((name.trim().to_owned(), value.to_owned())),
        None => node.refuse("this symbol has no value", r#"write `defsym = { NAME = "VALUE" }`"#),
    }
}

fn regions_over(node: Node, regions: &mut Vec<RegionConfig>) {
    let mut inherited = std::mem::take(regions);
    for entry in node.entries().into_iter().flatten() {
        let Some(stated) = region(entry) else { continue };
        let same = (inherited.iter().position(|base| base.name == stated.name)).or_else(|| {
            inherited.iter().position(|base| base.name.eq_ignore_ascii_case(&stated.name))
        });
        regions.push(match same {
            Some(index) => stated.over(&inherited.remove(index)),
            None => stated,
        });
    }
    regions.splice(0..0, inherited);
}

fn region(node: Node) -> Option<RegionConfig> {
    if !node.is_table() {
        let help = format!(r#"write it as in `{} = {{ max = "90%" }}`"#, node.key);
        return node.refuse(format!("region `{}` is not a table", node.key), help);
    }
    node.fields(|fields| {
        let keys = ["max", "warn", "min-free", "max-growth"];
        let [max, warn, min_free, max_growth] =
            keys.map(|key| fields.take(key)?.stated(Node::amount));
        let kinds = [("flash", Kind::Flash), ("ram", Kind::Ram)];
        RegionConfig {
            name: node.key.to_owned(),
            place: node.key_place(),
            origin: fields.take("origin").and_then(address),
            length: fields.take("length").and_then(Node::size),
            kind: fields.take("kind").and_then(|node| node.choice("kind", &kinds)),
            max,
            warn,
            min_free,
            max_growth,
        }
    })
}

fn group(node: Node) -> Option<GroupConfig> {
    let keys = ["files", "libraries", "symbols", "max"];
    let [files, libraries, symbols, max] =
        node.fields(|fields| keys.map(|key| fields.take(key)))?;
    let file: fn(Pattern) -> Member = |pattern| Member::File(PathPattern::new(&pattern.text));
    let lists = [(files, file), (libraries, Member::Library), (symbols, Member::Symbol)];
    let items = lists.map(|(list, member)| (list.map_or(Vec::new(), Node::items), member));
    if items.iter().all(|(items, _)| items.is_empty()) {
        let help = "give `files`, `libraries` or `symbols`";
        return node.refuse(format!("group `{}` has no members", node.key), help);
    }
    let members = items.into_iter().flat_map(|(items, member)| {
        items.into_iter().filter_map(move |item| item.stated(|item| pattern(item).map(member)))
    });
    let budgets = match max {
        Some(max) if !max.is_table() => {
            let help = r#"write it as in `max = { FLASH = "40K" }`"#;
            max.refuse("a group's `max` names its regions", help)
        }
        _ => max.and_then(Node::entries),
    };
    let max = budgets.into_iter().flatten().filter_map(|entry| {
        let region = Stated { value: entry.key.to_owned(), place: entry.key_place() };
        Some((region, entry.stated(Node::amount)?))
    });
    let (name, place) = (node.key.to_owned(), node.key_place());
    Some(GroupConfig { name, place, members: members.collect(), max: max.collect() })
}

fn address(node: Node) -> Option<Address> {
    Some(Address::new(node.size()?.0))
}

fn pattern(node: Node) -> Option<Pattern> {
    match node.string()?.trim() {
        "" => {
            node.refuse("this pattern is empty", "give a name, in which `*` and `?` are wildcards")
        }
        text => Some(Pattern::new(text)),
    }
}

fn forbidden(node: Node) -> Option<Forbidden> {
    if node.string()?.trim().starts_with('@') {
        let sets: Vec<_> = Forbidden::set_names().map(|name| (name, name)).collect();
        return Forbidden::set(node.choice("set", &sets)?);
    }
    pattern(node).map(Forbidden::pattern)
}

fn reserved(node: Node) -> Option<Reserved> {
    let keys = ["name", "origin", "length", "image"];
    let [name, origin, length, image] = node.fields(|fields| keys.map(|key| fields.take(key)))?;
    let name = name.and_then(Node::string);
    match (origin, length, image) {
        (None, None, Some(image)) => image.string().map(Reserved::Image),
        (Some(origin), Some(length), None) => match (address(origin), length.size()) {
            (_, Some(size)) if size.is_zero() => {
                length.refuse("this range is empty", "give its length")
            }
            (origin, size) => {
                Some(Reserved::Range { name, range: AddressRange::new(origin?, size?) })
            }
        },
        _ => node.refuse(
            "this entry does not say what is reserved",
            "give either `origin` and `length`, or `image`",
        ),
    }
}

fn placement(node: Node) -> Option<Placement> {
    let keys = ["section", "symbol", "region", "type"];
    let [section, symbol, region, storage] =
        node.fields(|fields| keys.map(|key| fields.take(key)))?;
    if region.is_none() && storage.is_none() {
        return node.refuse("this entry asks for nothing", "give `region`, `type` or both");
    }
    let types = [("nobits", Storage::Nobits), ("progbits", Storage::Progbits)];
    let storage = storage.and_then(|node| node.choice("type", &types));
    let region = region.and_then(|node| node.stated(Node::string));
    let (subject, name) = match (section, symbol) {
        (Some(name), None) => (PlacementSubject::Section, name),
        (None, Some(name)) => (PlacementSubject::Symbol, name),
        _ => {
            return node.refuse(
                "this entry does not say what it places",
                "give either `section` or `symbol`",
            );
        }
    };
    Some(Placement { subject, pattern: pattern(name)?, region, storage })
}

fn symbols_over(node: Node, names: &mut SymbolNames) {
    node.fields(|fields| {
        for (key, name) in [
            ("data-load", &mut names.data_load),
            ("stack-top", &mut names.stack_top),
            ("min-stack", &mut names.min_stack),
            ("vector-table", &mut names.vector_table),
        ] {
            if let Some(node) = fields.take(key) {
                *name = node.stated(Node::string);
            }
        }
        for (keys, pair) in [
            (["data-start", "data-end"], &mut names.data),
            (["bss-start", "bss-end"], &mut names.bss),
        ] {
            match keys.map(|key| fields.take(key)) {
                [None, None] => {}
                [Some(start), Some(end)] => {
                    *pair =
                        start.stated(Node::string).zip(end.stated(Node::string)).map(Into::into);
                }
                [Some(alone), None] | [None, Some(alone)] => {
                    let help = format!("give both `{}` and `{}`", keys[0], keys[1]);
                    alone.refuse::<()>(format!("`{}` is half of a pair", alone.key), help);
                }
            }
        }
    });
}

fn allow(node: Node) -> Option<Allow> {
    let keys = ["code", "section", "symbol", "region", "group", "reason"];
    let [code, section, symbol, region, group, reason] =
        node.fields(|fields| keys.map(|key| fields.take(key)))?;
    let [section, symbol, group] = [section, symbol, group].map(|node| pattern(node?));
    let [region, reason] = [region, reason].map(|node| node?.string());
    let help = r#"give the code of the finding, as in `code = "orphan-section"`"#;
    let code = code
        .or_else(|| node.refuse("this entry has no `code`", help))?
        .choice("code", &node.codes())?;
    Some(Allow { code, section, symbol, region, group, reason })
}

fn level(entry: Node) -> Option<(Code, Option<Level>)> {
    let levels = [
        ("error", Some(Level::Error)),
        ("warning", Some(Level::Warning)),
        ("note", Some(Level::Note)),
        ("off", None),
    ];
    entry.key_choice("code", &entry.codes()).zip(entry.choice("level", &levels))
}
