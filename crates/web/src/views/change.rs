//! A step's diff, file by file and line by line, with code and harness apart.

use askama::Template;
use waypost_drive::steering::{Change, file_after, unquoted};

use super::file_name;
use crate::limits;

#[derive(Template)]
#[template(path = "change.html")]
struct ChangePart<'a> {
    change: &'a Change,
    /// Each with its heading, and what that means.
    halves: [(&'static str, &'static str, Vec<File<'a>>); 2],
    is_cut: bool,
}

/// What one commit does to one file.
#[derive(Debug, Default)]
struct File<'a> {
    path: String,
    /// The subject of the commit, if the diff has several.
    commit: Option<&'a str>,
    /// Such as that it is new, renamed or binary.
    remarks: Vec<String>,
    added: usize,
    removed: usize,
    lines: Vec<Line<'a>>,
    /// How many more lines it has.
    left_out: usize,
}

#[derive(Debug, PartialEq)]
struct Line<'a> {
    kind: Kind,
    /// Its number before the change if it was removed, and otherwise after.
    number: u32,
    text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Added,
    Removed,
    Same,
    /// A hunk's heading, or git's remark on the last line.
    Note,
}

impl Kind {
    /// Its class, which a screen reader says too, and its sign.
    fn look(self) -> (&'static str, &'static str) {
        match self {
            Self::Added => ("added", "+"),
            Self::Removed => ("removed", "−"),
            Self::Same | Self::Note => ("unchanged", ""),
        }
    }
}

pub(crate) fn change(change: &Change) -> String {
    let diff = waypost_core::text::revealed(change.diff.as_ref().map_or("", |it| &it.diff));
    let files = files(&diff, limits::DIFF_LINES);
    let is_cut = files.iter().any(|it| it.left_out > 0);
    let (harness, code) = files
        .into_iter()
        .partition(|it| change.harness.contains(&it.path));
    let halves = [
        ("Code", "", code),
        ("Harness", "Tests, and what decides how they run.", harness),
    ];
    ChangePart {
        change,
        halves,
        is_cut,
    }
    .to_string()
}

/// Reads a diff as git writes it, and keeps up to `room` of its lines.
fn files(diff: &str, mut room: usize) -> Vec<File<'_>> {
    let (mut files, mut commit, mut commits) = (Vec::<File<'_>>::new(), None, 0);
    let (mut old, mut new, mut is_in_hunk) = (0u32, 0u32, false);
    for line in diff.split('\n') {
        if let Some(subject) = line.strip_prefix("commit ") {
            (commit, commits) = (Some(subject), commits + 1);
            continue;
        } else if let Some(path) = file_after(line) {
            files.push(File {
                path,
                commit,
                ..File::default()
            });
            is_in_hunk = false;
            continue;
        }
        let Some(file) = files.last_mut() else {
            continue;
        };
        let (kind, number, text) = match line.split_at_checked(1) {
            Some(("@", _)) => {
                ((old, new), is_in_hunk) = (hunk_start(line).unwrap_or_default(), true);
                (Kind::Note, 0, line)
            }
            Some(_) if !is_in_hunk => {
                file.remarks.extend(remark(line));
                continue;
            }
            Some(("+", text)) => (Kind::Added, new, text),
            Some(("-", text)) => (Kind::Removed, old, text),
            Some((" ", text)) => (Kind::Same, new, text),
            Some(_) => (Kind::Note, 0, line),
            None => continue,
        };
        old += u32::from(matches!(kind, Kind::Removed | Kind::Same));
        new += u32::from(matches!(kind, Kind::Added | Kind::Same));
        file.added += usize::from(kind == Kind::Added);
        file.removed += usize::from(kind == Kind::Removed);
        if room == 0 {
            file.left_out += 1;
        } else {
            room -= 1;
            file.lines.push(Line { kind, number, text });
        }
    }
    if commits == 1 {
        files.iter_mut().for_each(|file| file.commit = None);
    }
    files
}

/// What a line of git's heading of a file tells a person, if anything.
fn remark(line: &str) -> Option<String> {
    if let Some(old) = line.strip_prefix("rename from ") {
        return Some(format!("renamed from {}", file_name(&unquoted(old))));
    }
    let words = match line.split_once(" mode ") {
        _ if line.starts_with("Binary files ") => "binary",
        Some(("new file", "100755")) => "new executable file",
        Some(("new file", "120000")) => "new link",
        Some(("new file", "160000")) => "new submodule",
        Some(("new file", _)) => "new file",
        Some(("deleted file", _)) => "deleted",
        Some(("new", "100755")) => "now executable",
        Some(("new", _)) => "no longer executable",
        _ => return None,
    };
    Some(words.to_owned())
}

/// The two first line numbers in `@@ -3,2 +4 @@`.
fn hunk_start(line: &str) -> Option<(u32, u32)> {
    let mut ranges = line.split(' ').skip(1);
    let mut start = || ranges.next()?.get(1..)?.split(',').next()?.parse().ok();
    Some((start()?, start()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "commit 1a s01: One\ndiff --git a/a b.txt b/a b.txt\nindex 1..2\n--- a/a b.txt\n+++ b/a b.txt\n\
        @@ -7,3 +9,3 @@ fn f()\n same\n--- old\n+++ new\n+diff --git a/x b/x\n\\ No newline at end of file\n\
        commit 2b s02: Two\ndiff --git a/logo.png b/logo.png\nnew file mode 100644\nBinary files differ\n";

    #[test]
    fn each_line_has_its_number_and_none_is_taken_for_a_header() {
        let files = files(DIFF, 100);
        let lines = Vec::from_iter(
            files[0]
                .lines
                .iter()
                .map(|it| (it.kind, it.number, it.text)),
        );
        assert_eq!(
            lines[1..5],
            [
                (Kind::Same, 9, "same"),
                (Kind::Removed, 8, "-- old"),
                (Kind::Added, 10, "++ new"),
                (Kind::Added, 11, "diff --git a/x b/x")
            ]
        );
        assert_eq!(
            (&*files[0].path, files[1].commit),
            ("a b.txt", Some("2b s02: Two"))
        );
        assert_eq!(files[1].remarks, ["new file", "binary"]);
    }

    #[test]
    fn a_heading_is_told_in_words() {
        let diff = "diff --git \"a/o\\tld\" b/run\nold mode 100644\nnew mode 100755\nsimilarity index 100%\n\
            rename from \"o\\tld\"\nrename to run\n";
        assert_eq!(
            files(diff, 0)[0].remarks,
            ["now executable", "renamed from o<U+0009>ld"]
        );
    }

    #[test]
    fn a_long_diff_still_counts_every_line() {
        let file = &files(DIFF, 2)[0];
        assert_eq!(
            (file.lines.len(), file.left_out, file.added, file.removed),
            (2, 4, 2, 1)
        );
    }
}
