//! The configure presets of CMakePresets.json and of the files that it includes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::build::paths;
use crate::system::files;

pub struct Preset {
    pub name: String,
    /// The folder that it configures.
    pub folder: PathBuf,
    /// Its cache variables, with those that it inherits. None for a value with a macro.
    pub variables: BTreeMap<String, Option<String>>,
}

/// A preset as it is written, with the folder of its file.
type Written = (Value, PathBuf);

/// CMakeUserPresets.json is left out, since a fresh checkout does not have it.
pub fn all(source: &Path) -> Vec<Preset> {
    let (mut files, mut written) = (vec![paths::join(source, "CMakePresets.json")], Vec::new());
    let mut next = 0;
    while let Some(path) = files.get(next).cloned() {
        next += 1;
        let text = files::read_text(&path).unwrap_or_default();
        let file: Value = serde_json::from_str(&text).unwrap_or_default();
        let folder = paths::folder(&path);
        for included in list(&file["include"]).iter().filter_map(Value::as_str) {
            let included = expand(included, source, folder, &[]).map(|it| paths::join(folder, it));
            files.extend(included.filter(|it| !files.contains(it)));
        }
        let presets = list(&file["configurePresets"]).iter();
        written.extend(presets.map(|preset| (preset.clone(), folder.to_owned())));
    }
    let shown = written.iter().filter(|(preset, _)| preset["hidden"] != true);
    shown.filter_map(|preset| resolve(&lineage(preset, &written), source)).collect()
}

/// The preset and all that it inherits from, the one that takes precedence first.
fn lineage<'a>(preset: &'a Written, all: &'a [Written]) -> Vec<&'a Written> {
    let (mut pending, mut seen) = (vec![preset], Vec::new());
    while let Some(preset) = pending.pop() {
        if !seen.contains(&preset) {
            seen.push(preset);
            let named = |name: &Value| all.iter().find(|(other, _)| other["name"] == *name);
            pending.extend(list(&preset.0["inherits"]).iter().rev().filter_map(named));
        }
    }
    seen
}

fn resolve(lineage: &[&Written], source: &Path) -> Option<Preset> {
    let (folder, file_folder) =
        lineage.iter().find_map(|(it, file)| Some((it["binaryDir"].as_str()?, file)))?;
    let folder = paths::join(source, expand(folder, source, file_folder, lineage)?);
    let mut variables = BTreeMap::new();
    let tables = lineage.iter().rev().filter_map(|(it, _)| it["cacheVariables"].as_object());
    for (name, value) in tables.flatten() {
        match value.get("value").unwrap_or(value) {
            Value::String(text) => {
                variables.insert(name.clone(), (!text.contains('$')).then(|| text.clone()))
            }
            Value::Bool(is_on) => {
                variables.insert(name.clone(), Some(is_on.to_string().to_uppercase()))
            }
            _ => variables.remove(name),
        };
    }
    Some(Preset { name: lineage[0].0["name"].as_str()?.into(), folder, variables })
}

/// `text` with its macros replaced. None if one is not known.
fn expand(text: &str, source: &Path, file_folder: &Path, lineage: &[&Written]) -> Option<String> {
    /// Ends the expansion where variables of a preset's `environment` name each other in a circle.
    const MOST_MACROS: usize = 32;
    let absolute = |folder: &Path| Some(paths::spelled(&files::canonical(folder).ok()?));
    let field = |pointer: &str| {
        lineage.iter().find_map(|(it, _)| it.pointer(pointer)?.as_str()).map(str::to_owned)
    };
    let mut text = text.to_owned();
    for _ in 0..MOST_MACROS {
        let Some((before, rest)) = text.split_once('$') else { return Some(text) };
        let (call, after) = rest.split_once('}')?;
        let inherited = |name| std::env::var(name).unwrap_or_default();
        let value = match call.split_once('{')? {
            ("", "sourceDir") => absolute(source)?,
            ("", "sourceParentDir") => absolute(&source.join(".."))?,
            ("", "sourceDirName") => paths::name(&files::canonical(source).ok()?).into(),
            ("", "fileDir") => absolute(file_folder)?,
            ("", "presetName") => field("/name")?,
            ("", "generator") => field("/generator")?,
            ("", "hostSystemName") if cfg!(windows) => "Windows".into(),
            ("", "hostSystemName") if cfg!(target_os = "macos") => "Darwin".into(),
            ("", "hostSystemName") => "Linux".into(),
            ("env", name) => field(&format!("/environment/{name}")).unwrap_or(inherited(name)),
            ("penv", name) => inherited(name),
            _ => return None,
        };
        text = format!("{before}{value}{after}");
    }
    None
}

/// CMake takes one item in place of a list.
fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        item => std::slice::from_ref(item),
    }
}
