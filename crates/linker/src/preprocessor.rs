//! Tells a C preprocessor directive from a comment. To the linkers, `#` always starts a comment,
//! so they read both arms of an `#ifdef` without a word.

/// The directive that `line`, which starts at a `#`, holds.
pub(crate) fn directive(line: &str) -> Option<&str> {
    let after_hash = line.strip_prefix('#')?;
    let text = after_hash.trim_start();
    let name_end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let (name, rest) = text.split_at(name_end.unwrap_or(text.len()));
    let indented = text.len() != after_hash.len();
    let operands = rest.split("/*").next()?.split("//").next()?.trim();
    let is_directive = match name {
        "ifdef" | "ifndef" | "elifdef" | "elifndef" | "endif" | "undef" => true,
        "include" => operands.starts_with(['"', '<']) || is_code(operands),
        "if" | "elif" | "define" => !indented || is_code(operands),
        "else" => operands.is_empty(),
        "error" => !indented,
        // Template languages write `#ENDIF` or `#end_if`. Alone on a line, that is no comment.
        _ if ["endif", "end_if"].contains(&&*name.to_ascii_lowercase()) => operands.is_empty(),
        _ => false,
    };
    is_directive.then_some(name)
}

/// `# if BOOT` is an indented directive, and `# if the board has a bootloader` is a comment.
fn is_code(operands: &str) -> bool {
    let is_prose = |word: &str| {
        let word = word.trim_end_matches(['.', ',', ':']);
        word != "defined" && word.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    !operands.is_empty() && !operands.split_whitespace().any(is_prose)
}

#[cfg(test)]
mod tests {
    use super::directive;

    #[test]
    fn directives() {
        for line in [
            "#if 0",
            "#if(BOOT)",
            "#  if defined BOOT && SIZE > 4 /* see the manual */",
            "# ifdef boot",
            "#else\r",
            "#endif // boot",
            "#define size 4",
            "# define FLASH_SIZE 64K",
            "#include \"memory.h\"",
            "# include <memory.h>",
            "#include BOARD_HEADER",
            "#error no board",
            "#ENDIF",
            "# EndIf /* BOOT */",
        ] {
            assert!(directive(line).is_some(), "{line}");
        }
    }

    #[test]
    fn comments() {
        for line in [
            "#",
            "# 1 \"link.ld.in\"",
            "#line 4",
            "#pragma once",
            "# if you need more RAM, change this",
            "# define the regions",
            "# include the vector table",
            "# else the stack moves",
            "# error handlers",
            "#iffy",
            "#IF YOU NEED MORE RAM, CHANGE THIS",
            "#FLASH : ORIGIN = 0, LENGTH = 4K",
        ] {
            assert_eq!(directive(line), None, "{line}");
        }
    }
}
