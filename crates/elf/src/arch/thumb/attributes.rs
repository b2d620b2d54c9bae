//! The kind of core that `.ARM.attributes` names.

use object::read::elf::AttributesSection;
use object::{Endianness, elf};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Profile {
    /// Cortex-M, with its name for reports.
    Microcontroller(&'static str),
    /// Cortex-A, Cortex-R and the older cores.
    Other,
}

const CPU_NAME: u64 = 5;
const CPU_ARCH: u64 = 6;
const CPU_ARCH_PROFILE: u64 = 7;
const FP_ARCH: u64 = 10;

/// The number and the text of an attribute. Most have only one of them.
fn value(endian: Endianness, bytes: &[u8], wanted: u64) -> Option<(Option<u64>, Option<&[u8]>)> {
    const CPU_RAW_NAME: u64 = 4;
    const COMPATIBILITY: u64 = 32;

    let section = AttributesSection::<elf::FileHeader32<Endianness>>::new(endian, bytes).ok()?;
    let vendor = section.subsections().ok()?.flatten().find(|part| part.vendor() == b"aeabi")?;
    let mut attributes = vendor.subsubsections().next().ok()??.attributes();
    // The tags may come in any order, and each one's number says what form its value has.
    while let Ok(Some(tag)) = attributes.read_tag() {
        let is_text =
            matches!(tag, CPU_RAW_NAME | CPU_NAME) || (tag > COMPATIBILITY && tag % 2 == 1);
        let number = if is_text { None } else { attributes.read_integer().ok() };
        let text = (is_text || tag == COMPATIBILITY).then(|| attributes.read_string().ok());
        if tag == wanted {
            return Some((number, text.flatten()));
        }
    }
    None
}

fn number(endian: Endianness, bytes: &[u8], wanted: u64) -> Option<u64> {
    value(endian, bytes, wanted)?.0
}

/// As `-mcpu` spells it. GCC names only the architecture here, as in `6S-M`.
pub(super) fn core_name(endian: Endianness, bytes: &[u8]) -> Option<String> {
    let name = str::from_utf8(value(endian, bytes, CPU_NAME)?.1?).ok()?.to_ascii_lowercase();
    name.starts_with("cortex-").then(|| name.replace('+', "plus"))
}

pub(super) fn has_fpu(endian: Endianness, bytes: &[u8]) -> bool {
    number(endian, bytes, FP_ARCH).is_some_and(|version| version != 0)
}

pub(super) fn profile(endian: Endianness, bytes: &[u8]) -> Option<Profile> {
    let is_microcontroller = number(endian, bytes, CPU_ARCH_PROFILE) == Some(b'M'.into());
    let name = match number(endian, bytes, CPU_ARCH)? {
        // GNU ld merges Armv6-M and an object that names no processor into Armv6K, with profile M.
        ..10 if is_microcontroller => "Cortex-M (Armv6-M)",
        10 if is_microcontroller => "Cortex-M (Armv7-M)",
        11 | 12 => "Cortex-M (Armv6-M)",
        13 => "Cortex-M (Armv7E-M)",
        16 => "Cortex-M (Armv8-M Baseline)",
        17 => "Cortex-M (Armv8-M Mainline)",
        21 => "Cortex-M (Armv8.1-M)",
        _ if is_microcontroller => "Cortex-M (M profile)",
        _ => return Some(Profile::Other),
    };
    Some(Profile::Microcontroller(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(tags: &[u8]) -> Option<Profile> {
        let length = |header: usize| ((header + tags.len()) as u32).to_le_bytes();
        let bytes = [&b"A"[..], &length(15), b"aeabi\0\x01", &length(5), tags].concat();
        super::profile(Endianness::Little, &bytes)
    }

    #[test]
    fn the_m_profile_decides_whatever_the_architecture_is() {
        assert_eq!(profile(&[6, 9, 7, b'M']), Some(Profile::Microcontroller("Cortex-M (Armv6-M)")));
        assert_eq!(
            profile(&[6, 99, 7, b'M']),
            Some(Profile::Microcontroller("Cortex-M (M profile)"))
        );
        assert_eq!(profile(&[6, 9]), Some(Profile::Other));
        assert_eq!(profile(&[6, 10, 7, b'R']), Some(Profile::Other));
    }

    #[test]
    fn any_tag_may_come_before_the_architecture() {
        // The values hold bytes that would read as the architecture's tag.
        for other in [&[9, 6][..], &[32, 1, 6, 2, 0], &[65, 6, 2, 0], &[70, 6], &[5, 6, 0]] {
            let tags = [other, &[7, b'M'], other, &[6, 10], other].concat();
            assert_eq!(
                profile(&tags),
                Some(Profile::Microcontroller("Cortex-M (Armv7-M)")),
                "{other:?}"
            );
        }
    }
}
