//! The keys of budgets.toml. The same tables read the file and generate its JSON schema.

use std::collections::HashSet;

use size_check_analysis::{Kind, Pattern};
use size_check_base::{Address, AddressRange};

use super::reader::Node;
use super::schema::{Key, Shape, Shape::*};
use super::{
    Allow, Annotation, Artifact, Forbidden, GroupConfig, ImageConfig, Member, PathPattern,
    Placement, PlacementSubject, RegionConfig, Reserved, Slot, StackConfig, Stated, Storage,
    SymbolNames,
};
use crate::{Code, Level};

/// Declares a TOML table's keys, each with its name, its shape and its description for editors.
///
/// Where keys are independent, each row also says how it is read, and the named function reads them
/// all. Where they depend on each other, [`Node::values`] hands them out in the rows' order.
macro_rules! keys {
    ($table:ident; $($name:literal: $shape:expr, $description:literal;)*) => {
        pub(super) const $table: [Key; [$($name),*].len()] =
            [$(Key { name: $name, shape: $shape, description: $description }),*];
    };
    ($table:ident, fn $read_all:ident($node:ident, $target:ident: $type:ty);
     $($name:literal: $shape:expr, $description:literal => $read:expr;)*) => {
        keys!($table; $($name: $shape, $description;)*);

        /// Replaces what the table states, and keeps the rest.
        pub(super) fn $read_all(table: Node, $target: $type) -> Option<()> {
            table.fields(|fields| { $(if let Some($node) = fields.take($name) { $read; })* })
        }
    };
}

const STRINGS: Shape = OneOrMany(&Text);

keys! {
    TOP_LEVEL;
    "defaults": Table("image", &IMAGE), "What every image has, unless it says otherwise.";
    "image": Required(&ByName(&Table("image", &IMAGE))), "The images to check, by name.";
}

keys! {
    IMAGE, fn read_image(node, image: &mut ImageConfig);
    "matrix": ByName(&OneOrMany(&TextOrInteger)),
        "Makes an image for each value, which takes the place of {key} in the name and the values."
        => _ = node; // `images.rs` has read it.
    "build": Commands,
        "A command as a list of words, or a list of such commands. It runs with no shell."
        => image.build = commands(node);
    "build-dir": Text, "The folder in which the build runs." => image.build_dir = node.path();
    "env": ByName(&TextOrInteger), "Environment variables for the build."
        => image.env.extend(pairs(node));
    "bin": Text, "Picks one of the programs that a cargo build makes."
        => image.bin = node.stated(Node::string);
    "elf": Text, "The linked ELF. A cargo build needs none." => image.elf = node.stated(Node::path);
    "linker-script": STRINGS,
        "The scripts, as the link's -T names them; [] for a program with no memory regions."
        => image.linker_script = node.stated(|node| Some(node.list(Node::path_as_written)));
    "link-dir": Text, "The link's working directory, where scripts are looked for first."
        => image.link_dir = node.path();
    "search-dirs": STRINGS, "The link's -L folders." => image.search_dirs = node.list(Node::path);
    "defsym": Either(&ByName(&TextOrInteger), &STRINGS), "The link's --defsym symbols."
        => defsyms_over(node, &mut image.defsyms);
    "map": Text, "The link's map file." => image.map = node.stated(Node::path);
    "regions": ByName(&Table("region", &REGION)), "Budgets for memory regions, by name."
        => regions_over(node, &mut image.regions);
    "groups": ByName(&Table("group", &GROUP)),
        "Budgets for parts of the firmware, by a name of your own."
        => groups_over(node, &mut image.groups);
    "max-bin": Bytes, "The most that the flat binary may span, gaps included."
        => image.max_bin = node.stated(Node::size);
    "max-unused": Bytes, "The most bytes of functions and variables that nothing may reach."
        => image.max_unused = node.stated(Node::size);
    "artifacts": OneOrMany(&Table("artifact", &ARTIFACT)),
        "Budgets for other files that the build makes, such as a signed image."
        => image.artifacts = node.list(artifact);
    "inside": Table("slot", &SLOT), "The region of a bootloader that the image must start at and fit."
        => image.inside = node.stated(slot);
    "forbid": STRINGS,
        "Symbols that must not be linked in: patterns with * and ?, or a set such as @heap."
        => image.forbid = node.list(|item| item.stated(forbidden));
    "reserved": OneOrMany(&Table("reserved", &RESERVED)),
        "Ranges in which the image must store nothing."
        => image.reserved = node.list(|item| item.stated(reserved));
    "place": OneOrMany(&Table("placement", &PLACEMENT)), "Where sections and symbols must be."
        => image.placements = node.list(|item| item.stated(placement));
    "symbols": Table("symbols", &SYMBOLS),
        "The names that the startup code uses, where they are no known SDK's."
        => symbols_over(node, &mut image.symbols);
    "stack": Table("stack", &STACK),
        "Budgets for the depth of the main stack, and what the code does not show of it."
        => stack_over(node, &mut image.stack);
    "allow": OneOrMany(&Table("allowance", &ALLOW)), "Findings to accept."
        => image.allow = node.list(|item| item.stated(allow));
    "levels": ByCode(&Choice(|| names(&LEVELS))), "Another level for a code's findings."
        => image.levels.extend(node.entries().into_iter().flatten().filter_map(level));
}

keys! {
    REGION, fn read_region(node, region: &mut RegionConfig);
    "max": BytesOrShare, "The most that the image may use."
        => region.max = node.stated(Node::amount);
    "warn": BytesOrShare, "The use past which there is a warning."
        => region.warn = node.stated(Node::amount);
    "min-free": BytesOrShare, "What must stay free." => region.min_free = node.stated(Node::amount);
    "max-growth": BytesOrShare, "The most that the use may grow over the baseline's."
        => region.max_growth = node.stated(Node::amount);
    "origin": Bytes, "Declares or corrects the region's first address."
        => region.origin = address(node);
    "length": Bytes, "Declares or corrects the region's length." => region.length = node.size();
    "kind": Choice(|| names(&KINDS)), "flash is any memory that keeps its contents."
        => region.kind = node.choice("kind", &KINDS);
}

keys! {
    STACK, fn read_stack(node, stack: &mut StackConfig);
    "max": BytesOrShare, "The most that the main stack may need, with nested interrupts."
        => stack.max = node.stated(Node::amount);
    "max-growth": BytesOrShare, "The most that it may grow over the baseline's."
        => stack.max_growth = node.stated(Node::amount);
    "calls": ByName(&STRINGS), "By function: all that its indirect calls can reach."
        => annotations_over(node, &mut stack.calls, r#"dispatch = ["on_*"]"#, |it| {
            Some(it.list(|target| target.stated(pattern)))
        });
    "recursion": ByName(&Integer(Some(1))), "By function: the most activations at one time."
        => annotations_over(node, &mut stack.recursion, "walk = 8", activations);
    "frame": ByName(&Bytes), "By function: its whole frame, where the size is set at run time."
        => annotations_over(node, &mut stack.frame, "parse_line = 512", Node::size);
    "tasks": ByName(&Bytes), "By a task's entry: the size of its stack, where it is not found."
        => annotations_over(node, &mut stack.tasks, r#"net_task = "2K""#, Node::size);
    "priorities": ByName(&Integer(None)), "By handler: its priority. Those of one cannot nest."
        => annotations_over(node, &mut stack.priorities, "SysTick_Handler = 15", Node::integer);
}

keys! {
    GROUP;
    "files": STRINGS, "Source paths, with *, ? and **.";
    "libraries": STRINGS, "Static libraries or crates.";
    "symbols": STRINGS, "Symbol names, with * and ?.";
    "max": ByName(&BytesOrShare), "The most that the group may use, by region.";
}

keys! {
    ARTIFACT;
    "path": Required(&Text), "The file.";
    "max": Required(&Bytes), "The most bytes that it may have.";
}

keys! {
    SLOT;
    "image": Required(&Text), "The image whose script declares the slot.";
    "region": Required(&Text), "The slot's name in that script.";
    "offset": Bytes, "The room ahead of the image, for a header that is added after the link.";
}

keys! {
    RESERVED;
    "name": Text, "What findings call the range.";
    "origin": Bytes, "Its first address.";
    "length": Bytes, "Its length.";
    "image": Text, "In place of a range: whatever this other image stores.";
}

keys! {
    PLACEMENT;
    "section": Text, "A pattern for output sections.";
    "symbol": Text, "A pattern for symbols.";
    "region": Text, "The region that they must be in.";
    "type": Choice(|| names(&STORAGES)), "Whether they must have stored contents.";
}

keys! {
    SYMBOLS;
    "data-load": Text, "Where startup copies .data from.";
    "stack-top": Text, "The initial stack pointer.";
    "min-stack": Text, "The least size of the stack.";
    "vector-table": Text, "The vector table.";
    "data-start": Text, "The start of .data in RAM.";
    "data-end": Text, "The end of .data in RAM.";
    "bss-start": Text, "The start of what startup zeroes.";
    "bss-end": Text, "The end of what startup zeroes.";
}

keys! {
    ALLOW;
    "code": Required(&FindingCode), "The finding's code.";
    "section": Text, "Only for sections of this pattern.";
    "symbol": Text, "Only for symbols of this pattern.";
    "region": Text, "Only for this region.";
    "group": Text, "Only for groups of this pattern; without it, for none.";
    "reason": Text, "Why it is acceptable.";
}

const KINDS: [(&str, Kind); 2] = [("flash", Kind::Flash), ("ram", Kind::Ram)];
const STORAGES: [(&str, Storage); 2] =
    [("nobits", Storage::Nobits), ("progbits", Storage::Progbits)];
const LEVELS: [(&str, Option<Level>); 4] = [
    ("error", Some(Level::Error)),
    ("warning", Some(Level::Warning)),
    ("note", Some(Level::Note)),
    ("off", None),
];

fn names<T>(choices: &[(&'static str, T)]) -> Vec<&'static str> {
    choices.iter().map(|(name, _)| *name).collect()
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

fn defsyms_over(node: Node, defsyms: &mut Vec<(String, String)>) {
    let stated = if node.is_table() { pairs(node) } else { node.list(defsym) };
    defsyms.retain(|(name, _)| stated.iter().all(|(stated, _)| stated != name));
    defsyms.extend(stated);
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
    let (name, place) = (node.key.to_owned(), node.key_place());
    let mut region = RegionConfig { name, place, ..RegionConfig::default() };
    read_region(node, &mut region)?;
    Some(region)
}

fn groups_over(node: Node, groups: &mut Vec<GroupConfig>) {
    let stated: Vec<_> = node.entries().into_iter().flatten().filter_map(group).collect();
    groups.retain(|known| stated.iter().all(|stated| stated.name != known.name));
    groups.extend(stated);
}

fn group(node: Node) -> Option<GroupConfig> {
    let [files, libraries, symbols, max] = node.values(&GROUP)?;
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
        return node.choice("set", &Vec::from_iter(Forbidden::sets()));
    }
    pattern(node).map(Forbidden::pattern)
}

fn artifact(node: Node) -> Option<Artifact> {
    let help = r#"write it as in `{ path = "build/app.signed.bin", max = "472K" }`"#;
    let values = if node.is_table() { node.values(&ARTIFACT)? } else { [None; 2] };
    let [Some(path), Some(max)] = values else {
        return node.refuse("an artifact needs `path` and `max`", help);
    };
    let (path, max) = path.stated(Node::path).zip(max.stated(Node::size))?;
    Some(Artifact { path, max })
}

fn slot(node: Node) -> Option<Slot> {
    let help = r#"write it as in `inside = { image = "boot", region = "ACTIVE" }`"#;
    let values = if node.is_table() { node.values(&SLOT)? } else { [None; 3] };
    let [Some(image), Some(region), offset] = values else {
        return node.refuse("`inside` needs `image` and `region`", help);
    };
    let offset = offset.and_then(Node::size).unwrap_or_default();
    let (image, region) = image.stated(Node::string).zip(region.stated(Node::string))?;
    Some(Slot { image, region, offset })
}

fn reserved(node: Node) -> Option<Reserved> {
    let [name, origin, length, image] = node.values(&RESERVED)?;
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
    let [section, symbol, region, storage] = node.values(&PLACEMENT)?;
    if region.is_none() && storage.is_none() {
        return node.refuse("this entry asks for nothing", "give `region`, `type` or both");
    }
    let storage = storage.and_then(|node| node.choice("type", &STORAGES));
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
        let [singles @ .., data_start, data_end, bss_start, bss_end] =
            SYMBOLS.map(|key| (key.name, fields.take(key.name)));
        let SymbolNames { data_load, stack_top, min_stack, vector_table, data, bss } = names;
        let targets = [data_load, stack_top, min_stack, vector_table];
        for ((_, node), name) in singles.into_iter().zip(targets) {
            if let Some(node) = node {
                *name = node.stated(Node::string);
            }
        }
        for ((start_key, start), (end_key, end), pair) in
            [(data_start, data_end, data), (bss_start, bss_end, bss)]
        {
            if let Some((start, end)) = start.zip(end) {
                *pair = start.stated(Node::string).zip(end.stated(Node::string)).map(Into::into);
            } else if let Some(alone) = start.or(end) {
                let help = format!("give both `{start_key}` and `{end_key}`");
                alone.refuse::<()>(format!("`{}` is half of a pair", alone.key), help);
            }
        }
    });
}

fn stack_over(node: Node, stack: &mut StackConfig) -> Option<()> {
    if !node.is_table() {
        return node.refuse("`stack` is not a table", r#"write it as in `stack.max = "4K"`"#);
    }
    stack.has_table = !node.is_dotted();
    read_stack(node, stack)
}

/// Replaces the inherited entries function by function.
fn annotations_over<'t, T>(
    node: Node<'t>,
    known: &mut Vec<Annotation<T>>,
    example: &str,
    read: impl Fn(Node<'t>) -> Option<T>,
) -> Option<()> {
    if !node.is_table() {
        let help = format!("write it as in `{} = {{ {example} }}`", node.key);
        return node.refuse(format!("`{}` is a table by function", node.key), help);
    }
    let stated = node.entries()?.into_iter().filter_map(|entry| {
        let function = Stated { value: Pattern::new(entry.key.trim()), place: entry.key_place() };
        Some(Annotation { function, value: read(entry)? })
    });
    let stated: Vec<_> = stated.collect();
    let names: HashSet<_> = stated.iter().map(|it| &it.function.value.text).collect();
    known.retain(|it| !names.contains(&it.function.value.text));
    known.extend(stated);
    Some(())
}

fn activations(node: Node) -> Option<u32> {
    u32::try_from(node.integer()?).ok().filter(|&count| count > 0).or_else(|| {
        let help = "give the most activations at one time; 1 says that it never calls itself";
        node.refuse(format!("`{}` needs a count from 1 to {}", node.key, u32::MAX), help)
    })
}

fn allow(node: Node) -> Option<Allow> {
    let [code, section, symbol, region, group, reason] = node.values(&ALLOW)?;
    let [section, symbol, group] = [section, symbol, group].map(|node| pattern(node?));
    let [region, reason] = [region, reason].map(|node| node?.string());
    let help = r#"give the code of the finding, as in `code = "orphan-section"`"#;
    let code = code
        .or_else(|| node.refuse("this entry has no `code`", help))?
        .choice("code", &node.codes())?;
    Some(Allow { code, section, symbol, region, group, reason })
}

fn level(entry: Node) -> Option<(Code, Option<Level>)> {
    entry.key_choice("code", &entry.codes()).zip(entry.choice("level", &LEVELS))
}
