//! A command's answer for each image, with what all commands say of one.

use std::path::PathBuf;

use size_check_analysis::{By, Ledger, Row};
use size_check_base::{Problem, ShowPath, count};
use size_check_budget::stack::StackFigures;
use size_check_budget::{Figures, Finding, Level, RegionFigures, Status, Verdict};

use crate::drawing::Drawing;
use crate::json;
use crate::layout::{Block, Page};
use crate::timeline::Timeline;

/// A command's own type of answer, which the formats need not know. They are so compiled only once.
pub type Answer = Box<dyn View>;

pub struct Report<V = Answer> {
    /// [`Report::shown`] sets it.
    pub manner: Manner,
    /// What the images are held against.
    pub baseline: Option<String>,
    pub images: Vec<PerImage<V>>,
    /// The images that only the baseline has.
    pub gone: Vec<String>,
    /// What is wrong with the run as a whole.
    pub problems: Vec<Problem>,
}

pub struct PerImage<V = Answer> {
    pub about: About,
    /// None if a problem stopped the command.
    pub answer: Option<V>,
}

/// It is filled in as far as the image could be read.
#[derive(Default)]
pub struct About {
    pub name: String,
    pub elf: Option<PathBuf>,
    /// These two are only shown, and `merge` has them only as text.
    pub architecture: Option<String>,
    pub linker: Option<String>,
    /// Every script and map file that was read.
    pub files: Vec<PathBuf>,
    pub estimate: Option<Estimate>,
    pub figures: Option<Figures>,
    /// Empty unless a format draws the image.
    pub drawing: Drawing,
    /// Why the rows say less than they might. They hold no text of the user's.
    pub caveats: Vec<String>,
    pub problems: Vec<Problem>,
}

/// Why the figures are only estimates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Estimate {
    NoSectionHeaders,
    NoRegions,
    NotLinked,
}

/// What holds for all answers of one command, also where no image could be read.
#[derive(Clone, Copy)]
pub struct Manner {
    /// Of an HTML page.
    pub title: &'static str,
    /// The name under which the HTML page's script draws it. With none, the page has only its text.
    pub drawn_as: Option<&'static str>,
    /// Whether it passes or fails an image. The report then states the verdict.
    pub judges: bool,
    /// Whether it shows all of the stack, and not only its budget and its change.
    pub is_about_stack: bool,
}

impl Manner {
    pub const PLAIN: Self =
        Self { title: "report", drawn_as: None, judges: false, is_about_stack: false };
}

/// One command's result for one image.
pub trait View: 'static {
    fn manner() -> Manner
    where
        Self: Sized,
    {
        Manner::PLAIN
    }

    /// Whether it is about a part of the image, which a drawing of the whole would hide.
    fn is_partial(&self) -> bool {
        false
    }

    fn blocks<'a>(&'a self, about: &'a About, page: &Page) -> Vec<Block<'a>>;

    /// The fields that it adds to the image's JSON.
    fn json(&self) -> Option<json::Fields<'_>> {
        None
    }

    /// The image's `regions` in JSON, for a command that has no [`Figures`].
    fn json_regions(&self) -> Vec<json::Region<'_>> {
        Vec::new()
    }

    /// A region's `rows` in JSON.
    fn rows(&self, _ledger: &Ledger, _region: usize) -> Option<Vec<Row>> {
        None
    }

    /// What its rows are.
    fn by(&self) -> By {
        By::Symbol
    }

    fn verdict(&self) -> Option<&Verdict> {
        None
    }

    /// The findings of a command that judges nothing.
    fn warnings(&self) -> &[Finding] {
        &[]
    }

    /// Its commits, which JSON and the HTML page show for all images together.
    fn timeline(&self) -> Option<&Timeline> {
        None
    }
}

/// An answer, as its own type or as an [`Answer`].
pub trait AsView {
    fn as_view(&self) -> &dyn View;
}

impl AsView for Answer {
    fn as_view(&self) -> &dyn View {
        &**self
    }
}

impl<V: View> AsView for V {
    fn as_view(&self) -> &dyn View {
        self
    }
}

impl<V> Report<V> {
    pub fn of_images(images: Vec<PerImage<V>>) -> Self {
        Self {
            manner: Manner::PLAIN,
            baseline: None,
            images,
            gone: Vec::new(),
            problems: Vec::new(),
        }
    }

    pub fn of_problems(problems: Vec<Problem>) -> Self {
        Self { problems, ..Self::of_images(Vec::new()) }
    }

    /// One that several images have comes once.
    pub fn all_problems(&self) -> impl Iterator<Item = &Problem> {
        let mut seen = std::collections::HashSet::new();
        let of_images = self.images.iter().flat_map(|image| &image.about.problems);
        self.problems.iter().chain(of_images).filter(move |it| {
            seen.insert((&it.message, &it.help, it.excerpt.as_ref().map(|at| (&at.path, at.line))))
        })
    }
}

impl<V: View> Report<V> {
    /// As the formats take it.
    pub fn shown(self) -> Report {
        let Self { baseline, gone, problems, .. } = self;
        let mut images = Vec::new();
        for PerImage { about, answer } in self.images {
            images.push(PerImage { about, answer: answer.map(|it| Box::new(it) as Answer) });
        }
        Report { manner: V::manner(), baseline, images, gone, problems }
    }
}

impl<V: AsView> Report<V> {
    pub fn status(&self) -> Status {
        let worst = self.images.iter().map(PerImage::status).max();
        worst.filter(|_| self.problems.is_empty()).unwrap_or(Status::Unchecked)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.images.iter().flat_map(PerImage::findings)
    }
}

impl Report {
    /// Each image's name and its commits. Empty for any command but `history`.
    pub(crate) fn timelines(&self) -> Vec<(&str, &Timeline)> {
        let images = self.images.iter();
        images.filter_map(|it| Some((&*it.about.name, it.answer.as_ref()?.timeline()?))).collect()
    }

    pub(crate) fn count(&self, level: Level) -> usize {
        self.findings().filter(|finding| finding.level == level).count()
    }

    /// `2 images, 1 error, 3 warnings`
    pub(crate) fn tally(&self) -> String {
        let unchecked = self.images.iter().filter(|it| it.status() == Status::Unchecked).count();
        let mut tally = match (unchecked, count(self.images.len(), "image")) {
            (0, images) => images,
            (_, images) => format!("{unchecked} of {images}"),
        };
        for level in [Level::Error, Level::Warning].into_iter().filter(|&it| self.count(it) > 0) {
            tally += &format!(", {}", count(self.count(level), &level.to_string()));
        }
        if self.status() == Status::Failed && self.count(Level::Error) == 0 {
            tally += " (--deny-warnings)";
        }
        let gaps =
            self.findings().filter(|it| it.level != Level::Note).filter_map(|it| it.code.gap);
        let gaps: std::collections::BTreeSet<_> = gaps.collect();
        gaps.into_iter().rev().fold(tally, |tally, gap| format!("{tally}; {gap}"))
    }
}

impl<V: AsView> PerImage<V> {
    pub fn status(&self) -> Status {
        match self.about.problems.is_empty() {
            true => self.verdict().map_or(Status::Passed, Verdict::status),
            false => Status::Unchecked,
        }
    }

    /// Whether there is more to show of it than its problems.
    pub(crate) fn has_content(&self) -> bool {
        self.about.figures.is_some() || self.answer.is_some()
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        self.answer.as_ref()?.as_view().verdict()
    }

    pub fn findings(&self) -> &[Finding] {
        let warnings = self.answer.as_ref().map_or(&[][..], |it| it.as_view().warnings());
        self.verdict().map_or(warnings, |verdict| &verdict.findings)
    }
}

impl PerImage {
    pub(crate) fn has(&self, level: Level) -> bool {
        self.findings().iter().any(|finding| finding.level == level)
    }

    /// A line for each finding that an `allow` entry accepts.
    pub(crate) fn allowed(&self) -> Vec<String> {
        self.verdict().iter().flat_map(|it| &it.allowed).map(crate::layout::text::allowed).collect()
    }

    pub(crate) fn blocks(&self, page: &Page) -> Vec<Block<'_>> {
        self.answer.as_ref().map(|answer| answer.blocks(&self.about, page)).unwrap_or_default()
    }
}

impl About {
    /// Adds the owners of the bytes to the figures.
    pub fn enter(&mut self, ledger: Ledger) {
        self.caveats.extend(ledger.caveat());
        self.figures.get_or_insert_default().enter(ledger);
    }

    pub fn regions(&self) -> &[RegionFigures] {
        self.figures.as_ref().map_or(&[], |figures| &figures.regions)
    }

    pub fn stack(&self) -> Option<&StackFigures> {
        self.figures.as_ref()?.stack.as_ref()
    }

    pub fn ledger(&self) -> Option<&Ledger> {
        self.figures.as_ref()?.ledger.as_ref()
    }

    /// `new`, if the baseline lacks the image.
    pub(crate) fn change(&self) -> Option<&'static str> {
        Some(self.figures.as_ref()?.change()?.name())
    }

    /// The ELF's path unless that is the name, and `Cortex-M (Armv7E-M), lld`.
    pub(crate) fn details(&self) -> impl Iterator<Item = String> {
        let elf = self.elf.as_ref().map(|elf| elf.shown());
        let toolchain = self.architecture.as_ref().zip(self.linker.as_ref());
        let toolchain = toolchain.map(|(architecture, linker)| format!("{architecture}, {linker}"));
        elf.filter(|elf| *elf != self.name).into_iter().chain(toolchain)
    }

    pub(crate) fn file_names(&self) -> Vec<String> {
        self.files.iter().map(|path| path.shown()).collect()
    }

    /// The sentences that qualify the figures.
    pub(crate) fn qualifiers(&self) -> Vec<String> {
        let estimate = self.estimate.map(|estimate| format!("Estimates: {}.", estimate.cause()));
        estimate.into_iter().chain(self.caveats.iter().map(|it| format!("Note: {it}."))).collect()
    }
}

impl Estimate {
    pub(crate) const ALL: [Self; 3] = [Self::NoSectionHeaders, Self::NoRegions, Self::NotLinked];

    pub(crate) fn cause(self) -> &'static str {
        match self {
            Self::NoSectionHeaders => {
                "the ELF has no section headers, so these come from its LOAD segments"
            }
            Self::NoRegions => "no memory regions are known, so these are sums of sections",
            Self::NotLinked => "the objects are not linked, so these are sums of sections",
        }
    }
}
