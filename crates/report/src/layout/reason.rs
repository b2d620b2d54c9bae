//! Why something unused is not simply removable, and what would settle that.

use size_check_analysis::reach::Reason;

/// `tied_to` is the used symbol with which it shares a section or a group.
pub fn explain(reason: Reason, tied_to: Option<&str>) -> String {
    let partner = tied_to.map_or("something used".to_owned(), |name| format!("`{name}`"));
    let words: &str = match reason {
        Reason::NoMap => "the input sections are unknown; link with -Wl,-Map=FILE and give --map",
        Reason::NoScript => "what KEEP holds is unknown; give the linker script with -T",
        Reason::NoMapOrScript => {
            "the input sections and what KEEP holds are unknown; give --map and -T"
        }
        Reason::NotLinked => "code that was not given may use it; give the linked ELF and its map",
        Reason::MayBeRetained => {
            "the `retain` attribute of something in the image may keep it; give the objects too"
        }
        Reason::KeptByLinker => {
            "--gc-sections kept it, perhaps for -u or `retain`; lld's --why-live says why"
        }
        Reason::MayBeRequested => {
            "an option of the linker such as -u may keep it; link with -Wl,--gc-sections and \
             compare"
        }
        Reason::StrayAddress => {
            "an address that nothing explains may be meant for it, and its object was not \
             found; give the objects too, or link with -Wl,--gc-sections and compare"
        }
        Reason::SharesLtoSection => {
            "link-time optimisation kept it beside used code, as it does for `used` and for \
             what other objects name; delete it or its `used`"
        }
        Reason::NearAddress => {
            "an address at the end of an object or just ahead of one may keep it; link with \
             -Wl,--emit-relocs, or with -Wl,--gc-sections and compare"
        }
        Reason::SharesSection => &format!(
            "it shares an input section with {partner}; compile its file with \
             -ffunction-sections -fdata-sections"
        ),
        Reason::SharesPrebuiltSection => &format!(
            "it shares an input section with {partner}, in a prebuilt file that the project's \
             flags do not reach"
        ),
        Reason::SharesGroup => &format!("it shares a COMDAT group with {partner}"),
        Reason::UsedByStuck => "only stuck code refers to it, and it goes when that does",
        Reason::UnwindTable => "lld keeps what unwind tables refer to, even for unused functions",
    };
    words.to_owned()
}
