//! What the path of an object, a library or a source file says about where it comes from.

/// Whether an object, a library or a source file comes compiled with the toolchain.
pub fn is_toolchain_file(path: &str) -> bool {
    const LIBRARIES: &[&str] = &[
        "c",
        "c_nonshared",
        "g",
        "m",
        "gcc",
        "gcc_eh",
        "nosys",
        "rdimon",
        "semihost",
        "stdc++",
        "supc++",
        "c++",
        "c++abi",
        "unwind",
    ];
    const SOURCE_FOLDERS: &[&str] =
        &["newlib", "libgloss", "libgcc", "libstdc++-v3", "compiler-rt", "sysdeps"];
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.next().unwrap_or_default();
    let library = name.strip_prefix("lib").and_then(|name| name.strip_suffix(".a"));
    library.is_some_and(|library| {
        LIBRARIES.contains(&library.trim_end_matches("_nano"))
            || library.starts_with("clang_rt")
            || library.starts_with("m-")
    }) || name.ends_with(".rlib")
        || (name.ends_with(".o") && is_startup_object(name))
        || parts.any(|folder| SOURCE_FOLDERS.contains(&folder))
}

fn is_startup_object(name: &str) -> bool {
    const STARTS: &[&str] = &["crt0.", "crt1.", "crti.", "crtn.", "crtbegin", "crtend"];
    let name = name.trim_start_matches("rdimon-").trim_start_matches(['S', 'r']);
    STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether link-time optimisation wrote this object, so that no compile command's flags reach it.
pub fn is_lto_output(object: &str) -> bool {
    let name = object.rsplit(['/', '\\']).next().unwrap_or_default();
    [".ltrans", ".lto."].iter().any(|part| name.contains(part))
        || ["lto.tmp", "lto-llvm-", "llvmcache-"].iter().any(|start| name.starts_with(start))
}

/// Whether the object lasted only for the link, as when GCC compiles and links in one command.
pub fn is_temporary(object: &str) -> bool {
    let parts = object.rsplit_once(['/', '\\']);
    let is_gccs = parts.is_some_and(|(folder, name)| {
        let folder = folder.to_ascii_lowercase();
        name.len() == "ccXXXXXX.o".len()
            && name.starts_with("cc")
            && ["tmp", "temp", "/t"].iter().any(|it| folder.ends_with(it))
    });
    is_gccs || is_lto_output(object)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
