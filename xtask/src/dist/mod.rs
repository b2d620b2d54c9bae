//! `cargo xtask dist`: the files of a release for this machine's system, in target/dist.

mod licences;
mod wheel;

use std::env::consts::EXE_SUFFIX;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::tool::{Tool, repository};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each shell, and the name under which it looks for completions.
const COMPLETIONS: [(&str, &str); 4] = [
    ("bash", "size-check.bash"),
    ("zsh", "_size-check"),
    ("fish", "size-check.fish"),
    ("powershell", "size-check.ps1"),
];

/// A file of an archive or a wheel.
#[derive(Clone)]
struct Member {
    /// With `/` between names.
    path: String,
    bytes: Vec<u8>,
    is_executable: bool,
}

impl Member {
    fn new(path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), bytes: bytes.into(), is_executable: false }
    }

    fn from_repository(name: &str) -> Result<Self> {
        let bytes = fs::read(repository().join(name));
        Ok(Self::new(name, bytes.with_context(|| format!("cannot read {name}"))?))
    }

    fn inside(&self, folder: &str) -> Self {
        Self { path: format!("{folder}/{}", self.path), ..self.clone() }
    }

    fn mode(&self) -> u32 {
        if self.is_executable { 0o755 } else { 0o644 }
    }
}

pub fn run() -> Result<()> {
    let (cargo, rustc) = (Tool::on_path("cargo", "Rust"), Tool::on_path("rustc", "Rust"));
    let host = rustc.run(|rustc| rustc.args(["--print", "host-tuple"]))?;
    let host = host.trim();
    let platform = wheel::platform(host)?;
    let metadata = cargo.run(|cargo| {
        cargo.args(["metadata", "--locked", "--format-version=1", "--filter-platform", host]);
        cargo.current_dir(repository())
    })?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let target = Path::new(metadata["target_directory"].as_str().context("no target folder")?);

    let built = build(&cargo, host, target)?;
    let program = Member::new(format!("size-check{EXE_SUFFIX}"), fs::read(&built)?);
    let program = Member { is_executable: true, ..program };
    let licences = [
        Member::from_repository("LICENSE-MIT")?,
        Member::from_repository("LICENSE-APACHE")?,
        Member::new("LICENSE-THIRD-PARTY", licences::of_dependencies(&metadata, host)?),
    ];
    let readme = Member::from_repository("README.md")?;
    let mut members = vec![program.clone(), readme.clone()];
    members.push(Member::from_repository("CHANGELOG.md")?);
    members.extend(licences.clone());
    for (shell, name) in COMPLETIONS {
        let script = Tool::built(&built).run(|it| it.args(["completions", shell]))?;
        members.push(Member::new(format!("completions/{name}"), script));
    }

    let dist = target.join("dist");
    if dist.exists() {
        fs::remove_dir_all(&dist)?;
    }
    fs::create_dir_all(&dist)?;
    let name = format!("size-check-{VERSION}-{host}");
    let members: Vec<_> = members.iter().map(|member| member.inside(&name)).collect();
    let archive = match cfg!(windows) {
        true => write_zip(dist.join(format!("{name}.zip")), &members)?,
        false => write_tar(dist.join(format!("{name}.tar.gz")), &members)?,
    };
    let (name, members) = wheel::contents(&platform, &program, &licences, &readme);
    for file in [archive, write_zip(dist.join(name), &members)?] {
        write_checksum(&file)?;
        println!("{}", file.display());
    }
    Ok(())
}

/// The C library is linked in, so that the program needs nothing of the system but its kernel.
/// macOS allows no such link, and its own library is always there.
fn build(cargo: &Tool, host: &str, target: &Path) -> Result<PathBuf> {
    let is_static = !cfg!(target_os = "macos");
    let flags = ["-Cstrip=symbols"].into_iter();
    let flags: Vec<_> = flags.chain(is_static.then_some("-Ctarget-feature=+crt-static")).collect();
    // With `--target`, the flags do not reach procedural macros, which cannot be static.
    cargo.run(|cargo| {
        cargo.args(["build", "--locked", "--release", "--package", "size-check", "--target", host]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).current_dir(repository())
    })?;
    Ok(target.join(host).join(format!("release/size-check{EXE_SUFFIX}")))
}

fn write_zip(path: PathBuf, members: &[Member]) -> Result<PathBuf> {
    let mut zip = ZipWriter::new(File::create(&path)?);
    for member in members {
        zip.start_file(&member.path, SimpleFileOptions::default().unix_permissions(member.mode()))?;
        zip.write_all(&member.bytes)?;
    }
    zip.finish()?;
    Ok(path)
}

fn write_tar(path: PathBuf, members: &[Member]) -> Result<PathBuf> {
    let packed = flate2::write::GzEncoder::new(File::create(&path)?, Default::default());
    let mut tar = tar::Builder::new(packed);
    let now = std::time::UNIX_EPOCH.elapsed()?.as_secs();
    for member in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(member.bytes.len() as u64);
        header.set_mode(member.mode());
        header.set_mtime(now);
        tar.append_data(&mut header, &member.path, &*member.bytes)?;
    }
    tar.into_inner()?.finish()?;
    Ok(path)
}

/// In the form that `sha256sum --check` reads.
fn write_checksum(file: &Path) -> Result<()> {
    let hash = hmac_sha256::Hash::hash(&fs::read(file)?).map(|byte| format!("{byte:02x}"));
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let line = format!("{}  {name}\n", hash.concat());
    Ok(fs::write(file.with_file_name(format!("{name}.sha256")), line)?)
}
