//! Which images may be built side by side, for `--jobs`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use size_check_budget::config::ImageConfig;

use crate::build::{cargo, paths};
use crate::system::files::resolved;

/// What two builds cannot use at the same time.
#[derive(PartialEq, Eq, Hash)]
enum Claim<'a> {
    /// A file that it writes, or a folder in which its tool keeps state.
    Path(PathBuf),
    /// The same command, in the same folder and environment, writes the same files.
    Command(PathBuf, &'a [(String, String)], &'a [String]),
    /// Wherever cargo builds when nothing here says where.
    DefaultTarget,
}

/// The indices of `images`, in lanes that share no output. Each lane keeps the file's order.
pub fn lanes(images: &[&ImageConfig]) -> Vec<Vec<usize>> {
    let mut lane_of: Vec<_> = (0..images.len()).collect();
    let mut holders = HashMap::new();
    for (index, image) in images.iter().enumerate() {
        for claim in claims(image) {
            let holder = *holders.entry(claim).or_insert(index);
            let (own, other) = (lane_of[index], lane_of[holder]);
            if own != other {
                let joined = lane_of.iter_mut().filter(|lane| **lane == own.max(other));
                joined.for_each(|lane| *lane = own.min(other));
            }
        }
    }
    let mut lanes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, lane) in lane_of.into_iter().enumerate() {
        lanes.entry(lane).or_default().push(index);
    }
    lanes.into_values().collect()
}

fn claims(image: &ImageConfig) -> Vec<Claim<'_>> {
    let folder = resolved(image.build_dir.as_ref().unwrap_or(&image.folder));
    let files = image.elf.iter().chain(&image.map).chain(image.artifacts.iter().map(|it| &it.path));
    let mut paths: Vec<_> = files.map(|file| resolved(&file.value)).collect();
    // Two runs of Ninja or CMake in one build folder damage its state.
    let above_elf = image.elf.iter().flat_map(|elf| elf.value.ancestors().skip(1));
    let mut trees = above_elf
        .filter(|it| ["build.ninja", "CMakeCache.txt"].iter().any(|file| it.join(file).exists()));
    paths.extend(trees.next().map(resolved));

    let mut claims: Vec<_> = paths.into_iter().map(Claim::Path).collect();
    for words in image.build.iter().map(|command| &command.value) {
        claims.push(Claim::Command(folder.clone(), &image.env, words));
        // On a first build, the folder has nothing yet that shows what it is.
        claims.extend(build_folder(words).map(|it| Claim::Path(resolved(&folder.join(it)))));
        if cargo::subcommand(words).is_some() {
            let target = target_folder(image, words).map(|it| resolved(&folder.join(it)));
            claims.push(target.map_or(Claim::DefaultTarget, Claim::Path));
        }
    }
    claims
}

/// The folder that a command of CMake or Ninja works in, if it says.
fn build_folder(words: &[String]) -> Option<&str> {
    let (options, otherwise): (&[&str], _) = match paths::stem(Path::new(words.first()?)) {
        "cmake" => (&["-B", "--build"], None),
        "ninja" => (&["-C"], Some(".")),
        _ => return None,
    };
    let named = options.iter().find_map(|option| paths::option_values(words, option).next());
    // `cmake --build --preset NAME` names none.
    named.filter(|folder| !folder.starts_with('-')).or(otherwise)
}

fn target_folder<'a>(image: &'a ImageConfig, words: &'a [String]) -> Option<&'a str> {
    let option = paths::option_values(words, "--target-dir").next();
    let variable = image.env.iter().rfind(|(name, _)| name == "CARGO_TARGET_DIR");
    option.or(variable.map(|(_, value)| value.as_str()))
}
