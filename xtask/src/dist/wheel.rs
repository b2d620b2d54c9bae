//! A Python wheel that holds the program and no Python. pip puts the program on the PATH.

use anyhow::{Result, bail};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Member, VERSION};

/// The wheel's platform tags for one of Rust's targets.
pub fn platform(target: &str) -> Result<Vec<String>> {
    let (processor, system) = target.split_once('-').unwrap_or_default();
    Ok(match (processor, system) {
        // The program is static, so it runs with either C library.
        (_, "unknown-linux-gnu" | "unknown-linux-musl") => {
            ["manylinux2014", "manylinux_2_17", "musllinux_1_1"]
                .map(|tag| format!("{tag}_{processor}"))
                .into()
        }
        // These are the oldest versions of macOS that Rust builds for.
        ("x86_64", "apple-darwin") => vec!["macosx_10_12_x86_64".into()],
        ("aarch64", "apple-darwin") => vec!["macosx_11_0_arm64".into()],
        ("x86_64", "pc-windows-msvc" | "pc-windows-gnu") => vec!["win_amd64".into()],
        ("aarch64", "pc-windows-msvc") => vec!["win_arm64".into()],
        _ => bail!("no wheel is defined for {target}; add its tag to {}", file!()),
    })
}

/// The wheel's file name, and its files.
pub fn contents(
    platform: &[String],
    program: &Member,
    licences: &[Member],
    readme: &Member,
) -> (String, Vec<Member>) {
    let name = format!("size_check-{VERSION}");
    let info = format!("{name}.dist-info");
    let licence_files: String =
        licences.iter().map(|it| format!("License-File: {}\n", it.path)).collect();
    let metadata = format!(
        "Metadata-Version: 2.4\n\
         Name: size-check\n\
         Version: {VERSION}\n\
         Summary: Size budgets and placement checks for embedded firmware.\n\
         License-Expression: {}\n\
         {licence_files}\
         Description-Content-Type: text/markdown\n\n",
        env!("CARGO_PKG_LICENSE"),
    );
    let tags: String = platform.iter().map(|tag| format!("Tag: py3-none-{tag}\n")).collect();
    let wheel = format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\n{tags}");

    let mut members = vec![program.inside(&format!("{name}.data/scripts"))];
    members.extend(licences.iter().map(|it| it.inside(&format!("{info}/licenses"))));
    let metadata = [metadata.as_bytes(), &readme.bytes].concat();
    members.push(Member::new(format!("{info}/METADATA"), metadata));
    members.push(Member::new(format!("{info}/WHEEL"), wheel));
    let record = members.iter().map(|Member { path, bytes, .. }| {
        let hash = URL_SAFE_NO_PAD.encode(hmac_sha256::Hash::hash(bytes));
        format!("{path},sha256={hash},{}\n", bytes.len())
    });
    let record = record.collect::<String>() + &format!("{info}/RECORD,,\n");
    members.push(Member::new(format!("{info}/RECORD"), record));
    (format!("{name}-py3-none-{}.whl", platform.join(".")), members)
}
