//! Rewriting one file's references, so that they mean after a move what they meant before.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use serde_json::value::RawValue;
use waypost_codec::{Header, Patch, Splice, Update};
use waypost_core::{Problem, file};
use waypost_project::Project;
use waypost_project::context::{decoded_path, reference_to, relative_path};
use waypost_project::{PROJECT, Workspace};

use super::{Mapping, markdown};

pub(super) struct Relink<'a> {
    pub(super) mapping: &'a Mapping<'a>,
    /// The file's path before the move.
    pub(super) old: &'a Utf8Path,
    /// Its path afterwards.
    pub(super) new: &'a Utf8Path,
    /// Touch only the references that lead nowhere now and would lead somewhere if rewritten.
    pub(super) only_broken: bool,
}

impl Relink<'_> {
    /// `text`, rewritten. The references that cannot be decoded stay, and go into `undecodable`.
    pub(super) fn apply(
        &self,
        text: &str,
        undecodable: &mut Vec<String>,
    ) -> Result<String, Problem> {
        let mut retarget = |reference: &str| {
            undecodable.extend(is_undecodable(reference).then(|| reference.to_owned()));
            self.retarget(reference)
        };
        let text = self
            .in_body(text, &mut retarget)
            .map_err(|problem| problem.in_file(self.old))?;
        // Other programs' front matter need not be flat, and holds nothing of ours.
        let Ok(header) = Header::parse(&text) else {
            return Ok(text);
        };
        let evidence = in_json(header.text("evidence"), "source", &mut retarget);
        let relations = in_json(header.text("relations"), "target", |target| {
            let path = decoded_path(target).unwrap_or_else(|| target.to_owned());
            path.ends_with(".md").then(|| retarget(target))?
        });
        let repo = |key| self.repo(header.text(key)?);
        let patch = Patch::new()
            .set_some("evidence", evidence)
            .set_some("relations", relations)
            .set_some("repo", repo("repo"))
            .set_some("shared_repo", repo("shared_repo"));
        patch
            .apply(&text)
            .map_err(|problem| problem.in_file(self.old))
    }

    fn in_body(
        &self,
        text: &str,
        mut retarget: impl FnMut(&str) -> Option<String>,
    ) -> Result<String, Problem> {
        let wanted =
            |reference: &str| is_undecodable(reference) || self.retarget(reference).is_some();
        let links = markdown::destinations(text, wanted)?.into_iter();
        let links = links.filter_map(|span| Some((retarget(&text[span.clone()])?, span)));
        let repos = markdown::labelled_repos(text).into_iter();
        let repos = repos.filter_map(|span| Some((self.repo(&text[span.clone()])?, span)));
        let mut splice = Splice::new(text);
        links
            .chain(repos)
            .for_each(|(new, span)| splice.replace(span, &new));
        Ok(splice.finish())
    }

    /// Where the plain `path` must lead after the move, if as written it would lead elsewhere.
    fn new_target(&self, path: &str) -> Option<Utf8PathBuf> {
        let target = self
            .mapping
            .after(&file::absolute(self.old.parent()?, path));
        let now = file::absolute(self.new.parent()?, path);
        let stays = now == target || (self.only_broken && (now.exists() || !target.exists()));
        (!stays).then_some(target)
    }

    /// What a `repo` must become. It is a plain path, not a URL, and a remark may follow it.
    fn repo(&self, value: &str) -> Option<String> {
        let typed = Some(Project::path_in(value)).filter(|path| path.starts_with(['.', '/']))?;
        let mut fresh = self.new_target(typed)?;
        if !typed.starts_with('/') {
            fresh = relative_path(self.new.parent()?, &fresh);
            if !fresh.as_str().starts_with('.') {
                fresh = Utf8Path::new(".").join(fresh);
            }
        }
        // The names that the two share at their end stay as typed, with all that follows them.
        let (fresh, typed) = fresh
            .ancestors()
            .zip(Utf8Path::new(typed.trim_end_matches('/')).ancestors())
            .find(|(fresh, typed)| {
                fresh.file_name().is_none() || fresh.file_name() != typed.file_name()
            })?;
        let rest = &value[typed.as_str().len()..];
        Some(
            match [fresh, typed]
                .iter()
                .any(|start| matches!(start.as_str(), "" | "/"))
            {
                true => fresh.join(rest.trim_start_matches('/')).into(),
                false => format!("{fresh}{rest}"),
            },
        )
    }

    /// What `reference` must become, if the move changes what it means.
    fn retarget(&self, reference: &str) -> Option<String> {
        let (path, fragment) = local(reference)?;
        let target = self.new_target(&decoded_path(path)?)?;
        let fresh = match path.starts_with('/') {
            true => format!("/{}", reference_to("/".into(), &target)),
            false => reference_to(self.new, &target),
        };
        let dot = if path.starts_with('.') && !fresh.starts_with('.') {
            "./"
        } else {
            ""
        };
        let slash = if path.ends_with('/') { "/" } else { "" };
        Some(
            [
                dot,
                &as_typed(&fresh, path.trim_end_matches('/')),
                slash,
                fragment,
            ]
            .concat(),
        )
    }
}

/// The path of a reference to another local file, and its query or fragment.
fn local(reference: &str) -> Option<(&str, &str)> {
    let (path, rest) = reference.split_at(reference.find(['#', '?']).unwrap_or(reference.len()));
    let elsewhere = path.starts_with("//") || path.split('/').next()?.contains(':');
    (!path.is_empty() && !elsewhere).then_some((path, rest))
}

fn is_undecodable(reference: &str) -> bool {
    local(reference).is_some_and(|(path, _)| decoded_path(path).is_none())
}

/// The array `json` with each item's `field` rewritten, if any needs it. No other byte changes.
fn in_json(
    json: Option<&str>,
    field: &str,
    mut retarget: impl FnMut(&str) -> Option<String>,
) -> Option<String> {
    let json = json?;
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    let changes = items.iter().filter_map(|item| {
        let fields: HashMap<String, &RawValue> = serde_json::from_str(item.get()).ok()?;
        let old = fields.get(field)?.get();
        let new = retarget(&serde_json::from_str::<String>(old).ok()?)?;
        // A raw value is a slice of the text that it was read from.
        let start = old.as_ptr().addr() - json.as_ptr().addr();
        Some((start..start + old.len(), Value::from(new).to_string()))
    });
    let mut splice = Splice::new(json);
    changes.for_each(|(span, new)| splice.replace(span, &new));
    Some(splice.finish()).filter(|new| new != json)
}

/// `fresh`, with the names at its end spelt the way `typed` spelt them.
fn as_typed(fresh: &str, typed: &str) -> String {
    let mut names: Vec<_> = fresh.split('/').collect();
    for (name, typed) in names.iter_mut().rev().zip(typed.rsplit('/')) {
        if decoded_path(name) != decoded_path(typed) {
            break;
        }
        *name = typed;
    }
    names.join("/")
}

/// The record `text`, with its status set to `done`.
pub(super) fn closed(
    workspace: &Workspace,
    path: &Utf8Path,
    text: &str,
) -> Result<String, Problem> {
    let update = Update::new(path, workspace.host())
        .of_kind(&PROJECT)
        .checking_only_changes();
    update.apply(text, &Patch::new().set("status", "done"))
}
