//! What a key's value may look like, and the JSON schema that tells editors so.

use serde_json::{Map, Value, json};

use crate::Code;

pub(super) struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub description: &'static str,
}

pub(super) enum Shape {
    Text,
    TextOrInteger,
    /// With the least that it may be.
    Integer(Option<i64>),
    Bytes,
    BytesOrShare,
    /// A command as a list of words, or a list of such commands.
    Commands,
    FindingCode,
    Choice(fn() -> Vec<&'static str>),
    Either(&'static Shape, &'static Shape),
    OneOrMany(&'static Shape),
    /// A table whose keys are the user's own names.
    ByName(&'static Shape),
    /// A table whose keys are the codes of findings.
    ByCode(&'static Shape),
    /// A table with fixed keys, under the name that the schema defines it by.
    Table(&'static str, &'static [Key]),
    /// Its key must be given.
    Required(&'static Shape),
}

const NUMBER: &str = r"^\s*(0[xX][0-9a-fA-F_]+|[0-9_]+(\.[0-9_]*)?|\.[0-9_]+)\s*";
const UNIT: &str = r"([kKmMgG]([iI]?[bB])?|[bB]([yY][tT][eE][sS]?)?)?";

pub(super) fn generate(top_level: &[Key], codes: &[Code]) -> String {
    let mut definitions = Map::new();
    let mut root = table(top_level, &mut definitions);
    root["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    root["title"] = json!("budgets.toml");
    root["description"] =
        json!("The budgets that size-check holds firmware to. Paths start from this file.");
    root["properties"]["image"]["minProperties"] = json!(1);
    root["definitions"] = definitions.into();
    root["definitions"]["code"] = json!({ "enum": Vec::from_iter(codes.iter().map(|it| it.name)) });
    // A matrix may supply a size, as in "{flash}K".
    let size = format!(r"{NUMBER}{UNIT}\s*$|\{{.+\}}");
    root["definitions"]["size"] =
        json!({ "type": ["integer", "string"], "minimum": 0, "pattern": size });
    format!("{root:#}\n")
}

fn table(keys: &[Key], definitions: &mut Map<String, Value>) -> Value {
    let mut table = json!({ "type": "object", "additionalProperties": false });
    for key in keys {
        table["properties"][key.name] = describe(&key.shape, definitions);
        table["properties"][key.name]["description"] = json!(key.description);
    }
    let required = keys.iter().filter(|key| matches!(key.shape, Shape::Required(_)));
    if let required @ [_, ..] = &Vec::from_iter(required.map(|key| key.name))[..] {
        table["required"] = json!(required);
    }
    table
}

fn describe(shape: &Shape, definitions: &mut Map<String, Value>) -> Value {
    let named = |name: &str| json!({ "$ref": format!("#/definitions/{name}") });
    let list = |items: Value| json!({ "type": "array", "items": items });
    let either = |first: Value, second: Value| json!({ "anyOf": [first, second] });
    let mut of = |shape| describe(shape, definitions);
    match shape {
        Shape::Text => json!({ "type": "string" }),
        Shape::TextOrInteger => json!({ "type": ["string", "integer"] }),
        Shape::Integer(None) => json!({ "type": "integer" }),
        Shape::Integer(Some(least)) => json!({ "type": "integer", "minimum": least }),
        Shape::Bytes => named("size"),
        Shape::BytesOrShare => {
            either(named("size"), json!({ "type": "string", "pattern": format!(r"{NUMBER}%\s*$") }))
        }
        Shape::Commands => {
            let command = json!({ "type": "array", "items": of(&Shape::Text), "minItems": 1 });
            either(list(of(&Shape::Text)), list(command))
        }
        Shape::FindingCode => named("code"),
        Shape::Choice(names) => json!({ "enum": names() }),
        Shape::Either(first, second) => either(of(first), of(second)),
        Shape::OneOrMany(item) => either(of(item), list(of(item))),
        Shape::ByName(value) => json!({ "type": "object", "additionalProperties": of(value) }),
        Shape::ByCode(value) => json!({
            "type": "object", "additionalProperties": of(value), "propertyNames": named("code")
        }),
        Shape::Required(shape) => of(shape),
        Shape::Table(name, keys) => {
            let table = table(keys, definitions);
            definitions.insert((*name).to_owned(), table);
            named(name)
        }
    }
}
