//! The ends of a step's newest logs: its agent's activity and its checks' output.

use std::io::{self, Read, Seek, SeekFrom};

use askama::Template;
use camino::{Utf8Path, Utf8PathBuf};
use waypost_agent::retell;
use waypost_core::text::sha256;

use crate::limits;

#[derive(Template)]
#[template(path = "output.html")]
struct OutputPart {
    /// The newest first.
    logs: Vec<Log>,
    left_out: usize,
}

struct Log {
    /// The same while a check runs and after it.
    id: String,
    who: &'static str,
    name: String,
    is_running: bool,
    is_cut: bool,
    lines: Vec<String>,
}

pub(crate) fn output(paths: &[Utf8PathBuf]) -> String {
    let mut paths = Vec::from_iter(paths);
    paths.sort_by_cached_key(|path| (path.metadata().and_then(|it| it.modified()).ok(), *path));
    let newest = paths.iter().rev().take(limits::LOGS);
    OutputPart {
        // A check's log is renamed when it ends, and is then found the next time.
        logs: newest.filter_map(|path| Log::read(path).ok()).collect(),
        left_out: paths.len().saturating_sub(limits::LOGS),
    }
    .to_string()
}

impl Log {
    fn read(path: &Utf8Path) -> io::Result<Self> {
        let (mut file, mut bytes) = (fs_err::File::open(path)?, Vec::new());
        let start = file.metadata()?.len().saturating_sub(limits::LOG_BYTES);
        file.seek(SeekFrom::Start(start))?;
        file.take(limits::LOG_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let whole_lines = text.split_once('\n').filter(|_| start > 0);
        let text = whole_lines.map_or(&*text, |(_, rest)| rest);

        let finished = Utf8Path::new(path.as_str().trim_end_matches(".partial"));
        let mut names = finished.iter().rev().skip(1);
        let (stem, folder) = (
            finished.file_stem().unwrap_or_default(),
            names.next().unwrap_or_default(),
        );
        let (who, name, text) = match names.next() {
            Some("logs") if stem.starts_with("review") => {
                ("Reviewer", stem.to_owned(), retell(text))
            }
            Some("logs") => ("Agent", stem.to_owned(), retell(text)),
            _ => ("Check", format!("{folder}, {stem}"), text.to_owned()),
        };
        let lines = Vec::from_iter(text.trim_end().lines());
        let skipped = lines.len().saturating_sub(limits::LOG_LINES);
        let shorten = |line: &&str| match line.char_indices().nth(limits::LOG_LINE_CHARS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => (*line).to_owned(),
        };
        Ok(Self {
            id: sha256(finished.as_str())[..12].to_owned(),
            who,
            name: name.replace('-', " "),
            is_running: finished != path,
            is_cut: start > 0 || skipped > 0,
            lines: lines[skipped..].iter().map(shorten).collect(),
        })
    }
}
