//! `matrix`: one table that stands for an image for each combination of some values.

use size_check_base::nearest;

use super::reader::Node;

/// Each `{key}` copies its value, so this bounds how much a string can grow.
const LONGEST_VALUE: usize = 200;

/// Each key with its values, in the file's order.
#[derive(Default)]
pub(super) struct Matrix(Vec<(String, Vec<String>)>);

/// One value for each key of a matrix.
#[derive(Clone, Default)]
pub(super) struct Combination(Vec<(String, String)>);

impl Matrix {
    /// The `matrix` of an image's table, or of `[defaults]`. None if it has a fault.
    pub fn of(table: Node) -> Option<Self> {
        let matrix = table.entries()?.into_iter().find(|it| it.key.eq_ignore_ascii_case("matrix"));
        let Some(matrix) = matrix else { return Some(Self::default()) };
        if !matrix.is_table() {
            let help = r#"write it as in `matrix.board = ["f103", "f405"]`"#;
            return matrix.refuse("a matrix names its keys", help);
        }
        let keys: Vec<_> = matrix.entries()?.into_iter().map(key_and_values).collect();
        keys.into_iter().collect::<Option<_>>().map(Self)
    }

    /// Adds the keys of `defaults` that the image's `name` has.
    pub fn inheriting(mut self, defaults: &Self, name: &str) -> Self {
        for (_, key) in placeholders(name) {
            let has_it = |(known, _): &&(String, _)| known == key;
            if !self.0.iter().any(|it| has_it(&it)) {
                self.0.extend(defaults.0.iter().find(has_it).cloned());
            }
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn image_count(&self) -> usize {
        self.0.iter().fold(1, |count, (_, values)| count.saturating_mul(values.len()))
    }

    /// The first key changes slowest.
    pub fn combinations(&self) -> impl Iterator<Item = Combination> {
        let count = self.image_count();
        (0..count).map(move |index| {
            let mut step = count;
            let pairs = self.0.iter().map(|(key, values)| {
                step /= values.len();
                (key.clone(), values[index / step % values.len()].clone())
            });
            Combination(pairs.collect())
        })
    }
}

fn key_and_values(entry: Node) -> Option<(String, Vec<String>)> {
    if entry.key.is_empty() || !entry.key.chars().all(is_of_key) {
        let help = "make it of letters, digits, `-` and `_`";
        return entry.refuse(format!("`{}` cannot be a key of a matrix", entry.key), help);
    }
    if entry.items().is_empty() {
        let message = format!("`{}` has no values, so it would make no image", entry.key);
        return entry.refuse(message, "list at least one, or remove the table");
    }
    let value = |item: Node| match item.text()? {
        text if text.len() > LONGEST_VALUE => item.refuse(
            format!("this value is longer than the limit of {LONGEST_VALUE} bytes"),
            "set what is long in a table with the image's own name",
        ),
        text => Some(text),
    };
    let values: Vec<_> = entry.items().into_iter().map(value).collect();
    Some((entry.key.to_owned(), values.into_iter().collect::<Option<_>>()?))
}

impl Combination {
    /// `text` with a value in place of each `{key}`. Other braces stay, as for a shell or awk.
    pub fn fill(&self, text: &str) -> String {
        let (mut filled, mut done) = (String::new(), 0);
        for (start, key) in placeholders(text) {
            if let Some(value) = self.value_of(key) {
                filled.extend([&text[done..start], value]);
                done = start + key.len() + "{}".len();
            }
        }
        filled + &text[done..]
    }

    /// A word in braces that is nearly a key, and that key.
    pub fn misspelling<'a>(&'a self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let mut unknown = placeholders(text).filter(|(_, word)| self.value_of(word).is_none());
        unknown.find_map(|(_, word)| Some((word, nearest(word, self.0.iter().map(|it| &*it.0))?)))
    }

    fn value_of(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_str())
    }
}

/// Each `{word}` of `text`, with the offset of its brace. `${word}` belongs to a shell.
pub(super) fn placeholders(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('{').filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let (word, after) = rest.split_at(rest.find(|it| !is_of_key(it))?);
        let is_one = after.starts_with('}') && !word.is_empty() && !text[..start].ends_with('$');
        is_one.then_some((start, word))
    })
}

fn is_of_key(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}

#[cfg(test)]
mod tests {
    use super::Combination;

    #[test]
    fn only_a_key_in_braces_is_filled_in() {
        let combination = Combination(vec![("board".into(), "{board}é".into())]);
        let cases = [
            ("{board}/{board}.elf", "{board}é/{board}é.elf"),
            ("{{board}}", "{{board}é}"),
            ("${board} {} {print} {board", "${board} {} {print} {board"),
        ];
        for (text, filled) in cases {
            assert_eq!(combination.fill(text), filled);
            assert_eq!(combination.misspelling(text), None);
        }
        assert_eq!(combination.misspelling("a/{Board}"), Some(("Board", "board")));
    }
}
