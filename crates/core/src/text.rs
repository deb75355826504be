//! Small helpers for text that users and agents wrote.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use sha2::{Digest, Sha256};

/// `text` without terminal escape sequences and control characters, so that it can only be
/// read, not obeyed. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(|c| ('@'..='~').contains(c));
            }
            '\x1b' if chars.next_if(|c| "]PX^_".contains(*c)).is_some() => {
                while chars.next_if(|c| !"\x07\x1b\n".contains(*c)).is_some() {}
            }
            '\x1b' => {
                while chars.next_if(|c| (' '..='/').contains(c)).is_some() {}
                chars.next_if(|c| ('0'..='~').contains(c));
            }
            c if is_unprintable(c) => {}
            c => clean.push(c),
        }
    }
    Cow::Owned(clean)
}

/// `text` with a visible mark for each character that [`printable`] would drop, for code that a person
/// is to judge: a lone carriage return can make a statement look like part of a comment.
#[doc(hidden)]
pub fn revealed(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\r' if chars.peek() == Some(&'\n') => {}
            c if is_unprintable(c) || matches!(c, '\u{2028}' | '\u{2029}') => {
                shown += &format!("<U+{:04X}>", c as u32)
            }
            c => shown.push(c),
        }
    }
    shown
}

fn is_unprintable(c: char) -> bool {
    let overrides_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    (c.is_control() && c != '\n' && c != '\t') || overrides_direction
}

/// `text` made [`printable`], on one line, and cut to `max_chars` with an ellipsis.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let text = printable(text);
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().nth(max_chars).is_none() {
        return line;
    }
    let kept = line.chars().take(max_chars.saturating_sub(1));
    kept.chain(['…']).collect()
}

/// `text` as a message quotes it: on [`one_line`], cut short, between backticks.
pub fn quoted(text: &str) -> String {
    const CHARS: usize = 120;
    // Cut first: one long text may be quoted in many messages.
    let start = &text[..text.floor_char_boundary(8 * CHARS)];
    format!("`{}`", one_line(start, CHARS))
}

/// The known word that `typed` was most likely meant as. A far miss gets no suggestion.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).max(1);
    known
        .into_iter()
        .filter(|word| word.len().abs_diff(typed.len()) <= allowed * 4)
        .map(|word| (strsim::osa_distance(&typed, &word.to_lowercase()), word))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, word)| word)
}

/// `text` as lowercase ASCII words joined by hyphens: `José Núñez` gives `jose-nunez`. It is empty
/// if the text has no letter or digit.
pub fn slug(text: &str) -> String {
    let ascii = deunicode::deunicode_with_tofu(text, " ").to_ascii_lowercase();
    let ascii = ascii.replace('\'', "");
    let words = ascii.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-")
}

/// The slug by which records know a person: `Søren O'Neil` gives `soren-o-neil`. A name that has
/// none is its own key.
pub fn name_key(name: &str) -> String {
    let key = Some(slug(&name.replace(['\'', '’'], " "))).filter(|key| !key.is_empty());
    key.unwrap_or_else(|| name.trim().to_owned())
}

/// `count` and its noun, which takes an `s` unless the count is one.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The SHA-256 of `bytes`, in lowercase hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    base16ct::lower::encode_string(&Sha256::digest(bytes))
}

/// The [`sha256`] of all that `reader` gives, which need not fit in memory.
pub fn sha256_of(reader: impl Read) -> io::Result<String> {
    let (mut reader, mut hash) = (BufReader::with_capacity(64 * 1024, reader), Sha256::new());
    while let piece @ [_, ..] = reader.fill_buf()? {
        hash.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
    Ok(base16ct::lower::encode_string(&hash.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_go_and_text_stays() {
        let text = "\x1b[1;31mred\x1b[0m \x1b]0;title\x07é\x1b]8;;x\x1b\\\u{9b}\r\n\x1b(B\tend\x1b";
        assert_eq!(printable(text), "red é\n\tend");
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        assert_eq!(one_line("один\nдва  три", 9), "один два…");
        assert_eq!(one_line("a b", 3), "a b");
    }

    #[test]
    fn a_name_has_one_key_however_it_is_composed() {
        assert_eq!(name_key("Søren O’Neil"), "soren-o-neil");
        assert_eq!(
            name_key("Jose\u{301} Nu\u{303}n\u{303}ez"),
            name_key("José Nũñez")
        );
    }

    #[test]
    fn only_a_near_miss_gets_a_suggestion() {
        let known = ["protectedPaths", "verify"];
        assert_eq!(nearest("protected_path", known), Some("protectedPaths"));
        assert_eq!(nearest("colour", known), None);
    }
}
