//! The variables that differ from one run to the next, and that no compiler reads.

/// What a shell keeps for itself, and what size-check sets or removes for every build.
const NEVER_PASSED_ON: &[&str] = &["_", "PWD", "OLDPWD", "SHLVL"];

/// Those of CI services, and of a user's session.
const PREFIXES: &str = "GITHUB_ RUNNER_ ACTIONS_ ACTION_ CI_ GITLAB_ BUILDKITE_ CIRCLE_ BITBUCKET_ \
    TRAVIS_ DRONE_ JENKINS_ HUDSON_ CHANGE_ RUN_ARTIFACTS_ RUN_CHANGES_ RUN_DISPLAY_ RUN_TESTS_ \
    SYSTEM_PULLREQUEST_ SSH_ TMUX TERM_ ITERM_ VSCODE_ KITTY_ WEZTERM_ ALACRITTY_ KONSOLE_ GNOME_ \
    XDG_SESSION_";

const NAMES: &str = "CI GH_TOKEN HOSTNAME COMPUTERNAME INVOCATION_ID JOURNAL_STREAM \
    SYSTEMD_EXEC_PID MEMORY_PRESSURE_WATCH ImageVersion DOCKER_ENV_CI_JOB_ID TRACEPARENT \
    BUILD_ID BUILD_NUMBER BUILD_TAG BUILD_URL BUILD_DISPLAY_NAME JOB_NAME JOB_BASE_NAME JOB_URL \
    JOB_DISPLAY_URL EXECUTOR_NUMBER NODE_NAME NODE_LABELS STAGE_NAME BRANCH_NAME \
    BRANCH_IS_PRIMARY GIT_BRANCH GIT_LOCAL_BRANCH GIT_COMMIT GIT_PREVIOUS_COMMIT \
    GIT_PREVIOUS_SUCCESSFUL_COMMIT WORKSPACE_TMP TERM COLORTERM COLUMNS LINES NO_COLOR CLICOLOR \
    CLICOLOR_FORCE WINDOWID WT_SESSION STY DISPLAY GPG_TTY DBUS_SESSION_BUS_ADDRESS";

pub fn never_counts(name: &str) -> bool {
    NEVER_PASSED_ON.contains(&name)
        || name.starts_with("SIZE_CHECK_")
        || crate::build::TOOLCHAIN_VARIABLES.contains(&name)
        || crate::build::REPOSITORY_VARIABLES.contains(&name)
}

/// Such a variable still counts for a build whose files name it.
pub fn is_ci_noise(name: &str) -> bool {
    PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        || NAMES.split(' ').any(|known| known == name)
}
