use super::*;
use crate::runners::Outcome;

fn read(output: &str) -> TestReport {
    let mut reader = OutputReader::default();
    output
        .as_bytes()
        .chunks(7)
        .for_each(|piece| reader.feed(piece));
    reader.finish()
}

fn counts(output: &str) -> (u64, u64) {
    let report = read(output);
    (report.passed, report.failed)
}

/// Each test as its name, with `!` before one that failed and `-` before one that was skipped.
fn names(output: &str) -> String {
    let tests = read(output)
        .tests
        .into_iter()
        .filter_map(|test| match test.outcome {
            Outcome::Passed => Some(test.title()),
            Outcome::Failed => Some(format!("!{}", test.title())),
            Outcome::Skipped => Some(format!("-{}", test.title())),
            _ => None,
        });
    Vec::from_iter(tests).join(", ")
}

const SUMMARIES: [(&str, u64, u64); 19] = [
    (
        "test result: ok. 3 passed; 0 failed; 1 ignored\ntest result: FAILED. 2 passed; 1 failed",
        5,
        1,
    ),
    (
        "    Starting 5 tests across 1 binary\ntest result: FAILED. 0 passed; 1 failed\n     Summary [   0.01s] 5 tests run: 4 passed (1 slow), 1 failed, 1 skipped",
        4,
        1,
    ),
    (
        "\x1b[32m===== 1 failed, 6 passed, 2 skipped in 0.12s =====\x1b[0m\r\n",
        6,
        1,
    ),
    ("1 error in 0.17s", 0, 1),
    (
        "2 failed, 5 passed, 1 xfailed, 2 errors, 1 subtests passed in 65.05s (0:01:05)",
        5,
        4,
    ),
    ("Ran 5 tests in 0.001s\n\nOK (skipped=2)\n", 3, 0),
    (
        "Ran 6 tests in 0.1s\n\nFAILED (failures=1, errors=1, skipped=1)",
        3,
        2,
    ),
    (
        "Test Suites: 2 passed, 2 total\nTests:       1 skipped, 7 passed, 8 total",
        7,
        0,
    ),
    (
        " Test Files  1 failed (1)\n      Tests  1 failed | 2 passed | 1 skipped (4)",
        2,
        1,
    ),
    (
        "ok  \tx/a\t0.1s\n?   \tx/b\t[no test files]\nFAIL\tx/c [build failed]",
        1,
        1,
    ),
    (
        "--- PASS: TestA (0.00s)\n--- PASS: TestB (0.00s)\nok  \tx/a\t0.1s",
        2,
        0,
    ),
    ("# tests 3\n# pass 2\n# fail 1", 2, 1),
    ("ℹ pass 9", 9, 0),
    ("  12 passing (4ms)\n  1 pending\n  2 failing", 12, 2),
    (
        " 1 pass\n 1 skip\n 1 fail\nRan 3 tests across 1 file. [54.00ms]",
        1,
        1,
    ),
    ("FAILED | 1 passed | 1 failed | 1 ignored (57ms)", 1, 1),
    ("  1 test failed\n  2 tests passed\n  1 test skipped", 2, 1),
    (
        "3/4 Test #3: c ....***Skipped   0.00 sec\n67% tests passed, 1 tests failed out of 3",
        1,
        1,
    ),
    ("3 passed, 0 failed", 3, 0),
];

#[test]
fn each_runners_summary_is_counted_also_behind_a_prefix() {
    for (output, passed, failed) in SUMMARIES {
        for prefix in [
            "",
            "packages/a test: ",
            "@x/web:test: ",
            "[api] ",
            "db-1  | ",
        ] {
            let prefixed: String = output
                .lines()
                .map(|line| format!("{prefix}{line}\n"))
                .collect();
            assert_eq!(counts(&prefixed), (passed, failed), "{prefixed}");
        }
    }
}

#[test]
fn a_runner_that_found_nothing_is_told_from_a_check_that_is_no_runner() {
    for output in [
        "test result: ok. 0 passed; 0 failed; 3 filtered out",
        "== no tests ran in 0.01s ==",
        "2 deselected in 0.01s",
        "No tests found, exiting with code 0",
        "Tests:       3 skipped, 3 total",
        "ok  \tx/a\t0.1s [no tests to run]",
        "Ran 0 tests in 0.000s\n\nOK",
        "TAP version 13\nok 1 - /x/test/empty.test.js\n# pass 1",
        "✔ test/exits.test.js (3.1ms)\nℹ pass 1",
    ] {
        assert!(read(output).ran_no_test(), "{output}");
    }
    for output in [
        "",
        "all good",
        "0 errors in 3 files",
        "2 errors, 1 warning",
        "Tests: see the manual",
        "3 failed logins were seen",
        "✔ counts: 1 failed, 2 passed",
    ] {
        assert!(!read(output).reported, "{output}");
    }
}

#[test]
fn tests_are_named_without_paths_or_line_numbers() {
    for (output, expected) in [
        (
            "test a::b ... ok\ntest c - should panic ... FAILED\ntest d ... ignored, why\ntest src/lib.rs - m::f (line 3) ... ok\nt::e --- FAILED",
            "b, !c, -d, doctest f, !e",
        ),
        (
            "Starting 2 tests across 1 binary\n TRY 1 FAIL [ 0.1s] r t::a\n    test t::a ... FAILED\n TRY 2 PASS [ 0.1s] (1/2) r t::a\n FAIL [ 0.1s] (2/2) r b\nSummary [ 1s] 2 tests run: 1 passed, 1 failed\n FAIL [ 0.1s] (2/2) r b",
            "a, !b",
        ),
        (
            "--- FAIL: TestA (0.00s)\n    --- SKIP: TestA/s (0.00s)\nabc--- PASS: TestB (0.00s)",
            "!TestA, -TestA/s, TestB",
        ),
        (
            r#"{"Time":"x","Action":"output","Output":"--- PASS: TestB (0.00s)\n"}"#,
            "TestB",
        ),
        (
            "TAP version 13\n    ok 1 - a \\# b\n    ok 2 - c # SKIP\n    not ok 3 - d\nnot ok 1 - group\n  type: 'suite'",
            "a # b, -c, !d",
        ),
        (
            "▶ group\n  ✔ a (0.7ms)\n  ﹣ c (0.1ms) # SKIP\n  ✖ d (0.5ms)\n✖ group (3ms)\nℹ pass 1\n✖ failing tests:\n✖ d (0.5ms)",
            "a, -c, !d",
        ),
        (
            "test_a (m.C.test_a) ... ok\ntest_b (m.C)\nIts doc ... skipped 'why'\ntest_c (m.C.test_c) ... FAIL\nFAIL: test_c (m.C.test_c) (i=1)\nFAIL: test_c (m.C.test_c) (i=2)",
            "test_a, -test_b, !test_c",
        ),
        ("  ✔ mocha's own line (45ms)\n  1 passing", ""),
    ] {
        assert_eq!(names(output), expected, "{output}");
    }
}

#[test]
fn what_could_not_load_is_placed() {
    for (output, place, line) in [
        (
            "error[E0425]: cannot find `f`\n --> src/lib.rs:20:9\nwarning: x\n --> src/b.rs:1:1",
            "src/lib.rs",
            Some(20),
        ),
        (
            "# x/b [x/b.test]\nb/b_test.go:3:27: undefined: Nope\n    a_test.go:3: log",
            "b/b_test.go",
            Some(3),
        ),
        (
            "src/a.test.ts(4,10): error TS2305: no member",
            "src/a.test.ts",
            Some(4),
        ),
        (
            "ERROR: test_b (unittest.loader._FailedTest.test_b)",
            "test_b",
            None,
        ),
        (
            "TAP version 13\nnot ok 1 - /x/c.test.js",
            "/x/c.test.js",
            None,
        ),
        (
            "Error: Cannot find module './a'\nRequire stack:\n- /x/a.test.js",
            "/x/a.test.js",
            None,
        ),
        (
            " Exception during run: Error: no module\nRequire stack:\n- /x/b.test.js",
            "/x/b.test.js",
            None,
        ),
    ] {
        let unloaded = read(output).unloaded;
        assert_eq!(
            Vec::from_iter(
                unloaded
                    .iter()
                    .map(|it| (it.place.as_str(), it.at.map(|(line, _)| line)))
            ),
            [(place, line)],
            "{output}"
        );
    }
}
