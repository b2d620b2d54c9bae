//! Tells embassy's tasks apart where their symbols do not.
//!
//! A task's code is an instance of one generic function. The legacy mangling leaves out which, but
//! DWARF has it. The task then gets the name that the v0 mangling would give it.

use std::collections::HashMap;

use size_check_elf::{DebugInfo, Elf};

use super::Content;
use super::symbols::Claim;
use crate::names::StableName;

const LEGACY_NAME: &str = "embassy_executor::raw::TaskStorage<F>::poll";

pub(super) fn is_unnamed(claim: &Claim) -> bool {
    matches!(&claim.content, Content::Symbol(name) if *name.0 == *LEGACY_NAME)
}

pub(super) fn name(elf: &Elf, info: &DebugInfo, claims: &mut [Vec<Claim>]) {
    let tasks = claims.iter_mut().flatten().filter(|claim| is_unnamed(claim));
    let mut tasks: HashMap<_, _> = tasks.map(|claim| (claim.start, claim)).collect();
    if tasks.is_empty() {
        return;
    }
    let definitions: Vec<_> =
        info.definitions.iter().filter(|it| tasks.contains_key(&it.address)).collect();
    for (definition, name) in
        definitions.iter().zip(elf.plain_names(&definitions).unwrap_or_default())
    {
        if let Some(arguments) = name.as_deref().and_then(|name| name.strip_prefix("poll<"))
            && let Some(task) = tasks.remove(&definition.address)
        {
            let arguments = arguments.replace("{async_fn_env#", "{closure#");
            let name = format!("<embassy_executor::raw::TaskStorage<{arguments}>::poll");
            task.content = Content::Symbol(StableName(name.into()));
        }
    }
}
