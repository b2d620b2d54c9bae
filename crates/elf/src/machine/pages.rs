//! The bytes that a program has written, with a way back to an earlier state.

use size_check_base::FastMap;

pub(super) const PAGE: u32 = 512;
/// Bounds the memory that a run takes to some 40 MiB.
const MOST_PAGES: usize = 1 << 15;
const MOST_SLOTS: usize = 1 << 18;
const RECENT: usize = 64;

#[derive(Clone)]
pub(super) struct Page {
    pub bytes: [u8; PAGE as usize],
    /// For each byte, which of its bits are known.
    pub known: [u8; PAGE as usize],
}

impl Page {
    pub const UNKNOWN: Self = Self { bytes: [0; PAGE as usize], known: [0; PAGE as usize] };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    Untouched,
    /// Every word has this value, so that clearing much memory takes none.
    Filled(u32),
    Page(u32),
}

pub(super) struct Pages {
    /// By the page's number, which is its address over [`PAGE`].
    slots: FastMap<u32, Slot>,
    recent: [Option<(u32, Slot)>; RECENT],
    pages: Vec<Page>,
    /// The pages below this index belong to a saved state, and are copied before they change.
    frozen: usize,
    /// What each slot held before it was changed.
    journal: Vec<(u32, Slot)>,
}

#[derive(Clone, Copy)]
pub(super) struct Saved {
    pages: usize,
    frozen: usize,
    journal: usize,
}

impl Pages {
    pub fn new() -> Self {
        let (slots, pages, journal) = Default::default();
        Self { slots, recent: [None; RECENT], pages, frozen: 0, journal }
    }

    pub fn is_full(&self) -> bool {
        self.pages.len() > MOST_PAGES || self.journal.len() > MOST_SLOTS
    }

    #[inline(always)]
    pub fn slot(&mut self, number: u32) -> Slot {
        match self.recent[number as usize % RECENT] {
            Some((cached, slot)) if cached == number => slot,
            _ => self.look_up(number),
        }
    }

    fn look_up(&mut self, number: u32) -> Slot {
        let slot = self.slots.get(&number).copied().unwrap_or(Slot::Untouched);
        self.recent[number as usize % RECENT] = Some((number, slot));
        slot
    }

    /// Returns what it held.
    pub fn set(&mut self, number: u32, slot: Slot) -> Slot {
        let old = self.slots.insert(number, slot).unwrap_or(Slot::Untouched);
        self.recent[number as usize % RECENT] = Some((number, slot));
        self.journal.push((number, old));
        old
    }

    #[inline(always)]
    pub fn page(&self, index: u32) -> &Page {
        &self.pages[index as usize]
    }

    /// `prepare` gives an untouched page its first contents.
    #[inline(always)]
    pub fn writable(&mut self, number: u32, prepare: impl FnOnce(&mut Page)) -> &mut Page {
        match self.slot(number) {
            Slot::Page(index) if index as usize >= self.frozen => &mut self.pages[index as usize],
            slot => self.add(number, slot, prepare),
        }
    }

    #[inline(never)]
    fn add(&mut self, number: u32, old: Slot, prepare: impl FnOnce(&mut Page)) -> &mut Page {
        let index = self.pages.len();
        self.set(number, Slot::Page(index as u32));
        match old {
            Slot::Page(old) => self.pages.extend_from_within(old as usize..=old as usize),
            _ => self.pages.push(Page::UNKNOWN),
        }
        let page = &mut self.pages[index];
        match old {
            Slot::Page(_) => {}
            Slot::Untouched => prepare(page),
            Slot::Filled(word) => {
                page.bytes.as_chunks_mut().0.fill(word.to_le_bytes());
                page.known.fill(0xff);
            }
        }
        page
    }

    pub fn save(&mut self) -> Saved {
        let pages = self.pages.len();
        let frozen = std::mem::replace(&mut self.frozen, pages);
        Saved { pages, frozen, journal: self.journal.len() }
    }

    /// `saved` must be the latest state that has not been restored yet.
    pub fn restore(&mut self, saved: Saved) {
        for (number, slot) in self.journal.drain(saved.journal..).rev() {
            self.slots.insert(number, slot);
            self.recent[number as usize % RECENT] = None;
        }
        self.pages.truncate(saved.pages);
        self.frozen = saved.frozen;
    }
}
