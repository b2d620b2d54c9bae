//! `write-seeds FOLDER` writes each target's seeds to `FOLDER/TARGET/`, and libFuzzer's dictionary
//! to `FOLDER/TARGET.dict`.

use std::path::PathBuf;
use std::{env, fs, io};

use size_check_robustness::seeds::{self, Seeds};

fn main() -> io::Result<()> {
    let folder = env::args_os().nth(1).ok_or(io::Error::other("usage: write-seeds FOLDER"))?;
    let targets = [
        ("baseline", seeds::baseline()),
        ("report", seeds::report()),
        ("config", seeds::config()),
        ("elf", seeds::elf()),
        ("link_output", seeds::link_output()),
        ("map", seeds::map()),
        ("object", seeds::object()),
        ("script", seeds::script()),
        ("startup", seeds::startup()),
        ("stored", seeds::stored()),
        ("stack", seeds::stack()),
    ];
    for (target, Seeds { inputs, words }) in targets {
        let corpus = PathBuf::from(&folder).join(target);
        fs::create_dir_all(&corpus)?;
        for (index, input) in inputs.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{index}")), input)?;
        }
        let entries: String = words.into_iter().map(dictionary_entry).collect();
        fs::write(corpus.with_extension("dict"), entries)?;
    }
    Ok(())
}

fn dictionary_entry(word: &str) -> String {
    let escaped: String = word.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
    format!("\"{escaped}\"\n")
}
