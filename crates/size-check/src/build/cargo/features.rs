//! Tells from a failed cargo build that the crate needs features, as one for several chips does.

use size_check_base::Problem;

use super::programs::{Workspace, init_with};
use crate::build::system::Build;
use crate::build::{paths, tryout};
use crate::system::files;

const MOST_LISTED: usize = 12;

/// None if the errors of `build` do not speak of features.
pub fn missing(build: &Build) -> Option<Problem> {
    let transcript = tryout::transcript(build, &[("CARGO_TERM_COLOR", "never")]);
    let complainer = asks_for_a_feature(&transcript)?;
    let workspace = Workspace::of(&build.folder).ok()?;
    let own = workspace.features_of(complainer);
    let readme = files::read_text(&paths::join(&build.folder, "README.md")).unwrap_or_default();
    let suggested = readme.split("--features").nth(1).and_then(|rest| {
        rest.split(|c: char| c.is_whitespace() || "=`\"'".contains(c)).find(|it| !it.is_empty())
    });
    let features = match (suggested, &own) {
        (Some(features), _) => features.to_owned(),
        (None, Some(_)) => "FEATURE".to_owned(),
        (None, None) if workspace.depends_on(complainer) => format!("{complainer}/FEATURE"),
        (None, None) => "DEPENDENCY/FEATURE".to_owned(),
    };
    let mut with_features = build.clone();
    with_features.commands[0].extend(["--features".into(), features]);
    let mut help = format!("give the command with them, as in {}", init_with(&with_features));
    if let Some(own) = own.filter(|own| (1..=MOST_LISTED).contains(&own.len())) {
        help += &format!("; it has `{}`", own.join("`, `"));
    }
    let command = build.commands.concat().join(" ");
    Some(
        Problem::new(format!("`{complainer}` needs features that `{command}` does not enable"))
            .help(help),
    )
}

/// The package that failed, if an error or its build script's panic mentions a feature.
fn asks_for_a_feature(transcript: &str) -> Option<&str> {
    let mut is_in_error = false;
    let mut errors = transcript.lines().filter(|line| {
        is_in_error = line.starts_with("error") || (is_in_error && !line.starts_with("warning"));
        is_in_error
    });
    // The compiler's own features and a build script's directives are another matter.
    let unrelated = ["unstable", "#![feature", "feature(", "cargo:"];
    let asks = errors.any(|line| {
        line.to_lowercase().contains("feature") && !unrelated.iter().any(|it| line.contains(it))
    });
    let openings =
        ["error: could not compile `", "error: failed to run custom build command for `"];
    let mut failures = transcript.lines().flat_map(|line| openings.map(|it| line.strip_prefix(it)));
    failures.find_map(|rest| rest?.split(['`', ' ']).next()).filter(|_| asks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_about_a_crate_s_features_counts() {
        let failed = "error: could not compile `hal` (lib) due to 1 previous error";
        let cases = [
            ("error: No chip feature is on", Some("hal")),
            (
                "error[E0432]: unresolved import\nnote: the item is gated behind the `usb` feature",
                Some("hal"),
            ),
            ("warning: unexpected `cfg` value for feature\nerror: mismatched types", None),
            (
                "error[E0658]: use of unstable library feature `x`\n = help: add `#![feature(x)]`",
                None,
            ),
        ];
        for (errors, expected) in cases {
            assert_eq!(asks_for_a_feature(&format!("{errors}\n{failed}")), expected, "{errors}");
        }
        let panic = "error: failed to run custom build command for `pac v1.0.0`\n  No stm32xx Cargo feature enabled";
        assert_eq!(asks_for_a_feature(panic), Some("pac"));
    }
}
