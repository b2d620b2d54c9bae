//! Script lines and commands that several rules print.

use size_check_analysis::Placed;
use size_check_linker::Span;

use super::Subject;

impl Subject<'_, '_> {
    /// How to make a section NOBITS.
    pub(super) fn no_load_fix(&self, placed: &Placed) -> String {
        let name = &placed.section.name;
        let Some((rule, colon)) = placed.rule.and_then(|rule| Some((rule, rule.colon?))) else {
            return format!(
                "{} `{name} (NOLOAD) : {{ *({name}) }} >{}`",
                self.declare(placed),
                self.run_region_name(placed)
            );
        };
        let end = rule.kind.map_or(colon.start, |(_, kind)| kind.start);
        let head =
            self.layout.script.text(Span { end: end.max(rule.name.span.end), ..rule.name.span });
        let words: Vec<_> = head.trim_end().trim_end_matches('(').split_whitespace().collect();
        format!("write `{} (NOLOAD) :`", words.join(" "))
    }

    /// How a help text starts that quotes a whole output section for the script.
    pub(super) fn declare(&self, placed: &Placed) -> &'static str {
        if placed.rule.is_none() && self.layout.has_whole_script() {
            "add to SECTIONS"
        } else {
            "in the linker script, declare it as in"
        }
    }

    pub(super) fn run_region_name(&self, placed: &Placed) -> &str {
        let written = placed.rule.and_then(|rule| rule.region.as_ref());
        let known =
            written.and_then(|name| self.layout.region_named(&name.text)).or(placed.run_region);
        known.map_or("RAM", |region| self.region_name(region))
    }

    /// The flash region that holds the most of the image.
    pub(super) fn flash_name(&self) -> &str {
        self.layout.main_flash.map_or("FLASH", |region| self.region_name(region))
    }
}

/// The first few of `items` for a sentence: `a`, `a and b`, or `a, b, c and 4 more`.
pub(super) fn some_of<T>(items: &[T], name: impl Fn(&T) -> String) -> String {
    const MOST_NAMED: usize = 3;
    let mut names: Vec<_> = items.iter().take(MOST_NAMED).map(name).collect();
    names.extend(items.get(MOST_NAMED).map(|_| format!("{} more", items.len() - MOST_NAMED)));
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The objcopy command that leaves `sections` out of the flat binary.
pub(super) fn objcopy_without<'a>(sections: impl IntoIterator<Item = &'a str>) -> String {
    let is_plain =
        |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+/".contains(c));
    let removals = sections.into_iter().map(|name| {
        if is_plain(name) {
            format!("-R {name} ")
        } else {
            format!("-R '{}' ", name.replace('\'', r"'\''"))
        }
    });
    format!("objcopy {}-O binary", removals.collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_section_name_stays_one_word_of_the_command() {
        let command = super::objcopy_without([".uicr", "a b;$(x)'"]);
        assert_eq!(command, r"objcopy -R .uicr -R 'a b;$(x)'\''' -O binary");
    }
}
