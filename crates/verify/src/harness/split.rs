use std::collections::{BTreeSet, HashMap, HashSet};

use waypost_git::{Difference, TreeId};

use super::embedded::Embedded;
use super::items::{Item, only_adds};
use super::mixed::Blend;
use super::role::{Role, Roles, Surroundings};
use crate::error::Result;
use crate::files::{TextFile, TreeFiles, file_name, stem};
use crate::syntax::{Kind, Language, TestCase};
use crate::trees::Trees;

/// A change, with each file's code told from its harness.
#[derive(Debug)]
pub struct Split {
    work: TreeId,
    pub(crate) files: Vec<ChangedFile>,
}

/// A tree that has a part of the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    /// The work's code, with the base's harness.
    BaseHarness,
    /// That, with the tests, helpers, data and scripts that the work adds.
    WithNewTests,
    /// The work's harness, with the base's code.
    BaseCode,
}

#[derive(Debug)]
pub(crate) struct ChangedFile {
    pub(crate) change: Difference,
    pub(crate) before: Option<TextFile>,
    pub(crate) after: Option<TextFile>,
    pub(crate) role: Role,
    /// What becomes of it in each [`Variant`], in their order.
    versions: [Version; 3],
    /// Its harness has changed in a way that could alter what an old test says.
    pub(crate) may_sway_old_tests: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Version {
    Before,
    After,
    Blend(String),
}

impl Split {
    /// Splits `changes`, which lead from `base` to `work`.
    pub fn of(
        trees: &dyn Trees,
        [base, work]: [&TreeId; 2],
        changes: Vec<Difference>,
        around: &Surroundings<'_>,
    ) -> Result<Self> {
        let both: Vec<_> = changes
            .iter()
            .flat_map(|it| [it.reversed(), it.clone()])
            .collect();
        let mut texts = TextFile::read_all(trees, &both)?.into_iter();
        let base = TreeFiles::of(trees, base);
        let (roles, mut files) = (Roles::new(around, &base), Vec::new());
        for change in changes {
            let (before, after) = (texts.next().flatten(), texts.next().flatten());
            files.push(ChangedFile {
                role: roles.of(
                    &change.path,
                    change.is_addition(),
                    [before.as_ref(), after.as_ref()],
                )?,
                versions: [Version::After, Version::After, Version::Before],
                may_sway_old_tests: false,
                change,
                before,
                after,
            });
        }
        let is_listed = |file: &&ChangedFile| {
            file.role == Role::Code && file.change.before.is_some() != file.change.after.is_some()
        };
        let listed: HashSet<_> = files
            .iter()
            .filter(is_listed)
            .map(|file| stem(file.path()).to_owned())
            .collect();
        let only_lists_files = |old: &str, new: &str| {
            let rest = |text| {
                Vec::from_iter(str::split_whitespace(text).filter(|word| {
                    *word != "\\" && !(word.contains('.') && listed.contains(stem(word)))
                }))
            };
            rest(old) == rest(new)
        };
        let lines = [&around.own[..], &around.project].concat();
        for file in &mut files {
            file.settle(&lines, &only_lists_files);
        }
        Ok(Self {
            work: work.clone(),
            files,
        })
    }

    pub(crate) fn work(&self) -> &TreeId {
        &self.work
    }

    /// The files in which harness of the base is edited or deleted.
    pub fn edited_harness(&self) -> Vec<String> {
        self.paths(|file| {
            file.has_harness()
                && !file.change.is_addition()
                && (file.may_sway_old_tests || file.role == Role::Tests)
        })
    }

    /// The files whose change could alter what an old test says, new ones too.
    pub(crate) fn swaying_harness(&self) -> Vec<String> {
        self.paths(|file| file.may_sway_old_tests)
    }

    pub(crate) fn paths(&self, is_wanted: impl Fn(&ChangedFile) -> bool) -> Vec<String> {
        self.files
            .iter()
            .filter(|file| is_wanted(file))
            .map(|file| file.path().to_owned())
            .collect()
    }

    pub(crate) fn tree(&self, trees: &dyn Trees, variant: Variant) -> Result<TreeId> {
        let mut edits = Vec::new();
        for file in &self.files {
            match (&file.versions[variant as usize], &file.after) {
                (Version::Before, _) => edits.push(file.change.reversed()),
                (Version::Blend(text), Some(after)) => edits.push(after.rewritten(trees, text)?),
                _ => {}
            }
        }
        match edits.is_empty() {
            true => Ok(self.work.clone()),
            false => trees.apply(&self.work, &edits),
        }
    }

    /// The tests that the changed files had, and those that they have now.
    pub(crate) fn test_cases(&self) -> [Vec<(&str, TestCase<'_>)>; 2] {
        let with_tests = || {
            self.files
                .iter()
                .filter(|file| matches!(file.role, Role::Tests | Role::Embedding))
        };
        let versions = [
            Vec::from_iter(with_tests().filter_map(|it| it.before.as_ref())),
            Vec::from_iter(with_tests().filter_map(|it| it.after.as_ref())),
        ];
        versions.map(|files| {
            files
                .into_iter()
                .flat_map(|file| {
                    file.test_cases()
                        .into_iter()
                        .map(|case| (file.path(), case))
                })
                .collect()
        })
    }

    /// The tests whose names are new to the changed files.
    pub(crate) fn new_test_cases(&self) -> Vec<(&str, TestCase<'_>)> {
        let [old, mut now] = self.test_cases();
        let old: HashSet<_> = old.iter().map(|(_, case)| case.name).collect();
        now.retain(|(_, case)| !old.contains(case.name));
        now
    }

    /// Each text file of the work, with the numbers of its lines that are neither old nor only moved.
    pub(crate) fn new_lines(&self) -> Vec<(&ChangedFile, &TextFile, BTreeSet<usize>)> {
        let middles: Vec<_> = self
            .files
            .iter()
            .map(ChangedFile::differing_lines)
            .collect();
        let mut removed: HashMap<&str, usize> = HashMap::new();
        for line in middles.iter().flat_map(|(old, _)| old) {
            *removed.entry(line.trim()).or_default() += 1;
        }
        let mut is_new = |line: &str| match removed.get_mut(line.trim()) {
            Some(left) if *left > 0 => {
                *left -= 1;
                false
            }
            _ => true,
        };
        let files = self
            .files
            .iter()
            .zip(&middles)
            .filter_map(|(file, (_, now))| {
                let numbers = now
                    .iter()
                    .filter(|(line, _)| is_new(line))
                    .map(|&(_, number)| number);
                Some((file, file.after.as_ref()?, numbers.collect()))
            });
        files.collect()
    }
}

impl ChangedFile {
    pub(crate) fn path(&self) -> &str {
        &self.change.path
    }

    pub(crate) fn has_harness(&self) -> bool {
        self.versions[Variant::BaseHarness as usize] != Version::After
    }

    pub(crate) fn has_code(&self) -> bool {
        self.versions[Variant::BaseCode as usize] != Version::After
    }

    /// Of `lines` of the work's version, those that are code.
    pub(crate) fn code_among(&self, lines: &BTreeSet<usize>) -> BTreeSet<usize> {
        let source = self
            .after
            .as_ref()
            .and_then(TextFile::source)
            .filter(|_| self.role == Role::Embedding);
        let tests = source.map(Embedded::all_in).unwrap_or_default();
        let is_test = |line: &usize| {
            tests.iter().any(|it| {
                !it.is_doc
                    && (it.node.preamble().last().unwrap_or(it.node).line()
                        ..=*it.node.lines().end())
                        .contains(line)
            })
        };
        let is_code = !matches!(self.role, Role::Tests | Role::Settings);
        lines
            .iter()
            .copied()
            .filter(|line| is_code && !is_test(line))
            .collect()
    }

    pub(super) fn items(&self) -> [Vec<Item<'_>>; 2] {
        [&self.before, &self.after].map(|file| {
            let source = file.as_ref().and_then(TextFile::source);
            source
                .map(|it| Item::all_in(it, self.role == Role::Embedding))
                .unwrap_or_default()
        })
    }

    /// The doctests of the base's version and of the work's.
    pub(super) fn doctests(&self) -> [Vec<&str>; 2] {
        [&self.before, &self.after].map(|file| {
            let parts = file
                .as_ref()
                .and_then(TextFile::source)
                .map(Embedded::all_in)
                .unwrap_or_default();
            parts
                .iter()
                .filter(|it| it.is_doc)
                .map(Embedded::text)
                .collect()
        })
    }

    /// The lines between what both versions start and end with: the old, and the new with their numbers.
    pub(crate) fn differing_lines(&self) -> (Vec<&str>, Vec<(&str, usize)>) {
        let [old, now] = [&self.before, &self.after]
            .map(|file| Vec::from_iter(file.iter().flat_map(|it| it.text.lines())));
        let start = old
            .iter()
            .zip(&now)
            .take_while(|(one, other)| one == other)
            .count();
        let end = old[start..]
            .iter()
            .rev()
            .zip(now[start..].iter().rev())
            .take_while(|(one, other)| one == other)
            .count();
        let numbered = now[start..now.len() - end].iter().copied().zip(start + 1..);
        (old[start..old.len() - end].to_vec(), numbered.collect())
    }

    fn settle(&mut self, lines: &[&str], only_lists_files: &dyn Fn(&str, &str) -> bool) {
        use Version::{After, Before};

        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        let version = |text: String| match after {
            Some(file) if file.text == text => After,
            _ if before.is_some_and(|file| file.text == text) => Before,
            _ => Version::Blend(text),
        };
        let as_settings = ([Before, Before, After], true);
        (self.versions, self.may_sway_old_tests) = match (self.role, after) {
            (Role::Code, _) | (Role::Embedding, None) => return,
            (Role::Settings, Some(new))
                if before.is_some_and(|old| only_lists_files(&old.text, &new.text)) =>
            {
                return;
            }
            (Role::Settings, _) | (Role::Mixed(_), None) => as_settings,
            (Role::Tests, _) => {
                let only_grows = self.only_grows();
                let is_kept = only_grows || self.change.is_addition();
                // A module beside the tests may hide the one that they import, or be loaded as a hook.
                let is_lone_helper = self.change.is_addition()
                    && after.is_some_and(|it| {
                        it.source().is_some_and(|it| it.language != Language::Rust)
                            && it.test_cases().is_empty()
                            && !it.text.trim().is_empty()
                    });
                (
                    [Before, if is_kept { After } else { Before }, After],
                    !only_grows || is_lone_helper || file_name(self.path()) == "conftest.py",
                )
            }
            (Role::Embedding, Some(new)) => {
                let (old, Some(new)) = (before.and_then(TextFile::source), new.source()) else {
                    return;
                };
                let (only_grows, with_old) =
                    (self.only_grows(), version(Embedded::combine(new, old)));
                let with_old_code =
                    old.map_or(Before, |old| version(Embedded::combine(old, Some(new))));
                let is_same = old.is_some_and(|old| {
                    Embedded::all_in(old)
                        .iter()
                        .map(Embedded::text)
                        .eq(Embedded::all_in(new).iter().map(Embedded::text))
                });
                match is_same {
                    true => return,
                    false if only_grows => ([with_old, After, with_old_code], false),
                    false => ([with_old.clone(), with_old, with_old_code], true),
                }
            }
            (Role::Mixed(mixed), Some(new)) => {
                let old = before.map_or("", |it| &it.text);
                let combine = |code, harness, keeps_new_entries| {
                    mixed
                        .combine(
                            code,
                            harness,
                            &Blend {
                                lines,
                                keeps_new_entries,
                                only_lists_files,
                            },
                        )
                        .map(&version)
                };
                match (
                    combine(&new.text, old, false),
                    combine(&new.text, old, true),
                    combine(old, &new.text, false),
                ) {
                    (Some(bare), Some(grown), Some(with_old_code)) => {
                        let may_sway = grown != After;
                        (
                            [
                                bare,
                                grown,
                                if before.is_some() {
                                    with_old_code
                                } else {
                                    After
                                },
                            ],
                            may_sway,
                        )
                    }
                    _ => as_settings,
                }
            }
        };
    }

    /// Whether all that is new in it is imports, and functions whose names are wanted.
    pub(crate) fn only_gains_functions(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let [old, now] = self.items();
        let is_among =
            |item: &Item<'_>, others: &[Item<'_>]| others.iter().any(|it| it.text() == item.text());
        let is_prose = |item: &Item<'_>| matches!(item.node.kind(), Kind::Comment | Kind::Text);
        let mut new = now
            .iter()
            .filter(|it| !is_among(it, &old) && !it.is_import() && !is_prose(it))
            .peekable();
        let is_helper = |item: &Item<'_>| {
            item.node.kind() == Kind::Function
                && !item.text().contains("autouse")
                && item.name().is_some_and(&is_wanted)
        };
        self.role == Role::Tests
            && old.iter().all(|it| is_among(it, &now))
            && new.peek().is_some()
            && new.all(is_helper)
    }

    /// Whether its tests have only gained what cannot affect the old ones.
    pub(super) fn only_grows(&self) -> bool {
        let is_read = |file: &Option<TextFile>| file.as_ref().and_then(TextFile::source).is_some();
        if !is_read(&self.after) || !is_read(&self.before) && !self.change.is_addition() {
            return self.change.is_addition();
        }
        let ([old, now], [old_docs, docs]) = (self.items(), self.doctests());
        only_adds(&old, &now) && old_docs.iter().all(|doc| docs.contains(doc))
    }
}
