//! Finding the conflict markers that work has added.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use waypost_git::{Change, ChangeKind, Oid};

use crate::Result;
use crate::desk::Files;

/// The changed files with more markers than they have in `base`. A bare `=======` also underlines
/// headings, so it counts only in files that were `conflicted`.
pub(super) fn left_in(
    files: &dyn Files,
    base: &Oid,
    work: &[Change],
    conflicted: &[String],
) -> Result<Vec<String>> {
    let mut marked = Vec::new();
    for Change { path, .. } in work
        .iter()
        .filter(|change| change.kind != ChangeKind::Deleted)
    {
        let on_disk = files.top().join(path);
        if !on_disk.symlink_metadata().is_ok_and(|file| file.is_file()) {
            continue;
        }
        let was_conflicted = conflicted.contains(path);
        let now = count(BufReader::new(File::open(on_disk)?), was_conflicted)?;
        if now > 0
            && now
                > count(
                    &*files.content(base, path)?.unwrap_or_default(),
                    was_conflicted,
                )?
        {
            marked.push(path.clone());
        }
    }
    Ok(marked)
}

fn count(mut text: impl BufRead, with_divider: bool) -> io::Result<usize> {
    let (mut markers, mut start) = (0, Vec::new());
    // Only the start of a line is kept, as a file may be one endless line.
    while text.by_ref().take(9).read_until(b'\n', &mut start)? > 0 {
        let is_marker = match start.split_at_checked(7) {
            Some((b"<<<<<<<" | b">>>>>>>" | b"|||||||", rest)) => {
                rest.first().is_none_or(u8::is_ascii_whitespace)
            }
            Some((b"=======", rest)) => with_divider && rest.trim_ascii().is_empty(),
            _ => false,
        };
        markers += usize::from(is_marker);
        if !start.ends_with(b"\n") {
            text.skip_until(b'\n')?;
        }
        start.clear();
    }
    Ok(markers)
}

#[cfg(test)]
mod tests {
    use super::count;

    #[test]
    fn only_whole_markers_at_the_start_of_a_line_count() {
        let text = b"<<<<<<< HEAD\r\n=======\r\n>>>>>>>\n123456789<<<<<<< x\n<<<<<<<<\n";
        assert_eq!(count(&text[..], false).unwrap(), 2);
        assert_eq!(count(&text[..], true).unwrap(), 3);
    }
}
