//! What a section is for, as far as its name and its input patterns tell.

use size_check_linker::{InputSections, OutputSection};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It collects `.text`.
    Code,
    /// It collects `.data` or `.bss`.
    Data,
    /// A stack, or a stack and a heap together.
    Stack,
    Heap,
    Other,
}

impl Role {
    pub(crate) fn of(name: &str, rule: Option<&OutputSection>) -> Self {
        let collected =
            rule.into_iter().flat_map(OutputSection::inputs).filter_map(Self::collected_by);
        // `.data` may collect some `.text` too, for code that runs from RAM.
        let collected = collected.min_by_key(|&role| role != Self::Data);
        match name.trim_start_matches('.') {
            "text" => Self::Code,
            "data" | "datas" | "bss" => Self::Data,
            _ => collected.unwrap_or_else(|| Self::of_name(name)),
        }
    }

    /// [`Role::Stack`], [`Role::Heap`] or [`Role::Other`], for a section or a variable.
    pub fn of_name(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        if name.contains("stack") {
            Self::Stack
        } else if name.contains("heap") {
            Self::Heap
        } else {
            Self::Other
        }
    }

    /// [`Role::Code`] or [`Role::Data`], if `input` takes those from every file.
    pub(crate) fn collected_by(input: &InputSections) -> Option<Self> {
        let patterns = input.patterns.iter().filter(|_| input.file == "*");
        patterns.into_iter().find_map(|pattern| match pattern.text.trim_end_matches(['*', '.']) {
            ".text" => Some(Self::Code),
            ".data" | ".bss" => Some(Self::Data),
            _ => None,
        })
    }
}

/// Whether the name of a section or a variable says that startup is to leave it alone.
pub fn is_meant_to_stay(name: &str) -> bool {
    let words = ["noinit", "no_init", "uninit", "persist", "preserve", "retain"];
    Role::of_name(name) != Role::Other
        || words.iter().any(|word| name.to_ascii_lowercase().contains(word))
}
