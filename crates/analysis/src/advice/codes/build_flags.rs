//! `build-flags`: optimising for size, and across files. Only a build can tell what those save.

use std::collections::BTreeMap;
use std::fmt;

use size_check_base::{AddressRange, Size};

use super::panic_messages::has_fat_lto;
use crate::advice::Advice;
use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Change, Proposal};
use crate::advice::toolchain::{BuildSystem, Compiler, kconfig};
use crate::reach::Content;

/// In less code than this, a flag is as likely to cost bytes as to save them.
const LEAST_CODE: Size = Size::kib(1);

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    if evidence.toolchain.is_rust() {
        let lacks_lto = has_fat_lto(evidence) == Some(false);
        let lto = lacks_lto.then(|| ProfileSetting::propose(&[ProfileSetting::FatLto], None));
        return lto.into_iter().collect();
    }
    [for_size(evidence), across_files(evidence)].into_iter().flatten().collect()
}

/// GCC lists its options in the DWARF, and clang does if it is asked to.
fn for_size(evidence: &Evidence) -> Option<Proposal> {
    let mut by_level: BTreeMap<&str, Size> = BTreeMap::new();
    for function in own_functions(evidence) {
        let Some(unit) = evidence.graph.units.at(function.start) else { continue };
        let options = unit.producer.split(' ').filter(|word| word.starts_with('-'));
        let level = options.clone().rfind(|option| option.starts_with("-O"));
        if let Some(level) = level.or(options.clone().next().map(|_| "-O0")) {
            let sum = by_level.entry(level).or_default();
            *sum = *sum + function.size();
        }
    }
    by_level.retain(|level, _| !["-Os", "-Oz"].contains(level));
    let (level, _) = by_level.iter().max_by_key(|&(_, size)| size)?;
    let size = Some(by_level.values().copied().sum::<Size>()).filter(|&it| it >= LEAST_CODE)?;
    let toolchain = &evidence.toolchain;
    let change = match toolchain.build {
        BuildSystem::Zephyr if evidence.has_kconfig("CONFIG_SIZE_OPTIMIZATIONS") => return None,
        BuildSystem::Zephyr => kconfig(["CONFIG_SIZE_OPTIMIZATIONS=y"]),
        _ => toolchain.add_flags("-Os", if evidence.unused.flags.lto { "-Os" } else { "" }),
    };
    let loss = match *level {
        "-O0" | "-Og" => "ease of debugging; and code that lacks a `volatile` can stop working",
        _ => "some speed, which code that counts cycles will notice",
    };
    let proposal = Proposal::new(format!("optimise for size, in place of {level}"), change)
        .note(format!("{} of code is not compiled for size", size.exact()))
        .gives_up(loss);
    Some(proposal)
}

fn across_files(evidence: &Evidence) -> Option<Proposal> {
    let toolchain = &evidence.toolchain;
    // GCC's LTO shows in the DWARF or the map, and clang's only in the map.
    let would_show = evidence.graph.inputs.has_map()
        || (toolchain.compiler == Some(Compiler::Gcc) && evidence.own_units().next().is_some());
    let size: Size = own_functions(evidence).map(AddressRange::size).sum();
    if evidence.unused.flags.lto || !would_show || toolchain.compiler.is_none() || size < LEAST_CODE
    {
        return None;
    }
    let change = match toolchain.build {
        // pico-sdk wraps functions at the link, which LTO defeats. Many a Zephyr has no LTO.
        BuildSystem::PicoSdk | BuildSystem::Zephyr => return None,
        BuildSystem::Riot => {
            Change::with_lines("add to the top of the application's Makefile", ["LTO = 1"])
        }
        _ => toolchain.add_flags("-flto", "-flto"),
    };
    let step = "mark what only assembly refers to with `__attribute__((used))`, and end inline \
                assembly that has `ldr r0, =VALUE` with `.ltorg`"
        .to_owned();
    let proposal = Proposal::new("optimise across files, with LTO", change.after(step))
        .gives_up("quick links and plain stack traces; and code that lacks a `volatile` or a barrier can stop working");
    Some(proposal)
}

fn own_functions(evidence: &Evidence) -> impl Iterator<Item = AddressRange> {
    let functions = evidence.items(Content::Function).filter(|&(part, _)| evidence.is_own(part));
    functions.map(|(_, piece)| piece.range)
}

/// A line of a cargo profile that can make the image smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProfileSetting {
    OptLevelS,
    OptLevelZ,
    FatLto,
    OneCodegenUnit,
    NoDebugAssertions,
    NoOverflowChecks,
}

impl ProfileSetting {
    pub const CODE: &str = "build-flags";

    /// Its key, its value in TOML, and what it gives up.
    fn row(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::OptLevelS => ("opt-level", "\"s\"", "some speed"),
            Self::OptLevelZ => ("opt-level", "\"z\"", "speed"),
            Self::FatLto => ("lto", "\"fat\"", "quick links"),
            Self::OneCodegenUnit => ("codegen-units", "1", "parallel compilation"),
            Self::NoDebugAssertions => ("debug-assertions", "false", "`debug_assert!`"),
            Self::NoOverflowChecks => ("overflow-checks", "false", "the panic on overflow"),
        }
    }

    pub fn key(self) -> &'static str {
        self.row().0
    }

    /// `measured` is what a build with `settings` saved, if there was one.
    pub fn advice(
        settings: &[Self],
        profile: &str,
        measured: Option<Vec<(String, Size)>>,
    ) -> Advice {
        let advice = Advice::new(Self::CODE, Self::propose(settings, Some(profile)), &[]);
        match measured {
            Some(saves) => {
                let note = "measured by a build; with it, the other figures change".to_owned();
                Advice { saves, notes: vec![note], ..advice }
            }
            None => advice,
        }
    }

    fn propose(settings: &[Self], profile: Option<&str>) -> Proposal {
        let lines: Vec<_> = settings.iter().map(Self::to_string).collect();
        let table = profile.map_or("the profile".into(), |name| format!("`[profile.{name}]`"));
        let change =
            Change::with_lines(&format!("set under {table} in the workspace's Cargo.toml"), &lines);
        let losses: Vec<_> = settings.iter().map(|setting| setting.row().2).collect();
        Proposal::new(format!("build with {}", lines.join(", ")), change)
            .note("`size-check advise --try` measures this".to_owned())
            .gives_up(losses.join(", "))
    }
}

impl fmt::Display for ProfileSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, value, _) = self.row();
        write!(f, "{key} = {value}")
    }
}
