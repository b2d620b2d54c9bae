//! The `completions` command.

use size_check_testkit::cli::{assert_has, size_check};
use size_check_testkit::{Linker, Project};

#[test]
fn each_shell_gets_the_commands_and_the_options() {
    let project = Project::new(Linker::Lld);
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = size_check(&project, &["completions", shell], 0).stdout;
        assert_has(&script, &["explain", "ratchet", "xtask"]);
    }
    assert_has(&size_check(&project, &["completions", "csh"], 2).stderr, &["bash, elvish"]);
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_an_option_of_the_gate_and_of_a_command() {
    let project = Project::new(Linker::Lld);
    project.write("completions", size_check(&project, &["completions", "bash"], 0).stdout);
    for (words, expected) in [("--rat", "--ratchet\n"), ("init --xt", "--xtask\n")] {
        let script = format!(
            r#"source ./completions
            COMP_WORDS=(size-check {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            function=$(complete -p size-check | sed 's/.*-F \([^ ]*\).*/\1/')
            $function size-check "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        assert_eq!(project.run("bash", &["-c", &script]).expect_status(0).stdout, expected);
    }
}
