//! Rewriting one file's references, so that they mean after a move what they meant before.

use camino::Utf8Path;
use serde_json::Value;
use waypost_codec::{Header, Patch, Update};
use waypost_core::Problem;
use waypost_project::context::{decoded_path, reference_to, resolve};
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
    pub(super) fn apply(&self, text: &str) -> Result<String, Problem> {
        let text = markdown::rewrite(text, |reference| self.retarget(reference))
            .map_err(|problem| problem.in_file(self.old))?;
        // Other programs' front matter need not be flat, and holds nothing of ours.
        let Ok(header) = Header::parse(&text) else {
            return Ok(text);
        };
        let is_file = |target: &str| decoded_path(target).is_some_and(|path| path.ends_with(".md"));
        let repo = |key| {
            self.retarget(
                header
                    .text(key)
                    .filter(|path| path.starts_with(['.', '/']))?,
            )
        };
        let patch = Patch::new()
            .set_some(
                "evidence",
                self.in_json(header.text("evidence"), "source", |_| true),
            )
            .set_some(
                "relations",
                self.in_json(header.text("relations"), "target", is_file),
            )
            .set_some("repo", repo("repo"))
            .set_some("shared_repo", repo("shared_repo"));
        patch
            .apply(&text)
            .map_err(|problem| problem.in_file(self.old))
    }

    /// The array `json` with each item's `field` rewritten, if any needs it.
    fn in_json(
        &self,
        json: Option<&str>,
        field: &str,
        is_path: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let mut items: Vec<Value> = serde_json::from_str(json?).ok()?;
        let mut changed = false;
        for value in items.iter_mut().filter_map(|item| item.get_mut(field)) {
            if let Some(new) = value
                .as_str()
                .filter(|old| is_path(old))
                .and_then(|old| self.retarget(old))
            {
                (*value, changed) = (new.into(), true);
            }
        }
        changed.then(|| Value::from(items).to_string())
    }

    /// What `reference` must become, if the move changes what it means.
    fn retarget(&self, reference: &str) -> Option<String> {
        let (path, fragment) =
            reference.split_at(reference.find(['#', '?']).unwrap_or(reference.len()));
        if path.is_empty() || path.starts_with("//") || path.split('/').next()?.contains(':') {
            return None;
        }
        let (target, now) = (
            self.mapping.after(&resolve(self.old, path)?),
            resolve(self.new, path)?,
        );
        if now == target || (self.only_broken && (now.exists() || !target.exists())) {
            return None;
        }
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
