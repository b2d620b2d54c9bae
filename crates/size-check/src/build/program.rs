//! Finds the program that a build command names.

use std::env;
use std::path::{Path, PathBuf};

/// What to start for `name`, where the command runs in `folder`.
pub fn find(name: &str, folder: &Path, search_path: Option<&str>) -> PathBuf {
    let name = Path::new(name);
    let has_folder = name.components().count() > 1;
    // Platforms differ on whether `./build.sh` is found from the old folder or the new one.
    let from_folder = std::path::absolute(folder.join(name)).ok();
    if !cfg!(windows) {
        return from_folder.filter(|_| has_folder).unwrap_or(name.to_owned());
    }
    // As cmd.exe does, look in the folder first, and try each ending of PATHEXT. Rust itself looks
    // only on the PATH, and only for `.exe`.
    let search_path = search_path.map(Into::into).or(env::var_os("PATH")).unwrap_or_default();
    let on_path = env::split_paths(&search_path).filter(|_| !has_folder).map(|it| it.join(name));
    let known = env::var("PATHEXT").unwrap_or_default().to_lowercase();
    // Windows starts no other kind of file by itself.
    let known = known.split(';').filter(|it| [".com", ".exe", ".bat", ".cmd"].contains(it));
    let endings: Vec<_> = name.extension().map(|_| "").into_iter().chain(known).collect();
    let mut candidates = from_folder.into_iter().chain(on_path).flat_map(|path| {
        endings.iter().map(move |ending| {
            let mut path = path.clone();
            path.as_mut_os_string().push(ending);
            path
        })
    });
    candidates.find(|path| path.is_file()).unwrap_or(name.to_owned())
}
