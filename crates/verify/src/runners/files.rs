//! The reports that runners write to files. One that cannot be read tells nothing.

use camino::Utf8Path;
use serde::Deserialize;

use super::report::{Outcome, TestReport, TestResult};

/// Adds the tests of the report `text`, which a runner wrote about the checkout at `top`.
pub(crate) fn read(text: &str, top: &Utf8Path, report: &mut TestReport) {
    let relative = |path: &str| path.replace(&format!("{top}/"), "");
    if let Ok(document) = roxmltree::Document::parse(text) {
        let cases = document
            .descendants()
            .filter(|it| it.has_tag_name("testcase"));
        cases.for_each(|case| junit_case(case, &relative, report));
    } else if let Ok(JestReport { test_results }) = serde_json::from_str(text) {
        for file in test_results {
            file.add_to(&relative(&file.name), report);
        }
    } else if let Ok(tests) = serde_json::from_str::<Vec<TestResult>>(text) {
        for test in tests {
            match test.outcome {
                Outcome::Unloaded => report.could_not_load(&test.name, None),
                outcome => report.name(&relative(&test.place), &test.name, outcome),
            }
        }
    }
}

fn junit_case(
    case: roxmltree::Node<'_, '_>,
    relative: &dyn Fn(&str) -> String,
    report: &mut TestReport,
) {
    let text = |name| relative(case.attribute(name).unwrap_or_default());
    let child = |name: &str| case.children().find(|it| it.has_tag_name(name));
    let (place, name) = (text("classname"), text("name"));
    let outcome = match child("failure").or(child("error")) {
        Some(fault) if fault.attribute("message") == Some("collection failure") => {
            let module = [place, name].join(".");
            return report.could_not_load(module.trim_start_matches('.'), None);
        }
        Some(_) => Outcome::Failed,
        None if child("skipped").is_some() => Outcome::Skipped,
        None => Outcome::Passed,
    };
    let mut test = TestResult::new(&place, &name, outcome);
    if name.ends_with(']') {
        test = test.with_case_from('[');
    }
    // pytest names a doctest by its whole path, which changes when its module is moved.
    let is_path = !test.name.contains(' ')
        && (test.name.contains('.') || !test.name.to_lowercase().starts_with("test"))
        && test
            .name
            .split('.')
            .next()
            .is_some_and(|top| place.split('.').any(|it| it == top));
    if is_path {
        test.name = format!(
            "doctest {}",
            test.name.rsplit('.').next().unwrap_or_default()
        );
    }
    report.tests.push(test);
}

/// What jest and vitest write.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
}

impl JestFile {
    fn add_to(&self, path: &str, report: &mut TestReport) {
        let tests = &self.assertion_results;
        if self.status == "failed" && tests.iter().all(|test| test.status != "failed") {
            report.could_not_load(path, None);
        }
        for test in tests {
            let outcome = match test.status.as_str() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed,
                _ => Outcome::Skipped,
            };
            let place = test
                .ancestor_titles
                .iter()
                .fold(path.to_owned(), |all, title| all + " > " + title);
            report.name(&place, &test.title, outcome);
        }
    }
}
