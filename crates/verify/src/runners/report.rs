use serde::{Deserialize, Serialize};

/// What the runners that one line started have said.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestReport {
    /// Summed over every runner.
    pub passed: u64,
    pub failed: u64,
    /// Whether a runner spoke at all.
    pub reported: bool,
    /// A runner said that it found no test to run.
    pub found_none: bool,
    /// Those that are known by name.
    pub tests: Vec<TestResult>,
    /// What could not be imported or compiled, so that its tests did not run.
    pub unloaded: Vec<Unloaded>,
}

/// One test, as its runner names it. This is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    /// Its file, module, class or suite, as far as the runner says.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub place: String,
    pub name: String,
    /// Which of its parameters or subtests this is.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub case: String,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
    /// It is in a file that could not be loaded.
    Unloaded,
    /// It only holds other tests, but its runner may count it as one.
    Group,
}

/// A file or a module that a runner could not load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unloaded {
    /// A path, which may be relative to any folder, or a dotted name.
    pub place: String,
    /// The line and the column at which a compiler found the error, from 1.
    pub at: Option<(usize, usize)>,
}

impl TestReport {
    /// A runner spoke, and not one test passed.
    pub fn ran_no_test(&self) -> bool {
        self.reported && self.passed == 0
    }

    pub fn ran(&self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    /// Whether every test that passed is known by name. `| tail` and `-q` hide some.
    pub fn has_all_names(&self) -> bool {
        let named = self.with(Outcome::Passed).count() + self.with(Outcome::Group).count();
        !self.tests.is_empty() && named as u64 >= self.passed
    }

    pub fn with(&self, outcome: Outcome) -> impl Iterator<Item = &TestResult> {
        self.tests
            .iter()
            .filter(move |test| test.outcome == outcome)
    }

    pub(super) fn count(&mut self, passed: u64, failed: u64) {
        self.passed = self.passed.saturating_add(passed);
        self.failed = self.failed.saturating_add(failed);
        self.reported = true;
    }

    pub(super) fn name(&mut self, place: &str, name: &str, outcome: Outcome) {
        if self.tests.len() < waypost_core::limits::NAMED_TESTS {
            self.tests.push(TestResult::new(place, name, outcome));
        }
    }

    pub(super) fn could_not_load(&mut self, place: &str, at: Option<(usize, usize)>) {
        if self.unloaded.len() < waypost_core::limits::NAMED_TESTS {
            let place = place.to_owned();
            self.unloaded.push(Unloaded { place, at });
        }
    }

    /// Counts the named tests where no summary has, as after `> /dev/null`.
    pub(super) fn count_names(&mut self) {
        let [passed, failed] =
            [Outcome::Passed, Outcome::Failed].map(|it| self.with(it).count() as u64);
        if self.ran() == 0 && !self.tests.is_empty() {
            self.count(passed, failed);
        }
    }
}

impl TestResult {
    pub fn new(place: &str, name: &str, outcome: Outcome) -> Self {
        Self {
            place: place.to_owned(),
            name: name.to_owned(),
            case: String::new(),
            outcome,
        }
    }

    /// The same, with all of its name from `start` on as its case.
    pub(super) fn with_case_from(mut self, start: char) -> Self {
        if let Some(at) = self.name.find(start).filter(|&at| at > 0) {
            self.case = self.name.split_off(at);
        }
        self
    }

    /// Equal for two results of one test, while it is not moved.
    pub fn identity(&self) -> [&str; 3] {
        [&self.place, &self.name, &self.case]
    }

    pub fn title(&self) -> String {
        format!("{}{}", self.name, self.case)
    }

    pub fn has_run(&self) -> bool {
        matches!(self.outcome, Outcome::Passed | Outcome::Failed)
    }
}
