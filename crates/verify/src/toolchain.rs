//! The commands that a project is set up and checked with, told from the files at its top.

use camino::Utf8Path;
use serde::Serialize;
use serde_json::Value;
use waypost_core::file;

/// One way in which a project is built. Every command is a shell line to run at its top.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Toolchain {
    /// Such as `Rust`, `Node`, `Python`, `Go` or `make`.
    pub name: &'static str,
    /// Such as `cargo`, `pnpm` or `uv`.
    pub package_manager: &'static str,
    /// What makes a fresh checkout ready for its checks.
    pub setup: Vec<String>,
    /// The files that `setup` depends on, where it only installs packages.
    #[serde(skip)]
    #[doc(hidden)]
    pub setup_inputs: Vec<String>,
    /// What builds it.
    pub build: Option<String>,
    /// What runs its tests.
    pub test: Option<String>,
    /// What lints it.
    pub lint: Option<String>,
}

/// The toolchains of the project at `top`. It reads a few files and starts nothing.
///
/// A makefile counts only where no other toolchain has tests, as it mostly wraps their commands.
/// So does CMake, which mostly builds their extensions.
pub fn detect(top: &Utf8Path) -> Vec<Toolchain> {
    let top = ProjectRoot(top);
    let found = [
        rust, node, deno, python, go, maven, gradle, dotnet, ruby, php,
    ]
    .map(|detect| detect(top));
    let mut found: Vec<_> = found.into_iter().flatten().collect();
    if found.iter().all(|toolchain| toolchain.test.is_none()) {
        found.extend(
            make(top)
                .filter(|it| it.test.is_some())
                .or_else(|| cmake(top))
                .or_else(|| make(top)),
        );
    }
    found
}

#[derive(Clone, Copy)]
struct ProjectRoot<'a>(&'a Utf8Path);

impl ProjectRoot<'_> {
    fn has(self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    /// A file that cannot be read tells nothing.
    fn text(self, name: &str) -> String {
        file::read_decoded(&self.0.join(name)).unwrap_or_default()
    }

    /// The names in the folder `name`.
    fn list(self, name: &str) -> Vec<String> {
        let entries = self.0.join(name).read_dir_utf8().into_iter().flatten();
        entries.flatten().map(|it| it.file_name().into()).collect()
    }
}

fn rust(top: ProjectRoot<'_>) -> Option<Toolchain> {
    let all = match top.text("Cargo.toml").contains("[workspace") {
        true => " --workspace",
        false => "",
    };
    top.has("Cargo.toml").then(|| Toolchain {
        name: "Rust",
        package_manager: "cargo",
        setup: Vec::new(),
        setup_inputs: Vec::new(),
        build: Some(format!("cargo build{all}")),
        test: Some(format!("cargo test{all}")),
        lint: Some(format!("cargo clippy{all} --all-targets")),
    })
}

fn go(top: ProjectRoot<'_>) -> Option<Toolchain> {
    top.has("go.mod").then(|| Toolchain {
        name: "Go",
        package_manager: "go",
        setup: Vec::new(),
        setup_inputs: Vec::new(),
        build: Some("go build ./...".into()),
        test: Some("go test ./...".into()),
        lint: Some("go vet ./...".into()),
    })
}

/// One whose tests need no setup of their own.
fn plain(
    name: &'static str,
    package_manager: &'static str,
    build: Option<&str>,
    test: &str,
) -> Toolchain {
    Toolchain {
        name,
        package_manager,
        build: build.map(str::to_owned),
        test: Some(test.to_owned()),
        ..Toolchain::default()
    }
}

fn deno(top: ProjectRoot<'_>) -> Option<Toolchain> {
    let settings = top.text("deno.json") + &top.text("deno.jsonc");
    let has_task = settings.split_once("\"tasks\"").is_some_and(|(_, tasks)| {
        tasks
            .split('}')
            .next()
            .is_some_and(|it| it.contains("\"test\""))
    });
    // Such a file may only be there to publish a Node package.
    let is_nodes = node(top).is_some_and(|it| it.test.is_some());
    let test = if has_task {
        "deno task test"
    } else {
        "deno test"
    };
    (!settings.is_empty() && !is_nodes).then(|| Toolchain {
        lint: Some("deno lint".into()),
        ..plain("Deno", "deno", None, test)
    })
}

fn maven(top: ProjectRoot<'_>) -> Option<Toolchain> {
    let program = if top.has("mvnw") {
        "./mvnw -B"
    } else {
        "mvn -B"
    };
    top.has("pom.xml").then(|| {
        plain(
            "Java",
            "maven",
            Some(&format!("{program} compile")),
            &format!("{program} test"),
        )
    })
}

fn gradle(top: ProjectRoot<'_>) -> Option<Toolchain> {
    let program = if top.has("gradlew") {
        "./gradlew"
    } else {
        "gradle"
    };
    let is_gradle = [
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ]
    .iter()
    .any(|it| top.has(it));
    (is_gradle && !top.has("pom.xml")).then(|| {
        plain(
            "Java",
            "gradle",
            Some(&format!("{program} assemble")),
            &format!("{program} test"),
        )
    })
}

fn dotnet(top: ProjectRoot<'_>) -> Option<Toolchain> {
    let is_project = |name: &String| {
        [".sln", ".slnx", ".csproj", ".fsproj"]
            .iter()
            .any(|it| name.ends_with(it))
    };
    top.list(".")
        .iter()
        .any(is_project)
        .then(|| plain(".NET", "dotnet", Some("dotnet build"), "dotnet test"))
}

fn ruby(top: ProjectRoot<'_>) -> Option<Toolchain> {
    let test = match top.has(".rspec") || top.has("spec/spec_helper.rb") {
        true => "bundle exec rspec",
        false if top.has("bin/rails") => "bin/rails test",
        false if top.has("Rakefile") && top.has("test") => "bundle exec rake test",
        false => return None,
    };
    top.has("Gemfile").then(|| Toolchain {
        setup: vec!["bundle install".into()],
        setup_inputs: inputs_unless(
            top.text("Gemfile").contains("path:"),
            "Gemfile Gemfile.lock *.gemspec .ruby-version",
        ),
        ..plain("Ruby", "bundler", None, test)
    })
}

fn php(top: ProjectRoot<'_>) -> Option<Toolchain> {
    let package: Value = serde_json::from_str(&top.text("composer.json")).ok()?;
    let needs = |name: &str| package["require-dev"].get(name).is_some();
    let test = match package["scripts"].get("test") {
        Some(_) => "composer test",
        None if needs("pestphp/pest") => "vendor/bin/pest",
        None if needs("phpunit/phpunit")
            || top.has("phpunit.xml")
            || top.has("phpunit.xml.dist") =>
        {
            "vendor/bin/phpunit"
        }
        None => return None,
    };
    Some(Toolchain {
        setup: vec!["composer install --no-interaction".into()],
        ..plain("PHP", "composer", None, test)
    })
}

fn cmake(top: ProjectRoot<'_>) -> Option<Toolchain> {
    const BUILD: &str = "cmake -S . -B build && cmake --build build";
    let lists = top.text("CMakeLists.txt").to_lowercase();
    let has_tests = lists.contains("enable_testing") || lists.contains("ctest");
    has_tests.then(|| {
        plain(
            "CMake",
            "cmake",
            Some(BUILD),
            &format!("{BUILD} && ctest --test-dir build --output-on-failure"),
        )
    })
}

/// The extra, and the dependency group, in which a Python project keeps what its tests need.
fn test_dependencies(top: ProjectRoot<'_>) -> [Option<&'static str>; 2] {
    const NAMES: [&str; 4] = ["test", "tests", "testing", "dev"];
    let project: Value = toml::from_str(&top.text("pyproject.toml")).unwrap_or_default();
    let older = top.text("setup.cfg") + &top.text("setup.py");
    let older = older
        .split_once("extras_require")
        .map_or("", |(_, extras)| extras);
    let is_in_older = |name: &str| {
        older
            .lines()
            .map(|it| it.trim_start_matches([' ', '\t', '"', '\'']))
            .any(|it| {
                it.strip_prefix(name)
                    .is_some_and(|rest| rest.starts_with([' ', '=', '"', '\'']))
            })
    };
    [
        NAMES.into_iter().find(|name| {
            project["project"]["optional-dependencies"]
                .get(name)
                .is_some()
                || is_in_older(name)
        }),
        NAMES
            .into_iter()
            .find(|name| project["dependency-groups"].get(name).is_some()),
    ]
}

const REQUIREMENTS: [&str; 4] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "test-requirements.txt",
];
const NODE_INPUTS: &str = "*package.json *package-lock.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock bun.lockb .npmrc .yarnrc* patches/";
const PYTHON_INPUTS: &str = "pyproject.toml setup.py setup.cfg *requirements*.txt *constraints*.txt requirements/ uv.lock poetry.lock .python-version";

fn inputs_unless(builds: bool, inputs: &str) -> Vec<String> {
    inputs
        .split(' ')
        .filter(|_| !builds)
        .map(str::to_owned)
        .collect()
}

/// Whether installing may run a script of the project's, or copy one of its folders. A workspace's
/// members may have such scripts too.
fn node_builds_on_install(top: ProjectRoot<'_>, package: &Value) -> bool {
    let hooks = [
        "preinstall",
        "install",
        "postinstall",
        "prepublish",
        "preprepare",
        "prepare",
        "postprepare",
    ];
    let builds = |script: &str| !matches!(script, "husky" | "husky install" | "patch-package");
    hooks
        .iter()
        .filter_map(|name| package["scripts"][name].as_str())
        .any(builds)
        || package.get("workspaces").is_some()
        || package.to_string().contains(":\"file:")
        || ["pnpm-workspace.yaml", "binding.gyp"]
            .iter()
            .any(|name| top.has(name))
}

/// An editable install follows the source, but for compiled parts, build hooks and local packages
/// that a list of requirements copies in.
fn python_builds_on_install(top: ProjectRoot<'_>, settings: &str) -> bool {
    let signs = [
        "ext_modules",
        "ext-modules",
        "cmdclass",
        "cython",
        "maturin",
        "meson",
        "scikit",
        "setuptools-rust",
        "setuptools_rust",
        "pybind",
        "build.hooks",
        "poetry.build",
        "@ file:",
        "@file:",
        "{ path =",
        "{path =",
    ];
    let copies = |line: &str| line.trim_start().starts_with(['.', '/']);
    signs
        .iter()
        .any(|sign| settings.to_lowercase().contains(sign))
        || REQUIREMENTS
            .iter()
            .any(|name| top.text(name).lines().any(copies))
        || top.has("build.py")
}

fn node(top: ProjectRoot<'_>) -> Option<Toolchain> {
    const LOCKFILES: [(&str, &str, &str); 5] = [
        ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
        ("bun.lock", "bun", "bun install --frozen-lockfile"),
        ("bun.lockb", "bun", "bun install --frozen-lockfile"),
        ("package-lock.json", "npm", "npm ci"),
    ];
    let package: Value = serde_json::from_str(&top.text("package.json")).ok()?;
    let locked = LOCKFILES.into_iter().find(|(name, ..)| top.has(name));
    let (_, manager, install) = locked.unwrap_or(("", "npm", "npm install"));
    let needs = ["dependencies", "devDependencies", "workspaces"];
    let needs_install = locked.is_some() || needs.iter().any(|key| package.get(key).is_some());
    let script = |name: &str| {
        // What `npm init` writes is a script that always fails.
        let body = package["scripts"][name].as_str()?;
        (!body.contains("no test specified")).then(|| match (name, manager) {
            ("test", "npm" | "pnpm" | "yarn") => format!("{manager} test"),
            _ => format!("{manager} run {name}"),
        })
    };
    Some(Toolchain {
        name: "Node",
        package_manager: manager,
        setup: Vec::from_iter(needs_install.then(|| install.to_owned())),
        setup_inputs: inputs_unless(node_builds_on_install(top, &package), NODE_INPUTS),
        build: script("build"),
        test: script("test"),
        lint: script("lint"),
    })
}

fn python(top: ProjectRoot<'_>) -> Option<Toolchain> {
    const SETTINGS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
    let is_test = |name: &String| name.starts_with("test") && name.ends_with(".py");
    let folders = ["tests", "test", "."];
    let tests = folders
        .into_iter()
        .find(|it| top.list(it).iter().any(is_test));
    let files = || SETTINGS.into_iter().chain(REQUIREMENTS);
    if tests.is_none() && !files().any(|name| top.has(name)) {
        return None;
    }
    let settings: String = files().map(|name| top.text(name)).collect();

    let [extra, group] = test_dependencies(top);
    let with =
        |option, name: Option<&str>| name.map_or(String::new(), |name| format!(" {option} {name}"));
    let (manager, run, setup) = if top.has("uv.lock") {
        let group = group.filter(|it| *it != "dev");
        (
            "uv",
            "uv run ",
            vec![format!(
                "uv sync{}{}",
                with("--extra", extra),
                with("--group", group)
            )],
        )
    } else if top.has("poetry.lock") {
        (
            "poetry",
            "poetry run ",
            vec![format!("poetry install{}", with("--extras", extra))],
        )
    } else {
        let lists = REQUIREMENTS.into_iter().filter(|name| top.has(name));
        let mut wanted: Vec<_> = lists.map(|name| format!("-r {name}")).collect();
        if top.has("setup.py") || settings.contains("[project]") {
            wanted.push(extra.map_or("-e .".into(), |extra| format!("-e '.[{extra}]'")));
        }
        let install = format!("python3 -m pip install {}", wanted.join(" "));
        let setup = Vec::from_iter((!wanted.is_empty()).then_some(install));
        ("pip", "", setup)
    };
    let names_pytest = settings.contains("pytest") || top.has("pytest.ini");
    let test = match tests {
        Some(folder) if !names_pytest && uses_unittest(top, folder) => {
            Some(format!("{run}python3 -m unittest discover -s {folder}"))
        }
        None if !names_pytest && !top.has("tests") => None,
        _ => Some(format!("{run}python3 -m pytest")),
    };
    let has_ruff = settings.contains("ruff") || top.has("ruff.toml");
    Some(Toolchain {
        name: "Python",
        package_manager: manager,
        setup,
        setup_inputs: inputs_unless(python_builds_on_install(top, &settings), PYTHON_INPUTS),
        build: None,
        test,
        lint: has_ruff.then(|| format!("{run}ruff check .")),
    })
}

/// Whether every test file in `folder` is one that `unittest` runs; it skips others in silence.
fn uses_unittest(top: ProjectRoot<'_>, folder: &str) -> bool {
    let names = top.list(folder).into_iter();
    let mut tests = names.filter(|name| name.starts_with("test") && name.ends_with(".py"));
    tests.all(|name| top.text(&format!("{folder}/{name}")).contains("TestCase"))
}

fn make(top: ProjectRoot<'_>) -> Option<Toolchain> {
    let names = ["GNUmakefile", "makefile", "Makefile"];
    let makefile = top.text(names.into_iter().find(|name| top.has(name))?);
    let target = |name: &str| {
        let mut rests = makefile.lines().filter_map(|line| line.strip_prefix(name));
        let is_rule = |rest: &str| rest.starts_with(':') && !rest.starts_with(":=");
        rests
            .any(|rest| is_rule(rest.trim_start()))
            .then(|| format!("make {name}"))
    };
    Some(Toolchain {
        name: "make",
        package_manager: "make",
        setup: Vec::new(),
        setup_inputs: Vec::new(),
        build: target("build").or_else(|| target("all")),
        test: target("test").or_else(|| target("check")),
        lint: target("lint"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The setup and test commands found among `files`.
    fn commands(files: &[(&str, &str)]) -> String {
        let dir = camino_tempfile::tempdir().unwrap();
        for (name, text) in files {
            file::replace(&dir.path().join(name), text).unwrap();
        }
        let found = detect(dir.path()).into_iter();
        let lines: Vec<_> = found
            .flat_map(|it| it.setup.into_iter().chain(it.test))
            .collect();
        lines.join("; ")
    }

    #[test]
    fn each_kind_of_project_gets_its_usual_commands() {
        let package = (
            "package.json",
            "\u{feff}{\"scripts\": {\"test\": \"vitest\"}}",
        );
        let untested = (
            "package.json",
            r#"{"scripts": {"test": "echo no test specified"}}"#,
        );
        let makefile = ("Makefile", "test := 1\r\ncheck: all\r\n");
        let cases: &[(&[_], _)] = &[
            (&[], ""),
            (
                &[("Cargo.toml", "[workspace]"), makefile],
                "cargo test --workspace",
            ),
            (&[("go.mod", ""), package], "npm test; go test ./..."),
            (&[package, ("package-lock.json", "")], "npm ci; npm test"),
            (&[untested, makefile], "make check"),
            (&[("pom.xml", ""), ("mvnw", "")], "./mvnw -B test"),
            (&[("build.gradle.kts", "")], "gradle test"),
            (&[("Shop.sln", "")], "dotnet test"),
            (
                &[("Gemfile", ""), (".rspec", "")],
                "bundle install; bundle exec rspec",
            ),
            (&[("Gemfile", "")], ""),
            (
                &[(
                    "composer.json",
                    r#"{"require-dev": {"phpunit/phpunit": "11"}}"#,
                )],
                "composer install --no-interaction; vendor/bin/phpunit",
            ),
            (
                &[("CMakeLists.txt", "include(CTest)")],
                "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure",
            ),
            (
                &[("deno.jsonc", r#"{"tasks": {"test": "deno test -A"}}"#)],
                "deno task test",
            ),
            (&[("deno.json", "{}"), package], "npm test"),
            (
                &[(
                    "pyproject.toml",
                    "[project]\r\n[project.optional-dependencies]\r\ntests = ['pytest']",
                )],
                "python3 -m pip install -e '.[tests]'; python3 -m pytest",
            ),
            (
                &[
                    ("pyproject.toml", "[dependency-groups]\ntest = ['pytest']"),
                    ("uv.lock", ""),
                ],
                "uv sync --group test; uv run python3 -m pytest",
            ),
            (
                &[("pyproject.toml", "pytest"), ("uv.lock", "")],
                "uv sync; uv run python3 -m pytest",
            ),
            (
                &[
                    ("requirements.txt", ""),
                    ("tests/test_a.py", "def test_a(): pass"),
                ],
                "python3 -m pip install -r requirements.txt; python3 -m pytest",
            ),
            (
                &[("tests/test_a.py", "class A(unittest.TestCase): pass")],
                "python3 -m unittest discover -s tests",
            ),
        ];
        for (files, expected) in cases {
            assert_eq!(commands(files), *expected);
        }
    }

    #[test]
    fn setup_has_inputs_only_where_installing_builds_nothing() {
        let python = ("setup.py", "setup()");
        for (files, has_inputs) in [
            (
                &[
                    python,
                    (
                        "setup.cfg",
                        "[metadata]\nlong_description = file: README.rst\n",
                    ),
                ][..],
                true,
            ),
            (&[("setup.py", "setup(ext_modules=[])")], false),
            (&[python, ("requirements.txt", "./vendored\n")], false),
            (
                &[(
                    "package.json",
                    r#"{"devDependencies": {}, "scripts": {"prepare": "husky"}}"#,
                )],
                true,
            ),
            (
                &[(
                    "package.json",
                    r#"{"devDependencies": {}, "scripts": {"prepare": "tsc"}}"#,
                )],
                false,
            ),
            (
                &[("package.json", r#"{"dependencies": {"own": "file:own"}}"#)],
                false,
            ),
        ] {
            let top = camino_tempfile::tempdir().unwrap();
            files
                .iter()
                .for_each(|(name, text)| std::fs::write(top.path().join(name), text).unwrap());
            assert_eq!(
                !detect(top.path())[0].setup_inputs.is_empty(),
                has_inputs,
                "{files:?}"
            );
        }
    }
}
