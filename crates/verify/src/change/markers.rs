//! Finding the conflict markers that work has added.

use waypost_git::{Difference, Entry};

use crate::error::Result;
use crate::trees::Trees;

/// The changed files with more markers than they had. A bare `=======` also underlines headings,
/// so it counts only in files that were `conflicted`.
pub(crate) fn with_conflict_markers(
    trees: &dyn Trees,
    changes: &[Difference],
    conflicted: &[String],
) -> Result<Vec<String>> {
    let counts = |entries: Vec<&Entry>| trees.look_at(entries, |blob| count(&blob.start));
    let files = changes
        .iter()
        .filter_map(|it| Some((it, it.after.as_ref().filter(|it| it.is_file())?)));
    let (files, entries): (Vec<_>, Vec<_>) = files.unzip();
    let mut marked = Vec::new();
    for (change, now) in files.into_iter().zip(counts(entries)?) {
        let was_conflicted = conflicted.contains(&change.path);
        let total = |(markers, dividers)| markers + if was_conflicted { dividers } else { 0 };
        if total(now) > 0 {
            let before = counts(change.before.iter().filter(|it| it.is_file()).collect())?;
            marked.extend(
                (total(now) > before.into_iter().map(total).sum()).then(|| change.path.clone()),
            );
        }
    }
    Ok(marked)
}

/// The lines that open or close a side, and those that divide two.
fn count(text: &[u8]) -> (usize, usize) {
    let (mut markers, mut dividers) = (0, 0);
    for line in text.split(|&byte| byte == b'\n') {
        match line.split_at_checked(7) {
            Some((b"<<<<<<<" | b">>>>>>>" | b"|||||||", rest))
                if rest.first().is_none_or(u8::is_ascii_whitespace) =>
            {
                markers += 1
            }
            Some((b"=======", rest)) if rest.trim_ascii().is_empty() => dividers += 1,
            _ => {}
        }
    }
    (markers, dividers)
}

#[cfg(test)]
mod tests {
    use super::count;

    #[test]
    fn only_whole_markers_at_the_start_of_a_line_count() {
        let text = b"<<<<<<< HEAD\r\n=======\r\n>>>>>>>\n123456789<<<<<<< x\n<<<<<<<<\n";
        assert_eq!(count(text), (2, 1));
    }
}
