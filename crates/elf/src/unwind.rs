//! `.eh_frame` and the exception tables that it leads to.
//!
//! Through them a function keeps its personality routine and the type information of its `catch`
//! clauses. They hold offsets, so a search for addresses finds neither.

use std::collections::HashMap;

use gimli::{
    BaseAddresses, CieOrFde, DwEhPe, EhFrame, EndianSlice, LittleEndian, Pointer, Reader,
    UnwindSection,
};
use size_check_base::{Address, AddressRange, Size};

use crate::{Elf, Section};

/// A record of `.eh_frame`.
#[derive(Clone, Copy, Debug)]
pub struct FrameRecord {
    pub range: AddressRange,
    pub kind: FrameRecordKind,
}

#[derive(Clone, Copy, Debug)]
pub enum FrameRecordKind {
    /// A CIE. `personality` is the routine, or a pointer to it.
    Common { personality: Option<Address> },
    /// An FDE. `exception_table` is its LSDA.
    Function { code: Address, common: Address, exception_table: Option<Address> },
}

impl Elf<'_> {
    /// The records in `range` of `section`, up to the first that is damaged.
    pub fn frame_records(&self, section: &Section, range: AddressRange) -> Vec<FrameRecord> {
        const LENGTH_FIELD: usize = 4;
        let mut frames = EhFrame::new(section.contents_at(range), LittleEndian);
        frames.set_address_size(self.pointer_size().0 as u8);
        let bases = BaseAddresses::default().set_eh_frame(range.start.value());
        let at = |offset: usize| range.start + Size(offset as u64);
        let span =
            |offset, length| AddressRange::new(at(offset), Size((length + LENGTH_FIELD) as u64));
        let address = |pointer: Pointer| Address::new(pointer.pointer());

        let mut commons = HashMap::new();
        let mut records = Vec::new();
        let mut entries = frames.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            match entry {
                CieOrFde::Cie(cie) => {
                    let kind =
                        FrameRecordKind::Common { personality: cie.personality().map(address) };
                    records.push(FrameRecord { range: span(cie.offset(), cie.entry_len()), kind });
                    commons.insert(cie.offset(), cie);
                }
                CieOrFde::Fde(partial) => {
                    let Ok(fde) = partial.parse(|_, _, offset| {
                        commons.get(&offset.0).cloned().ok_or(gimli::Error::MissingUnitDie)
                    }) else {
                        continue;
                    };
                    let kind = FrameRecordKind::Function {
                        code: Address::new(fde.initial_address()),
                        common: at(fde.cie().offset()),
                        exception_table: fde.lsda().map(address),
                    };
                    records.push(FrameRecord { range: span(fde.offset(), fde.entry_len()), kind });
                }
            }
        }
        records
    }
}

/// What the type table of the LSDA `bytes` at `start` points at: type information, or pointers to
/// it. The table's length is not recorded, so the actions ahead of it are read as entries too.
pub fn caught_types(start: Address, bytes: &[u8]) -> Vec<Address> {
    let Some((encoding, table)) = type_table(bytes) else { return Vec::new() };
    let size = match encoding.format() {
        gimli::DW_EH_PE_udata4 | gimli::DW_EH_PE_sdata4 => 4,
        _ => 8,
    };
    let entries = bytes[table.clone()].rchunks_exact(size).enumerate().map(|(index, entry)| {
        let value = entry.iter().rfold(0, |value, &byte| value << 8 | i64::from(byte));
        let value = value << (64 - 8 * size) >> (64 - 8 * size);
        let site = start.value().wrapping_add((table.end - (index + 1) * size) as u64);
        let base = if encoding.application() == gimli::DW_EH_PE_pcrel { site } else { 0 };
        (value != 0).then(|| Address::new(base.wrapping_add_signed(value)))
    });
    entries.flatten().collect()
}

/// The encoding of its entries, and the offsets from the end of the call sites to its own end.
fn type_table(bytes: &[u8]) -> Option<(DwEhPe, std::ops::Range<usize>)> {
    let mut reader = EndianSlice::new(bytes, LittleEndian);
    // Only `-fbasic-block-sections` states a base for the landing pads, as a whole pointer.
    if DwEhPe(reader.read_u8().ok()?) != gimli::DW_EH_PE_omit {
        reader.skip(8).ok()?;
    }
    let encoding = Some(DwEhPe(reader.read_u8().ok()?)).filter(|&e| e != gimli::DW_EH_PE_omit)?;
    let offset_after = |reader: &mut EndianSlice<LittleEndian>| {
        let distance = usize::try_from(reader.read_uleb128().ok()?).ok()?;
        (bytes.len() - reader.len()).checked_add(distance)
    };
    let end = offset_after(&mut reader)?;
    reader.skip(1).ok()?;
    let start = offset_after(&mut reader)?;
    (start <= end && end <= bytes.len()).then_some((encoding, start..end))
}
