//! What a planner should know of a project before writing a plan for it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_core::file::{self, FileError};
use waypost_core::text::counted;
use waypost_core::{Clock, Problem};
use waypost_git::Repo;
use waypost_process::Launcher;
use waypost_verify::PathSet;
use waypost_verify::toolchain::{self, Toolchain};

use super::manifest::RunStatus;
use super::mirrors::bullets;
use super::run::{Result, Run};
use super::work_tree::{RUNS, WorkTree};

const LANGUAGES: &str = "c:C h:C cc:C++ cpp:C++ hpp:C++ cs:C# dart:Dart ex:Elixir go:Go hs:Haskell \
    java:Java js:JavaScript jsx:JavaScript mjs:JavaScript cjs:JavaScript kt:Kotlin lua:Lua php:PHP \
    py:Python rb:Ruby rs:Rust scala:Scala sh:Shell svelte:Svelte swift:Swift ts:TypeScript \
    tsx:TypeScript vue:Vue zig:Zig";
const PROGRAMS: &str = "bun cargo cc deno docker dotnet gh git go java make node npm php pnpm \
    poetry python3 ruby uv yarn";
const TESTS: &str =
    "**/test/ **/tests/ **/spec/ **/__tests__/ *_test.* **/test_*.py *.test.* *.spec.*";
const CI: &str = ".github/workflows .gitea/workflows .forgejo/workflows .gitlab-ci.yml .circleci \
    .ci .buildkite .travis.yml Jenkinsfile azure-pipelines.yml";
const INSTRUCTIONS: &str = "AGENTS.md CLAUDE.md CLAUDE.local.md GEMINI.md CONTRIBUTING.md \
    .claude/CLAUDE.md .cursorrules .cursor/rules .github/copilot-instructions.md";
const INSTRUCTIONS_AT_HOME: &str = ".claude/CLAUDE.md .codex/AGENTS.md .gemini/GEMINI.md";

/// How many entries a ranking has.
const RANKED: usize = 15;

/// A survey of a project, of bounded size however large the project is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Recon {
    /// The project's setup, build, test and lint commands.
    pub toolchains: Vec<Toolchain>,
    /// What could trip a plan up, such as having no tests.
    pub risks: Vec<String>,
    /// In Markdown: languages, commands, git, installed programs, instruction files and risks.
    pub context: String,
    /// In Markdown: layout, largest sources, tests, CI and recent history.
    pub repo_map: String,
}

impl Recon {
    /// Surveys the project that holds `folder`. It writes nothing, uses no network and starts
    /// only git. Of instruction and memory files it gives the names, never the content.
    pub fn of(folder: &Utf8Path, launcher: &Launcher) -> Result<Self> {
        Self::of_tree(&WorkTree::around(folder, None, launcher)?, launcher)
    }

    fn of_tree(work: &WorkTree, launcher: &Launcher) -> Result<Self> {
        let survey = Survey::of(work)?;
        let toolchains = toolchain::detect(&work.top);
        let runs = Run::at(RUNS, &work.top, launcher.clone(), Clock::system());
        let runs = runs
            .runs_within()
            .filter(|run| run.status != Some(RunStatus::Complete.to_string()));
        let runs: Vec<_> = runs.take(RANKED).map(|run| run.to_string()).collect();
        let risks = survey.risks(&toolchains, &runs);
        let programs = PROGRAMS
            .split(' ')
            .filter(|name| launcher.find(name, &work.top).is_some());
        let context = [
            ("Project", bullets(survey.outline())),
            ("Commands", bullets(toolchains.iter().flat_map(commands))),
            ("Git", bullets(&survey.git.state)),
            ("Installed toolchains", bullets(programs)),
            (
                "Memory and instruction files",
                bullets(instructions(&work.top, launcher)),
            ),
            ("Unfinished runs", bullets(&runs)),
            ("Risks", bullets(&risks)),
        ];
        Ok(Self {
            context: page("Context", &context),
            repo_map: survey.map(),
            toolchains,
            risks,
        })
    }
}

impl Run {
    /// Writes the project's [`Recon`] into the run's folder, and returns the paths of
    /// `context.md` and `repo-map.md`.
    pub fn recon(&self) -> Result<[Utf8PathBuf; 2]> {
        self.check_folder()?;
        let recon = Recon::of_tree(&self.work_tree()?, &self.launcher)?;
        let paths = ["context.md", "repo-map.md"].map(|name| self.root.join(name));
        file::replace(&paths[0], recon.context)?;
        file::replace(&paths[1], recon.repo_map)?;
        Ok(paths)
    }
}

struct Survey<'a> {
    work: &'a WorkTree,
    files: Vec<String>,
    git: GitFacts,
}

#[derive(Default)]
struct GitFacts {
    state: Vec<String>,
    uncommitted: usize,
    commits: Vec<String>,
    changes: Vec<String>,
}

impl<'a> Survey<'a> {
    fn of(work: &'a WorkTree) -> Result<Self> {
        let (mut files, git) = match &work.repo {
            Some(repo) => (
                repo.files().map_err(Problem::new)?,
                GitFacts::of(repo, work).map_err(Problem::new)?,
            ),
            None => {
                let files = work
                    .walk()
                    .map_err(|error| FileError::io(&work.top, error))?;
                let files = files.iter().map(|path| path.to_string_lossy().into_owned());
                let state = vec!["not a git repository".to_owned()];
                (
                    files.collect(),
                    GitFacts {
                        state,
                        ..GitFacts::default()
                    },
                )
            }
        };
        let installed = PathSet::new(["**/node_modules/", "**/.venv/", "**/__pycache__/"]);
        files.retain(|path| !work.is_own(path) && !installed.contains(path));
        Ok(Self { work, files, git })
    }

    fn sources(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let languages = LANGUAGES.split(' ').filter_map(|pair| pair.split_once(':'));
        let languages: BTreeMap<_, _> = languages.collect();
        let files = self.files.iter();
        files.filter_map(move |path| Some((path.as_str(), *languages.get(extension(path))?)))
    }

    fn among(&self, entries: &str) -> impl Iterator<Item = &str> + use<'_> {
        let set = PathSet::new(entries.split(' '));
        self.files
            .iter()
            .map(String::as_str)
            .filter(move |path| set.contains(path))
    }

    fn outline(&self) -> Vec<String> {
        let languages = ranked(self.sources().map(|(_, language)| language), "file");
        let kind = match languages.is_empty() {
            true => "greenfield: there is no source code yet",
            false => "brownfield: there is code to build on",
        };
        let size = format!("{} in {}", counted(self.files.len(), "file"), self.work.top);
        [kind.to_owned(), size]
            .into_iter()
            .chain(languages)
            .collect()
    }

    fn risks(&self, toolchains: &[Toolchain], runs: &[String]) -> Vec<String> {
        let untested = toolchains.iter().all(|it| it.test.is_none());
        let dirty = format!(
            "dirty tree: {} uncommitted",
            counted(self.git.uncommitted, "file")
        );
        let risks = [
            (
                self.among(TESTS).next().is_none(),
                "no tests were found in files of their own",
            ),
            (
                untested,
                "no test command was found, so the plan must name its checks",
            ),
            (
                self.git.commits.is_empty(),
                "no git commit to start from, so scope cannot be checked",
            ),
            (self.git.uncommitted > 0, &dirty),
            (
                !runs.is_empty(),
                "another run is unfinished, and its edits would count as out of scope",
            ),
        ];
        risks
            .iter()
            .filter(|risk| risk.0)
            .map(|risk| risk.1.to_owned())
            .collect()
    }

    fn map(&self) -> String {
        let files = || self.files.iter().map(String::as_str);
        let sizes = self.sources().filter_map(|(path, _)| {
            Some((
                Reverse(self.work.top.join(path).metadata().ok()?.len()),
                path,
            ))
        });
        let mut sizes: Vec<_> = sizes.collect();
        sizes.sort();
        let largest = sizes
            .iter()
            .take(RANKED)
            .map(|(size, path)| format!("{path}: {} bytes", size.0));
        let at_top = files().filter(|path| !path.contains('/')).take(2 * RANKED);
        let changes = self.git.changes.iter().map(String::as_str);
        let sections = [
            ("Layout", bullets(ranked(files().map(folder), "file"))),
            ("Files at the top", bullets(at_top)),
            (
                "Files by extension",
                bullets(ranked(files().map(extension), "file")),
            ),
            ("Largest sources", bullets(largest)),
            (
                "Tests",
                bullets(ranked(self.among(TESTS).map(folder), "file")),
            ),
            ("CI", bullets(self.among(CI).take(RANKED))),
            ("Last commits", bullets(&self.git.commits)),
            ("Most changed files", bullets(ranked(changes, "commit"))),
        ];
        page("Repository map", &sections)
    }
}

impl GitFacts {
    fn of(repo: &Repo, work: &WorkTree) -> waypost_git::Result<Self> {
        let uncommitted = repo
            .uncommitted()?
            .iter()
            .filter(|path| !work.is_own(path))
            .count();
        let branch = repo.current_branch()?;
        let mut facts = Self {
            state: vec![
                branch.map_or("HEAD is detached".to_owned(), |name| {
                    format!("on branch {name}")
                }),
                format!("{} uncommitted", counted(uncommitted, "file")),
            ],
            uncommitted,
            ..Self::default()
        };
        if let Some(head) = repo.resolve("HEAD")? {
            facts.state.push(format!("HEAD is {head}"));
            facts.commits = repo.recent_commits(&head, 10)?;
            facts.changes = repo.recently_changed(&head, 200)?;
            facts.changes.retain(|path| !work.is_own(path));
        }
        Ok(facts)
    }
}

fn commands(toolchain: &Toolchain) -> Vec<String> {
    let Toolchain {
        name,
        package_manager,
        setup,
        build,
        test,
        lint,
        ..
    } = toolchain;
    let setup = setup.iter().map(|line| ("setup", Some(line)));
    let lines = setup.chain([
        ("build", build.as_ref()),
        ("test", test.as_ref()),
        ("lint", lint.as_ref()),
    ]);
    let lines = lines.filter_map(|(role, line)| Some(format!("{name} {role}: `{}`", line?)));
    [format!("{name} package manager: {package_manager}")]
        .into_iter()
        .chain(lines)
        .collect()
}

fn instructions(top: &Utf8Path, launcher: &Launcher) -> Vec<String> {
    let here = INSTRUCTIONS
        .split(' ')
        .filter(|name| top.join(name).exists());
    let mut found: Vec<_> = here.map(str::to_owned).collect();
    if let Some(home) = launcher.var("HOME").map(Utf8Path::new) {
        let project = top
            .as_str()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let memory = format!(".claude/projects/{project}/memory");
        let names = INSTRUCTIONS_AT_HOME.split(' ').chain([memory.as_str()]);
        found.extend(
            names
                .filter(|name| home.join(name).exists())
                .map(|name| format!("~/{name}")),
        );
    }
    found
}

/// The most frequent of `names`, each with its count of `noun`s.
fn ranked<'a>(names: impl Iterator<Item = &'a str>, noun: &str) -> Vec<String> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_insert(0) += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let top = counts.into_iter().take(RANKED);
    top.map(|(name, count)| format!("{name}: {}", counted(count, noun)))
        .collect()
}

fn extension(path: &str) -> &str {
    Utf8Path::new(path).extension().unwrap_or("(none)")
}

/// The folder that `path` is in, down to two levels.
fn folder(path: &str) -> &str {
    let slashes = path.match_indices('/').take(2);
    slashes.last().map_or("./", |(at, _)| &path[..=at])
}

fn page(title: &str, sections: &[(&str, String)]) -> String {
    let sections = sections
        .iter()
        .map(|(heading, body)| format!("\n## {heading}\n\n{body}"));
    format!("# {title}\n{}", sections.collect::<String>())
}
