use super::*;

#[test]
fn the_expected_value_of_each_kind_of_equality_can_be_changed() {
    for (path, test, expected) in [
        ("a.py", "assert f(1) == 25", "assert f(1) == 15"),
        (
            "a.py",
            "self.assertEqual('é', f(1))",
            "self.assertEqual('zqé', f(1))",
        ),
        (
            "a.py",
            "want = [True]; assert f(1) == want",
            "want = [False]; assert f(1) == want",
        ),
        (
            "a.py",
            "assert f(1) == approx(g())",
            "assert f(1) == \"another value\"",
        ),
        (
            "a.js",
            "expect(await f(1)).toEqual({ a: 0 })",
            "expect(await f(1)).toEqual({ a: 1 })",
        ),
        (
            "a.ts",
            "assert.strictEqual(f(1), `a`)",
            "assert.strictEqual(f(1), `zqa`)",
        ),
        ("a.js", "expect(f(1)).not.toBe(2)", ""),
        (
            "a.rs",
            "assert_eq!(f(1), Some(vec![19u8]), \"why\")",
            "assert_eq!(f(1), Some(vec![9u8]), \"why\")",
        ),
        (
            "a.rs",
            "assert!(f(1) == r#\"a\"#.to_string())",
            "assert!(f(1) == r#\"zqa\"#.to_string())",
        ),
        ("a.rs", "assert_eq!(f(1), g(1))", ""),
        (
            "a.go",
            "if got := f(1); !got.Equal(M{0x1f}) { t.Fail() }",
            "if got := f(1); !got.Equal(M{0x0f}) { t.Fail() }",
        ),
        (
            "a.go",
            "assert.Equal(t, 'a', f(1))",
            "assert.Equal(t, 'q', f(1))",
        ),
        ("a.go", "if err != nil { t.Fatal(err) }", ""),
    ] {
        let file = |body: &str| match Language::of(path).unwrap() {
            Language::Python => format!("\u{feff}def test_a():\r\n    {body}\r\n"),
            Language::JavaScript => format!("it.each([1])('a', async () => {{ {body} }})"),
            Language::Rust => format!("#[tokio::test]\nasync fn a() {{ {body}; }}"),
            Language::Go => format!("package a\nfunc TestA(t *testing.T) {{ {body} }}"),
        };
        let source = Source::parse(path, &file(test)).unwrap();
        let [case] = TestCase::all_in(&source)[..] else {
            panic!("no test in {}", source.text)
        };
        let edit = Assertion::all_in(case.node)[0]
            .other_expectations(&NamedValues::of(case.node))
            .into_iter()
            .next();
        let changed = edit.map(|edit| Edit::apply_all(&source.text, [edit]));
        assert_eq!(
            changed,
            (!expected.is_empty()).then(|| file(expected)),
            "{test}"
        );
    }
}

#[test]
fn a_changed_line_gets_its_most_telling_mutant_and_a_message_gets_none() {
    let text = "import a\ndef f(x):\n    'Doc'\n    if x < 2:\n        raise E('no')\n    log.info('hi', 1)\n    y = x * 3\n    return g(y)\nZ = 1\n";
    let source = Source::parse("a.py", text).unwrap();
    let mutants = Mutant::all_in(&source, &(1..=8).collect(), "");
    let shown = mutants.iter().map(|it| {
        (
            &text[it.edit.range.clone()],
            it.edit.text.as_str(),
            it.function.as_deref(),
        )
    });
    assert_eq!(
        Vec::from_iter(shown),
        [
            ("x < 2", "not (x < 2)", Some("f")),
            ("*", "+", Some("f")),
            ("g(y)", "None", Some("f"))
        ]
    );
}

#[test]
fn a_file_that_nests_too_deep_is_not_parsed() {
    let nested = |depth| format!("a = {}1{}\n", "[".repeat(depth), "]".repeat(depth));
    assert!(
        Source::parse("a.py", &nested(300))
            .unwrap()
            .root()
            .statements()[0]
            .descendants()
            .any(Node::is_constant)
    );
    assert!(Source::parse("a.py", &nested(100_000)).is_none());

    let unclosed = |depth| "describe('a', () => {\n".repeat(depth);
    assert!(Source::parse("a.js", &unclosed(100)).is_some());
    assert!(Source::parse("a.js", &unclosed(10_000)).is_none());
}
