//! Holds the schema to the reader, which lists what it accepts when it is given something else.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use size_check_testkit::cli::size_check;
use size_check_testkit::{Linker, Project};

/// Too far from any real name for the reader to suggest one.
const NONSENSE: &str = "zzzzzzzzzzzzzzzzzzzzzzzz";

/// What the reader would have taken in the place of the nonsense in `toml`.
fn accepted_instead(toml: &str) -> Option<BTreeSet<String>> {
    let problems =
        size_check_budget::parse_config(Path::new("budgets.toml"), toml.as_bytes()).err()?;
    let mut helps =
        problems.iter().filter(|it| it.message.contains(NONSENSE)).flat_map(|it| &it.help);
    let list = helps.find_map(|help| help.strip_prefix("expected one of "))?;
    Some(list.split(", ").map(|name| name.trim_matches('`').to_owned()).collect())
}

/// Calls `visit` with each schema that applies at the dotted key `path` or below it.
fn walk(root: &Value, schema: &Value, path: &str, visit: &mut dyn FnMut(&str, &Value)) {
    let schema = resolved(root, schema);
    visit(path, schema);
    for choice in schema["anyOf"].as_array().into_iter().flatten() {
        walk(root, choice, path, visit);
    }
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        walk(root, inner, &format!("{path}{key}."), visit);
    }
    if schema["additionalProperties"].is_object() {
        let key = resolved(root, &schema["propertyNames"])["enum"][0].as_str().unwrap_or("name");
        walk(root, &schema["additionalProperties"], &format!("{path}{key}."), visit);
    }
}

fn resolved<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    schema["$ref"].as_str().map_or(schema, |pointer| root.pointer(&pointer[1..]).unwrap())
}

fn choices(schema: &Value) -> Option<BTreeSet<String>> {
    Some(schema["enum"].as_array()?.iter().map(|name| name.as_str().unwrap().into()).collect())
}

#[test]
fn the_schema_has_the_keys_and_the_choices_that_the_reader_has() {
    let root = size_check(&Project::new(Linker::Lld), &["schema"], 0).json();
    let mut compared = Vec::new();
    walk(&root, &root, "", &mut |path, schema| {
        let keys = schema["properties"].as_object().map(|keys| keys.keys().cloned().collect());
        let keys = keys.or_else(|| choices(resolved(&root, &schema["propertyNames"])));
        let as_value = format!("{} = '{NONSENSE}'", path.trim_end_matches('.'));
        let probes = [(keys, format!("{path}{NONSENSE} = 1")), (choices(schema), as_value)];
        for (in_schema, toml) in probes.into_iter().filter(|(names, _)| names.is_some()) {
            let advice = "the schema differs from the reader";
            assert_eq!(in_schema, accepted_instead(&toml), "{advice} at `{path}`");
            compared.push(path.to_owned());
        }
    });
    for path in ["", "defaults.", "image.name.regions.name.kind.", "image.name.allow.code."] {
        assert!(compared.iter().any(|compared| compared == path), "`{path}` was not reached");
    }
}
