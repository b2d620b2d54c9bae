//! An object file or a static library through `unused`.

use std::path::Path;

use size_check_analysis::Project;
use size_check_budget::config::ImageConfig;
use size_check_budget::{FileBytes, GraphRequest, Inputs, Outcome, Policy, View};
use size_check_budget::{conclude, unused_in_objects};
use size_check_linker::Script;

use crate::reports::{verify, verify_refusal};

pub fn run(input: &[u8]) -> bool {
    let path = Path::new("main.o");
    let inputs = Inputs {
        elf_path: path,
        script: &Script::default(),
        map: None,
        map_file: None,
        project: &Project::default(),
    };
    let objects = &[(path.to_owned(), Box::new(input.to_vec()) as FileBytes)];
    let checked = unused_in_objects(&inputs, GraphRequest { objects, ..GraphRequest::default() });
    let Ok(checked) = checked.map_err(verify_refusal) else { return false };
    let outcome =
        Outcome { config: &ImageConfig::default(), checked: Some(checked), reported: true };
    verify(&conclude(vec![outcome], Policy { view: View::Unused, deny_warnings: false }));
    true
}
