//! Names the places in the code and the script that a run of startup points to.

use size_check_analysis::Names;
use size_check_base::Address;
use size_check_elf::Binding;

use super::Subject;

impl Subject<'_, '_> {
    /// ``in `Reset_Handler` at startup.s:82``, as far as the image tells.
    pub(super) fn instruction(&self, site: Address) -> String {
        let function =
            self.layout.elf.symbol_at(site).map(|it| format!("in `{}` ", Names::of(&it).shown()));
        let [lines, _] = self.image.lines_of(vec![site], &Default::default());
        let place =
            lines.get(&site).map_or(site.to_string(), |it| format!("{}:{}", it.file, it.line));
        format!("{}at {place}", function.unwrap_or_default())
    }

    /// The script's symbols whose value is `address`. A linked ELF does not say which of them the
    /// code has named, so those come first that have one of `words`, in their order.
    pub(super) fn symbols_for(&self, address: Address, words: &[&str]) -> Vec<String> {
        let layout = self.layout;
        let labels = layout.elf.labels(|_| true).into_iter().filter(|it| it.address == address);
        let of_script = labels.filter(|label| match layout.script.has_sections {
            true => layout.script.assignments_to(&label.name()).next().is_some(),
            false => label.binding != Binding::Local,
        });
        let mut names: Vec<_> = of_script.map(|label| label.name().into_owned()).collect();
        names.sort_by_key(|name| {
            let name = name.to_ascii_lowercase();
            words.iter().position(|word| name.contains(word)).unwrap_or(words.len())
        });
        names
    }
}
