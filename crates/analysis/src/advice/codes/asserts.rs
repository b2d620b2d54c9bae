//! `asserts`: checks that a switch of the build turns off, with their messages and their handler.

use memchr::memmem;
use size_check_base::{Size, count};

use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Change, Proposal};
use crate::advice::removal::{Cut, Failure, Link};
use crate::advice::toolchain::kconfig;
use crate::reach::Content;

/// The asserts that one switch turns off.
struct Family {
    /// What the message calls one.
    noun: &'static str,
    sign: Sign,
    failure: Failure,
    /// None if the switch is off.
    change: fn(&Evidence) -> Option<Change>,
}

/// What a failed assert does.
enum Sign {
    CallsOneOf(&'static [&'static str]),
    /// It prints a string that starts like this.
    Prints(&'static str),
    /// It masks interrupts as FreeRTOS does, and loops for ever.
    Halts,
}

/// `dsb sy`, which ends `taskDISABLE_INTERRUPTS()` on Cortex-M3 and above, and a branch to itself.
const HALT: [u8; 6] = [0xbf, 0xf3, 0x4f, 0x8f, 0xfe, 0xe7];

const FREERTOS: &str = "FreeRTOS assert";

const FAMILIES: &[Family] = &[
    Family {
        noun: "assert",
        sign: Sign::CallsOneOf(&[
            "__assert_func",
            "__assert",
            "__assert_fail",
            "__assert_no_args",
            "__aeabi_assert",
            // RIOT's
            "_assert_panic",
            "_assert_failure",
        ]),
        failure: Failure::Check,
        change: |evidence| Some(evidence.toolchain.add_flags("-DNDEBUG", "")),
    },
    Family {
        noun: "Zephyr assert",
        sign: Sign::Prints("ASSERTION FAIL"),
        failure: Failure::CheckAndAftermath,
        change: |evidence| {
            let options = ["CONFIG_ASSERT", "CONFIG_BT_ASSERT"].into_iter();
            let on: Vec<_> = options.filter(|option| evidence.has_kconfig(option)).collect();
            (!on.is_empty()).then(|| kconfig(on.iter().map(|option| format!("{option}=n"))))
        },
    },
    Family {
        noun: "lwIP assert",
        sign: Sign::Prints("Assertion \"%s\" failed at line"),
        failure: Failure::Check,
        change: |evidence| Some(evidence.toolchain.add_flags("-DLWIP_NOASSERT", "")),
    },
    Family {
        noun: "STM32 parameter check",
        sign: Sign::CallsOneOf(&["assert_failed"]),
        failure: Failure::CheckAndAftermath,
        change: |evidence| {
            evidence.named("SystemInit").or(evidence.named("HAL_Init"))?;
            Some(Change::in_words("remove `USE_FULL_ASSERT` from the HAL's conf.h or the flags"))
        },
    },
    Family {
        noun: FREERTOS,
        sign: Sign::CallsOneOf(&["vAssertCalled"]),
        failure: Failure::CheckAndAftermath,
        change: |_| Some(Change::in_words("remove `configASSERT` from FreeRTOSConfig.h")),
    },
    Family {
        noun: FREERTOS,
        sign: Sign::Halts,
        failure: Failure::Check,
        change: |evidence| {
            evidence.named("pxCurrentTCB")?;
            Some(Change::in_words("remove `configASSERT` from FreeRTOSConfig.h"))
        },
    },
    Family {
        noun: "nRF5 SDK assert",
        sign: Sign::CallsOneOf(&["assert_nrf_callback"]),
        failure: Failure::CheckAndAftermath,
        change: |_| Some(Change::in_words("remove `-DDEBUG_NRF` from the compiler's flags")),
    },
];

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    FAMILIES.iter().filter_map(|family| turn_off(evidence, family)).collect()
}

fn turn_off(evidence: &Evidence, family: &Family) -> Option<Proposal> {
    let references = match family.sign {
        Sign::CallsOneOf(handlers) => {
            evidence.own_references(&evidence.all_named(handlers.iter().copied()))
        }
        Sign::Prints(format) => {
            let strings = evidence.strings().filter(|(.., text)| text.starts_with(format));
            evidence.own_references(&strings.map(|(part, ..)| part).collect::<Vec<_>>())
        }
        Sign::Halts => halts(evidence),
    };
    references.first()?;
    let change = (family.change)(evidence)?;
    let mut cut =
        Cut { code: evidence.failure_code(&references, family.failure), ..Cut::default() };
    if family.noun == FREERTOS {
        // The port checks priorities only where `configASSERT` is defined.
        cut.removed = evidence.all_named(["vPortValidateInterruptPriority"]);
        cut.code.extend(evidence.instructions(&evidence.own_references(&cut.removed)));
    }
    let message = format!("turn off {}", count(references.len(), family.noun));
    let proposal = Proposal::new(message, change)
        .frees(evidence.freed_by(cut))
        .note(
            evidence
                .unused
                .flags
                .lto
                .then(|| "under LTO, more inlining may take up half of it".to_owned()),
        )
        .at(references.iter().map(|link| evidence.site(link)))
        .gives_up(
            "the checks: the program runs on past a fault, and a condition's side effects go too",
        );
    Some(proposal)
}

/// Each is a link from a function to itself. A hook that only halts has no condition, and is none.
fn halts(evidence: &Evidence) -> Vec<Link> {
    let (finder, mut found) = (memmem::Finder::new(&HALT), Vec::new());
    for (part, piece) in evidence.items(Content::Function).filter(|&(it, _)| evidence.is_own(it)) {
        let loops =
            finder.find_iter(piece.bytes()).map(|at| piece.range.start + Size(at as u64 + 4));
        let loops: Vec<_> = loops.collect();
        let body = loops.first().and_then(|_| evidence.body(part));
        if body.is_some_and(|body| body.instructions().iter().any(|it| it.is_conditional)) {
            found.extend(loops.into_iter().map(|at| Link { from: part, to: part, site: Some(at) }));
        }
    }
    found
}
