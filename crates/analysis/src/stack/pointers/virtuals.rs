//! The virtual tables of C++ and Rust, and the tables of Rust's wakers.

use size_check_base::{FastMap, FastSet};
use size_check_elf::{Lineage, PointerTypes, TypeRef};

use super::super::code::{Code, FunctionId, numbers};
use super::super::walk::{Body, Callee};
use super::places::{Hubs, Node, Place, Tables};
use super::typing::Typist;
use super::words::Words;

/// A function in a virtual table.
pub(super) struct Slot {
    pub address: u64,
    pub function: FunctionId,
    /// Where the objects' pointers lead to.
    start: u64,
}

pub(super) struct Slots {
    of_classes: Vec<Slot>,
    pub of_traits: Vec<Slot>,
    /// The traits of each table that DWARF describes, by its start.
    traits: FastMap<u64, Vec<u64>>,
}

impl Slot {
    pub fn offset(&self) -> u64 {
        self.address - self.start
    }
}

impl Slots {
    pub fn find(code: &Code, types: &mut PointerTypes, words: &Words) -> Self {
        let mut traits: FastMap<u64, Vec<u64>> = FastMap::default();
        for (start, name) in types.trait_tables() {
            traits.entry(start).or_default().push(name);
        }
        let of_traits = trait_slots(code, types, words, &traits.keys().copied().collect());
        Self { of_classes: class_slots(code, words), of_traits, traits }
    }

    pub fn all(&self) -> impl Iterator<Item = &Slot> {
        self.of_classes.iter().chain(&self.of_traits)
    }
}

/// Puts the function of each slot into the places that calls read it from.
pub(super) fn add_slots(hubs: &mut Hubs, typist: &mut Typist, all: &Slots) {
    let (code, bodies, types) = (typist.code, typist.bodies, &mut typist.types);
    let mut put = |slot: &Slot, tables: &[Tables]| {
        let function = Node::Function(slot.function);
        hubs.put(Place::Virtual, function);
        for &tables in tables.iter().chain([&Tables::All]) {
            hubs.put(Place::Slot(tables, slot.offset()), function);
        }
    };

    let slots = &all.of_classes;
    let classes: Vec<_> =
        slots.iter().map(|it| class_of(code, bodies, types, it.function)).collect();
    let offset_of = |slot: &Slot| base_offset(code, slot.function);
    let known = || slots.iter().zip(&classes).filter_map(|(slot, &class)| Some((slot, class?)));
    // The classes of one table's methods all lie on the line from the object's class to its base.
    let of_table: FastMap<_, _> =
        known().map(|(slot, class)| (slot.start, (class, offset_of(slot)))).collect();
    // A thunk leads to a method of a class with several bases, whose own table comes first.
    let group_of = |slot: &Slot| code.object_at(slot.address).map(|it| it.address);
    let mut of_group = FastMap::default();
    for (slot, class) in known() {
        let bases = types.lineage(class).classes.len();
        let most_derived = of_group.entry(group_of(slot)).or_insert((bases, class));
        *most_derived = (bases, class).max(*most_derived);
    }
    for (slot, class) in slots.iter().zip(&classes) {
        let of_thunk = of_group.get(&group_of(slot)).filter(|it| it.0 > 2 && offset_of(slot) > 0);
        let class = (class.map(|class| (class, offset_of(slot))))
            .or_else(|| of_table.get(&slot.start).copied())
            .or(of_thunk.map(|&(_, class)| (class, offset_of(slot))));
        let unknown = Lineage::default();
        let (lineage, offset) =
            class.map_or((&unknown, 0), |(it, offset)| (types.lineage(it), offset));
        // The table serves the bases that lie where its objects' pointers do.
        let served = lineage.classes.iter().filter(|(_, at)| at.is_none_or(|at| at == offset));
        let mut tables: Vec<_> = served.map(|&(name, _)| Tables::Below(name)).collect();
        tables.extend(tables.is_empty().then_some(Tables::Unknown));
        tables.extend(
            lineage.classes.first().filter(|_| offset == 0).map(|&(name, _)| Tables::Of(name)),
        );
        tables.extend((!lineage.is_whole).then_some(Tables::Unknown));
        put(slot, &tables);
    }

    for slot in &all.of_traits {
        let name = code.name(slot.function);
        // A table also serves as that of a supertrait, whose methods come first.
        let own = PointerTypes::trait_of_method(name.text());
        let mut tables = match all.traits.get(&slot.start) {
            Some(names) => names.iter().copied().chain(own).map(Tables::Below).collect(),
            None => vec![Tables::Unknown],
        };
        tables.extend((name.is_formatter() || name.is_writer()).then_some(Tables::Formatting));
        put(slot, &tables);
    }
}

/// A waker's table is four functions in a row, and mostly has no name. `plain` has no slots.
pub(super) fn add_wakers(hubs: &mut Hubs, code: &Code, plain: &[(u64, FunctionId)]) {
    const METHODS: usize = 4;
    let word = u64::from(code.word);
    let rows = plain.chunk_by(|a, b| b.0 - a.0 == word).filter(|row| row.len() >= METHODS);
    for row in rows.filter(|row| code.name(row[0].1).is_rust) {
        for (index, &(_, function)) in row.iter().enumerate() {
            // Beside other pointers, it is not known where the table starts.
            let is_whole = row.len().is_multiple_of(METHODS);
            for method in (0..METHODS).filter(|&method| !is_whole || method == index % METHODS) {
                hubs.put(
                    Place::Slot(Tables::Waker, method as u64 * word),
                    Node::Function(function),
                );
            }
        }
    }
}

/// What a thunk takes off `this`, as its name says. 0 for any other function.
fn base_offset(code: &Code, id: FunctionId) -> u64 {
    let of_thunk =
        || code.aliases(id).first()?.name().strip_prefix("_ZThn")?.split('_').next()?.parse().ok();
    of_thunk().unwrap_or(0)
}

/// The method that a thunk goes on to, once it has adjusted `this`.
pub(super) fn thunk_target(code: &Code, bodies: &[Body], id: FunctionId) -> Option<FunctionId> {
    match bodies[id].calls.first()?.callee {
        Callee::Direct(method) if code.aliases(id).first()?.name_starts_with("_ZT") => {
            code.starting_at(method)
        }
        _ => None,
    }
}

/// None where equal methods of several classes may have been merged into one.
fn class_of(
    code: &Code,
    bodies: &[Body],
    types: &mut PointerTypes,
    id: FunctionId,
) -> Option<TypeRef> {
    let name = code.aliases(id).first()?;
    // A virtual base's method may be overridden in a class that does not derive from the caller's.
    let is_far = name.name_starts_with("_ZTv") || name.name_starts_with("_ZTc");
    let method = thunk_target(code, bodies, id).filter(|_| bodies[id].calls.len() == 1);
    if is_far || code.is_merged(id) || method.is_some_and(|method| code.is_merged(method)) {
        return None;
    }
    types.class_at(code.functions[method.unwrap_or(id)].range.start)
}

/// In the Itanium ABI, an object points just past an offset and the address of its type's information.
fn class_slots(code: &Code, words: &Words) -> Vec<Slot> {
    let (mut slots, word) = (Vec::new(), u64::from(code.word));
    let is_table = |name: &[u8]| name.starts_with(b"_ZTV") || name.starts_with(b"_ZTC");
    let mut done = 0;
    for table in
        code.objects.iter().filter(|it| it.name_starts_with("_ZT") && is_table(it.name_bytes()))
    {
        let range = numbers(table.range());
        if range.start < done {
            continue;
        }
        done = range.end;
        // With no type information its word is 0, as are some offsets and entries. Several starts
        // may then be possible.
        let (mut starts, mut is_in_doubt) = (vec![range.start.saturating_add(2 * word)], false);
        for address in range.step_by(word as usize) {
            let Some(value) = code.initial_word(address).or(code.is_imported(address).then_some(0))
            else {
                break;
            };
            let next = address.saturating_add(word);
            if let Some(&function) = words.get(&address) {
                let ahead = starts.iter().filter(|&&start| start <= address);
                slots.extend(ahead.map(|&start| Slot { address, function, start }));
                is_in_doubt = false;
            } else if code.object_at(value).is_some_and(|it| it.name_starts_with("_ZTI")) {
                (starts, is_in_doubt) = (vec![next], false);
            } else if value != 0 {
                (starts, is_in_doubt) = (vec![next.saturating_add(word)], true);
            } else if is_in_doubt && starts.len() < 8 && !starts.contains(&next) {
                starts.push(next);
            }
        }
    }
    slots
}

/// rustc's table has the destructor or 0, a size, an alignment, and then the methods.
fn trait_slots(
    code: &Code,
    types: &mut PointerTypes,
    words: &Words,
    described: &FastSet<u64>,
) -> Vec<Slot> {
    let word = u64::from(code.word);
    let at = |start: u64, index: u64| code.read(start.wrapping_add(index * word), code.word, false);
    let mut is_table = |start: u64| {
        let is_shaped = || match [0, 1, 2].map(|index| at(start, index)) {
            [Some((drop, true)), Some((size, _)), Some((alignment @ 1..=0x1000, _))] => {
                (drop == 0 || words.contains_key(&start))
                    && alignment.is_power_of_two()
                    && size.is_multiple_of(alignment)
            }
            _ => false,
        };
        described.contains(&start) || (is_shaped() && types.variable_at(start).is_none())
    };
    let is_rust = |id: FunctionId| code.name(id).is_rust;
    let (mut slots, mut open) = (Vec::new(), None);
    for (&address, &function) in words {
        // A method that cannot be called is 0, and the table of a supertrait may lie between.
        let continues = open.filter(|&(start, last): &(u64, u64)| {
            let end = (last + word).max(start + 3 * word);
            (end..address).step_by(word as usize).take(8).count() < 8
                && (end..address)
                    .step_by(word as usize)
                    .all(|gap| at(gap, 0).is_some_and(|(it, _)| it == 0 || described.contains(&it)))
        });
        let starts = [Some(address), address.checked_sub(3 * word)];
        let start = starts.into_iter().flatten().find(|&start| is_table(start));
        open = start
            .or(continues.map(|(start, _)| start))
            .filter(|_| is_rust(function))
            .map(|start| (start, address));
        slots.extend(open.map(|(start, _)| Slot { address, function, start }));
    }
    slots
}
