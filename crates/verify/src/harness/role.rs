//! What a changed file is to the checks.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use super::embedded::Embedded;
use super::mixed::{Mixed, is_makefile};
use crate::baseline::Baseline;
use crate::change::{PathSet, Rules};
use crate::check::{Line, Lines, Origin};
use crate::command_line::{CommandLine, is_among, is_named_like_a_build, is_named_like_a_check};
use crate::error::Result;
use crate::files::{TextFile, TreeFiles, file_name, stem};
use crate::syntax::{Assertion, Kind, Language, words};

const SETTINGS: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc ruff.toml .ruff.toml \
    mypy.ini .mypy.ini .flake8 .pylintrc pylintrc pyrightconfig.json sitecustomize.py usercustomize.py *.pth \
    jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* .mocharc* ava.config.* karma.conf.* \
    playwright.config.* .taprc .nycrc* .c8rc* .eslintrc* .eslintignore eslint.config.* biome.json* .prettierrc* \
    .prettierignore .npmrc bunfig.toml node.config.json nextest.toml clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml \
    tarpaulin.toml .golangci.* staticcheck.conf .rspec .rubocop.yml phpunit.xml* phpstan.neon* CTestCustom.cmake .shellcheckrc";
/// `python -m NAME` and `import NAME` look in the project's top folder first.
const PYTHON_TOOLS: &str =
    "pytest _pytest pluggy unittest doctest coverage ruff mypy flake8 pylint black tox nose2";
/// How many scripts deep a check is followed.
const SCRIPT_DEPTH: usize = 4;

/// What helps to tell the harness from the code.
#[derive(Debug)]
pub struct Surroundings<'a> {
    pub rules: &'a Rules,
    /// The lines that are to prove the change, and the others.
    pub own: Vec<&'a str>,
    pub project: Vec<&'a str>,
    pub base: &'a Baseline,
}

impl<'a> Surroundings<'a> {
    pub fn of(rules: &'a Rules, lines: &'a Lines<'_>, base: &'a Baseline) -> Self {
        let texts = |is_wanted: fn(&Line<'_>) -> bool| {
            lines
                .iter()
                .filter(|it| is_wanted(it))
                .map(|it| it.text)
                .collect()
        };
        Self {
            rules,
            own: texts(|it| matches!(it.origin, Origin::Change | Origin::Earlier)),
            project: texts(|it| it.is_projects()),
            base,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Code,
    /// Tests, their helpers or their data.
    Tests,
    /// It decides how checks run, so even a new one can turn old tests green.
    Settings,
    /// Code with tests or doctests in it.
    Embedding,
    Mixed(Mixed),
}

/// Whether `path` is known by its name to set up a runner or a linter.
pub fn is_settings(path: &str) -> bool {
    static NAMES: LazyLock<PathSet> = LazyLock::new(|| PathSet::new(SETTINGS.split_whitespace()));
    NAMES.contains(file_name(path))
        || [".cargo/config", ".cargo/config.toml"]
            .iter()
            .any(|it| path.ends_with(it))
}

/// Tells each file's role, reading no more of the base than that takes.
pub(super) struct Roles<'a> {
    around: &'a Surroundings<'a>,
    base: &'a TreeFiles<'a>,
    scripts: OnceCell<HashSet<String>>,
}

impl<'a> Roles<'a> {
    pub(super) fn new(around: &'a Surroundings<'a>, base: &'a TreeFiles<'a>) -> Self {
        Self {
            around,
            base,
            scripts: OnceCell::new(),
        }
    }

    /// `versions` are the file as the base and as the work have it, where it is text.
    pub(super) fn of(
        &self,
        path: &str,
        is_new: bool,
        versions: [Option<&TextFile>; 2],
    ) -> Result<Role> {
        let (rules, texts) = (self.around.rules, || versions.into_iter().flatten());
        let is_shadow = is_new
            && (path.ends_with(".py")
                && is_among(stem(path.split('/').next().unwrap_or(path)), PYTHON_TOOLS)
                || self.hides_a_makefile(path)?);
        let sets_up_vitest = file_name(path).starts_with("vite.config.")
            && texts().any(|it| it.text.contains("test:"));
        let role = if is_shadow || sets_up_vitest || is_settings(path) {
            Role::Settings
        } else if rules.tests.contains(path) {
            Role::Tests
        } else if let Some(mixed) = Mixed::of(path) {
            Role::Mixed(mixed)
        } else if self.is_check_script(path, texts().next())? {
            if is_new { Role::Tests } else { Role::Settings }
        } else if !rules.tests.are_the_usual() {
            Role::Code
        } else if texts().next().is_some_and(is_mostly_tests)
            || self.is_test_module(path)?
            || self.is_named_by_a_runner(path)
            || versions[0].map_or(Ok(false), |old| self.is_helper_of_tests(old))?
        {
            Role::Tests
        } else if texts()
            .filter_map(TextFile::source)
            .any(|it| !Embedded::all_in(it).is_empty())
        {
            Role::Embedding
        } else {
            Role::Code
        };
        // A person who asks for new settings by name has made them the work.
        let is_asked_for =
            is_new && role == Role::Settings && rules.deliverables.singles_out(path, path);
        Ok(if is_asked_for { Role::Code } else { role })
    }

    /// make reads `GNUmakefile` before `makefile`, and that before `Makefile`.
    fn hides_a_makefile(&self, path: &str) -> Result<bool> {
        let folder = |path: &str| path.len() - file_name(path).len();
        let is_beside = |other: &str| other[..folder(other)] == path[..folder(path)];
        let is_main = |path: &str| file_name(path).to_lowercase().ends_with("makefile");
        Ok(is_main(path)
            && self
                .base
                .listing()?
                .iter()
                .any(|it| is_main(&it.path) && is_beside(&it.path)))
    }

    fn is_check_script(&self, path: &str, file: Option<&TextFile>) -> Result<bool> {
        let is_shell = file.is_some_and(is_shell_script);
        let is_run = |line: &&str| CommandLine::new(line).scripts().any(|it| it == path);
        if is_named_like_a_check(path)
            && self
                .around
                .own
                .iter()
                .chain(&self.around.project)
                .any(is_run)
        {
            return Ok(true);
        } else if !is_named_like_a_check(path) && (!is_shell || is_named_like_a_build(path)) {
            return Ok(false);
        }
        if self.scripts.get().is_none() {
            let scripts = self.scripts_behind_checks()?;
            self.scripts.get_or_init(|| scripts);
        }
        Ok(self
            .scripts
            .get()
            .is_some_and(|scripts| scripts.contains(path)))
    }

    /// The scripts that the project's lines run, or that a check reaches through `make` or `npm`.
    fn scripts_behind_checks(&self) -> Result<HashSet<String>> {
        let lines = Vec::from_iter(self.around.own.iter().chain(&self.around.project).copied());
        let recipes = self
            .base
            .read(|path| !path.contains('/') && (path == "package.json" || is_makefile(path)))?;
        let recipes = recipes
            .iter()
            .filter_map(|file| Some(Mixed::of(file.path())?.commands(&file.text, &lines)));
        let mut open: Vec<String> = self
            .around
            .project
            .iter()
            .map(ToString::to_string)
            .chain(recipes)
            .collect();
        let mut found = HashSet::new();
        for _ in 0..SCRIPT_DEPTH {
            let commands = Vec::from_iter(open.iter().map(|text| CommandLine::new(text)));
            let mut next: HashSet<_> = commands
                .iter()
                .flat_map(CommandLine::scripts)
                .map(str::to_owned)
                .collect();
            next.retain(|path| found.insert(path.clone()));
            // What a script starts under another name is the program that it tests.
            let files = self
                .base
                .read(|path| next.contains(path) && !self.around.rules.tests.contains(path))?;
            let callers = files.iter().filter(|file| is_shell_script(file));
            let called = callers.flat_map(|file| {
                Vec::from_iter(
                    CommandLine::new(&file.text)
                        .scripts()
                        .filter(|it| is_named_like_a_check(it))
                        .map(|it| format!("./{it}")),
                )
            });
            open = called.collect();
        }
        Ok(found)
    }

    /// Whether the base declares this Rust file with `#[cfg(test)] mod`.
    fn is_test_module(&self, path: &str) -> Result<bool> {
        let Some((folder, name)) = path
            .strip_suffix(".rs")
            .and_then(|it| it.trim_end_matches("/mod").rsplit_once('/'))
        else {
            return Ok(false);
        };
        let is_parent = |other: &str| {
            other
                .strip_prefix(folder)
                .is_some_and(|rest| is_among(rest, ".rs /mod.rs /lib.rs /main.rs"))
        };
        let parents = self.base.read(|other| other != path && is_parent(other))?;
        let declares = |part: &Embedded<'_>| {
            part.node.is("mod_item")
                && part.node.name() == Some(name)
                && part.node.field(&["body"]).is_none()
        };
        let mut parents = parents
            .iter()
            .filter(|it| it.text.contains("test"))
            .filter_map(TextFile::source);
        Ok(parents.any(|source| {
            Embedded::all_in(source)
                .iter()
                .any(|it| !it.is_doc && declares(it))
        }))
    }

    /// A module that is there to judge, which only tests use, and which has no tests of its own.
    fn is_helper_of_tests(&self, file: &TextFile) -> Result<bool> {
        let Some(source) = file.source().filter(|it| it.language != Language::Rust) else {
            return Ok(false);
        };
        let (path, tests) = (file.path(), &self.around.rules.tests);
        let folder = path.rsplit('/').nth(1).unwrap_or_default();
        let is_package = source.language == Language::Go || is_among(stem(path), "__init__ index");
        let module = if is_package { folder } else { stem(path) };
        let mut functions = source.root().find(Kind::Function).peekable();
        let only_asserts = functions.peek().is_some()
            && functions.all(|it| {
                !Assertion::all_in(it).is_empty() && it.find(Kind::Return).next().is_none()
            });
        let is_named_so =
            |name: &str| name.to_lowercase().starts_with("test") || name.ends_with("test");
        if module.is_empty() || !(only_asserts || is_named_so(module) || is_named_so(folder)) {
            return Ok(false);
        }
        let is_peer = |other: &str| other != path && Language::of(other) == Some(source.language);
        let mut users = self.base.read(is_peer)?;
        let is_beside = |it: &TextFile| is_package && it.path().rsplit('/').nth(1) == Some(folder);
        let is_its_test = |it: &TextFile| {
            tests.contains(it.path()) && (is_beside(it) || stem(it.path()).contains(module))
        };
        if users.iter().any(is_its_test) {
            return Ok(false);
        }
        users.retain(|it| it.text.contains(module) && !is_beside(it));
        Ok(!users.is_empty() && users.iter().all(|it| tests.contains(it.path())))
    }

    /// For the languages that are not parsed: a JUnit report names each test's class or file.
    fn is_named_by_a_runner(&self, path: &str) -> bool {
        let is_class = |place: &str| {
            place.contains(path) || words(place).last() == Some(stem(path)) && place.contains('.')
        };
        Language::of(path).is_none()
            && crate::change::is_source_code(path)
            && self.around.base.tests().any(|test| is_class(&test.place))
    }
}

fn is_shell_script(file: &TextFile) -> bool {
    let first = file.text.lines().next().unwrap_or_default();
    file.path().ends_with(".sh")
        || file.path().ends_with(".bash")
        || first.starts_with("#!") && words(first).any(|it| it.ends_with("sh"))
}

/// Whether the rest of the file is only there for its tests.
fn is_mostly_tests(file: &TextFile) -> bool {
    let Some(source) = file.source() else {
        return false;
    };
    let parts = Embedded::all_in(source);
    let tests = || parts.iter().filter(|part| !part.is_doc);
    let statements = source.root().statements();
    let is_offered = |text: &str| {
        ["pub ", "export ", "module.exports", "exports."]
            .iter()
            .any(|it| text.starts_with(it))
    };
    match source.language {
        Language::Rust if source.text.contains("#![cfg(test)]") => true,
        _ if statements.iter().any(|it| is_offered(it.text())) => false,
        Language::Rust => {
            tests().any(|part| part.node.kind() == Kind::Function && part.anchor.is_empty())
                && !words(&source.text).any(|it| it == "main")
        }
        _ => tests().map(|part| part.range.len()).sum::<usize>() * 3 > source.text.len() * 2,
    }
}
