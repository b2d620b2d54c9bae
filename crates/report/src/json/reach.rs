//! What `unused` and `why` add to an image.

use serde::{Serialize, Serializer};
use size_check_analysis::reach::{self, Flag, FlagEvidence, FlagStatus, ItemKind, Protected};
use size_check_analysis::reach::{Reason, Root, StepKind, UnusedVerdict};
use size_check_base::{Address, Size};

use crate::layout::reason::explain;

#[derive(Serialize)]
pub struct Unused<'a> {
    unused: Vec<Item<'a>>,
    avoidable: Size,
    #[serde(serialize_with = "as_map")]
    savings: Vec<(&'a str, Size)>,
    #[serde(serialize_with = "as_map")]
    stuck: Vec<(&'a str, Size)>,
    flags: Flags<'a>,
    script_edits: Vec<ScriptEdit<'a>>,
    lines_to_add: Option<&'a BuildLines>,
    undefined: Vec<Undefined<'a>>,
}

#[derive(Serialize)]
struct Item<'a> {
    name: String,
    symbol: &'a str,
    aliases: &'a [String],
    kind: ItemKind,
    size: Size,
    address: Option<Address>,
    section: &'a str,
    file: Option<&'a str>,
    verdict: UnusedVerdict,
    reason: Option<String>,
    reason_code: Option<Reason>,
}

#[derive(Serialize)]
struct Flags<'a> {
    function_sections: FlagStatus,
    data_sections: FlagStatus,
    gc_sections: FlagStatus,
    files: Vec<FileLackingFlags<'a>>,
    lto: bool,
}

#[derive(Serialize)]
struct FileLackingFlags<'a> {
    file: &'a str,
    missing: &'a [Flag],
    evidence: FlagEvidence,
    stuck: Size,
    prebuilt: bool,
}

#[derive(Serialize)]
struct ScriptEdit<'a> {
    protects: Protected,
    file: Option<&'a str>,
    line: Option<usize>,
    replace: Option<&'a str>,
    with: &'a str,
}

/// They hold nothing from the user's files, so they are safe to paste.
#[derive(Serialize)]
pub struct BuildLines {
    pub make: Vec<String>,
    pub cmake: Vec<String>,
}

#[derive(Serialize)]
struct Undefined<'a> {
    name: &'a str,
    used_by: &'a [String],
    file: &'a str,
}

#[derive(Default, Serialize)]
pub struct Why<'a> {
    symbol: Option<&'a str>,
    size: Option<Size>,
    retained: Option<Size>,
    inlined_copies: Option<usize>,
    retained_together: Option<Size>,
    chain: Vec<Step<'a>>,
    referrers: Vec<Referrer<'a>>,
    other_matches: Vec<OtherMatch<'a>>,
}

#[derive(Serialize)]
struct Referrer<'a> {
    name: &'a str,
    referenced_at: Option<&'a str>,
    via: StepKind,
    target: &'a str,
}

#[derive(Serialize)]
struct Step<'a> {
    name: &'a str,
    via: StepKind,
    root: Option<Root>,
    address: Option<Address>,
    size: Option<Size>,
    site: Option<Address>,
    referenced_at: Option<&'a str>,
    defined_at: Option<&'a str>,
}

#[derive(Serialize)]
struct OtherMatch<'a> {
    name: &'a str,
    size: Option<Size>,
    retained: Option<Size>,
    via: Option<StepKind>,
    kept_by: Option<&'a str>,
}

impl<'a> Unused<'a> {
    pub fn new(found: &'a reach::Unused, lines_to_add: Option<&'a BuildLines>) -> Self {
        let items = found.items.iter().map(|item| Item {
            name: item.name(),
            symbol: &item.symbol,
            aliases: &item.aliases,
            kind: item.kind,
            size: item.size,
            address: item.address,
            section: &item.section,
            file: item.file.as_deref(),
            verdict: item.verdict(),
            reason: item.reason.map(|reason| explain(reason, item.tied_to.as_deref())),
            reason_code: item.reason,
        });
        let files = found.flags.files.iter().map(|it| {
            let (evidence, stuck, prebuilt) = (it.evidence, it.stuck, it.prebuilt);
            FileLackingFlags { file: &it.file, missing: &it.missing, evidence, stuck, prebuilt }
        });
        let edits = found.script_edits.iter().map(|it| {
            let (file, replace) = (it.file.as_deref(), it.replace.as_deref());
            ScriptEdit { protects: it.protects, file, line: it.line, replace, with: &it.with }
        });
        let undefined = found.undefined.iter();
        let undefined =
            undefined.map(|it| Undefined { name: &it.name, used_by: &it.used_by, file: &it.file });
        let [function_sections, data_sections, gc_sections] =
            Flag::ALL.map(|it| found.flags.status(it));
        let (files, lto) = (files.collect(), found.flags.lto);
        Self {
            unused: items.collect(),
            avoidable: found.avoidable().map(|item| item.size).sum(),
            savings: found.savings.iter().map(|it| (&*it.region, it.freed)).collect(),
            stuck: found.savings.iter().map(|it| (&*it.region, it.stuck)).collect(),
            flags: Flags { function_sections, data_sections, gc_sections, files, lto },
            script_edits: edits.collect(),
            lines_to_add,
            undefined: undefined.collect(),
        }
    }
}

impl<'a> From<&'a reach::Matches> for Why<'a> {
    fn from(matches: &'a reach::Matches) -> Self {
        let Some((first, others)) = matches.kept.split_first() else { return Self::default() };
        let chain = first.chain.steps.iter().map(|step| Step {
            name: &step.name,
            via: step.via,
            root: step.root,
            address: step.address,
            size: step.size,
            site: step.site,
            referenced_at: step.referenced_at.as_deref(),
            defined_at: step.defined_at.as_deref(),
        });
        let others = others.iter().map(|it| {
            let (via, kept_by) = (it.chain.steps.last().map(|step| step.via), it.kept_by());
            OtherMatch { name: &it.name, size: it.size, retained: it.retained, via, kept_by }
        });
        let referrers = matches.referrers.iter().map(|it| Referrer {
            name: &it.name,
            referenced_at: it.referenced_at.as_deref(),
            via: it.via,
            target: &it.target,
        });
        Self {
            symbol: Some(&first.name),
            size: first.size,
            retained: first.retained,
            inlined_copies: first.copies,
            retained_together: matches.together,
            chain: chain.collect(),
            referrers: referrers.collect(),
            other_matches: others.collect(),
        }
    }
}

fn as_map<S: Serializer>(sizes: &[(&str, Size)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(sizes.iter().copied())
}
