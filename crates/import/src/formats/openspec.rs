//! OpenSpec: the `tasks.md` of a change, beside its proposal.

use camino::Utf8Path;
use waypost_core::Problem;

use super::{checklist, files};
use crate::task::List;

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let (mut list, change) = (checklist::read(path)?, files::folder_of(path));
    checklist::in_feature(path, "openspec/changes", &mut list)?;
    list.about
        .splice(..0, files::read_in(change, "proposal.md")?);
    list.name = change.file_name().map(str::to_owned).or(list.name);
    Ok(list)
}
