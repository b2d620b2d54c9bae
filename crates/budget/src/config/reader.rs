//! Reads TOML values into their types, and collects every problem on the way.

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use size_check_base::{Problem, ShowPath, Size, SourceFile, did_you_mean};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::matrix::Combination;
use super::schema::Key;
use super::{Amount, Place, Stated};
use crate::Code;

const MAX_FILE_SIZE: Size = Size::kib(256);
/// Each problem copies its line, so without a limit a long faulty line takes quadratic time.
const MAX_PROBLEMS: usize = 100;
/// The most that `[defaults]`, or the tables with a matrix, may take when copied for every image.
pub(super) const MAX_COPIED_SIZE: Size = Size::mib(4);

const BACKSLASH_HELP: &str = r"between double quotes, `\` starts an escape; write a path with `/`";

pub(super) struct Reader {
    file: Arc<SourceFile>,
    codes: Vec<Code>,
    problems: RefCell<Vec<Problem>>,
}

/// A value under a key, or in the list under a key.
#[derive(Clone, Copy)]
pub(super) struct Node<'t> {
    reader: &'t Reader,
    pub key: &'t str,
    key_start: usize,
    key_end: usize,
    value: &'t Spanned<DeValue<'t>>,
    /// What fills in the `{key}`s of its strings.
    combination: Option<&'t Combination>,
}

/// A table with fixed keys. Those that are never asked for are unknown.
pub(super) struct Fields<'t> {
    unread: Vec<Node<'t>>,
    known: Vec<&'static str>,
}

impl Reader {
    pub fn read<T>(
        path: &Path,
        bytes: &[u8],
        codes: &[Code],
        root: fn(Node) -> Option<T>,
    ) -> Result<T, Vec<Problem>> {
        let refuse = |cause: String| Problem::new(format!("`{}` {cause}", path.shown()));
        if Size(bytes.len() as u64) > MAX_FILE_SIZE {
            return Err(refuse(format!("is larger than the limit of {MAX_FILE_SIZE}")).into());
        }
        if bytes.contains(&0) {
            return Err(refuse("is UTF-16 or not text at all".into())
                .help("save it as UTF-8")
                .into());
        }
        let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned();
        let file = Arc::new(SourceFile::new(path, text));
        let reader =
            Self { file: file.clone(), codes: codes.to_vec(), problems: RefCell::default() };

        let (table, errors) = DeTable::parse_recoverable(&file.text);
        for error in &errors {
            let line = reader.place(error.span().unwrap_or_default()).excerpt();
            let help = line.as_ref().and_then(|line| likely_slip(&line.text)).map(str::to_owned);
            let problem = Problem::new(format!("invalid TOML: {}", error.message()));
            reader.report(Problem { help, ..problem.at(line) });
        }
        let value = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        let node = Node {
            reader: &reader,
            key: "",
            key_start: 0,
            key_end: 0,
            value: &value,
            combination: None,
        };
        let result = errors.is_empty().then(|| root(node)).flatten();

        let is_cut_short = reader.is_full();
        let mut problems = reader.problems.take();
        problems.sort_by_key(|problem| problem.excerpt.as_ref().map(|at| (at.line, at.column)));
        if !errors.is_empty() {
            // One slip on a line sets off several syntax errors.
            problems.dedup_by_key(|problem| problem.excerpt.as_ref().map(|at| at.line));
        }
        if is_cut_short {
            problems.push(refuse("has too many problems to list them all".into()));
        }
        result.filter(|_| problems.is_empty()).ok_or(problems)
    }

    fn place(&self, range: Range<usize>) -> Place {
        Place::File(self.file.clone(), range)
    }

    fn report(&self, problem: Problem) {
        // A table that serves several images is read once for each.
        if !self.is_full() && !self.problems.borrow().contains(&problem) {
            self.problems.borrow_mut().push(problem);
        }
    }

    fn is_full(&self) -> bool {
        self.problems.borrow().len() >= MAX_PROBLEMS
    }
}

/// Help for characters that editors and web pages put in, which TOML's error does not name.
fn likely_slip(line: &str) -> Option<&'static str> {
    let slips: [(&[char], _); 4] = [
        (&['\r'], "the lines end in CR alone; save the file with LF or CRLF"),
        (
            &['\u{a0}', '\u{200b}', '\u{3000}'],
            "this line has a no-break or invisible space; retype it",
        ),
        (&['“', '”', '‘', '’'], "this line has curly quotes; write straight ones"),
        (&['\\'], BACKSLASH_HELP),
    ];
    let slip = slips.into_iter().find(|(characters, _)| line.contains(*characters));
    slip.map(|(_, help)| help).or(line.contains("::").then_some("a name with `::` needs quotes"))
}

impl<'t> Node<'t> {
    pub fn file_path(self) -> &'t Path {
        &self.reader.file.path
    }

    /// The codes of findings, by name.
    pub fn codes(self) -> Vec<(&'static str, Code)> {
        self.reader.codes.iter().map(|&code| (code.name, code)).collect()
    }

    pub fn folder(self) -> &'t Path {
        self.file_path().parent().unwrap_or(Path::new(""))
    }

    pub fn place(self) -> Place {
        self.reader.place(self.value.span())
    }

    pub fn key_place(self) -> Place {
        self.reader.place(self.key_start..self.key_end)
    }

    pub fn report(self, problem: Problem) {
        self.reader.report(problem);
    }

    /// Whether further problems would be dropped.
    pub fn is_full(self) -> bool {
        self.reader.is_full()
    }

    /// Reports a problem with this value.
    pub fn refuse<T>(self, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.report(Problem::new(message).help(help).at(self.place().excerpt()));
        None
    }

    /// Reports a problem with this entry's key.
    pub fn refuse_key<T>(self, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.report(Problem::new(message).help(help).at(self.key_place().excerpt()));
        None
    }

    pub fn filled_from(self, combination: Option<&'t Combination>) -> Self {
        Self { combination, ..self }
    }

    fn expected<T>(self, what: &str) -> Option<T> {
        let found = self.value.get_ref().type_str();
        let message = format!("expected {what} for `{}`, found a TOML {found}", self.key);
        self.report(Problem::new(message).at(self.place().excerpt()));
        None
    }

    /// Refuses a table that is too large to be copied for each of `images`.
    pub fn fits_copies(self, images: usize) -> Option<()> {
        if Size(self.weight().saturating_mul(images) as u64) <= MAX_COPIED_SIZE {
            return Some(());
        }
        let message = format!(
            "`[{}]`, repeated for {images} images, is larger than the limit of {MAX_COPIED_SIZE}",
            self.key
        );
        self.refuse(message, "split the images among several files")
    }

    /// Roughly the length of its text. A table's span covers only its heading.
    pub fn weight(self) -> usize {
        const PUNCTUATION: usize = 8;
        let inner = match self.value.get_ref() {
            DeValue::Table(_) => {
                let entries = self.entries().into_iter().flatten();
                // A matrix's own lists are not copied.
                let entries = entries.filter(|entry| entry.key != "matrix" || !entry.is_table());
                entries.map(|entry| entry.key.len() + entry.weight()).sum()
            }
            DeValue::Array(_) => self.items().into_iter().map(Self::weight).sum(),
            DeValue::String(text) => self.combination.map_or(text.len(), |it| it.fill(text).len()),
            _ => self.value.span().len(),
        };
        PUNCTUATION + inner
    }

    pub fn stated<T>(self, read: impl FnOnce(Self) -> Option<T>) -> Option<Stated<T>> {
        Some(Stated { value: read(self)?, place: self.place() })
    }

    pub fn is_list(self) -> bool {
        self.value.get_ref().is_array()
    }

    pub fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    /// Whether this table is made by dotted keys, as in `stack.max = 1`, and has no heading.
    pub fn is_dotted(self) -> bool {
        let (before, after) = self.reader.file.text.split_at(self.key_end);
        let line = before.rsplit('\n').next().unwrap_or_default();
        after.trim_start().starts_with('.') && !line.trim_start().starts_with('[')
    }

    /// The items of a list; a lone value is a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Self { value, ..self }).collect(),
            None => vec![self],
        }
    }

    pub fn list<T>(self, read: impl Fn(Self) -> Option<T>) -> Vec<T> {
        self.items().into_iter().filter_map(read).collect()
    }

    /// The entries of a table whose keys are the user's own.
    pub fn entries(self) -> Option<Vec<Self>> {
        let table = self.value.get_ref().as_table().or_else(|| self.expected("a table"))?;
        let entries = table.iter().map(|(key, value)| {
            let Range { start, end } = key.span();
            Self { key: key.get_ref(), key_start: start, key_end: end, value, ..self }
        });
        Some(entries.collect())
    }

    /// Reads a table with fixed keys. `read` must ask for every key before it gives up.
    pub fn fields<T>(self, read: impl FnOnce(&mut Fields<'t>) -> T) -> Option<T> {
        let mut fields = Fields { unread: self.entries()?, known: Vec::new() };
        let result = read(&mut fields);
        for node in &fields.unread {
            let problem = if fields.known.iter().any(|key| key.eq_ignore_ascii_case(node.key)) {
                Problem::new(format!("`{}` is given twice, in different letter case", node.key))
            } else {
                Problem::new(format!("unknown key `{}`", node.key))
                    .help(did_you_mean(node.key, fields.known.iter().copied()))
            };
            self.report(problem.at(node.key_place().excerpt()));
        }
        // A mistyped key makes the right one look missing, so the caller must not report that too.
        (fields.unread.is_empty() || self.key.is_empty()).then_some(result)
    }

    /// This table's value for each of `keys`. None if it has any other key.
    pub fn values<const N: usize>(self, keys: &[Key; N]) -> Option<[Option<Self>; N]> {
        self.fields(|fields| keys.each_ref().map(|key| fields.take(key.name)))
    }

    pub fn string(self) -> Option<String> {
        let text = self.value.get_ref().as_str().or_else(|| self.expected("a string"))?;
        let Some(combination) = self.combination else { return Some(text.to_owned()) };
        match combination.misspelling(text) {
            Some((word, key)) => self.refuse(
                format!("the matrix has no key `{word}`"),
                format!("did you mean `{{{key}}}`?"),
            ),
            None => Some(combination.fill(text)),
        }
    }

    /// A string, or an integer in decimal.
    pub fn text(self) -> Option<String> {
        match self.value.get_ref() {
            DeValue::Integer(number) => match i128::from_str_radix(number.as_str(), number.radix())
            {
                Ok(number) => Some(number.to_string()),
                Err(cause) => {
                    self.refuse(format!("`{}` is not a usable number", self.key), cause.to_string())
                }
            },
            DeValue::String(_) => self.string(),
            _ => self.expected("a string or an integer"),
        }
    }

    pub fn integer(self) -> Option<i64> {
        if !matches!(self.value.get_ref(), DeValue::Integer(_) | DeValue::String(_)) {
            return self.expected("an integer");
        }
        self.text()?.trim().parse().ok().or_else(|| self.expected("an integer"))
    }

    pub fn path(self) -> Option<PathBuf> {
        Some(self.folder().join(self.path_as_written()?))
    }

    /// A file that is written on Windows must also work in CI on Linux.
    pub fn path_as_written(self) -> Option<PathBuf> {
        let text = self.string()?;
        if text.contains(char::is_control) {
            return self.refuse(format!("`{}` has a control character", self.key), BACKSLASH_HELP);
        }
        Some(text.replace('\\', "/").into())
    }

    pub fn amount(self) -> Option<Amount> {
        if self.value.get_ref().is_float() {
            return self
                .refuse(format!("`{}` needs a unit or a percent sign", self.key), Amount::FORMS);
        }
        self.text()?.parse().map_or_else(|cause: String| self.refuse(cause, Amount::FORMS), Some)
    }

    pub fn size(self) -> Option<Size> {
        self.amount()?.of(None).or_else(|| {
            self.refuse(
                format!("`{}` cannot be a percentage", self.key),
                "give it in bytes, K or M",
            )
        })
    }

    /// The value that this string names, in any letter case.
    pub fn choice<T: Clone>(self, what: &str, choices: &[(&str, T)]) -> Option<T> {
        self.choose(&self.string()?, self.place(), what, choices)
    }

    /// The same for this entry's key.
    pub fn key_choice<T: Clone>(self, what: &str, choices: &[(&str, T)]) -> Option<T> {
        self.choose(self.key, self.key_place(), what, choices)
    }

    fn choose<T: Clone>(
        self,
        typed: &str,
        place: Place,
        what: &str,
        choices: &[(&str, T)],
    ) -> Option<T> {
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed.trim()));
        if chosen.is_none() {
            let help = did_you_mean(typed, choices.iter().map(|(name, _)| *name));
            self.report(
                Problem::new(format!("unknown {what} `{typed}`")).help(help).at(place.excerpt()),
            );
        }
        chosen.map(|(_, value)| value.clone())
    }
}

impl<'t> Fields<'t> {
    pub fn take(&mut self, key: &'static str) -> Option<Node<'t>> {
        self.known.push(key);
        let index = self.unread.iter().position(|node| node.key.eq_ignore_ascii_case(key))?;
        Some(self.unread.remove(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_of_faults_gives_a_bounded_list_of_problems() {
        for fault in ["1,", "?,"] {
            let text = format!("[image.app]\nforbid = [{}]", fault.repeat(20_000));
            let problems =
                crate::parse_config(Path::new("budgets.toml"), text.as_bytes()).unwrap_err();
            let (last, listed) = problems.split_last().unwrap();
            assert_eq!(last.message, "`budgets.toml` has too many problems to list them all");
            assert!((1..=MAX_PROBLEMS).contains(&listed.len()));
            assert!(listed.iter().all(|problem| problem.excerpt.is_some()));
        }
    }

    #[test]
    fn defaults_are_not_copied_without_bound() {
        let parse = |defaults: &str, count: usize| {
            let images: String = (0..count).map(|index| format!("[image.i{index}]\n")).collect();
            let text = format!("[defaults]\n{defaults}\n{images}");
            crate::parse_config(Path::new("budgets.toml"), text.as_bytes())
        };
        let names = |count| format!("forbid = [{}]", "'malloc',".repeat(count));
        assert_eq!(parse(&names(100), 200).unwrap().len(), 200);
        for defaults in [names(10_000), format!("elf = '{}'", "a".repeat(100_000))] {
            assert_eq!(
                parse(&defaults, 500).unwrap_err()[0].message,
                "`[defaults]`, repeated for 500 images, is larger than the limit of 4 MiB"
            );
        }
    }
}
