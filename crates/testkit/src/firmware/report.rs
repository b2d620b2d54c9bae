//! The gate's JSON for its first image.

use crate::Run;
use serde_json::Value;

pub struct Report {
    pub image: Value,
    run: Run,
}

pub struct Finding(pub Value);

impl Report {
    pub fn new(run: Run) -> Self {
        Self { image: run.json()["images"][0].clone(), run }
    }

    pub fn status(&self) -> i32 {
        self.run.status
    }

    pub fn bin_size(&self) -> u64 {
        self.image["bin_size"].as_u64().expect("the image was measured")
    }

    #[track_caller]
    pub fn region(&self, name: &str) -> &Value {
        let mut regions = self.image["regions"].as_array().into_iter().flatten();
        let region = regions.find(|region| region["name"] == name);
        region.unwrap_or_else(|| panic!("no region {name} in {}", self.run.stdout))
    }

    #[track_caller]
    pub fn used(&self, region: &str) -> u64 {
        self.region(region)["used"].as_u64().expect("the region was measured")
    }

    fn findings(&self) -> impl Iterator<Item = Finding> {
        self.image["findings"].as_array().into_iter().flatten().cloned().map(Finding)
    }

    /// The findings that are titled as in `warning[data-init]`.
    pub fn all(&self, title: &str) -> Vec<Finding> {
        self.findings().filter(|finding| finding.title() == title).collect()
    }

    /// Requires just these errors and warnings, and the exit status that goes with them.
    #[track_caller]
    pub fn assert_findings(&self, titles: &[&str]) {
        let found = self.findings().map(|finding| finding.title());
        let found: Vec<_> = found.filter(|title| !title.starts_with("note")).collect();
        let status = titles.iter().any(|title| title.starts_with("error")).into();
        assert_eq!(found, titles, "{}", self.run.stdout);
        self.run.clone().expect_status(status);
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        self.assert_findings(&[]);
    }

    /// The one error or warning.
    #[track_caller]
    pub fn only(&self, title: &str) -> Finding {
        self.assert_findings(&[title]);
        self.all(title).remove(0)
    }

    /// The first finding of this title, whatever others follow from the same fault.
    #[track_caller]
    pub fn first(&self, title: &str) -> Finding {
        let found = self.findings().find(|finding| finding.title() == title);
        found.unwrap_or_else(|| panic!("no {title} in {}", self.run.stdout))
    }

    #[track_caller]
    pub fn assert_note(&self, words: &str) {
        let notes = self.all("note[accounting]");
        let found = notes.iter().any(|note| note.text("message").contains(words));
        assert!(found, "no note says `{words}` in {}", self.run.stdout);
    }

    #[track_caller]
    pub fn assert_unchecked(&self, cause: &str) {
        let run = self.run.clone().expect_status(2);
        assert_eq!(self.image["status"], "unchecked");
        assert!(run.stdout.contains(cause), "nothing says `{cause}` in {}", run.stdout);
    }
}

impl Finding {
    fn title(&self) -> String {
        format!("{}[{}]", self.text("level"), self.text("code"))
    }

    #[track_caller]
    pub fn text(&self, field: &str) -> &str {
        self.0[field].as_str().unwrap_or_else(|| panic!("no {field} in {:#}", self.0))
    }

    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        let says = |field: &str| self.0[field].to_string().contains(words);
        assert!(["message", "notes", "help"].into_iter().any(says), "`{words}` in {:#}", self.0);
    }

    /// The first text between backticks in the help that contains `word`.
    #[track_caller]
    pub fn fix(&self, word: &str) -> &str {
        let fix = self.quoted().into_iter().find(|text| text.contains(word));
        fix.unwrap_or_else(|| panic!("the help quotes no `{word}`: {:#}", self.0))
    }

    /// Every text between backticks in the help.
    pub fn quoted(&self) -> Vec<&str> {
        self.text("help").split('`').skip(1).step_by(2).collect()
    }

    /// The line of the script or of budgets.toml that it points at.
    pub fn source_line(&self, build: &super::Build) -> String {
        let location = &self.0["location"];
        let text = build.project.read_text(location["file"].as_str().expect("it has a location"));
        let number = location["line"].as_u64().expect("it has a line") as usize;
        text.lines().nth(number - 1).expect("the file has that line").trim().to_owned()
    }
}
