//! What a file is, by its name.

use crate::command_line::is_among;
use crate::files::file_name;

/// Each manifest with its lockfiles.
const PACKAGE_FILES: [(&str, &str); 9] = [
    ("Cargo.toml", "Cargo.lock"),
    (
        "package.json",
        "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb",
    ),
    ("deno.json", "deno.lock"),
    ("pyproject.toml", "uv.lock poetry.lock pdm.lock"),
    ("Pipfile", "Pipfile.lock"),
    ("go.mod", "go.sum"),
    ("Gemfile", "Gemfile.lock"),
    ("composer.json", "composer.lock"),
    ("mix.exs", "mix.lock"),
];
const SOURCE_EXTENSIONS: &str = "bash c cc cjs cpp cs cts ex go h hpp java js jsx kt lua mjs mts php pl py rb rs scala sh swift ts tsx vue";

pub fn is_lockfile(path: &str) -> bool {
    manifest_of(path).is_some()
}

/// The name of the manifest that the lockfile at `path` is made from.
pub(super) fn manifest_of(path: &str) -> Option<&'static str> {
    let found = PACKAGE_FILES
        .iter()
        .find(|(_, lockfiles)| is_among(file_name(path), lockfiles));
    found.map(|(manifest, _)| *manifest)
}

pub(crate) fn is_manifest(path: &str) -> bool {
    PACKAGE_FILES
        .iter()
        .any(|(manifest, _)| *manifest == file_name(path))
}

pub(crate) fn is_source_code(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| is_among(extension, SOURCE_EXTENSIONS))
}
