//! References from one record to another file.

use std::fmt::Write;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;

/// Whether `reference` starts with `http://` or `https://`, in any letter case.
pub fn is_remote(reference: &str) -> bool {
    let starts_with = |scheme: &str| {
        reference
            .get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    starts_with("http://") || starts_with("https://")
}

/// The path that a local `reference` in `record` names, with `.` and `..` folded. A bare fragment
/// is the record itself. There is none if its percent-encoding is broken.
pub fn resolve(record: &Utf8Path, reference: &str) -> Option<Utf8PathBuf> {
    match decoded_path(reference)?.as_str() {
        "" => Some(record.to_owned()),
        path => Some(file::absolute(record.parent()?, path)),
    }
}

/// The path part of a local reference, percent-decoded.
pub fn decoded_path(reference: &str) -> Option<String> {
    let mut pieces = reference.split(['#', '?']).next()?.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2)?;
        bytes.extend(base16ct::mixed::decode_vec(hex).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}

/// The path from `folder` to `target`. Both are absolute, with no `.` or `..` in them.
pub fn relative_path(folder: &Utf8Path, target: &Utf8Path) -> Utf8PathBuf {
    let shared = folder
        .iter()
        .zip(target)
        .take_while(|(a, b)| a == b)
        .count();
    let up = folder.iter().skip(shared).map(|_| "..");
    let path: Utf8PathBuf = up.chain(target.iter().skip(shared)).collect();
    if path == "" { ".".into() } else { path }
}

/// The relative reference that [`resolve`] takes from `record` to `target`, safe in a link.
pub fn reference_to(record: &Utf8Path, target: &Utf8Path) -> String {
    let path = relative_path(record.parent().unwrap_or(record), target);
    let mut reference = String::new();
    for c in path.as_str().chars() {
        if c.is_whitespace() || c.is_control() || "%#?&()<>[]\\\"':`|".contains(c) {
            for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(reference, "%{byte:02X}");
            }
        } else {
            reference.push(c);
        }
    }
    reference
}
