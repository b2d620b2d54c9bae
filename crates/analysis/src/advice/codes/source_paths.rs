//! `source-paths`: the build machine's folders, in the file names of asserts and panics.

use std::collections::BTreeMap;

use size_check_base::{AddressRange, Size, count};

use crate::advice::evidence::Evidence;
use crate::advice::proposal::Proposal;
use crate::advice::toolchain::rustflags;
use crate::names::is_toolchain_file;

const SEPARATORS: [char; 2] = ['/', '\\'];

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    let is_rust = evidence.toolchain.is_rust();
    let endings = if is_rust { &[".rs"][..] } else { &[".c", ".h", ".cc", ".cpp", ".cxx", ".hpp"] };
    let mut by_tree: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (part, range, path) in evidence.strings() {
        // The standard library comes compiled, with paths under /rustc.
        if endings.iter().any(|ending| path.ends_with(ending))
            && !path.starts_with("/rustc/")
            && !is_toolchain_file(path)
            && let Some(tree) = tree_of(path)
        {
            by_tree.entry(tree).or_default().push((part, range, path));
        }
    }
    let (mut prefixes, mut ranges, mut sites) = (Vec::new(), Vec::new(), Vec::new());
    for paths in by_tree.values() {
        let prefix = shared_folder(paths.iter().map(|&(.., path)| path));
        let length = Size(prefix.len() as u64);
        for &(part, range, path) in paths {
            let section = evidence.parts().piece(part).map(|piece| piece.section);
            ranges.extend(section.map(|it| (it, AddressRange::new(range.start, length))));
            let mut site = evidence.definition(part).size(length);
            site.name = path.to_owned();
            sites.push(site);
        }
        prefixes.push(prefix);
    }
    if prefixes.is_empty() {
        return Vec::new();
    }
    // Where several prefixes match, compilers take the last.
    prefixes.sort_by_key(|prefix| prefix.len());
    let (change, loss) = if is_rust {
        let flags = prefixes.iter().map(|prefix| format!("--remap-path-prefix={prefix}="));
        (
            rustflags(flags),
            "the full paths in panics and in the DWARF: a debugger must be told where the sources are",
        )
    } else {
        let flags = prefixes.iter().map(|prefix| quoted(&format!("-fmacro-prefix-map={prefix}=")));
        (
            evidence.toolchain.add_flags(&flags.collect::<Vec<_>>().join(" "), ""),
            "the folders in `__FILE__`",
        )
    };
    let message = format!("cut this machine's folders from {}", count(sites.len(), "source path"));
    let proposal = Proposal::new(message, change)
        .frees(evidence.freed(ranges))
        .note("the folders are those of the machine that built the image".to_owned())
        .at(sites)
        .gives_up(loss);
    vec![proposal]
}

/// What paths must have in common to share a prefix. None for one that is not absolute.
fn tree_of(path: &str) -> Option<&str> {
    let has_drive =
        path.get(1..).is_some_and(|rest| rest.starts_with(":\\") || rest.starts_with(":/"));
    if !(path.starts_with('/') || has_drive) || path.contains(['\n', '%']) {
        return None;
    }
    let ends: Vec<_> = path.match_indices(SEPARATORS).map(|(at, _)| at + 1).collect();
    let names: Vec<_> = path.split(SEPARATORS).collect();
    // Cargo and rustup keep their sources under the home folder, often beside the project.
    let of_tool = names.iter().position(|name| [".cargo", ".rustup"].contains(name));
    Some(&path[..*ends.get(of_tool.map_or(2, |at| at + 1)).or(ends.last())?])
}

/// It stops ahead of a last `src`, so that a path still names its package.
fn shared_folder<'p>(mut paths: impl Iterator<Item = &'p str>) -> &'p str {
    let folder = |path: &'p str| &path[..path.rfind(SEPARATORS).map_or(0, |at| at + 1)];
    let mut shared = folder(paths.next().unwrap_or_default());
    for path in paths {
        while !path.starts_with(shared) {
            shared = folder(&shared[..shared.len() - 1]);
        }
    }
    let is_registry = |before: &str| before.ends_with("registry");
    let source = ["/src/", "\\src\\"].into_iter().filter_map(|name| shared.rfind(name)).max();
    match source.map(|at| &shared[..at]) {
        Some(package) if !is_registry(package) && !folder(package).is_empty() => folder(package),
        _ => shared,
    }
}

/// For a shell and for CMake alike.
fn quoted(flag: &str) -> String {
    let is_plain = flag.chars().all(|it| it.is_alphanumeric() || "-_=/.:+".contains(it));
    let escaped =
        || flag.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$").replace('`', r"\`");
    if is_plain { flag.to_owned() } else { format!("\"{}\"", escaped()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_package() {
        let shared = |paths: &[&'static str]| shared_folder(paths.iter().copied());
        assert_eq!(
            shared(&["/home/a/fw/hal/src/usb/mod.rs", "/home/a/fw/net/src/lib.rs"]),
            "/home/a/fw/"
        );
        assert_eq!(shared(&["/home/a/fw/hal/src/usb/mod.rs"]), "/home/a/fw/");
        assert_eq!(shared(&[r"C:\fw\app\main.c", r"C:\fw\apps\x.c"]), r"C:\fw\");
        let index = "/h/.cargo/registry/src/index-1/";
        let crates = [
            "/h/.cargo/registry/src/index-1/a-1.0/src/lib.rs",
            "/h/.cargo/registry/src/index-1/b-1.0/src/lib.rs",
        ];
        assert_eq!([shared(&crates), shared(&crates[..1])], [index; 2]);
    }

    #[test]
    fn the_registry_is_apart_from_the_project() {
        assert_eq!(
            tree_of("/home/a/.cargo/registry/src/x/lib.rs"),
            Some("/home/a/.cargo/registry/")
        );
        assert_eq!(tree_of("/home/a/fw/src/lib.rs"), Some("/home/a/"));
        assert_eq!(tree_of("src/lib.rs"), None);
    }
}
