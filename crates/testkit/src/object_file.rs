//! A relocatable ELF object.

use std::collections::HashMap;

use object::write::{self, SectionId, SymbolId, SymbolSection};
use object::{BinaryFormat, FileFlags, SectionFlags, SectionKind, SymbolFlags};
use object::{SymbolKind, SymbolScope, elf};

use crate::encode::{Reference, encode};
use crate::section::Piece;
use crate::{Section, Symbol, Target};

#[derive(Clone, Debug)]
pub struct Object {
    pub(crate) target: Target,
    pub(crate) file_name: Option<String>,
    source: Option<String>,
    sections: Vec<Section>,
}

impl Object {
    pub fn new(target: Target) -> Self {
        Self { target, file_name: None, source: None, sections: Vec::new() }
    }

    /// The path that the linker is given and its map file shows. By default `0.o`, `1.o` and so on.
    pub fn named(self, file_name: &str) -> Self {
        Self { file_name: Some(file_name.into()), ..self }
    }

    /// Adds an `STT_FILE` symbol, which the local symbols follow.
    pub fn compiled_from(self, source: &str) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    pub fn with(mut self, section: Section) -> Self {
        self.sections.push(section);
        self
    }

    pub fn without(mut self, section_name: &str) -> Self {
        let count = self.sections.len();
        self.sections.retain(|section| section.name != section_name);
        assert!(self.sections.len() < count, "the object has no section `{section_name}`");
        self
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::new(self.target);
        if let Some(source) = &self.source {
            writer.file.add_file_symbol(source.as_bytes().into());
        }
        // A section may refer to a symbol that a later one defines.
        let references: Vec<_> = self.sections.iter().map(|s| writer.add_section(s)).collect();
        for (section, references) in references {
            references.into_iter().for_each(|reference| writer.relocate(section, reference));
        }
        writer.finish()
    }
}

struct Writer {
    target: Target,
    file: write::Object<'static>,
    symbols: HashMap<String, SymbolId>,
}

impl Writer {
    fn new(target: Target) -> Self {
        let (architecture, byte_order) = target.machine();
        let mut file = write::Object::new(BinaryFormat::Elf, architecture, byte_order);
        if target.is_arm() {
            let (os_abi, e_flags) = (elf::ELFOSABI_NONE, elf::EF_ARM_EABI_VER5);
            file.flags = FileFlags::Elf { os_abi, abi_version: 0, e_flags };
        }
        Self { target, file, symbols: HashMap::new() }
    }

    fn add_section<'a>(&mut self, section: &'a Section) -> (SectionId, Vec<Reference<'a>>) {
        let is_nobits = section.kind == elf::SHT_NOBITS;
        let kind = if is_nobits { SectionKind::UninitializedData } else { SectionKind::Other };
        let id = self.file.add_section(Vec::new(), section.name.as_bytes().into(), kind);
        self.file.section_mut(id).flags =
            SectionFlags::Elf { sh_type: section.kind, sh_flags: section.flags };

        let (mut bytes, mut references, mut symbols) = (Vec::new(), Vec::new(), Vec::new());
        let mut in_code = None;
        for piece in &section.pieces {
            let offset = bytes.len() as u64;
            if let Piece::Symbol(symbol) = piece {
                symbols.push((offset, symbol));
                continue;
            }
            let encoded = encode(piece, self.target);
            let changes = in_code.replace(encoded.is_code) != Some(encoded.is_code);
            if changes && self.target.is_arm() && section.flags.contains(elf::SHF_EXECINSTR) {
                self.define(&self.mapping_symbol(encoded.is_code), id, offset, 0);
            }
            bytes.extend(encoded.bytes);
            let moved = |inner: Reference<'a>| Reference { offset: offset + inner.offset, ..inner };
            references.extend(encoded.references.into_iter().map(moved));
        }

        let length = bytes.len() as u64;
        for &(offset, symbol) in &symbols {
            let next = symbols.iter().find(|(at, next)| *at > offset && next.size != Some(0));
            let end = next.map_or(length, |(at, _)| *at);
            self.define(symbol, id, offset, symbol.size.unwrap_or(end - offset));
        }
        if is_nobits {
            self.file.append_section_bss(id, length, section.alignment);
        } else {
            self.file.set_section_data(id, bytes, section.alignment);
        }
        (id, references)
    }

    fn mapping_symbol(&self, is_code: bool) -> Symbol {
        let code = if self.target == Target::CortexM { "$t" } else { "$a" };
        Symbol::label(if is_code { code } else { "$d" }).local()
    }

    fn define(&mut self, symbol: &Symbol, section: SectionId, offset: u64, size: u64) {
        let is_thumb = self.target == Target::CortexM && symbol.kind == elf::STT_FUNC;
        self.add_symbol(
            symbol,
            SymbolSection::Section(section),
            offset | u64::from(is_thumb),
            size,
        );
    }

    fn add_symbol(&mut self, symbol: &Symbol, section: SymbolSection, value: u64, size: u64) {
        let is_local = symbol.binding == elf::STB_LOCAL;
        let id = self.file.add_symbol(write::Symbol {
            name: symbol.name.as_bytes().into(),
            value,
            size,
            kind: SymbolKind::Label,
            scope: if is_local { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            weak: symbol.binding == elf::STB_WEAK,
            section,
            flags: SymbolFlags::Elf {
                st_info: symbol.binding | symbol.kind,
                st_other: elf::STV_DEFAULT.into(),
            },
        });
        self.symbols.insert(symbol.name.clone(), id);
    }

    fn relocate(&mut self, section: SectionId, reference: Reference) {
        let Reference { offset, symbol, addend, flags } = reference;
        if !self.symbols.contains_key(symbol) {
            self.add_symbol(&Symbol::label(symbol), SymbolSection::Undefined, 0, 0);
        }
        let relocation = write::Relocation { offset, symbol: self.symbols[symbol], addend, flags };
        self.file.add_relocation(section, relocation).expect("the target has this relocation");
    }

    fn finish(mut self) -> Vec<u8> {
        // Without this marker GNU ld warns of an executable stack.
        self.add_section(&Section::new(".note.GNU-stack", "").aligned(1));
        if let Some(attributes) = self.target.arm_attributes() {
            let section = Section::new(".ARM.attributes", "").of_type(elf::SHT_ARM_ATTRIBUTES.0);
            self.add_section(&section.aligned(1).bytes(&attributes));
        }
        self.file.write().expect("the object is well formed")
    }
}
