//! The cargo profile that an image was built with, and the settings that it could have instead.

use std::path::PathBuf;

use size_check_analysis::advice::{Advice, ProfileSetting};
use size_check_budget::config::{ImageConfig, Stated};
use toml::de::DeTable;

use crate::build::cargo;
use crate::project::Loaded;
use crate::system::files;

pub struct CargoProfile {
    pub name: String,
    /// The program as cargo names it, and where it lies.
    pub program: (String, PathBuf),
    /// Those that it does not have.
    pub alternatives: Vec<ProfileSetting>,
}

/// The last command of the build in which cargo links.
pub fn cargo_step(config: &ImageConfig) -> Option<&Stated<Vec<String>>> {
    config.build.iter().rfind(|step| cargo::subcommand(&step.value).is_some())
}

impl CargoProfile {
    pub fn of(loaded: &Loaded) -> Option<Self> {
        let (build, name) = (loaded.cargo()?, name(&cargo_step(loaded.config)?.value));
        let program = build.program_of(loaded.elf_path.as_deref())?;
        // Cargo reports neither `lto` nor `codegen-units`. A miss here only costs one more build.
        let manifest =
            files::read_text(&build.workspace_root.join("Cargo.toml")).unwrap_or_default();
        let manifest = DeTable::parse(&manifest).ok();
        let stated = |key: &str| {
            let profiles = manifest.as_ref()?.get_ref().get("profile")?.get_ref();
            Some(profiles.get(name.as_str())?.get_ref().get(key)?.get_ref())
        };
        let has_lto = stated("lto")
            .is_some_and(|it| it.as_bool() == Some(true) || it.as_str() == Some("fat"));
        let units = stated("codegen-units").and_then(|units| units.as_integer());
        let has_one_unit = units.is_some_and(|units| units.as_str() == "1");
        let reported = &program.profile;
        let all = [
            (ProfileSetting::OptLevelS, reported.opt_level == "s"),
            (ProfileSetting::OptLevelZ, reported.opt_level == "z"),
            (ProfileSetting::FatLto, has_lto),
            (ProfileSetting::OneCodegenUnit, has_one_unit),
            (ProfileSetting::NoDebugAssertions, !reported.debug_assertions),
            (ProfileSetting::NoOverflowChecks, !reported.overflow_checks),
        ];
        let alternatives = all.into_iter().filter(|&(_, is_set)| !is_set).map(|it| it.0).collect();
        Some(Self { name, program: (program.name.clone(), program.path.clone()), alternatives })
    }

    /// With no build to go by, only a profile that is not for size at all gets advice.
    pub fn advise(&self, advice: &mut Vec<Advice>, caveats: &mut Vec<String>) {
        let for_size = [ProfileSetting::OptLevelS, ProfileSetting::OptLevelZ];
        if for_size.iter().all(|level| self.alternatives.contains(level)) {
            advice.push(ProfileSetting::advice(&for_size[..1], &self.name, None));
        }
        caveats.push("`--try` measures other settings of the cargo profile".into());
    }
}

fn name(words: &[String]) -> String {
    let mut own = words.iter().map(String::as_str).take_while(|&word| word != "--");
    while let Some(word) = own.next() {
        let stated = match word {
            "--release" | "-r" => Some("release"),
            "--profile" => own.next(),
            _ => word.strip_prefix("--profile="),
        };
        if let Some(name) = stated {
            return name.to_owned();
        }
    }
    "dev".to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_command_names_the_profile() {
        let name = |line: &str| super::name(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(name("cargo build -q --release"), "release");
        assert_eq!(name("cargo build --profile small --bin fw"), "small");
        assert_eq!(name("cargo build --profile=small"), "small");
        assert_eq!(name("cargo rustc -- -r"), "dev");
    }
}
