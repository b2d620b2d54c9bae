//! Source paths that do not depend on where the project was checked out.

use size_check_base::join_source_path;

use crate::names::in_toolchain;

/// The folder that paths are shown from.
#[derive(Clone, Debug, Default)]
pub struct SourceRoot {
    folder: String,
    /// How many folders above it still belong to the checkout.
    depth: usize,
}

impl SourceRoot {
    /// `folder` is absolute, and lies `depth` folders below the top of its checkout.
    pub fn new(folder: &str, depth: usize) -> Self {
        Self { folder: join_source_path(&[folder]), depth }
    }

    /// The project as it lay when `main_file` was compiled in `compiler_folder`, which may have
    /// been in another checkout or on another machine.
    pub(crate) fn as_built(&self, compiler_folder: &str, main_file: &str) -> Self {
        if self.relative(main_file).is_some() {
            return self.clone();
        }
        let (file, folder) = (names(main_file), names(compiler_folder));
        let own = names(&self.folder);
        let below_top = &own[own.len().saturating_sub(self.depth)..];
        // The same folders below the top of the checkout tell where that top was.
        let same_place = [&folder, &file].into_iter().filter(|_| self.depth > 0).find_map(|path| {
            let at = path.windows(below_top.len()).rposition(|part| part == below_top)?;
            Some(path[..at + below_top.len()].join("/"))
        });
        let shared = file.iter().zip(&folder).take_while(|(a, b)| a == b).count();
        match same_place {
            Some(folder) => Self { folder, depth: self.depth },
            // A build folder outside the checkout shares next to nothing with the sources.
            None if shared <= 1 => self.clone(),
            None => Self { folder: file[..shared].join("/"), depth: 0 },
        }
    }

    pub(crate) fn show(&self, path: &str) -> String {
        let known = of_rust_dependency(path).or_else(|| self.relative(path));
        let path = known.or_else(|| in_toolchain(path)).unwrap_or(path.into());
        without_build_hash(&path).unwrap_or(path)
    }

    fn relative(&self, path: &str) -> Option<String> {
        let (own, other) = (names(&self.folder), names(path));
        let shared = own.iter().zip(&other).take_while(|(a, b)| a == b).count();
        let up = own.len() - shared;
        (shared > 1 && up <= self.depth).then(|| "../".repeat(up) + &other[shared..].join("/"))
    }
}

/// The first is empty, or a drive, if the path is absolute.
fn names(path: &str) -> Vec<&str> {
    path.split('/').collect()
}

/// From the crate's own folder on, without the toolchain's, the registry's or the commit's hash.
fn of_rust_dependency(path: &str) -> Option<String> {
    let after_folder = |marker| Some(path.split_once(marker)?.1.split_once('/')?.1.to_owned());
    let from_git = || {
        let (repository, rest) = path.split_once("/git/checkouts/")?.1.split_once('/')?;
        Some(format!("{}/{}", repository.rsplit_once('-')?.0, rest.split_once('/')?.1))
    };
    (path.starts_with("/rustc/").then(|| after_folder("/rustc/")).flatten())
        .or_else(|| Some(path.split_once("/rustlib/src/rust/")?.1.to_owned()))
        .or_else(|| after_folder("/registry/src/"))
        .or_else(from_git)
}

/// `…/build/board-0123456789abcdef/out/pins.rs` as `board/out/pins.rs`.
fn without_build_hash(path: &str) -> Option<String> {
    let (folder, rest) = path.rsplit_once("/out/")?;
    let (package, hash) = folder.rsplit_once("/build/")?.1.rsplit_once('-')?;
    (hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| format!("{package}/out/{rest}"))
}

#[cfg(test)]
mod tests {
    use super::SourceRoot;

    #[test]
    fn paths_inside_the_checkout_start_from_the_project() {
        let here = SourceRoot::new("/home/a/fw/ports/stm32", 2);
        let builds = [
            ("/home/a/fw", "/home/a/fw/ports/stm32/build"),
            ("/builds/job7", "/builds/job7/ports/stm32"),
            ("C:/My Fw", "C:/My Fw/ports/stm32/Debug"),
        ];
        for (top, compiler_folder) in builds {
            let project = here.as_built(compiler_folder, &format!("{top}/ports/stm32/src/main.c"));
            assert_eq!(project.show(&format!("{top}/ports/stm32/src/main.c")), "src/main.c");
            assert_eq!(project.show(&format!("{top}/lib/crc.c")), "../../lib/crc.c");
            assert_eq!(project.show("/opt/sdk/uart.c"), "/opt/sdk/uart.c");
        }
    }

    #[test]
    fn a_project_built_elsewhere_is_found_from_its_main() {
        let project = SourceRoot::new("/home/a/fw", 0).as_built("/src/build", "/src/app/main.c");
        assert_eq!(project.show("/src/net/tcp.c"), "net/tcp.c");
    }

    #[test]
    fn rust_paths_lose_their_hashes() {
        let cases = [
            ("/rustc/59807616e/library/core/src/fmt/mod.rs", "library/core/src/fmt/mod.rs"),
            ("/t/lib/rustlib/src/rust/library/core/src/ptr.rs", "library/core/src/ptr.rs"),
            ("/a/.cargo/registry/src/index-1949cf/nb-1.1.0/src/lib.rs", "nb-1.1.0/src/lib.rs"),
            (
                "/a/.cargo/git/checkouts/embassy-9312dc/a1b2c3d/time/src/lib.rs",
                "embassy/time/src/lib.rs",
            ),
            ("/fw/target/release/build/board-0123456789abcdef/out/pins.rs", "board/out/pins.rs"),
        ];
        for (path, shown) in cases {
            assert_eq!(SourceRoot::new("/fw", 0).show(path), shown);
        }
    }
}
