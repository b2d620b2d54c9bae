//! Puts each command's question to an image that is held in memory.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use size_check_analysis::stack::{Annotations, StackUse};
use size_check_analysis::{self as analysis, Breakdown, By, Depth, Ledger, MapUse, SourceRoot};
use size_check_base::Problem;
use size_check_budget::config::ImageConfig;
use size_check_budget::stack::StackFigures;
use size_check_budget::{Older, Outcome, OwnerNeeds, Remarks, Verdict};
use size_check_budget::{check, conclude, regions_of_script, with_image};
use size_check_elf::{Elf, Linker};
use size_check_linker::{Dialect, Link, LinkFailure, Script};
use size_check_report::views::{Diff, Regions, Sections, Stack, Top, Unused, Why};
use size_check_report::{About, Drawing, PerImage, Report};

pub const MAP_PATH: &str = "fw.map";

#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub elf: &'a Elf<'a>,
    pub script: &'a Script,
    pub config: &'a ImageConfig,
    pub map: Option<&'a [u8]>,
    pub map_regions: Option<&'a Script>,
    pub failure: Option<&'a LinkFailure>,
}

impl<'a> Image<'a> {
    pub fn new(elf: &'a Elf<'a>, script: &'a Script, config: &'a ImageConfig) -> Self {
        Self { elf, script, config, map: None, map_regions: None, failure: None }
    }

    pub fn gate(self, older: &Older) -> Report<Verdict> {
        gate(vec![self.judge(older)], std::slice::from_ref(self.config))
    }

    /// As for a format that lists every symbol.
    pub fn judge(self, older: &Older) -> PerImage<Verdict> {
        let mut report = self.ask(|image, about| {
            let needs = OwnerNeeds { required: None, wanted: Some(Depth::Files) };
            let (figures, mut remarks) =
                (about.figures.get_or_insert_default(), Remarks::default());
            let verdict = check(image, self.config, older, needs, figures, &mut remarks);
            (about.drawing, about.problems) = (Drawing::of(image), remarks.problems);
            Ok(verdict)
        });
        report.images.remove(0)
    }

    /// The steps of all runs of its startup code.
    pub fn startup_steps(self) -> Option<u32> {
        let mut report = self.ask(|image, _| Ok(image.startup().map(|run| run.total_steps)));
        report.images.remove(0).answer.flatten()
    }

    pub fn regions(self) -> Report<Regions> {
        answer(About::default(), regions_of_script(&self.link(), self.config).map(Regions))
    }

    pub fn sections(self) -> Report<Sections> {
        self.ask(|image, _| Ok(Sections::new(image.layout())))
    }

    pub fn top(self, by: By) -> Report<Top> {
        self.ask(|image, about| {
            about.enter(Ledger::alone(contents(image)?));
            Ok(Top::new(by, about))
        })
    }

    pub fn diff(self, older: &Arc<Breakdown>, by: By) -> Report<Diff> {
        self.ask(|image, about| {
            about.enter(Ledger::against(older.clone(), contents(image)?)?);
            about.figures.iter_mut().for_each(|figures| figures.explain(Some(image)));
            Ok(Diff::new(by, about))
        })
    }

    pub fn unused(self) -> Report<Unused> {
        self.ask(|image, _| Ok(Unused::new(image.unused()?)))
    }

    pub fn stack(self) -> Report<Stack> {
        self.ask(|image, about| {
            let usage = image.stack(&self.config.stack.annotations())?;
            let figures = StackFigures::new(image, self.config, &usage);
            about.figures.get_or_insert_default().stack = Some(figures);
            Ok(Stack { is_opened: false, unmatched: Vec::new() })
        })
    }

    pub fn stack_use(self, annotations: &Annotations) -> Option<StackUse> {
        self.ask(|image, _| image.stack(annotations)).images.remove(0).answer
    }

    pub fn why(self) -> Report<Why> {
        self.ask(|image, _| Ok(Why(image.what_keeps("*a*")?)))
    }

    fn ask<V>(
        self,
        question: impl FnOnce(&analysis::Image, &mut About) -> Result<V, Problem>,
    ) -> Report<V> {
        let mut about = About { name: self.config.name.clone(), ..About::default() };
        let result = with_image(self.elf, self.link(), self.config, |image, figures| {
            about.figures = Some(figures);
            question(image, &mut about)
        });
        answer(about, result.and_then(|result| Ok(result?)))
    }

    fn link(self) -> analysis::Link<'a> {
        let map_file = self.map.map(|bytes| (Path::new(MAP_PATH), bytes));
        analysis::Link {
            map_regions: self.map_regions,
            map_file,
            failure: self.failure,
            ..link_by(self.script)
        }
    }
}

pub fn link_by(script: &Script) -> analysis::Link<'_> {
    static ROOT: LazyLock<SourceRoot> = LazyLock::new(|| SourceRoot::new("/home/firmware", 1));
    let (elf_path, find_file) = (Path::new("fw.elf"), &|_: &str| None);
    analysis::Link {
        elf_path,
        script,
        map_regions: None,
        map_file: None,
        failure: None,
        is_preliminary: false,
        root: &ROOT,
        objects: &[],
        find_file,
    }
}

pub fn answer<V>(mut about: About, result: Result<V, Vec<Problem>>) -> Report<V> {
    let answer = result.map_err(|problems| about.problems.extend(problems)).ok();
    Report::of_images(vec![PerImage { about, answer }])
}

/// `images` are those of the first of `configs`.
pub fn gate(mut images: Vec<PerImage<Verdict>>, configs: &[ImageConfig]) -> Report<Verdict> {
    let outcomes = images.iter_mut().zip(configs).map(|(image, config)| {
        let (verdict, problems) = (image.answer.as_mut(), &mut image.about.problems);
        Outcome { config, verdict, problems, is_reported: true }
    });
    conclude(&mut outcomes.collect::<Vec<_>>(), configs, true);
    Report::of_images(images)
}

fn contents(image: &analysis::Image) -> Result<Arc<Breakdown>, Problem> {
    Ok(image.owners(Depth::Files, MapUse::With)?.contents.clone())
}

/// Loads `text` as the linker of `elf` would. `included` serves every other file.
pub fn load_script<'a>(
    elf: &Elf,
    text: &'a [u8],
    defsyms: &[(String, String)],
    included: &dyn Fn(&Path) -> Option<&'a [u8]>,
) -> Result<Script, Problem> {
    let main = PathBuf::from("link.ld");
    Script::load(&Link {
        dialect: if elf.linker == Linker::Lld { Dialect::Lld } else { Dialect::Gnu },
        scripts: std::slice::from_ref(&main),
        link_dir: Path::new(""),
        search_dirs: &[],
        defsyms,
        elf_symbol: &|name| elf.absolute_symbol(name),
        read: &|path| {
            let bytes = if path == main { Some(text) } else { included(path) };
            bytes.map(<[u8]>::to_vec).ok_or(ErrorKind::NotFound.into())
        },
    })
}
