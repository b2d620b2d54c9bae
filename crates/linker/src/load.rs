//! Reads a link's scripts: first the parser runs, then MEMORY is evaluated.

use crate::files::Store;
use crate::{Link, Result, Script, memory, parser};

impl Script {
    /// Reads the link's scripts and all that they include.
    pub fn load(link: &Link) -> Result<Script> {
        let store = Store::default();
        let (mut script, declarations) = parser::parse(link, &store)?;
        script.files = store.into_vec();
        memory::evaluate(&mut script, &declarations, link)?;
        Ok(script)
    }
}
