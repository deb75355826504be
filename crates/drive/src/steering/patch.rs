//! The names of files in a diff, as git writes them.

/// The path after the change, if `line` starts a file of a diff.
pub fn file_after(line: &str) -> Option<String> {
    let names = line.strip_prefix("diff --git ")?;
    // Both names are the same, but for a rename.
    let half = names.len() / 2;
    let is_one_name = || names.get(2..half) == names.get(half + 3..);
    // A `"` in a name is escaped, and makes git quote that name.
    let space = match names.ends_with('"') {
        true => names.rfind(" \"b/"),
        false if names.starts_with('"') => names.rfind("\" b/").map(|at| at + 1),
        false if is_one_name() => Some(half),
        false => names.rfind(" b/"),
    };
    let new = unquoted(names.get(space? + 1..)?);
    new.strip_prefix("b/").map(str::to_owned)
}

/// The real name of a file. git quotes one that has unusual characters, as C does.
pub fn unquoted(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut bytes, mut rest) = (Vec::new(), quoted.bytes());
    while let Some(byte) = rest.next() {
        bytes.extend(match byte {
            b'\\' => rest.next().map(|escaped| match escaped {
                b'0'..=b'3' => (rest.by_ref().take(2))
                    .fold(escaped & 7, |value, digit| (value << 3) | (digit & 7)),
                _ => (b"abtnvfr".iter().zip(7..))
                    .find_map(|(letter, control)| (*letter == escaped).then_some(control))
                    .unwrap_or(escaped),
            }),
            plain => Some(plain),
        });
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_name_may_be_quoted() {
        for (names, after) in [
            ("a/a b/c b/a b/c", "a b/c"),
            (r#""a/é \"q\".txt" "b/é \"q\".txt""#, "é \"q\".txt"),
            (r#"a/old "b/x \"b/y\"""#, "x \"b/y\""),
            (r#""a/\" b/old" b/new b/x"#, "new b/x"),
            (r#"a/x "b/\303\251\t\\\n\177""#, "é\t\\\n\x7f"),
            ("a/é b/longer", "longer"),
        ] {
            let found = file_after(&format!("diff --git {names}"));
            assert_eq!(found.as_deref(), Some(after), "{names}");
        }
    }
}
