//! Asking runners for their results through the environment, which reaches them however a line
//! starts them.

use std::io;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use camino_tempfile::Utf8TempDir;
use waypost_core::file;
use waypost_process::Launcher;

use super::files;
use super::report::{Outcome, TestReport};
use crate::change::PathSet;

/// Where Maven and Gradle leave their reports, and the files that show such a project.
const JVM_REPORTS: [&str; 3] = [
    "**/surefire-reports/TEST-*.xml",
    "**/failsafe-reports/TEST-*.xml",
    "**/build/test-results/*.xml",
];
const JVM_PROJECTS: [&str; 5] = [
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];

/// Serves the lines of one job, one after another.
pub(crate) struct Collector<'a> {
    top: &'a Utf8Path,
    /// Holds the scripts that runners load, and the `reports` that they write.
    folder: Utf8TempDir,
    /// The JUnit files that the project's own settings write.
    junit: Option<PathSet>,
    /// The project has set up its runners' reports, which ours would replace.
    has_own_reports: bool,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(top: &'a Utf8Path, junit: &[String]) -> io::Result<Self> {
        let folder = camino_tempfile::Builder::new()
            .prefix("waypost-")
            .tempdir()?;
        std::fs::write(
            folder.path().join("sitecustomize.py"),
            include_str!("scripts/sitecustomize.py"),
        )?;
        std::fs::write(
            folder.path().join("preload.cjs"),
            include_str!("scripts/preload.cjs"),
        )?;
        let is_jvm = JVM_PROJECTS.iter().any(|name| top.join(name).exists());
        let entries = junit
            .iter()
            .map(String::as_str)
            .chain(JVM_REPORTS.into_iter().filter(|_| is_jvm));
        Ok(Self {
            top,
            folder,
            junit: (is_jvm || !junit.is_empty()).then(|| PathSet::new(entries)),
            has_own_reports: !junit.is_empty(),
        })
    }

    /// `launcher`, with the variables that make runners name their tests.
    pub(crate) fn asking(&self, launcher: &Launcher) -> Launcher {
        let folder = self.folder.path();
        let with = |launcher: Launcher, name, old: Option<&str>, separator, ours: &str| {
            launcher.with_var(
                name,
                Vec::from_iter([ours].into_iter().chain(old)).join(separator),
            )
        };
        let mut asking = with(
            launcher.clone().writing(folder),
            "GOFLAGS",
            go_flags(launcher).as_deref(),
            " ",
            "-test.v=true",
        );
        if self.has_own_reports {
            return asking;
        }
        // `sitecustomize.py` sets the variable, so that two runs of pytest write two files.
        let report = format!("--junitxml={folder}/reports/pytest-$WAYPOST_PYTHON.xml");
        for (name, separator, ours) in [
            ("PYTHONPATH", ":", folder.to_string()),
            (
                "PYTEST_ADDOPTS",
                " ",
                shlex::try_quote(&report).unwrap_or_default().into_owned(),
            ),
            (
                "NODE_OPTIONS",
                " ",
                format!("--require {:?}", folder.join("preload.cjs")),
            ),
        ] {
            asking = with(asking, name, launcher.var(name), separator, &ours);
        }
        asking
    }

    /// Completes what the output of a line that began at `started` said.
    pub(crate) fn complete(
        &self,
        mut report: TestReport,
        started: SystemTime,
    ) -> io::Result<TestReport> {
        let (reports, mut written) = (self.folder.path().join("reports"), TestReport::default());
        let asked = reports.read_dir_utf8().into_iter().flatten().flatten();
        let mut paths: Vec<_> = asked.map(camino::Utf8DirEntry::into_path).collect();
        paths.extend(self.junit_files(started));
        paths.sort();
        for text in paths
            .iter()
            .filter_map(|path| file::read_decoded(path).ok())
        {
            files::read(&text, self.top, &mut written);
        }
        file::remove(&reports)?;

        // `unittest` names some tests in its output too.
        let known: std::collections::HashSet<_> =
            written.tests.iter().map(|test| &test.name).collect();
        report.tests.retain(|test| !known.contains(&test.name));
        report
            .unloaded
            .retain(|place| !written.unloaded.contains(place));
        let failed = written.with(Outcome::Failed).count() + written.unloaded.len();
        report.tests.append(&mut written.tests);
        report.unloaded.append(&mut written.unloaded);
        report.count_names();
        report.failed = report.failed.max(failed as u64);
        Ok(report)
    }

    /// Those that were written `since` then.
    fn junit_files(&self, since: SystemTime) -> Vec<Utf8PathBuf> {
        let Some(wanted) = &self.junit else {
            return Vec::new();
        };
        let (mut open, mut found) = (vec![self.top.to_owned()], Vec::new());
        while let Some(folder) = open.pop() {
            for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
                let path = entry.path().strip_prefix(self.top).unwrap_or(entry.path());
                let is_fresh = || {
                    entry
                        .metadata()
                        .and_then(|it| it.modified())
                        .is_ok_and(|time| time >= since)
                };
                if entry.file_type().is_ok_and(|it| it.is_dir()) {
                    if ![".git", "node_modules"].contains(&entry.file_name()) {
                        open.push(entry.into_path());
                    }
                } else if path.extension() == Some("xml")
                    && wanted.contains(path.as_str())
                    && is_fresh()
                {
                    found.push(entry.into_path());
                }
            }
        }
        found
    }

    /// The time by the clock that files get theirs from, which is coarser than the system's.
    pub(crate) fn now(&self) -> io::Result<SystemTime> {
        if self.junit.is_none() {
            return Ok(SystemTime::now());
        }
        let marker = self.folder.path().join("now");
        let mark = || std::fs::write(&marker, "\n").and_then(|()| marker.metadata()?.modified());
        let first = mark()?;
        // What the line before wrote may be of this tick.
        loop {
            match mark()? {
                now if now > first => return Ok(now),
                _ => std::thread::sleep(std::time::Duration::from_millis(1)),
            }
        }
    }
}

/// The variable hides what `go env -w` has saved.
fn go_flags(launcher: &Launcher) -> Option<String> {
    if let Some(flags) = launcher.var("GOFLAGS") {
        return Some(flags.to_owned());
    }
    let in_home = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".config"
    };
    let folder = launcher.var("XDG_CONFIG_HOME").map(Utf8PathBuf::from);
    let folder = folder.or_else(|| Some(Utf8Path::new(launcher.var("HOME")?).join(in_home)));
    let path = launcher
        .var("GOENV")
        .map(Utf8PathBuf::from)
        .or_else(|| Some(folder?.join("go/env")))?;
    let saved = file::read(&path).ok()?;
    saved
        .lines()
        .find_map(|line| Some(line.strip_prefix("GOFLAGS=")?.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suite(cases: &str) -> String {
        format!("\u{feff}<?xml version=\"1.0\"?>\r\n<testsuite name=\"s\">{cases}</testsuite>")
    }

    #[test]
    fn only_the_reports_that_a_line_of_maven_or_gradle_wrote_are_read() {
        let top = camino_tempfile::tempdir().unwrap();
        let write =
            |path: &str, cases| file::replace(&top.path().join(path), suite(cases)).unwrap();
        write("pom.xml", "");
        write(
            "target/surefire-reports/TEST-Old.xml",
            "<testcase name='stale'/>",
        );
        let collector = Collector::new(top.path(), &[]).unwrap();
        let started = collector.now().unwrap();
        write(
            "api/target/surefire-reports/TEST-A.xml",
            "<testcase classname='a.A' name='adds'/><testcase classname='a.A' name='fails'><failure/></testcase>",
        );
        write(
            "build/test-results/test/TEST-B.xml",
            "<testcase classname='b.B' name='later()'><skipped/></testcase>",
        );

        let report = collector.complete(TestReport::default(), started).unwrap();

        let found = Vec::from_iter(report.tests.iter().map(|it| (it.name.as_str(), it.outcome)));
        assert_eq!(
            found,
            [
                ("adds", Outcome::Passed),
                ("fails", Outcome::Failed),
                ("later()", Outcome::Skipped)
            ]
        );
        assert_eq!((report.passed, report.failed), (1, 1));
    }

    #[test]
    fn a_test_named_like_its_module_is_no_doctest() {
        let cases = "<testcase classname='test_mul' name='test_mul'/><testcase classname='pkg.calc' name='pkg.calc.mul'/>";
        let mut report = TestReport::default();
        files::read(&suite(cases), "/top".into(), &mut report);
        assert_eq!(
            Vec::from_iter(report.tests.iter().map(|it| it.title())),
            ["test_mul", "doctest mul"]
        );
    }
}
