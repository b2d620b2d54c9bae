//! What the path of an object, a library or a source file says about where it comes from.

/// The top folders of the sources of the libraries that come with a toolchain.
const SOURCE_FOLDERS: &[&str] =
    &["newlib", "libgloss", "libgcc", "libstdc++-v3", "libstdc++", "compiler-rt", "sysdeps"];

/// A source or header of the toolchain's, without the folders of the machine that built it.
pub(crate) fn in_toolchain(path: &str) -> Option<String> {
    let names: Vec<_> = path.split('/').collect();
    let from = |top: &str, at: usize| Some(format!("{top}/{}", names.get(at..)?.join("/")));
    let is_version = |name: &str| name.starts_with(|c: char| c.is_ascii_digit());
    (0..names.len()).rev().find_map(|at| match names[at..] {
        ["c++", version, _, ..] if is_version(version) => from("libstdc++-v3/include", at + 2),
        // Debian builds libstdc++ in a folder of that name, which has a copy of the headers.
        ["libstdc++", "include", _, ..] => from("libstdc++-v3", at + 1),
        ["gcc", _, version, "include", _, ..] if is_version(version) => from("gcc", at + 3),
        ["clang", version, "include", _, ..] if is_version(version) => from("clang", at + 2),
        ["arm-none-eabi", "include", _, ..] | ["include", "newlib", _, ..] => {
            from("newlib/libc/include", at + 2)
        }
        // The line above takes Debian's headers.
        [top, _, ..] if SOURCE_FOLDERS.contains(&top) && !names[..at].ends_with(&["include"]) => {
            from(top, at + 1)
        }
        _ => None,
    })
}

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

/// Whether a source file is part of the language's own library, its headers included.
pub fn is_language_source(path: &str) -> bool {
    const STARTS: &[&str] =
        &["/rustc/", "/rust/deps/", "library/core/", "library/alloc/", "library/std/"];
    const FOLDERS: &[&str] = &[
        "/rustlib/src/rust/",
        "/include/c++/",
        "/lib/gcc/",
        "/lib/clang/",
        "/picolibc/",
        "-eabi/include/",
        "-elf/include/",
        "-linux-gnu/bits/",
    ];
    STARTS.iter().any(|start| path.starts_with(start))
        || FOLDERS.iter().any(|folder| path.contains(folder))
        || path.strip_prefix("/usr/include/").is_some_and(|name| !name.contains('/'))
        || path == "crtstuff.c"
        || is_toolchain_file(path)
}

/// Whether cargo downloaded this source file.
pub fn is_dependency_source(path: &str) -> bool {
    path.contains("/registry/src/") || path.contains("/git/checkouts/")
}

pub(crate) fn is_language_crate(name: &str) -> bool {
    ["core", "alloc", "std", "compiler_builtins"].contains(&name)
}

/// Whether a library's name is a crate's. An archive's has an extension.
pub fn is_crate(library: &str) -> bool {
    !library.contains('.')
}

fn is_startup_object(name: &str) -> bool {
    const STARTS: &[&str] = &["crt0.", "crt1.", "crti.", "crtn.", "crtbegin", "crtend"];
    let name = name.trim_start_matches("rdimon-").trim_start_matches(['S', 'r']);
    STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether link-time optimisation wrote this object, so that no compile command's flags reach it.
pub fn is_lto_output(object: &str) -> bool {
    let name = file_name(object);
    [".ltrans", ".lto."].iter().any(|part| name.contains(part))
        || ["lto.tmp", "lto-llvm-", "llvmcache-"].iter().any(|start| name.starts_with(start))
}

/// Whether the object lasted only for the link, so that its name differs in the next build.
pub fn is_temporary(object: &str) -> bool {
    // The temporary folder has an absolute path, where a project's `cc1101rx.o` seldom has.
    let is_absolute = object.starts_with(['/', '\\']) || object.get(1..2) == Some(":");
    is_lto_output(object) || (is_absolute && has_temporary_name(file_name(object)))
}

/// `ccAb12Cd.o` and `main-1a2b3c.o`, which GCC and Clang write when one command compiles and links.
pub(crate) fn has_temporary_name(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".o") else { return false };
    let is_random = |part: &str, is_letter: fn(&u8) -> bool| {
        part.len() == 6 && part.as_bytes().iter().all(is_letter)
    };
    stem.strip_prefix("cc").is_some_and(|rest| is_random(rest, u8::is_ascii_alphanumeric))
        || stem.rsplit_once('-').is_some_and(|(_, rest)| is_random(rest, u8::is_ascii_hexdigit))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_toolchain_s_file_is_the_same_wherever_it_was_built() {
        let cases = [
            (
                "/data/job/src/newlib-cygwin/newlib/libc/string/memset.c",
                "newlib/libc/string/memset.c",
            ),
            ("/src/newlib/newlib/libc/string/memset.c", "newlib/libc/string/memset.c"),
            ("../../src/libgcc/config/arm/lib1funcs.S", "libgcc/config/arm/lib1funcs.S"),
            ("/usr/include/newlib/c++/12.2.1/bits/move.h", "libstdc++-v3/include/bits/move.h"),
            ("C:/gcc/arm-none-eabi/include/c++/14/array", "libstdc++-v3/include/array"),
            ("build/thumb/nofp/libstdc++/include/ostream", "libstdc++-v3/include/ostream"),
            ("/usr/include/newlib/ctype.h", "newlib/libc/include/ctype.h"),
            ("/opt/arm/arm-none-eabi/include/ctype.h", "newlib/libc/include/ctype.h"),
            ("/usr/lib/gcc/arm-none-eabi/12.2.1/include/arm_acle.h", "gcc/include/arm_acle.h"),
            ("/opt/sdk/c++/uart.cpp", ""),
        ];
        for (path, shown) in cases {
            assert_eq!(super::in_toolchain(path).unwrap_or_default(), shown);
        }
    }
}
