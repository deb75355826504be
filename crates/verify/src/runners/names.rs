//! The lines in which runners and compilers name a test or a file.

use super::report::{Outcome, TestReport, TestResult};

/// What is remembered between such lines.
#[derive(Debug, Default)]
pub(super) struct Names {
    is_inside_nextest: bool,
    is_tap: bool,
    /// node passes a file that has no test, or that exits, as one test.
    empty_files: u64,
    /// The lines with a tick or a cross, which count once a summary shows that they are node's.
    ticked: Vec<(String, Outcome)>,
    open_groups: Vec<String>,
    /// How many tests of go's current package have passed and failed.
    go_package: Option<(u64, u64)>,
    /// The test whose line `unittest` has begun.
    begun: Option<TestResult>,
    awaited: Option<Awaited>,
}

/// What the next lines are about.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Awaited {
    PlaceOfRustError,
    PlacesOfGoErrors,
    StackOfMocha,
    /// node lists its failures once more after its summary.
    RepeatedFailures,
}

impl Names {
    /// Says whether `line` named something.
    pub(super) fn read(&mut self, line: &str, report: &mut TestReport) -> bool {
        let readers = [
            Self::nextest,
            Self::cargo,
            Self::go,
            Self::tap,
            Self::ticks,
            Self::unittest,
            Self::load_error,
        ];
        readers
            .iter()
            .any(|read| read(self, line, report).is_some())
    }

    pub(super) fn is_inside_nextest(&self) -> bool {
        self.is_inside_nextest
    }

    /// Returns how many of the run's passes were only files.
    pub(super) fn end_node_run(&mut self, has_ticks: bool, report: &mut TestReport) -> u64 {
        for (name, outcome) in std::mem::take(&mut self.ticked)
            .into_iter()
            .filter(|_| has_ticks)
        {
            self.node_test(&name, outcome, report);
        }
        std::mem::take(&mut self.empty_files)
    }

    pub(super) fn end_go_package(&mut self) -> Option<(u64, u64)> {
        self.go_package.take()
    }

    fn nextest(&mut self, line: &str, report: &mut TestReport) -> Option<()> {
        let line = line.trim_start();
        if line.starts_with("Starting ") && line.contains(" across ")
            || line.starts_with("Summary [")
        {
            self.is_inside_nextest = line.starts_with("Starting ");
            return None;
        }
        let (status, rest) = line.split_once(" [").filter(|_| self.is_inside_nextest)?;
        let outcome = match status.rsplit(' ').next()? {
            "PASS" | "LEAK" => Outcome::Passed,
            "FAIL" | "TIMEOUT" | "ABORT" | "SIGABRT" | "SIGSEGV" => Outcome::Failed,
            "SKIP" => Outcome::Skipped,
            _ => return None,
        };
        let (place, name) = rust_path(rest.rsplit(' ').next()?);
        if status.starts_with("TRY ") {
            report
                .tests
                .retain(|earlier| earlier.identity() != [place, name, ""]);
        }
        report.name(place, name, outcome);
        Some(())
    }

    fn cargo(&mut self, line: &str, report: &mut TestReport) -> Option<()> {
        let quiet = || Some((line.strip_suffix(" --- FAILED")?, "FAILED"));
        let (path, status) = line
            .strip_prefix("test ")
            .and_then(|it| it.split_once(" ... "))
            .or_else(quiet)?;
        let outcome = match status.split([',', ' ']).next()? {
            _ if self.is_inside_nextest => return None,
            "ok" => Outcome::Passed,
            "FAILED" => Outcome::Failed,
            "ignored" => Outcome::Skipped,
            _ => return None,
        };
        // A doctest is `src/lib.rs - Type::f (line 3)`, where a module's own has no item.
        match path
            .split_once(" (line ")
            .and_then(|(doc, _)| doc.split_once(" -"))
        {
            Some((file, item)) => report.name(
                file,
                format!("doctest {}", rust_path(item.trim()).1).trim_end(),
                outcome,
            ),
            None => {
                let (place, name) = rust_path(path.split(" - ").next()?);
                report.name(place, name, outcome);
            }
        }
        Some(())
    }

    fn go(&mut self, line: &str, report: &mut TestReport) -> Option<()> {
        // What a test printed without a newline may stand before it.
        let (before, result) = line.strip_suffix("s)")?.rsplit_once("--- ")?;
        let (status, rest) = result
            .split_once(": ")
            .filter(|_| !before.trim_end().ends_with([':', ']', '|']))?;
        let outcome = match status {
            "PASS" => Outcome::Passed,
            "FAIL" => Outcome::Failed,
            "SKIP" => Outcome::Skipped,
            _ => return None,
        };
        let (passed, failed) = self.go_package.get_or_insert_default();
        *passed += u64::from(outcome == Outcome::Passed);
        *failed += u64::from(outcome == Outcome::Failed);
        report.name("", rest.rsplit_once(" (")?.0, outcome);
        let named = report.tests.pop()?;
        report.tests.push(named.with_case_from('/'));
        Some(())
    }

    fn tap(&mut self, line: &str, report: &mut TestReport) -> Option<()> {
        self.is_tap |= line.starts_with("TAP version ");
        let line = Some(line.trim_start()).filter(|_| self.is_tap)?;
        if line == "type: 'suite'" || line == "failureType: 'subtestsFailed'" {
            report.tests.last_mut()?.outcome = Outcome::Group;
            return Some(());
        }
        let (outcome, rest) = match line.strip_prefix("not ") {
            Some(rest) => (Outcome::Failed, rest),
            None => (Outcome::Passed, line),
        };
        let (number, title) = rest.strip_prefix("ok ")?.split_once(' ')?;
        number.parse::<u64>().ok()?;
        let (title, outcome) = without_directive(title.trim_start_matches("- "), outcome);
        self.node_test(
            &title.replace("\\#", "#").replace("\\\\", "\\"),
            outcome,
            report,
        );
        Some(())
    }

    /// node's `spec` reporter.
    fn ticks(&mut self, line: &str, _: &mut TestReport) -> Option<()> {
        let (sign, title) = line.trim_start().split_once(' ')?;
        let outcome = match sign {
            "✖" if title == "failing tests:" || self.awaited == Some(Awaited::RepeatedFailures) =>
            {
                self.awaited = Some(Awaited::RepeatedFailures);
                return Some(());
            }
            "✔" => Outcome::Passed,
            "✖" => Outcome::Failed,
            "﹣" | "⚠" => Outcome::Skipped,
            "▶" => Outcome::Group,
            _ => return None,
        };
        self.awaited = None;
        let timed = title
            .rfind("ms)")
            .and_then(|end| Some((title[..end].rsplit_once(" (")?.0, &title[end + 3..])));
        match timed {
            None if outcome == Outcome::Group => self.open_groups.push(title.to_owned()),
            None => return None,
            Some((name, _)) if self.open_groups.pop_if(|open| open == name).is_some() => {
                self.ticked.push((name.to_owned(), Outcome::Group));
            }
            Some((name, "")) => self.ticked.push((name.to_owned(), outcome)),
            Some((name, _)) => self.ticked.push((name.to_owned(), Outcome::Skipped)),
        }
        self.ticked.truncate(waypost_core::limits::NAMED_TESTS);
        Some(())
    }

    fn node_test(&mut self, name: &str, outcome: Outcome, report: &mut TestReport) {
        let is_script = [".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"]
            .iter()
            .any(|it| name.ends_with(it));
        match outcome {
            _ if !is_script || name.contains(' ') && !name.starts_with('/') => {
                report.name("", name, outcome)
            }
            Outcome::Passed => self.empty_files += 1,
            Outcome::Failed => report.could_not_load(name, None),
            _ => report.name("", name, outcome),
        }
    }

    /// `FAIL: test_a (m.C.test_a)`, or with `-v`, `test_a (m.C.test_a) ... ok`.
    fn unittest(&mut self, line: &str, report: &mut TestReport) -> Option<()> {
        let test_in = |text: &str| {
            let (name, rest) = text
                .split_once(" (")
                .filter(|(name, _)| !name.contains(' '))?;
            let place = rest
                .split_once(')')
                .filter(|(place, _)| place.contains('.') && !place.contains(' '))?
                .0;
            let place = place
                .strip_suffix(name)
                .map_or(place, |it| it.trim_end_matches('.'));
            Some(TestResult::new(place, name, Outcome::Failed))
        };
        if let Some(heading) = ["FAIL: ", "ERROR: "]
            .iter()
            .find_map(|it| line.strip_prefix(it))
        {
            let test = test_in(heading)?;
            if test.place.ends_with("_FailedTest") {
                report.could_not_load(&test.name, None);
            } else if report.tests.last() != Some(&test) {
                report.name(&test.place, &test.name, test.outcome);
            }
            return Some(());
        }
        if let Some(test) = test_in(line).filter(|test| test.name.starts_with("test")) {
            self.begun = Some(test);
        }
        self.begun.as_ref()?;
        let outcome = match line.rsplit(" ... ").next()? {
            "ok" => Outcome::Passed,
            status if status.starts_with("skipped") || status == "expected failure" => {
                Outcome::Skipped
            }
            _ => return None,
        };
        let test = self.begun.take()?;
        report.name(&test.place, &test.name, outcome);
        Some(())
    }

    fn load_error(&mut self, line: &str, report: &mut TestReport) -> Option<()> {
        let located = |text: &str| {
            let mut parts = text.split([':', '(', ',', ')']);
            let (path, mut number) = (parts.next()?.to_owned(), || parts.next()?.parse().ok());
            Some((path, Some((number()?, number()?))))
        };
        let (place, at) = match self.awaited {
            _ if line.starts_with("error[E") || line.starts_with("error: ") => {
                self.awaited = Some(Awaited::PlaceOfRustError);
                return None;
            }
            _ if line.starts_with("# ") && line.ends_with(".test]")
                || line.starts_with("# ") && !line[2..].contains(' ') =>
            {
                self.awaited = Some(Awaited::PlacesOfGoErrors);
                return None;
            }
            // An older mocha has no heading of its own.
            _ if line.trim_start().starts_with("Exception during run:")
                || line == "Require stack:" && !report.reported && report.tests.is_empty() =>
            {
                self.awaited = Some(Awaited::StackOfMocha);
                line.rsplit_once("imported from ")
                    .map(|(_, path)| (path.to_owned(), None))?
            }
            _ if line.contains("): error TS") => located(line)?,
            Some(Awaited::PlaceOfRustError) => {
                self.awaited = None;
                located(line.trim_start().strip_prefix("--> ")?)?
            }
            Some(Awaited::PlacesOfGoErrors) => located(line.trim_start_matches("vet: "))
                .filter(|(path, _)| path.ends_with(".go") && !path.starts_with([' ', '\t']))?,
            Some(Awaited::StackOfMocha) => {
                let path = line[line.find('/')?..].split([':', ')', '\'']).next()?;
                (path.to_owned(), None)
            }
            _ => return None,
        };
        report.could_not_load(&place, at);
        Some(())
    }
}

/// The modules of `a::b::name`, and the name.
fn rust_path(path: &str) -> (&str, &str) {
    path.rsplit_once("::").unwrap_or(("", path))
}

fn without_directive(title: &str, outcome: Outcome) -> (&str, Outcome) {
    match title.rsplit_once(" # ") {
        Some((title, directive))
            if ["SKIP", "TODO"]
                .iter()
                .any(|it| directive.to_uppercase().starts_with(it)) =>
        {
            (title, Outcome::Skipped)
        }
        Some((title, directive)) if directive.starts_with("time=") => (title, outcome),
        _ => (title, outcome),
    }
}
