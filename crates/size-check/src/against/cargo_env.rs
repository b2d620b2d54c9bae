//! The `[env]` table of `.cargo/config.toml`. Cargo sets it for an xtask, from which every build
//! inherits it, so the base would be built with the variables of the user's checkout.

use std::collections::BTreeMap;
use std::path::Path;

use size_check_base::ShowPath;
use toml::de::{DeTable, DeValue};

use super::trees::Trees;
use crate::system::files;
use crate::system::files::read_text;

struct Variable {
    value: String,
    /// Whether it overrides a variable that is set already.
    is_forced: bool,
}

type Variables = BTreeMap<String, Variable>;

/// The variables that we have only from the checkout's cargo config, and that no base inherits.
pub fn set_by_config(checkout: &Path) -> Vec<String> {
    let users = stated_in(checkout, checkout);
    users.keys().filter(|name| is_from_cargo(&users, name)).cloned().collect()
}

/// What the config in the tree at `top` sets for an xtask that starts where ours did.
fn stated_in(top: &Path, checkout: &Path) -> Variables {
    let here = std::env::current_dir().and_then(files::canonical).unwrap_or_default();
    let inside = here.strip_prefix(checkout).ok().filter(|_| std::env::var_os("CARGO").is_some());
    let mut variables = BTreeMap::new();
    for folder in inside.iter().flat_map(|inside| inside.ancestors()) {
        let names = ["config", "config.toml"].map(|it| top.join(folder).join(".cargo").join(it));
        names.iter().find(|path| path.exists()).map(|path| read(path, &mut variables, 0));
    }
    variables
}

fn is_from_cargo(users: &Variables, name: &str) -> bool {
    let value = std::env::var(name).ok();
    users.get(name).is_some_and(|stated| Some(&stated.value) == value.as_ref())
}

/// The changes to our environment that give the one which the base's own xtask would have.
pub fn of_base(trees: &Trees) -> Vec<(String, Option<String>)> {
    let [users, bases] = [trees.checkout, trees.worktree].map(|top| stated_in(top, trees.checkout));
    let is_from_cargo = |name: &String| is_from_cargo(&users, name);
    let unset = users.keys().filter(|name| is_from_cargo(name) && !bases.contains_key(*name));
    let set = bases.iter().filter(|(name, variable)| {
        variable.is_forced || is_from_cargo(name) || std::env::var_os(name).is_none()
    });
    let set = set.map(|(name, variable)| (name.clone(), Some(variable.value.clone())));
    unset.map(|name| (name.clone(), None)).chain(set).collect()
}

/// Adds the variables of one file, and of those that it includes. The first value for a name holds.
fn read(path: &Path, variables: &mut Variables, depth: usize) -> Option<()> {
    const DEEPEST_INCLUDE: usize = 8;
    let text = read_text(path).filter(|_| depth <= DEEPEST_INCLUDE)?;
    let root = DeTable::parse(&text).ok()?.into_inner();
    // Each is a string, or a table that has it under `key`.
    let string = |item: &DeValue, key: &str| {
        item.get(key).map_or(item, |inner| inner.get_ref()).as_str().map(str::to_owned)
    };
    for (name, item) in root.get("env").and_then(|it| it.get_ref().as_table()).into_iter().flatten()
    {
        let item = item.get_ref();
        let is_set = |key: &str| item.get(key).and_then(|it| it.get_ref().as_bool()) == Some(true);
        let Some(mut value) = string(item, "value") else { continue };
        if is_set("relative") {
            value = path.parent()?.parent()?.join(value).shown();
        }
        let variable = Variable { value, is_forced: is_set("force") };
        variables.entry(name.get_ref().to_string()).or_insert(variable);
    }
    for included in root.get("include")?.get_ref().as_array()?.iter().rev() {
        read(&path.with_file_name(string(included.get_ref(), "path")?), variables, depth + 1);
    }
    Some(())
}
