//! `heap-overlap`: variables lie where the heap grows.
//!
//! The heap's start symbol often has the address of `_ebss` and of the next variable too, and an ELF
//! does not say which of them a word means. So the word must also lie in an allocator.

mod users;

use size_check_analysis::{Kind, Layout, Names, Placed, Role};
use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Binding, Elf, Symbol};
use size_check_linker::{Item, Target};

use super::{Subject, orphan_section};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("heap-overlap", Level::Error);

/// With no regions, RAM is taken to go on at least this far.
const LEAST_RAM: Size = Size::kib(4);
/// A section at a fixed address this far above is the heap's end, as the end of RAM would be.
const ENOUGH_ROOM: Size = Size(256);

/// A script has a few names for it at most. The limit keeps the work linear.
const MOST_STARTS: usize = 16;

struct Overlap<'a> {
    start: Symbol<'a>,
    /// The lowest variable above the start, and its section.
    victim: Symbol<'a>,
    placed: &'a Placed<'a>,
    /// Where the stack or the end of RAM would stop the heap.
    ceiling: Address,
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let layout = subject.layout;
    let mut starts = layout.elf.labels(is_heap_start);
    // Assembly often has a local label `end`.
    starts.retain(|start| start.binding != Binding::Local || start.is_hidden);
    starts.truncate(MOST_STARTS);
    starts.sort_by_key(|start| (start.address, !names_heap(start)));
    let findings =
        starts.chunk_by(|left, right| left.address == right.address).filter_map(|aliases| {
            let overlap = Overlap::above(layout, aliases[0])?;
            let (reader, site) = overlap.unbounded_reader(subject)?;
            Some(finding(subject, &overlap, aliases, reader, site))
        });
    findings.take(1).collect()
}

fn is_heap_start(name: &str) -> bool {
    let is_any = |names: &[&str]| {
        let letters = || name.bytes().filter(|&it| it != b'_').map(|it| it.to_ascii_lowercase());
        names.iter().any(|known| letters().eq(known.bytes()))
    };
    is_any(&["end", "sheap", "heapstart", "heapbase", "heapbegin", "pvheapstart"])
}

fn names_heap(symbol: &Symbol) -> bool {
    Role::of_name(&symbol.name()) == Role::Heap
}

fn names_any(name: &str, words: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    words.iter().any(|word| name.contains(word))
}

impl<'a> Overlap<'a> {
    fn above(layout: &'a Layout<'a>, start: Symbol<'a>) -> Option<Self> {
        let at = start.address;
        let region = layout.region_at(at);
        if layout.has_regions() && layout.kind(region) != Some(Kind::Ram) {
            return None;
        }
        let ram_end = region.map_or(at + LEAST_RAM, |region| layout.region(region).range.end);
        let top = (layout.stack.as_ref().map(|stack| stack.top))
            .or(layout.vector_table().map(|table| table.initial_sp));
        let ceiling = top.filter(|&top| at < top && top < ram_end).unwrap_or(ram_end);
        let room = AddressRange { start: at, end: ceiling };
        let is_in_the_way = |placed: &&Placed| {
            let gap = placed.section.run.start.max(at) - at;
            placed.occupied.overlap(room).is_some()
                && !matches!(placed.role, Role::Heap | Role::Stack)
                && layout.runs_in_ram(placed)
                && (gap < ENOUGH_ROOM || (placed.run_region == region && !placed.is_pinned()))
        };
        let variables = layout.placed.iter().filter(is_in_the_way).flat_map(|placed| {
            layout.elf.symbols_within(placed.section, room).map(move |symbol| (symbol, placed))
        });
        let (victim, placed) = variables.min_by_key(|(symbol, _)| symbol.address)?;
        // The label may mark an array that is the heap.
        (Role::of_name(&victim.name()) == Role::Other).then_some(Self {
            start,
            victim,
            placed,
            ceiling,
        })
    }

    /// An allocator that reads the start and has no limit below the victim, and the place where.
    fn unbounded_reader(&self, subject: &'a Subject) -> Option<(Symbol<'a>, Address)> {
        let elf = subject.layout.elf;
        let mut sites: Vec<_> = elf.sites_holding(self.start.address).collect();
        sites.sort_unstable();
        let with_site = |symbol: Symbol<'a>| {
            let site = *sites.get(sites.partition_point(|&site| site < symbol.address))?;
            symbol.range().contains(site).then_some((symbol, site))
        };
        let holders: Vec<_> = elf.symbols().filter_map(with_site).collect();
        let is_unambiguous = names_heap(&self.start) && self.has_address_to_itself(elf);
        let is_shared = self.victim.address <= self.start.address;
        // Where the address is also the victim's, `pool_alloc` may only mean its own pool.
        let words: &[_] =
            if is_shared { &["brk", "malloc", "heap"] } else { &["brk", "alloc", "heap"] };
        let is_allocator = |&&(holder, site): &&(Symbol, Address)| {
            lies_in(subject, &holder, site, words) || is_unambiguous
        };
        let (readers, others): (Vec<_>, Vec<_>) = holders.iter().partition(is_allocator);
        let &(reader, site) =
            readers.iter().min_by_key(|(reader, _)| !names_any(&reader.name(), &["brk"]))?;

        let is_startup = |holder: &Symbol| holder.range().contains(elf.entry);
        let is_own_pool = is_shared
            && others.iter().all(|(holder, _)| is_startup(holder))
            && elf.symbols_within(self.placed.section, self.placed.section.run).count() == 1
            && self.victim.size >= ENOUGH_ROOM;
        let is_bounded = readers
            .iter()
            .take(MOST_STARTS)
            .any(|(reader, _)| self.is_bounded_in(subject.layout, reader));
        let is_used =
            || users::may_allocate(subject, readers.iter().take(MOST_STARTS).map(|it| it.0));
        (!is_own_pool && !is_bounded && is_used()).then_some((reader, site))
    }

    /// Whether only names for the heap have the start's address, so that any word means those.
    fn has_address_to_itself(&self, elf: &Elf) -> bool {
        let mut here = elf.symbols().filter(|symbol| symbol.address == self.start.address);
        here.all(|symbol| names_heap(&symbol) || is_heap_start(&symbol.name()))
    }

    fn is_bounded_in(&self, layout: &Layout, reader: &Symbol) -> bool {
        let (elf, at) = (layout.elf, self.start.address);
        let section = elf.loaded_section_at(reader.address);
        let bytes = section.map(|it| it.contents_at(reader.range())).unwrap_or_default();
        let aligned = bytes.get(reader.address.value().wrapping_neg() as usize % 4..);
        let held: Vec<_> =
            elf.words(aligned.unwrap_or_default()).map(|word| Address::new(word.into())).collect();
        let is_limit = |address: Address| at < address && address <= self.victim.address;
        if held.iter().any(|&address| is_limit(address)) {
            return true;
        }
        let ends = elf.labels(|name| {
            names_any(name, &["heap"]) && names_any(name, &["end", "limit", "top", "eheap"])
        });
        // A heap of no bytes has both of its ends at one address.
        if ends.iter().any(|end| end.address == at)
            && held.iter().filter(|&&it| it == at).count() > 1
        {
            return true;
        }
        // Room that holds no variable is the heap's, whatever its section is called.
        let is_room = |placed: &Placed| {
            placed.role == Role::Other
                && placed.section.is_nobits()
                && elf.symbols_within(placed.section, placed.section.run).next().is_none()
        };
        let is_heap = |placed: &Placed| {
            placed.section.run.contains(at) && (placed.role == Role::Heap || is_room(placed))
        };
        let has_stated_end =
            ends.iter().any(|end| is_limit(end.address)) || layout.placed.iter().any(is_heap);
        // The limit may be a size, or a variable. Only a limit past the victim disproves that.
        has_stated_end && !held.contains(&self.ceiling)
    }
}

fn finding(
    subject: &Subject,
    overlap: &Overlap,
    aliases: &[Symbol],
    reader: Symbol,
    site: Address,
) -> Finding {
    let Overlap { placed, victim, .. } = overlap;
    // newlib's `_sbrk` reads `end`, whatever other names the script has for that address.
    let is_newlibs = |it: &&Symbol| it.is_named("end") && reader.name().contains("brk");
    let start = aliases.iter().find(is_newlibs).unwrap_or(&overlap.start);
    let (label, name) = (start.name(), &placed.section.name);
    let (victim_names, reader_names) = (Names::of(victim), Names::of(&reader));
    let room = victim.address.max(start.address) - start.address;
    let when = match room.is_zero() {
        true => "the first allocation overwrites".to_owned(),
        false => format!("after {} the heap overwrites", room.exact()),
    };
    let lines = subject.image.lines();
    let line = lines.of_definitions(&[reader.address].into()).remove(&reader.address);
    let line = line.or_else(|| lines.own_at(site)).map(|line| format!(" at {line}"));

    let script = subject.layout.script;
    let assigns = |item: &Item| match item {
        Item::Assignment(it) => matches!(&it.target, Target::Symbol(name) if *name == *label),
        _ => false,
    };
    let home = script.sections().find(|rule| rule.items.iter().any(assigns));
    let help = match home.map(|rule| &rule.name.text) {
        _ if placed.rule.is_none() && subject.layout.has_whole_script() => {
            orphan_section::fix(subject, placed)
        }
        Some(home) if Role::of_name(home) != Role::Other => {
            format!("move `{name}` ahead of `{home}` in SECTIONS")
        }
        _ => {
            let names: Vec<_> =
                aliases.iter().map(|it| format!("{} = ALIGN(8);", it.name())).collect();
            let assigned = |it: &&Symbol| subject.symbol_line(&it.name()).is_some();
            let what = if aliases.iter().filter(assigned).count() > 1 {
                "assignments"
            } else {
                "assignment"
            };
            format!("move the {what} behind the last section in RAM, as `{}`", names.join(" "))
        }
    };
    let message = format!("`{name}` lies above `{label}`, where the heap starts");
    let finding = (subject.about(placed, CODE, message).named(&victim_names))
        .at(placed.rule.map_or_else(|| subject.symbol_line(&label), |_| None))
        .note(format!(
            "`{}`{} hands out memory from {}, and {when} `{}`",
            reader_names.shown(),
            line.unwrap_or_default(),
            start.address,
            victim_names.shown()
        ))
        .help(help);
    // A hook for a failed `malloc` may log to the variable that has the address of `end`.
    let may_mean_victim =
        room.is_zero() && !names_heap(start) && !lies_in(subject, &reader, site, &["brk"]);
    if may_mean_victim { finding.warning() } else { finding }
}

/// Whether `holder`, or a function that is inlined at `site`, has one of `words` in its name.
fn lies_in(subject: &Subject, holder: &Symbol, site: Address, words: &[&str]) -> bool {
    let frames = || subject.image.inlines().map(|it| it.frames_at(site)).unwrap_or_default();
    names_any(&holder.name(), words)
        || frames().iter().filter_map(|it| it.function).any(|it| names_any(it, words))
}
