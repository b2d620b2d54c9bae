//! Builds `examples/dead-code/` for one target, leaving the dead code in.

use std::fs;

use anyhow::{Context, Result};

use crate::examples::{Folders, LINKER_FLAGS, Program, create_folder_of};
use crate::tool::Tool;

pub struct Target<'a> {
    /// The example that lends its script and its startup code.
    pub name: &'a str,
    /// The first source is the startup code.
    pub program: &'a Program<'a>,
    pub linker: &'a Tool,
}

impl Target<'_> {
    /// Returns each ELF with the linker's usage table.
    pub fn build(&self, folders: &Folders) -> Result<Vec<(String, String)>> {
        let folders = &Folders { objects: folders.objects.join(self.name), ..folders.clone() };
        let script = folders.sources.join(self.name).join("link.ld");
        let mut built = Vec::new();
        for case in ["functions", "globals"] {
            let sources = [self.program.sources[0], &format!("dead-code/{case}.c")];
            let objects = sources.map(|source| self.program.compile(folders, source, &[]));
            let objects = objects.into_iter().collect::<Result<Vec<_>>>()?;
            let [elf, map] = ["elf", "map"].map(|kind| format!("{case}.{kind}"));
            // The map shows paths as they are typed, so none may name a folder of this machine.
            let usage_table = self.linker.run(|linker| {
                linker.current_dir(&folders.objects).arg("-T").arg(&script);
                linker.args(LINKER_FLAGS).args(["--no-gc-sections", "-Map", &map, "-o", &elf]);
                linker.args(objects.iter().flat_map(|object| object.strip_prefix(&folders.objects)))
            })?;
            self.publish(folders, &map, &map)?;
            built.push((self.publish(folders, &elf, &elf)?, usage_table));
        }
        let one_section = ["-fno-function-sections", "-fno-data-sections"];
        self.program.compile(folders, "dead-code/undefined.c", &one_section)?;
        self.publish(folders, "dead-code/undefined.o", "undefined.o")?;
        Ok(built)
    }

    /// Copies a file from among the objects, and returns its path under `examples/`.
    fn publish(&self, folders: &Folders, from: &str, name: &str) -> Result<String> {
        let name = format!("dead-code/{}/{name}", self.name);
        let to = folders.elfs.join(&name);
        create_folder_of(&to)?;
        fs::copy(folders.objects.join(from), to).with_context(|| format!("cannot write {name}"))?;
        Ok(name)
    }
}
