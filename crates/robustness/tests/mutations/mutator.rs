//! Small random edits, the same on every run.

use std::ops::Range;

use size_check_elf::Elf;

const EDGES: [u64; 9] =
    [0, 1, 0xff, 0xffff, 0x7fff_ffff, 0xffff_fff0, 0xffff_ffff, 1 << 63, u64::MAX];

pub struct Mutator<'a> {
    state: u64,
    words: &'a [&'a str],
}

impl<'a> Mutator<'a> {
    pub fn new(seed: u64, words: &'a [&'a str]) -> Self {
        Self { state: seed, words }
    }

    /// Mostly whole words and lines, so that much of the result still parses.
    pub fn edit_text(&mut self, text: &mut Vec<u8>) {
        let word = self.stretch(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let line = self.stretch(text, |byte| byte != b'\n');
        let (range, replacement) = match self.below(8) {
            0 => (word.start..word.start, self.word().to_vec()),
            1 | 2 => (word, self.word().to_vec()),
            3 | 4 => self.other_number(text),
            5 => (line, Vec::new()),
            6 => (line.start..line.start, text[self.stretch(text, |byte| byte != b'\n')].to_vec()),
            _ if self.below(4) == 0 => (word.start..text.len(), Vec::new()),
            _ => (word.start..word.start, vec![self.below(256) as u8]),
        };
        text.splice(range, replacement);
    }

    /// Replaces a few instructions of an ELF, by random bytes or by others of its own.
    pub fn edit_code(&mut self, file: &mut [u8]) {
        let code = Elf::parse(file).ok().and_then(|elf| {
            let sections = elf.sections.iter().filter(|section| section.executable);
            let code = sections.map(|section| section.contents).max_by_key(|code| code.len())?;
            let start = code.as_ptr().addr().checked_sub(file.as_ptr().addr())?;
            (code.len() > 8).then_some(start..start + code.len())
        });
        let Some(code) = code.and_then(|code| file.get_mut(code)) else { return };
        for _ in 0..=self.below(6) {
            let [from, to] = [(); 2].map(|()| self.below(code.len() - 8) & !1);
            match self.below(2) {
                0 => code.copy_within(from..from + 2 + 2 * self.below(4), to),
                _ => code[to..to + 2].fill_with(|| self.below(256) as u8),
            }
        }
    }

    /// In place, since an ELF whose offsets shift is refused at once.
    pub fn edit_binary(&mut self, bytes: &mut [u8]) {
        // Linkers put the program headers first and the section headers last.
        let at = match self.below(4) {
            0 => self.below(bytes.len().min(200)),
            1 => bytes.len() - 1 - self.below(bytes.len().min(1000)),
            _ => self.below(bytes.len()),
        };
        let edge = EDGES[self.below(EDGES.len())].to_le_bytes();
        let (at, replacement) = match self.below(5) {
            0 => (at, vec![bytes[at] ^ (1 << self.below(8))]),
            1 => (at, self.word().to_vec()),
            2 => (at & !7, edge.to_vec()),
            _ => (at & !3, edge[..4].to_vec()),
        };
        bytes[at..].iter_mut().zip(replacement).for_each(|(byte, new)| *byte = new);
    }

    fn other_number(&mut self, text: &[u8]) -> (Range<usize>, Vec<u8>) {
        let from = self.below(text.len() + 1);
        let start = from + text[from..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
        let length = text[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let edge = EDGES[self.below(EDGES.len())];
        let is_hex = text[start..].starts_with(b"0x");
        let number = if is_hex { format!("{edge:#x}") } else { edge.to_string() };
        (start..start + length, number.into())
    }

    /// The run of bytes that `belongs` accepts around a random place.
    fn stretch(&mut self, text: &[u8], belongs: fn(u8) -> bool) -> Range<usize> {
        let at = self.below(text.len() + 1);
        let before = text[..at].iter().rev().take_while(|&&byte| belongs(byte)).count();
        at - before..at + text[at..].iter().take_while(|&&byte| belongs(byte)).count()
    }

    fn word(&mut self) -> &'a [u8] {
        self.words[self.below(self.words.len())].as_bytes()
    }

    /// SplitMix64.
    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }
}
