//! `headers-loaded`: a LOAD segment carries the ELF headers below the image.

use size_check_base::AddressRange;
use size_check_elf::Linker;

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("headers-loaded", Level::Warning);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    let Some(AddressRange { start: image_start, .. }) = layout.binary.flat() else {
        return Vec::new();
    };
    let mut loaded_headers = elf.segments.iter().filter_map(|segment| elf.headers_in(segment));
    // GNU ld may put the headers in the segment of `.bss`, where they overwrite nothing.
    let harms =
        |&headers: &AddressRange| headers.start < image_start && !layout.is_working_ram(headers);
    let Some(headers) = loaded_headers.find(harms) else { return Vec::new() };
    if layout.script.maps_headers
        || elf.maps_its_headers()
        || elf.is_hosted()
        || elf.label("__ehdr_start").is_some()
    {
        return Vec::new();
    }
    let message = format!(
        "the ELF headers are loaded at {}, below the image at {image_start}",
        headers.start
    );
    let rust_flag =
        if elf.linker == Linker::Lld { "; for rustc, `-C link-arg=--nmagic`" } else { "" };
    let harm = if layout.boots_from_ram {
        format!("a debugger that loads the ELF writes {headers}, which is not the image's memory")
    } else {
        format!("a probe that flashes the ELF writes {headers}, over any bootloader there")
    };
    let finding = Finding::new(CODE, message)
        .at(layout.region_at(image_start).and_then(|region| subject.region_line(region)))
        .note(harm)
        .help(format!("link with `--nmagic` (for gcc or clang, `-Wl,--nmagic`{rust_flag})"));
    vec![finding]
}
