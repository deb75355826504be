//! Gathering what an agent is given to read.

use camino::Utf8Path;

use super::services::StageInput;
use crate::error::Result;
use crate::store::files;
use crate::view::markdown::code;
use crate::view::prompt::{Briefing, DESCRIPTION_CHARS};

/// The working copy at `top` has only what is committed, so a source that differs is copied
/// beside the prompt.
pub(super) fn briefing<'a>(input: StageInput<'a>, top: &Utf8Path) -> Result<Briefing<'a>> {
    let (services, goal) = (input.services, input.goal);
    let (settings, root) = (services.settings(), &services.layout().root);
    let copies = services.layout().prompts(&goal.id).join("sources");
    let mut named: Vec<_> = settings
        .sources
        .iter()
        .chain(&goal.sources)
        .map(String::as_str)
        .collect();
    let guides = ["AGENTS.md", "CLAUDE.md"]
        .into_iter()
        .filter(|it| top.join(it).is_file() && !named.contains(it));
    let mut sources: Vec<_> = named.iter().copied().chain(guides).map(code).collect();
    if goal.description.chars().nth(DESCRIPTION_CHARS).is_some() {
        let whole = copies.with_file_name("description.md");
        files::put(&whole, &goal.description)?;
        sources.insert(
            0,
            format!("{}: the whole of the description above", code(whole)),
        );
    }
    named.retain(|path| {
        !path.is_empty() && Utf8Path::new(path).is_relative() && !path.contains("..")
    });
    let mut differing = services.workspace.uncommitted_among(&named)?;
    differing.extend(
        named
            .into_iter()
            .filter(|path| !top.join(path).exists())
            .map(str::to_owned),
    );
    differing.sort();
    differing.dedup();
    for path in differing.iter().filter(|path| root.join(path).is_file()) {
        let copy = copies.join(path);
        files::put(&copy, fs_err::read(root.join(path))?)?;
        sources.retain(|entry| *entry != code(path));
        sources.push(format!(
            "{} has uncommitted changes, so read it at {}",
            code(path),
            code(copy)
        ));
    }
    Ok(Briefing {
        settings,
        goal,
        progress: input.progress,
        tests: input.tests,
        tests_diff: services.layout().tests_diff(&goal.id),
        neighbours: &input.others.neighbours,
        sources,
    })
}
