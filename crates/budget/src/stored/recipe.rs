//! The part of budgets.toml that can change what a build measures.

use toml::de::{DeTable, DeValue};

use super::Digest;
use crate::config::ImageConfig;

/// The keys that only judge. Any other counts, so a key that is added later is safe.
const IMAGE_BUDGETS: &[&str] = &[
    "groups",
    "max-bin",
    "max-unused",
    "forbid",
    "reserved",
    "place",
    "allow",
    "levels",
    "artifacts",
    "inside",
];
const REGION_BUDGETS: &[&str] = &["max", "warn", "min-free", "max-growth"];

/// It stays the same when a budget, a comment or another image's table changes.
pub fn recipe_of(image: &ImageConfig) -> Digest {
    let text = image.place.in_text().map_or("", |(text, _)| text);
    let Ok(root) = DeTable::parse(text.trim_start_matches('\u{feff}')) else {
        return Digest::of(text);
    };
    let mut values = Vec::new();
    collect(&DeValue::Table(root.into_inner()), &mut Vec::new(), &image.name, &mut values);
    Digest::of(&values)
}

/// Adds each value that counts, with the keys that lead to it.
fn collect(value: &DeValue, keys: &mut Vec<String>, image: &str, values: &mut Vec<String>) {
    let path: Vec<_> = keys.iter().map(String::as_str).collect();
    let in_image = match path[..] {
        // A name with braces may be that of a matrix, which makes this image.
        ["image", name] if name != image && !name.contains('{') => return,
        ["image", _, ref rest @ ..] | ["defaults", ref rest @ ..] => rest,
        _ => &[],
    };
    match in_image {
        [key] if IMAGE_BUDGETS.contains(key) => return,
        ["regions", _, key] if REGION_BUDGETS.contains(key) => return,
        ["stack", "max" | "max-growth"] => return,
        _ => {}
    }
    let inner: Vec<_> = match value {
        DeValue::Table(table) => table.iter().map(|(key, it)| (key.to_string(), it)).collect(),
        DeValue::Array(items) if !items.is_empty() => {
            items.iter().enumerate().map(|(index, it)| (index.to_string(), it)).collect()
        }
        plain => return values.push(format!("{keys:?} = {plain:?}")),
    };
    for (key, value) in inner {
        keys.push(key);
        collect(value.get_ref(), keys, image, values);
        keys.pop();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_can_change_a_measurement_counts() {
        let recipe = |more: &str| {
            let text = format!("[image.app]\nbuild = ['make']\nelf = 'a.elf'\n{more}\n");
            let images = crate::parse_config("budgets.toml".as_ref(), text.as_bytes()).unwrap();
            super::recipe_of(&images[0])
        };
        let same = [
            "# note",
            "regions.FLASH.max = '9K'",
            "max-bin = 9",
            "stack.max = 9",
            "[image.b]\nelf = 'b'",
        ];
        same.iter().for_each(|more| assert_eq!(recipe(more), recipe(""), "{more}"));
        let other = ["env.N = 1", "map = 'a'", "regions.F.length = 9", "[defaults]\nmap = 'a'"];
        other.iter().for_each(|more| assert_ne!(recipe(more), recipe(""), "{more}"));
        assert_ne!(recipe("env.N = 1"), recipe("env.N = 2"));
    }
}
