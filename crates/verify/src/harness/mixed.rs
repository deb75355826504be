//! Files in which only some keys, sections or rules are harness.

use serde_json::Value;

use crate::command_line::{CommandLine, is_among, is_named_like_a_build, is_named_like_a_check};
use crate::files::file_name;
use crate::syntax::words;

const NODE_TOOLS: &str =
    "jest mocha ava tap c8 nyc vitest eslintConfig eslintIgnore prettier xo standard";
const PYTHON_TOOLS: &str =
    "pytest coverage ruff mypy pyright pylint flake8 black isort tox ty pycodestyle";
/// The keys of a Cargo target that say whether and how it is tested.
const CARGO_SWITCHES: &str = "test doctest harness autotests autobenches";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mixed {
    PackageJson,
    DenoJson,
    TsConfig,
    PyProject,
    CargoToml,
    SetupCfg,
    Makefile,
}

/// How two versions of a mixed file are put together.
pub(super) struct Blend<'a> {
    /// The checks, which may name a target.
    pub(super) lines: &'a [&'a str],
    /// Keeps the scripts and targets that only the code's version has.
    pub(super) keeps_new_entries: bool,
    /// Whether two commands differ only by the files of code that the change adds or removes.
    pub(super) only_lists_files: &'a dyn Fn(&str, &str) -> bool,
}

pub(crate) fn is_makefile(path: &str) -> bool {
    is_among(
        &file_name(path).to_lowercase(),
        "makefile gnumakefile justfile",
    ) || path.ends_with(".mk")
}

impl Mixed {
    pub(super) fn of(path: &str) -> Option<Self> {
        Some(match file_name(path) {
            "package.json" | "composer.json" => Self::PackageJson,
            "deno.json" => Self::DenoJson,
            "pyproject.toml" => Self::PyProject,
            "Cargo.toml" => Self::CargoToml,
            "setup.cfg" => Self::SetupCfg,
            name if name.starts_with("tsconfig") && name.ends_with(".json") => Self::TsConfig,
            _ if is_makefile(path) => Self::Makefile,
            _ => return None,
        })
    }

    /// `code` with the harness of `harness`; `None` if one cannot be read.
    pub(super) fn combine(self, code: &str, harness: &str, blend: &Blend<'_>) -> Option<String> {
        if matches!(self, Self::SetupCfg | Self::Makefile) {
            return Some(self.combine_blocks(code, harness, blend));
        }
        let (own, theirs) = (self.parse(code)?, self.parse(harness)?);
        let mut combined = own.clone();
        self.take_keys(&mut combined, &theirs, &mut Vec::new(), blend);
        match self {
            _ if combined == own => Some(code.to_owned()),
            Self::PyProject | Self::CargoToml => toml::to_string(&combined).ok(),
            _ => Some(format!("{combined:#}\n")),
        }
    }

    /// The shell commands in the harness of `text`.
    pub(super) fn commands(self, text: &str, lines: &[&str]) -> String {
        if self == Self::Makefile {
            let blocks = self.blocks(text, lines).into_iter();
            return blocks
                .filter(|block| block.is_harness)
                .map(|block| block.text)
                .collect();
        }
        let package = self.parse(text).unwrap_or_default();
        let scripts = package["scripts"].as_object().into_iter().flatten();
        let checks = scripts.filter(|(name, _)| self.is_harness(&["scripts", name]));
        Vec::from_iter(checks.filter_map(|(_, script)| script.as_str())).join("\n")
    }

    fn parse(self, text: &str) -> Option<Value> {
        let text = text.trim_start_matches('\u{feff}');
        match self {
            _ if text.trim().is_empty() => Some(Value::Object(Default::default())),
            Self::PyProject | Self::CargoToml => toml::from_str(text).ok(),
            _ => serde_json::from_str(text).ok(),
        }
    }

    fn is_harness(self, keys: &[&str]) -> bool {
        match (self, keys) {
            (Self::PackageJson, ["scripts", name]) | (Self::DenoJson, ["tasks", name]) => {
                !is_named_like_a_build(name)
            }
            (Self::PackageJson, [tool]) => is_among(tool, NODE_TOOLS),
            (Self::DenoJson, [key]) | (Self::TsConfig, [key]) => {
                is_among(key, "test lint fmt exclude include files")
            }
            (Self::TsConfig | Self::DenoJson, ["compilerOptions", key]) => {
                [
                    "strict",
                    "no",
                    "allowUn",
                    "skip",
                    "check",
                    "exact",
                    "useUnknown",
                ]
                .iter()
                .any(|it| key.starts_with(it))
                    && !key.starts_with("noEmit")
            }
            (Self::PyProject, ["tool", tool]) => is_among(tool, PYTHON_TOOLS),
            (Self::PyProject, ["project", "entry-points", "pytest11"]) => true,
            (
                Self::CargoToml,
                ["lints" | "test"]
                | ["workspace", "lints" | "default-members"]
                | ["profile", "test"],
            ) => true,
            (Self::CargoToml, ["lib" | "package", key]) => is_among(key, CARGO_SWITCHES),
            _ => false,
        }
    }

    fn take_keys(
        self,
        own: &mut Value,
        theirs: &Value,
        above: &mut Vec<String>,
        blend: &Blend<'_>,
    ) {
        let (Some(own), none) = (own.as_object_mut(), Default::default()) else {
            return;
        };
        let theirs = theirs.as_object().unwrap_or(&none);
        let keys = Vec::from_iter(
            own.keys()
                .chain(theirs.keys().filter(|key| !own.contains_key(*key)))
                .cloned(),
        );
        for key in keys {
            above.push(key.clone());
            let is_harness = self.is_harness(&Vec::from_iter(above.iter().map(String::as_str)));
            let is_hook = ["pre", "post"].iter().any(|it| {
                key.strip_prefix(it)
                    .is_some_and(|rest| theirs.contains_key(rest))
            });
            // What `npm init` writes is no check.
            let old = theirs.get(&key).filter(|it| {
                !it.as_str()
                    .is_some_and(|it| it.contains("no test specified"))
            });
            match (own.get(&key), old) {
                _ if !is_harness && above.len() < 3 => {
                    let was_empty = own
                        .get(&key)
                        .and_then(Value::as_object)
                        .is_some_and(|it| it.is_empty());
                    let inner = own
                        .entry(&key)
                        .or_insert_with(|| Value::Object(Default::default()));
                    self.take_keys(inner, old.unwrap_or(&Value::Null), above, blend);
                    if inner.as_object().is_some_and(|it| it.is_empty()) && !was_empty {
                        own.shift_remove(&key);
                    }
                }
                _ if !is_harness => {}
                (Some(Value::String(new)), Some(Value::String(old)))
                    if (blend.only_lists_files)(old, new) => {}
                (_, Some(old)) => drop(own.insert(key, old.clone())),
                (Some(_), None)
                    if blend.keeps_new_entries
                        && is_among(&above[0], "scripts tasks test")
                        && !is_hook => {}
                (_, None) => drop(own.shift_remove(&key)),
            }
            above.pop();
        }
    }

    fn combine_blocks(self, code: &str, harness: &str, blend: &Blend<'_>) -> String {
        let (own, mut theirs) = (
            self.blocks(code, blend.lines),
            self.blocks(harness, blend.lines),
        );
        let known: Vec<_> = theirs.iter().map(|block| block.name.clone()).collect();
        let mut combined = String::new();
        for block in own {
            let is_harness = block.is_harness
                || theirs
                    .iter()
                    .any(|it| it.name == block.name && it.is_harness);
            let old: String = theirs
                .extract_if(.., |it| it.name == block.name)
                .map(|it| it.text)
                .collect();
            // Named there, a target that does not exist would pass.
            let is_new_entry =
                block.is_entry && !known.contains(&block.name) || block.name == ".PHONY";
            let stays = !is_harness
                || is_new_entry && blend.keeps_new_entries
                || (blend.only_lists_files)(&old, &block.text);
            combined += if stays { &block.text } else { &old };
        }
        theirs
            .into_iter()
            .filter(|block| block.is_harness)
            .fold(combined, |all, block| all + &block.text)
    }

    /// The sections of an INI file, or the rules and variables of a makefile.
    fn blocks(self, text: &str, lines: &[&str]) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        for line in text.lines() {
            let goes_on = match self {
                Self::SetupCfg => !line.starts_with('['),
                _ => line.starts_with([' ', '\t', '#']) || line.is_empty(),
            };
            match blocks.last_mut() {
                Some(last) if goes_on || last.text.ends_with("\\\n") => {
                    last.text.extend([line, "\n"])
                }
                _ if self == Self::SetupCfg => blocks.push(Block::of_section(line)),
                _ => blocks.push(Block::of_makefile(line, lines)),
            }
        }
        let used: String = blocks
            .iter()
            .filter(|it| it.is_harness)
            .map(|it| it.text.as_str())
            .collect();
        for block in &mut blocks {
            let variable = block.name.strip_suffix('=');
            block.is_harness |= variable.is_some_and(|name| {
                used.contains(&format!("$({name})")) || used.contains(&format!("${{{name}}}"))
            });
        }
        blocks
    }
}

struct Block {
    name: String,
    text: String,
    is_harness: bool,
    /// It does nothing unless it is called, so a new one leaves the old checks as they were.
    is_entry: bool,
}

impl Block {
    fn of_section(line: &str) -> Self {
        Self {
            name: line.trim().to_owned(),
            text: format!("{line}\n"),
            is_harness: words(line).any(|word| is_among(word, PYTHON_TOOLS)),
            is_entry: false,
        }
    }

    fn of_makefile(line: &str, checks: &[&str]) -> Self {
        let (head, rest) = line.split_at(line.find([':', '=']).unwrap_or(line.len()));
        let is_variable = rest.trim_start_matches(':').starts_with('=');
        let head = head.trim_end_matches(['+', '?', '!']).trim();
        let is_called = |target: &str| {
            !target.contains('.')
                && target != "all"
                && !is_named_like_a_build(target)
                && checks
                    .iter()
                    .any(|it| CommandLine::new(it).has_word(target))
        };
        let is_check = |target: &str| {
            is_called(target) || !target.contains('.') && is_named_like_a_check(target)
        };
        let steers_all = ["export ", "include ", "-include "]
            .iter()
            .any(|it| head.starts_with(it))
            || is_among(head, "SHELL .SHELLFLAGS MAKEFLAGS .PHONY .IGNORE .ONESHELL");
        let is_rule = !is_variable && !rest.is_empty();
        Self {
            name: format!("{head}{}", if is_variable { "=" } else { "" }),
            text: format!("{line}\n"),
            is_harness: steers_all || is_rule && head.split_whitespace().any(is_check),
            is_entry: !steers_all,
        }
    }
}
