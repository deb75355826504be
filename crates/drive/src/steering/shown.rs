//! Which work `diff` last showed of a step, so that an approval is never of other work.

use camino::Utf8PathBuf;
use waypost_core::file;
use waypost_core::text::sha256;
use waypost_foreman::Result;
use waypost_git::Oid;

use crate::location::ProjectLocation;

/// The first word of the file, before the id of the work.
const VERSION: &str = "1";

pub(super) fn note(location: &ProjectLocation, step: &str, work: Option<&Oid>) -> Result<()> {
    let path = path(location, step);
    Ok(work.map_or_else(
        || file::remove(&path),
        |work| file::replace(&path, format!("{VERSION} {work}\n")),
    )?)
}

pub(super) fn is_other_than(location: &ProjectLocation, step: &str, work: &Oid) -> Result<bool> {
    let shown = file::optional(file::read(&path(location, step)))?;
    Ok(shown.is_some_and(|shown| shown.trim_end() != format!("{VERSION} {work}")))
}

fn path(location: &ProjectLocation, step: &str) -> Utf8PathBuf {
    location
        .state()
        .join(format!("shown-{}", &sha256(step)[..12]))
}
