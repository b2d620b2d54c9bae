//! What a running program finds in memory, and a record of what it writes there.
//!
//! The image's bytes are known. RAM is unknown until it is written, and a peripheral always is.

use std::ops::Range;

use size_check_base::FastSet;

use super::pages::{self, PAGE, Page, Pages, Slot};
use super::{Bus, Value};

const MOST_EARLY_READS: usize = 4096;

/// Bytes that are there at reset.
#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    pub start: u32,
    pub bytes: &'a [u8],
    pub is_code: bool,
}

/// Each list is sorted, and has no two entries that overlap.
#[derive(Clone, Debug, Default)]
pub struct Surroundings<'a> {
    pub stored: Vec<Stored<'a>>,
    pub devices: Vec<Range<u32>>,
    /// Where writes and early reads are recorded.
    pub watched: Vec<Range<u32>>,
    /// A copy that starts at one of these is recorded wherever it goes.
    pub sources: Vec<u32>,
    /// The address and first value of a device register that reads as it was written.
    pub latch: Option<(u32, Option<u32>)>,
}

/// One store, or several that follow one another in time and in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// The instruction of the first store.
    pub site: u32,
    pub range: Range<u32>,
    pub content: Content,
    /// Whether it carries on from a write of the same content below it, which may not be in the record.
    pub continues: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Each byte is that of this word at the same place in an aligned word.
    Fill(u32),
    /// Each byte is the one that lies so far ahead, with wrapping, and that nothing has written.
    Copy {
        distance: u32,
    },
    Unknown,
}

/// A load from watched memory that was not known.
#[derive(Clone, Debug)]
pub struct EarlyRead {
    pub site: u32,
    pub range: Range<u32>,
    /// How many writes the record had by then.
    pub writes: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct DeviceWrite {
    pub site: u32,
    pub address: u32,
    pub value: Value,
}

/// A bit of a device's register, by which a program asks for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub register: u32,
    pub bit: u8,
}

impl Request {
    pub fn is_set_by(self, write: &DeviceWrite) -> bool {
        write.address == self.register && write.value.bit(self.bit.into()) == Some(true)
    }
}

pub struct Memory<'a> {
    surroundings: &'a Surroundings<'a>,
    pages: Pages,
    latched: Value,
    /// Where the last store ended, and what it wrote.
    last_store: (u32, Content),
    saved: Vec<Saved>,
    pub writes: Vec<Write>,
    pub early_reads: Vec<EarlyRead>,
    pub device_writes: Vec<DeviceWrite>,
    /// How many bytes have been written that were not known before.
    pub fresh_bytes: u64,
    /// How many bytes have been written right beside those of the store before.
    pub swept_bytes: u64,
    /// Where the writes of the record have started, also those that were taken back.
    pub places: FastSet<u32>,
}

struct Saved {
    pages: pages::Saved,
    latched: Value,
    /// The record's last write may grow later, so it is kept as it was.
    last_write: Option<Write>,
    lengths: [usize; 3],
}

impl Stored<'_> {
    pub fn range(&self) -> Range<u32> {
        self.start..self.start.saturating_add(self.bytes.len() as u32)
    }
}

impl<'a> Surroundings<'a> {
    /// The piece that holds `address`, from there on.
    pub fn stored_at(&self, address: u32) -> Option<Stored<'a>> {
        let after = self.stored.partition_point(|piece| piece.start <= address);
        let piece = self.stored[..after].last()?;
        let bytes = piece.bytes.get((address - piece.start) as usize..)?;
        (!bytes.is_empty()).then_some(Stored { start: address, bytes, is_code: piece.is_code })
    }

    /// Fills `bytes` with what is stored from `start` on, and `known` with where that is anything.
    pub fn read(&self, start: u32, bytes: &mut [u8], known: &mut [u8]) {
        bytes.fill(0);
        known.fill(0);
        let end = start.saturating_add(bytes.len() as u32);
        let first = self.stored.partition_point(|piece| piece.range().end <= start);
        for piece in self.stored[first..].iter().take_while(|piece| piece.start < end) {
            let shared = piece.start.max(start)..piece.range().end.min(end);
            let from = |base: u32| (shared.start - base) as usize..(shared.end - base) as usize;
            bytes[from(start)].copy_from_slice(&piece.bytes[from(piece.start)]);
            known[from(start)].fill(0xff);
        }
    }

    #[inline(always)]
    fn is_recorded(&self, range: &Range<u32>, content: Content) -> bool {
        meets(&self.watched, range)
            || matches!(content, Content::Copy { distance }
                if self.sources.binary_search(&range.start.wrapping_add(distance)).is_ok())
    }

    pub fn is_device(&self, range: &Range<u32>) -> bool {
        meets(&self.devices, range)
    }
}

#[inline(always)]
fn meets(sorted: &[Range<u32>], range: &Range<u32>) -> bool {
    let first = sorted.partition_point(|other| other.end <= range.start);
    sorted.get(first).is_some_and(|other| other.start < range.end)
}

/// The lowest `bytes` of a word.
#[inline(always)]
fn mask(bytes: u32) -> u32 {
    u32::MAX >> (32 - bytes * 8)
}

/// The aligned word around `offset`.
#[inline(always)]
fn word(bytes: &[u8; PAGE as usize], offset: u32) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[(offset % PAGE / 4) as usize])
}

impl Content {
    /// What a store of `value` leaves at `address`.
    #[inline(always)]
    pub(crate) fn of(address: u32, bytes: u32, value: Value) -> Self {
        match value.source {
            Some(source) => Self::Copy { distance: source.wrapping_sub(address) },
            None if !value.known & mask(bytes) != 0 => Self::Unknown,
            None => {
                let repeat = [0x0101_0101, 0x0001_0001, 1][bytes as usize / 2];
                Self::Fill(((value.bits & mask(bytes)) * repeat).rotate_left(address % 4 * 8))
            }
        }
    }
}

impl<'a> Memory<'a> {
    pub fn new(surroundings: &'a Surroundings<'a>) -> Self {
        Self {
            surroundings,
            pages: Pages::new(),
            latched: surroundings
                .latch
                .and_then(|(_, first)| first)
                .map_or(Value::UNKNOWN, Value::of),
            last_store: (0, Content::Unknown),
            saved: Vec::new(),
            writes: Vec::new(),
            early_reads: Vec::new(),
            device_writes: Vec::new(),
            fresh_bytes: 0,
            swept_bytes: 0,
            places: FastSet::default(),
        }
    }

    /// Whether the program has written more than a run may hold.
    pub fn is_full(&self) -> bool {
        self.pages.is_full()
    }

    /// Pushes the contents on a stack of saved states.
    pub fn save(&mut self) {
        self.saved.push(Saved {
            pages: self.pages.save(),
            latched: self.latched,
            last_write: self.writes.last().cloned(),
            lengths: [self.writes.len(), self.early_reads.len(), self.device_writes.len()],
        });
    }

    /// Goes back to the contents that were saved last. The record goes back too unless it is kept.
    pub fn restore(&mut self, keeps_record: bool) {
        let Some(saved) = self.saved.pop() else { return };
        self.pages.restore(saved.pages);
        self.latched = saved.latched;
        if !keeps_record {
            let [writes, early_reads, device_writes] = saved.lengths;
            self.writes.truncate(writes.saturating_sub(1));
            self.writes.extend(saved.last_write);
            self.early_reads.truncate(early_reads);
            self.device_writes.truncate(device_writes);
        }
    }

    /// The `bytes` at `address`, extended with zeros. Nothing is recorded.
    #[inline(always)]
    pub fn peek(&mut self, address: u32, bytes: u32) -> Value {
        if address % 4 + bytes > 4 {
            return self.peek_bytewise(address, bytes);
        }
        let (shift, mask) = (address % 4 * 8, mask(bytes));
        let (bits, known) = match self.pages.slot(address / PAGE) {
            Slot::Untouched => return self.untouched(address, bytes),
            Slot::Filled(word) => (word, u32::MAX),
            Slot::Page(index) => {
                let page = self.pages.page(index);
                (word(&page.bytes, address), word(&page.known, address))
            }
        };
        let known = known >> shift & mask;
        let source = if known == 0 { Some(address) } else { None };
        Value { bits: bits >> shift & mask, known: known | !mask, source }
    }

    fn peek_bytewise(&mut self, address: u32, bytes: u32) -> Value {
        let mut value = Value { bits: 0, known: !mask(bytes), source: Some(address) };
        for index in 0..bytes {
            let byte = self.peek(address.wrapping_add(index), 1);
            value.bits |= byte.bits << (index * 8);
            value.known |= (byte.known & 0xff) << (index * 8);
            value.source = byte.source.and(value.source);
        }
        value
    }

    fn untouched(&self, address: u32, bytes: u32) -> Value {
        let (source, mask) = (Some(address), mask(bytes));
        let surroundings = self.surroundings;
        if let Some(word) = surroundings.stored_at(address).and_then(|it| it.bytes.first_chunk()) {
            return Value { bits: u32::from_le_bytes(*word) & mask, known: u32::MAX, source };
        }
        if surroundings.is_device(&(address..address.saturating_add(1))) {
            let is_latch = bytes == 4 && surroundings.latch.is_some_and(|it| it.0 == address);
            return if is_latch { self.latched } else { Value::partly(0, !mask) };
        }
        let [mut bits, mut known] = [[0; 4]; 2];
        surroundings.read(address, &mut bits, &mut known);
        let [bits, known] = [bits, known].map(u32::from_le_bytes);
        Value { bits: bits & mask, known: known | !mask, source }
    }

    /// The code that is stored from `address` on. None if the program may have put it there.
    pub(crate) fn stored_code(&self, address: u32) -> Option<&'a [u8]> {
        let piece = self.surroundings.stored_at(address)?;
        let is_watched = meets(&self.surroundings.watched, &(address..address.saturating_add(1)));
        (piece.is_code || !is_watched).then_some(if piece.is_code { piece.bytes } else { &[] })
    }

    /// Does the work of a loop that writes `content` all over `range`. False, with nothing done, if
    /// that loop would meet a peripheral, or copy what the program has written.
    pub(crate) fn sweep(&mut self, site: u32, range: Range<u32>, content: Content) -> bool {
        let surroundings = self.surroundings;
        let numbers = |range: &Range<u32>| range.start / PAGE..range.end.div_ceil(PAGE);
        if let Content::Copy { distance } = content {
            let from = range.start.wrapping_add(distance)..range.end.wrapping_add(distance);
            let is_apart = from.end <= range.start || range.end <= from.start;
            if from.is_empty()
                || !is_apart
                || surroundings.is_device(&from)
                || numbers(&from).any(|number| self.pages.slot(number) != Slot::Untouched)
            {
                return false;
            }
        }
        if content == Content::Unknown || surroundings.is_device(&range) {
            return false;
        }
        for number in numbers(&range) {
            let base = number * PAGE;
            let part = range.start.saturating_sub(base)..(range.end - base).min(PAGE);
            if self.pages.slot(number) == Slot::Untouched {
                self.fresh_bytes += part.len() as u64;
            }
            if let (Content::Fill(word), true) = (content, part == (0..PAGE)) {
                self.pages.set(number, Slot::Filled(word));
                continue;
            }
            let (start, part) = (base + part.start, part.start as usize..part.end as usize);
            let Page { bytes, known } = self.page(number);
            match content {
                Content::Fill(word) => {
                    part.clone().for_each(|at| bytes[at] = word.to_le_bytes()[at % 4]);
                    known[part].fill(0xff);
                }
                Content::Copy { distance } => {
                    let from = start.wrapping_add(distance);
                    surroundings.read(from, &mut bytes[part.clone()], &mut known[part]);
                }
                Content::Unknown => {}
            }
        }
        self.record(site, range, content);
        true
    }

    #[inline(always)]
    fn page(&mut self, number: u32) -> &mut Page {
        let surroundings = self.surroundings;
        self.pages.writable(number, |page| {
            surroundings.read(number * PAGE, &mut page.bytes, &mut page.known);
        })
    }

    /// The `bytes` must lie in one aligned word.
    #[inline(always)]
    fn poke(&mut self, address: u32, bytes: u32, value: Value) {
        let (shift, index) = (address % 4 * 8, (address % PAGE / 4) as usize);
        let mask = mask(bytes) << shift;
        let merge = |all: &mut [u8; PAGE as usize], new: u32| {
            let old = word(all, address);
            all.as_chunks_mut().0[index] = (old & !mask | new << shift & mask).to_le_bytes();
            old & mask
        };
        let page = self.page(address / PAGE);
        merge(&mut page.bytes, value.bits);
        if merge(&mut page.known, value.known) == 0 && value.known << shift & mask != 0 {
            self.fresh_bytes += u64::from(bytes);
        }
    }

    #[inline(always)]
    fn record(&mut self, site: u32, range: Range<u32>, content: Content) {
        let continues =
            std::mem::replace(&mut self.last_store, (range.end, content)) == (range.start, content);
        if let Some(last) = self.writes.last_mut()
            && last.content == content
            && (last.range.end == range.start || last.range.start == range.end)
        {
            self.swept_bytes += range.len() as u64;
            last.range = last.range.start.min(range.start)..last.range.end.max(range.end);
        } else if self.surroundings.is_recorded(&range, content) {
            self.places.insert(range.start);
            self.writes.push(Write { site, range, content, continues });
        }
    }
}

impl Bus for Memory<'_> {
    #[inline]
    fn load(&mut self, site: u32, address: u32, bytes: u32) -> Value {
        let value = self.peek(address, bytes);
        if value.known != u32::MAX && self.early_reads.len() < MOST_EARLY_READS {
            let range = address..address.saturating_add(bytes);
            if meets(&self.surroundings.watched, &range) {
                self.early_reads.push(EarlyRead { site, range, writes: self.writes.len() });
            }
        }
        value
    }

    fn store(&mut self, site: u32, address: u32, bytes: u32, value: Value) {
        let range = address..address.saturating_add(bytes);
        if self.pages.slot(address / PAGE) == Slot::Untouched && self.surroundings.is_device(&range)
        {
            if self.surroundings.latch.is_some_and(|(latch, _)| latch == address) {
                self.latched = Value { source: None, ..value };
            }
            return self.device_writes.push(DeviceWrite { site, address, value });
        }
        if address % 4 + bytes > 4 {
            for index in 0..bytes {
                let byte = value.move_bits(|bits| bits >> (index * 8));
                self.poke(address.wrapping_add(index), 1, byte);
            }
        } else {
            self.poke(address, bytes, value);
        }
        self.record(site, range, Content::of(address, bytes, value));
    }
}
