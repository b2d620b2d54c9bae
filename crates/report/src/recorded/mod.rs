//! Reads the gate's JSON report back into the [`Report`] that it was written from, for `merge`.
//!
//! It takes format 1 as any release wrote it, and skips the fields that it does not know. What
//! follows from other fields, such as `left` and `delta`, is worked out again.

mod causes;
mod figures;
mod findings;
mod stack;
mod startup;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use size_check_base::{Problem, ShowPath, Size};
use size_check_budget::{Status, Verdict};

use crate::json::{FORMAT, status};
use crate::report::{About, Estimate, PerImage, Report};

const MAX_FILE_SIZE: Size = Size::mib(256);
const HELP: &str = "give what `size-check --report FILE.json` wrote";

/// What tells a report from other JSON, and is read first for a better message.
#[derive(Deserialize)]
struct Heading {
    format: Option<u64>,
    status: Option<String>,
    /// Earlier releases lack it.
    judged: Option<bool>,
}

#[derive(Deserialize)]
struct Document {
    baseline: Option<String>,
    images: Vec<Image>,
    gone: Vec<String>,
    problems: Vec<findings::Problem>,
}

#[derive(Deserialize)]
struct Image {
    name: String,
    status: String,
    change: Option<String>,
    previous_name: Option<String>,
    elf: Option<PathBuf>,
    architecture: Option<String>,
    linker: Option<String>,
    hosted: Option<bool>,
    scripts: Vec<PathBuf>,
    estimated: Option<String>,
    bin_size: Option<Size>,
    max_bin: Option<Size>,
    bin_previous: Option<Size>,
    regions: Vec<figures::Region>,
    groups: Vec<figures::Group>,
    #[serde(default)]
    artifacts: Vec<figures::Artifact>,
    stack: Option<stack::Stack>,
    startup: Option<startup::Startup>,
    preliminary: Option<bool>,
    caveats: Vec<String>,
    findings: Vec<findings::Finding>,
    allowed: Vec<findings::Finding>,
    problems: Vec<findings::Problem>,
    /// A field that only `sections`, `advise`, `unused` or `why` has.
    #[serde(alias = "advice", alias = "unused", alias = "chain")]
    segments: Option<IgnoredAny>,
}

/// Reads `bytes`, the report at `path`.
pub fn read_report(path: &Path, bytes: &[u8]) -> Result<Report<Verdict>, Problem> {
    let refuse = |cause: &str| Problem::new(format!("`{}` {cause}", path.shown()));
    let damaged = |cause: String| refuse(&format!("is damaged: {cause}")).help(HELP);
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if Size(bytes.len() as u64) > MAX_FILE_SIZE {
        return Err(refuse(&format!("is larger than the limit of {MAX_FILE_SIZE}")));
    } else if bytes.iter().take(4).any(|&byte| byte == 0) {
        return Err(refuse("is UTF-16 or not text at all").help(HELP));
    } else if !bytes.trim_ascii_start().starts_with(b"{") {
        let cause = if bytes.trim_ascii().is_empty() { "is empty" } else { "is not a JSON report" };
        return Err(refuse(cause).help(HELP));
    }
    let heading: Heading = serde_json::from_slice(bytes).map_err(|it| damaged(it.to_string()))?;
    let Some((format, stated)) = heading.format.zip(heading.status) else {
        return Err(refuse("is not a report: it has no verdict").help(HELP));
    };
    if format != u64::from(FORMAT) {
        let cause = format!("has format {format}, and this size-check reads format {FORMAT}");
        return Err(refuse(&cause).help("merge with the release that wrote it"));
    }
    let of_other_command =
        || refuse("is the report of another command, which judges nothing").help(HELP);
    if heading.judged == Some(false) {
        return Err(of_other_command());
    }
    let document: Document = serde_json::from_slice(bytes).map_err(|it| damaged(it.to_string()))?;
    if heading.judged.is_none() && document.images.iter().any(Image::is_of_other_command) {
        return Err(of_other_command());
    }

    let images = document.images.into_iter().map(Image::read);
    let problems = document.problems.into_iter().map(findings::Problem::read);
    let report = Report {
        baseline: document.baseline,
        gone: document.gone,
        problems: problems.collect::<Result<_, _>>().map_err(damaged)?,
        ..Report::of_images(images.collect::<Result<_, _>>().map_err(damaged)?)
    };
    if report.images.is_empty() && report.problems.is_empty() {
        return Err(damaged("it has no image".into()));
    }
    require_status("it", &stated, report.status()).map_err(damaged)?;
    Ok(report)
}

impl Image {
    fn is_of_other_command(&self) -> bool {
        self.segments.is_some() || self.regions.iter().any(figures::Region::is_of_other_command)
    }

    fn read(mut self) -> Result<PerImage<Verdict>, String> {
        let figures = figures::read(&mut self);
        let findings = self.findings.into_iter().map(findings::Finding::read);
        let allowed = self.allowed.into_iter().map(findings::Finding::read_allowed);
        let mut verdict = Verdict::recorded(
            findings.collect::<Result<_, _>>()?,
            allowed.collect::<Result<_, _>>()?,
            self.startup.map(startup::Startup::read).transpose()?,
        );
        // With no error, only `--deny-warnings` can have failed it.
        if self.status == status(Status::Failed) {
            verdict.deny_warnings();
        }
        let answer = (figures.is_some() || !verdict.findings.is_empty()).then_some(verdict);
        let problems = self.problems.into_iter().map(findings::Problem::read);
        let about = About {
            name: self.name,
            elf: self.elf,
            architecture: self.architecture,
            linker: self.linker,
            files: self.scripts,
            estimate: (Estimate::ALL.into_iter())
                .find(|estimate| Some(estimate.cause()) == self.estimated.as_deref()),
            figures,
            caveats: self.caveats.iter().map(|caveat| plain(caveat)).collect(),
            problems: problems.collect::<Result<_, _>>()?,
            ..About::default()
        };
        let image = PerImage { about, answer };
        let what = format!("image `{}`", image.about.name);
        if !image.has_content() && image.about.problems.is_empty() {
            return Err(format!("{what} has no figures"));
        }
        require_status(&what, &self.status, image.status())?;
        Ok(image)
    }
}

fn require_status(what: &str, stated: &str, found: Status) -> Result<(), String> {
    match status(found) {
        found if found == stated => Ok(()),
        found => Err(format!("{what} has the status `{stated}`, but its contents mean `{found}`")),
    }
}

/// The formats take a caveat for size-check's own words, and do not escape it.
fn plain(caveat: &str) -> String {
    caveat.replace(|it: char| !it.is_ascii_alphanumeric() && !" ,.;:'`-_/()=%+".contains(it), "?")
}
