//! An ELF through the analysis of its stack, with and without annotations.

use std::path::Path;
use std::sync::LazyLock;

use size_check_analysis::stack::{Annotations, RootKind, StackUse, Step};
use size_check_base::Size;
use size_check_budget::config::ImageConfig;
use size_check_budget::{Older, parse_config};
use size_check_elf::Elf;
use size_check_linker::Script;

use crate::image::Image;
use crate::reports::verify_figures;

const CONFIG: &str = r#"
[image.app.stack]
max = "1K"
calls = { "*in*" = ["*"] }
recursion = { "*a*" = 3 }
frame = { "*e*" = 64 }
tasks = { "*t*" = 256 }
priorities = { "*_Handler" = 1 }
"#;

static ANNOTATED: LazyLock<ImageConfig> = LazyLock::new(|| {
    parse_config(Path::new("budgets.toml"), CONFIG.as_bytes()).expect("it is sound").remove(0)
});

pub fn run(input: &[u8]) -> bool {
    let Ok(elf) = Elf::parse(input) else { return false };
    let script = Script::default();
    let image = Image::new(&elf, &script, &ANNOTATED);
    verify_figures(&image.gate(&Older::NoBaseline));
    verify_figures(&image.stack());
    let usage = image.stack_use(&Annotations::default());
    usage.inspect(verify).is_some()
}

fn verify(usage: &StackUse) {
    assert_eq!(usage.roots[0].kind, RootKind::Reset);
    for root in &usage.roots {
        assert_eq!(root.depth, root.overhead + root.path.iter().map(Step::total).sum());
        assert!(root.known_depth() <= root.depth, "{root:#?}");
        assert!(root.largest_known_frame.size <= root.largest_frame.size, "{root:#?}");
        assert!(!root.is_bounded() || root.largest_frame.size <= root.depth, "{root:#?}");
        assert!(root.is_bounded() || !root.is_on_main_stack || !usage.main.is_bounded);
    }
    assert_eq!(usage.main.depth, usage.main.nesting.iter().map(|it| it.bytes).sum::<Size>());
}
