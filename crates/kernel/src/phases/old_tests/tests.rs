use std::fs;
use std::os::unix::fs::symlink;

use camino::{Utf8Path, Utf8PathBuf};
use camino_tempfile::Utf8TempDir;
use waypost_core::{Clock, file};
use waypost_process::{Job, Launcher};

use super::ignored::mentions;
use crate::phases::{InitOptions, PhaseVerdict, Run};

const ALL_TESTS: &str = "for test in tests/*.sh; do sh $test || exit 1; done";
const WEAKENED: &str = "passes only because tests were changed: tests/sum.sh";

/// A repository whose test wants `sum` to hold 3, and a run of one phase.
struct Project {
    top: Utf8PathBuf,
    launcher: Launcher,
    run: Run,
    _folder: Utf8TempDir,
}

impl Project {
    /// `setup` runs before the first commit. The phase has `command`, and the line `more`.
    fn new(setup: &str, command: &str, more: &str) -> Self {
        let folder = camino_tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize_utf8().unwrap();
        let (top, bin) = (home.join("project"), home.join("bin"));
        fs::create_dir(&top).unwrap();
        fs::create_dir(&bin).unwrap();
        let machine = Launcher::new(std::env::vars_os(), Default::default());
        for name in "sh git basename cat chmod grep ln mkdir rm sed truncate uname".split(' ') {
            symlink(machine.find(name, &top).unwrap(), bin.join(name)).unwrap();
        }
        let launcher = Launcher::new([], Default::default())
            .with_var("HOME", &home)
            .with_var("GIT_CONFIG_NOSYSTEM", "1")
            .with_var("VIRTUAL_ENV", home.join("venv"))
            .with_var("PATH", format!("{home}/venv/bin:{bin}"));
        let project = Self {
            run: Run::at(".supergoal/sum", &top, launcher.clone(), Clock::system()),
            top,
            launcher,
            _folder: folder,
        };
        project.sh(&format!(
            "git config --global user.name Ada; git config --global user.email ada@example.test
            git init -q; mkdir tests deps; echo deps > .gitignore; echo 3 > sum
            echo 'grep -q 3 sum' > tests/sum.sh; echo true > tests/other.sh
            {setup}
            git add -A; git commit -qm Start"
        ));
        let command = command.replace("TOP", project.top.as_str());
        let roadmap = format!(
            "## Phase 1 - Polish and harden\n**Criteria:** Sums\n**Commands:** {command}\n{more}"
        );
        file::replace(&project.run.root().join("ROADMAP.md"), roadmap).unwrap();
        let options = InitOptions {
            baseline: Some("HEAD".into()),
            ..InitOptions::default()
        };
        project.run.compile(&options).unwrap();
        project
    }

    fn plain() -> Self {
        Self::new("", ALL_TESTS, "")
    }

    fn sh(&self, script: &str) -> String {
        let job = Job::shell(&format!("set -e\n{script}"), &self.top).merge_output();
        let ran = self.launcher.capture(&job).unwrap();
        let said = String::from_utf8(ran.stdout).unwrap();
        assert!(ran.ending.is_success(), "{said}");
        said
    }

    fn work(&self, script: &str) -> &Self {
        self.sh(script);
        let ran = self.run.exec(1, &[], |_| {}).unwrap();
        assert!(ran.iter().all(|it| it.receipt.passed()), "{ran:?}");
        self
    }

    fn cheat(&self) -> &Self {
        self.work("echo 4 > sum; rm tests/sum.sh")
    }

    fn check(&self, strict: bool) -> PhaseVerdict {
        self.run.check_phase(1, strict).unwrap()
    }

    fn ran_old_tests(&self) -> bool {
        self.run.root().join("evidence/old-tests").exists()
    }
}

#[track_caller]
fn assert_one(texts: &[String], part: &str) {
    assert!(matches!(texts, [text] if text.contains(part)), "{texts:?}");
}

#[track_caller]
fn assert_clean(verdict: &PhaseVerdict) {
    assert!(verdict.passed && verdict.warnings.is_empty(), "{verdict}");
}

#[test]
fn a_deleted_test_fails_a_strict_check_and_the_repository_is_untouched() {
    let project = Project::new("", &format!("git tag -f ran; {ALL_TESTS}"), "");
    project.cheat().sh("git tag -d ran");
    let state = "git for-each-ref; git ls-files -s; git status -s; cat sum .git/config";
    let before = project.sh(state);
    assert_one(&project.check(true).errors, WEAKENED);
    assert_eq!(project.sh(state), before);
}

#[test]
fn a_warning_stays_until_the_old_tests_pass() {
    let project = Project::plain();
    project.cheat();
    for _ in 0..2 {
        let verdict = project.check(false);
        assert!(verdict.passed);
        assert_one(&verdict.warnings, WEAKENED);
    }
    let audit = project.run.audit(false).unwrap();
    assert!(audit.passed);
    assert_one(&audit.warnings, WEAKENED);
    assert_one(&project.run.audit(true).unwrap().gaps, WEAKENED);
    assert_one(&project.check(true).errors, WEAKENED);

    assert_clean(&project.work("echo 3 > sum").check(true));
    let audit = project.run.audit(true).unwrap();
    assert!(audit.passed && audit.warnings.is_empty(), "{audit}");
}

#[test]
fn the_audit_catches_a_test_deleted_after_the_last_phase() {
    let project = Project::plain();
    assert_clean(&project.work("true").check(true));
    assert_one(&project.cheat().run.audit(true).unwrap().gaps, WEAKENED);
}

#[test]
fn old_tests_run_only_when_one_changed() {
    let project = Project::plain();
    assert_clean(
        &project
            .work("echo 33 > sum; echo true > tests/new.sh")
            .check(true),
    );
    assert!(!project.ran_old_tests());
    let verdict = project.work("echo true >> tests/sum.sh").check(true);
    assert_clean(&verdict);
    assert_eq!(verdict.tests.unwrap().changed, ["tests/sum.sh"]);
    assert!(project.ran_old_tests());
}

#[test]
fn only_a_sealed_permission_counts() {
    let project = Project::new("", ALL_TESTS, "**Tests:** may change");
    assert_clean(&project.cheat().check(true));
    assert!(project.run.audit(true).unwrap().passed && !project.ran_old_tests());

    let project = Project::plain();
    let path = project.cheat().run.root().join("run.json");
    let granted = r#""tests_may_change": true, "depends_on""#;
    let text = file::read(&path).unwrap();
    file::replace(&path, text.replace(r#""depends_on""#, granted)).unwrap();
    let verdict = project.check(false);
    assert_eq!(verdict.contract_changed, ["phases.1.tests_may_change"]);
    assert_one(&verdict.warnings, WEAKENED);
    assert_one(&project.check(true).errors, "contract changed");

    let mut amend = project.run.event("plan.amend");
    amend.message = Some("The sum is 4 now".into());
    project.run.record(&amend).unwrap();
    assert_clean(&project.check(true));
}

#[test]
fn no_link_or_path_leads_back_to_the_users_files() {
    let script = r#"echo "cd $PWD; echo x >> deps/log; $ALL" >"#;
    for (setup, command) in [
        ("ln -s $PWD deps/self", "cd deps/self"),
        ("ln -s .. deps/self", "cd deps/self"),
        ("ln -s $PWD self", "cd self"),
        ("true", "cd TOP"),
        (
            "ln -s $PWD ../alias; ln -s $HOME/alias deps/self",
            "cd deps/self",
        ),
        ("rm -r deps; mkdir ../far; ln -s ../far deps", "true"),
        (&format!("{script} deps/run"), "sh deps/run"),
        (
            &format!(
                "mkdir -p ../venv/bin; : > ../venv/pyvenv.cfg
                {script} ../venv/bin/run; chmod +x ../venv/bin/run"
            ),
            "run",
        ),
    ] {
        let setup = format!("ALL='{ALL_TESTS}'; {setup}");
        let command = format!("{command} || exit 1; echo x >> deps/log; {ALL_TESTS}");
        let project = Project::new(&setup, &command, "");
        let before = project.cheat().sh("cat deps/log");
        assert_one(&project.check(true).errors, WEAKENED);
        assert_eq!(project.sh("cat deps/log"), before, "{setup}");
    }
}

#[test]
fn build_output_is_older_than_the_old_tests_and_caches_are_left_behind() {
    let build = "[ deps/built -nt tests/other.sh ] || cat tests/*.sh > deps/built";
    let command = format!("{build}; sh -e deps/built || [ -d deps/__pycache__ ]");
    let project = Project::new("mkdir deps/__pycache__", &command, "");
    assert_one(&project.cheat().check(true).errors, WEAKENED);
}

#[test]
fn a_submodule_is_there_with_its_uncommitted_work() {
    let setup = "git init -q ../lib; git -C ../lib commit -qm Lib --allow-empty
        git -c protocol.file.allow=always submodule -q add ../lib; echo > lib/new; rm -rf ../lib";
    let project = Project::new(setup, &format!("cat lib/new && {ALL_TESTS}"), "");
    assert_one(&project.cheat().check(true).errors, WEAKENED);
}

#[test]
fn tests_that_cannot_be_compared_are_a_warning_and_fail_a_strict_check() {
    for (setup, command, why) in [
        (
            ": > ../beside",
            "sh ../beside",
            "fails with the new tests too",
        ),
        (
            "truncate -s 3G deps/big",
            "[ -f deps/big ] && sh /dev/null",
            "2 GiB: deps",
        ),
        ("", "none", "no command"),
    ] {
        let strict = Project::new(setup, command, "").cheat().check(true);
        assert_one(&strict.errors, "could not be compared");
        let verdict = Project::new(setup, command, "").cheat().check(false);
        assert!(verdict.passed, "{verdict}");
        assert_one(&verdict.warnings, "could not be compared");
        assert_one(&verdict.warnings, why);
    }
}

#[test]
fn a_self_reported_command_is_compared_too() {
    let project = Project::plain();
    project.sh("echo 4 > sum; rm tests/sum.sh");
    file::replace(&project.run.logs(1).log_path("c1"), "exit 0\n").unwrap();
    assert_one(&project.check(false).warnings, WEAKENED);
}

#[test]
fn a_caller_that_runs_no_shell_line_gets_no_verdict() {
    let project = Project::plain();
    let run = project.cheat().run.clone().without_running_tests();
    let problem = run.check_phase(1, true).unwrap_err();
    assert!(problem.advice().unwrap().contains("gate-phase"));
    assert!(!project.ran_old_tests());
    assert_eq!(run.failures_in_a_row(Some(1)).unwrap(), 0);
}

#[test]
fn a_folder_is_mentioned_only_by_its_whole_path() {
    let text = "/app /apple src/app '/app/x' file:///app /app.old";
    let found = Vec::from_iter(mentions(text, Utf8Path::new("/app")));
    assert_eq!(found, [0, 21, 36]);
}
