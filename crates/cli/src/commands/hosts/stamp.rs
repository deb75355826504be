//! Telling a file that waypost wrote from one that its user has edited.

use semver::Version;
use serde_json::{Map, Value};
use waypost_core::text::sha256;

const OPENING: &str = "<!-- Written by waypost ";

/// `body`, then a line with the version that wrote it and its hash.
pub(super) fn stamped(body: &str, version: &str) -> String {
    format!("{body}{OPENING}{version}, sha256:{} -->\n", sha256(body))
}

/// The version that a skill's stamp names, if the skill is still as that version wrote it.
pub(super) fn skill_version(text: &str) -> Option<String> {
    let (body, stamp) = text.rsplit_once(OPENING)?;
    let (version, _) = stamp.split_once(',')?;
    (stamped(body, version).trim_end() == text.trim_end()).then(|| version.to_owned())
}

/// The same for a plugin's manifest or catalog. They have no room for a stamp, so one counts as
/// unedited where it differs from `ours` only in its version, or in lacking the description.
pub(super) fn manifest_version(text: &str, ours: &str) -> Option<String> {
    let [mut found, mut ours] = [text, ours]
        .map(|json| serde_json::from_str::<Map<String, Value>>(json).unwrap_or_default());
    let versions = [found.remove("version"), ours.remove("version")];
    if !found.contains_key("description") {
        ours.remove("description");
    }
    match versions {
        _ if found != ours || ours.is_empty() => None,
        [None, None] => Some(String::new()),
        [found, _] => found?.as_str().map(Into::into),
    }
}

pub(super) fn is_newer(version: &str, than: &str) -> bool {
    let versions = Version::parse(version).ok().zip(Version::parse(than).ok());
    versions.is_some_and(|(version, than)| version.cmp_precedence(&than).is_gt())
}

#[cfg(test)]
mod tests {
    use super::is_newer;

    #[test]
    fn a_release_is_newer_than_its_candidates() {
        assert!(is_newer("0.10.0", "0.9.0") && is_newer("1.0.0", "1.0.0-rc.1"));
        assert!(!is_newer("1.0.0+build", "1.0.0") && !is_newer("next", "1.0.0"));
    }
}
