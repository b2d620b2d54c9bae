//! How sure it is that something unused can go, and why it is not surer.

use std::fmt;

use serde::{Serialize, Serializer};

use super::digraph::{Digraph, NodeId, Reached};
use super::{Strength, Via};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnusedVerdict {
    /// The evidence is complete: `--gc-sections` drops it.
    Removable,
    /// Nothing is seen to keep it, but not all can be seen.
    Probable,
    /// The linker keeps it for the sake of something that is used.
    Stuck,
}

/// Why an item is not removable. `Display` also says what would settle it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    NoMap,
    NoScript,
    NoMapOrScript,
    NotLinked,
    MayBeRetained,
    KeptByLinker,
    MayBeRequested,
    NearAddress,
    StrayAddress,
    /// Each with the used symbol that it is tied to, if that has a name.
    SharesSection(Option<String>),
    SharesPrebuiltSection(Option<String>),
    SharesLtoSection,
    SharesGroup(Option<String>),
    UsedByStuck,
    UnwindTable,
}

impl Reason {
    pub fn verdict(&self) -> UnusedVerdict {
        match self {
            Self::SharesSection(_)
            | Self::SharesPrebuiltSection(_)
            | Self::SharesLtoSection
            | Self::SharesGroup(_)
            | Self::UsedByStuck
            | Self::UnwindTable => UnusedVerdict::Stuck,
            _ => UnusedVerdict::Probable,
        }
    }

    /// Why the linker keeps `node`, which is tied to something used. `is_prebuilt` is given the
    /// name of that.
    pub(super) fn of_tied(
        graph: &Digraph,
        grips: &[Option<Reached>],
        node: NodeId,
        name_of: impl Fn(NodeId) -> Option<String>,
        is_prebuilt: impl Fn(Option<&str>) -> bool,
    ) -> Self {
        let link = |node: NodeId| grips[node.index()]?.weak_link;
        let is_used =
            |node: NodeId| grips[node.index()].is_some_and(|grip| grip.hold == Strength::Used);
        let ties = graph.edges_from(node).iter().filter(|edge| edge.via.hold() == Strength::Tied);
        match ties.filter_map(|tie| link(tie.to)).find(|link| is_used(link.from)) {
            Some(link) if link.via == Via::Section => match name_of(link.from) {
                name if is_prebuilt(name.as_deref()) => Self::SharesPrebuiltSection(name),
                name => Self::SharesSection(name),
            },
            Some(link) if link.via == Via::Group => Self::SharesGroup(name_of(link.from)),
            _ if link(node).is_some_and(|link| link.from == NodeId::ORIGIN) => Self::UnwindTable,
            _ => Self::UsedByStuck,
        }
    }

    /// The reason without its symbol, for a list that gives each reason once.
    pub fn in_general(&self) -> Self {
        match self {
            Self::SharesSection(_) => Self::SharesSection(None),
            Self::SharesPrebuiltSection(_) => Self::SharesPrebuiltSection(None),
            Self::SharesGroup(_) => Self::SharesGroup(None),
            other => other.clone(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with = |name: &Option<String>| {
            name.as_ref().map_or("something used".to_owned(), |name| format!("`{name}`"))
        };
        f.write_str(match self {
            Self::NoMap => "the input sections are unknown; link with -Wl,-Map=FILE and give --map",
            Self::NoScript => "what KEEP holds is unknown; give the linker script with -T",
            Self::NoMapOrScript => {
                "the input sections and what KEEP holds are unknown; give --map and -T"
            }
            Self::NotLinked => {
                "code that was not given may use it; give the linked ELF and its map"
            }
            Self::MayBeRetained => {
                "the `retain` attribute of something in the image may keep it; give the objects too"
            }
            Self::KeptByLinker => {
                "--gc-sections kept it, perhaps for -u or `retain`; lld's --why-live says why"
            }
            Self::MayBeRequested => {
                "an option of the linker such as -u may keep it; link with -Wl,--gc-sections and \
                 compare"
            }
            Self::StrayAddress => {
                "an address that nothing explains may be meant for it, and its object was not \
                 found; give the objects too, or link with -Wl,--gc-sections and compare"
            }
            Self::SharesLtoSection => {
                "link-time optimisation kept it beside used code, as it does for `used` and for \
                 what other objects name; delete it or its `used`"
            }
            Self::NearAddress => {
                "an address at the end of an object or just ahead of one may keep it; link with \
                 -Wl,--emit-relocs, or with -Wl,--gc-sections and compare"
            }
            Self::SharesSection(name) => {
                return write!(
                    f,
                    "it shares an input section with {}; compile its file with \
                     -ffunction-sections -fdata-sections",
                    with(name)
                );
            }
            Self::SharesPrebuiltSection(name) => {
                return write!(
                    f,
                    "it shares an input section with {}, in a prebuilt file that the project's \
                     flags do not reach",
                    with(name)
                );
            }
            Self::SharesGroup(name) => {
                return write!(f, "it shares a COMDAT group with {}", with(name));
            }
            Self::UsedByStuck => "only stuck code refers to it, and it goes when that does",
            Self::UnwindTable => "lld keeps what unwind tables refer to, even for unused functions",
        })
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for UnusedVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Removable => "removable",
            Self::Probable => "probable",
            Self::Stuck => "stuck",
        })
    }
}
