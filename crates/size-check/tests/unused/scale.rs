//! Sizes at which recursion would overflow the stack, and quadratic work would not end.

use size_check_testkit::{Linker, Object, Project, SCRIPT, Target};

use crate::support::{ELF_ALONE, WITH_MAP, function, image, list, program, size_check, unused};

const DEPTH: usize = 100_000;

#[test]
fn a_call_chain_100_000_deep_is_followed_to_its_end() {
    let target = Target::CortexM;
    let link = |index: usize| function(target, &format!("f{index}"), &[&format!("f{}", index + 1)]);
    let ends = [("main", &["f0"][..]), (&format!("f{DEPTH}"), &[]), ("dead", &[])];
    let mut objects =
        vec![program(target, ends.map(|(name, callees)| function(target, name, callees)))];
    let starts = (0..DEPTH).step_by(1000);
    objects.extend(
        starts.map(|start| (start..start + 1000).map(link).fold(Object::new(target), Object::with)),
    );
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT.replace("256K", "1M"));
    project.link(&objects.iter().collect::<Vec<_>>(), &[]);

    assert_eq!(list(&unused(&project, WITH_MAP), "unused").len(), 1);
    let last = format!("f{DEPTH}");
    assert_eq!(list(&image(&project, &["why", &last], ELF_ALONE), "chain").len(), DEPTH + 3);
    let report = image(&project, &["why", "f*"], ELF_ALONE);
    assert_eq!(report["retained"], DEPTH * 6 + 2);
    assert_eq!(list(&report, "other_matches").len(), DEPTH);

    let config =
        format!("[image.fw]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\nforbid = ['{last}']");
    project.write("budgets.toml", config);
    let log = size_check(&project, &[]).expect_status(1).stdout;
    assert!(log.contains("99991 more") && log.len() < 2000, "{log}");
}
