//! Splits the command lines that build systems print. Nothing here is ever run.

/// The simple commands of `line`, each as its words with the quoting removed.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words) = (Vec::new(), Vec::new());
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            // A backslash escapes only these characters. Elsewhere it is part of a Windows path.
            (None | Some('"'), '\\') => {
                let escaped = characters.next_if(|next| " \"'\\()&;$".contains(*next));
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            (None, '"' | '\'') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, ';' | '&' | '|') => {
                words.extend(word.take());
                commands.push(std::mem::take(&mut words));
            }
            (None, _) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    commands.push(words);
    commands.retain(|words| !words.is_empty());
    commands
}

/// All the words of `text`, whichever command they belong to.
pub fn words(text: &str) -> Vec<String> {
    commands(text).concat()
}

/// A command as the user must type it.
pub fn line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
}

/// `word` as the user must type it.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=+:,@".contains(c);
    if word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_escapes_and_operators() {
        let line = r#": && cc -T"my board/a.ld" 'b;c' d\ e C:\sdk\f.ld "g\"h" "" ; ls"#;
        let link = vec!["cc", "-Tmy board/a.ld", "b;c", "d e", r"C:\sdk\f.ld", "g\"h", ""];
        assert_eq!(commands(line), [vec![":"], link, vec!["ls"]]);
    }

    #[test]
    fn a_quoted_word_reads_back_as_itself() {
        for word in ["build/fw.elf", "it's $(here); a b"] {
            assert_eq!(commands(&quoted(word)), [[word]]);
        }
    }
}
