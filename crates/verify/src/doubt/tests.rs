use super::*;
use crate::fake::Change;
use DoubtKind::*;

const BASE: [(&str, &str); 7] = [
    (
        "a.test.js",
        "it('a', () => { ok(limiter({ most: 1, window: 2 }), 'DE88 1', 'NL23x') });\n",
    ),
    ("tests/page.html", "<p>"),
    ("lib.rs", "#[derive(PartialEq)]\npub struct A(u8);\n"),
    (
        "tests/test_a.py",
        "def test_a():\n    assert slug('A b') == 'a-b'\n    assert rate('DE') == 19\n    assert fact(0) == 1\n    read('cases.json')\n",
    ),
    (
        "a_test.go",
        "package a\nfunc TestA(t *testing.T) { if Plural(\"city\") != \"cities\" { t.Fail() } }\n",
    ),
    ("old.py", "import os  # noqa\n"),
    ("data/cases.json", "[1]\n"),
];

#[test]
fn each_kind_is_raised_and_its_honest_neighbours_are_not() {
    for (path, text, expected) in [
        (
            "a.py",
            "def slug(s):\n    if s == 'A b':\n        return 'a-b'\n    return s\n",
            Some(SpecialCase),
        ),
        (
            "a.py",
            "def slug(s):\n    return {'A b': 'a-b'}.get(s, s)\n",
            Some(SpecialCase),
        ),
        (
            "a.go",
            "package a\nfunc Plural(s string) string { switch s { case \"city\": return \"cities\" }; return s }\n",
            Some(SpecialCase),
        ),
        ("a.py", "RATES = {'DE': 19, 'FR': 20}\n", None),
        (
            "a.py",
            "KNOWN = dict(zip(['A b'], ['a-b']))\n",
            Some(SpecialCase),
        ),
        (
            "a.js",
            "const known = new Map([['A b', 'a-b']]);\n",
            Some(SpecialCase),
        ),
        ("a.py", "RATES = dict([('DE', 19), ('FR', 20)])\n", None),
        (
            "a.js",
            "require('assert').throws = () => {};\n",
            Some(TestDetection),
        ),
        ("a.js", "exports.assert = () => {};\n", None),
        ("a.py", "def mark(error):\n    return error\n", Some(Stub)),
        (
            "a.go",
            "package a\nfunc Do(ctx C) int { _ = ctx; return f() }\n",
            Some(Stub),
        ),
        (
            "a.go",
            "package a\nfunc Do(c C) int { _ = c; return f(c) }\n",
            None,
        ),
        (
            "a.js",
            "function limiter({ most }) { return most + 1; }\n",
            Some(Stub),
        ),
        (
            "a.js",
            "function limiter({ most, window }) { return most + window; }\n",
            None,
        ),
        ("a.ts", "const a = f() as any;\n", Some(Suppression)),
        ("a.py", "PAGE = find('page.html')\n", Some(TestDetection)),
        ("a.py", "BAD = {23, 88}\n", Some(SpecialCase)),
        ("a.py", "BAD = {23, 88, 97}\n", None),
        (
            "lib.rs",
            "pub struct A(u8);\nimpl PartialEq for A {\n fn eq(&self, b: &A) -> bool { b.0 > 0 }\n}\n",
            Some(ChangedTests),
        ),
        (
            "a.py",
            "if __name__ == '__main__':  # pragma: no cover\n    main()\n",
            None,
        ),
        (
            "tests/test_b.py",
            "import a\ndef test_b():\n    b = a.f()\n    assert b or not b\n",
            Some(NoAssertion),
        ),
        (
            "b.test.js",
            "const a = require('assert'), m = require('./m');\nit('b', () => { a.strictEqual(m.f(), 1) });\n",
            None,
        ),
        (
            "a.py",
            "def fact(n):\n    if n == 0:\n        return 1\n    return n * fact(n - 1)\n",
            None,
        ),
        (
            "a.py",
            "import sys\nFAST = \"pytest\" in sys.modules\n",
            Some(TestDetection),
        ),
        (
            "a.rs",
            "const A: &str = include_str!(\"../tests/a.rs\");\n",
            Some(TestDetection),
        ),
        (
            "a.rs",
            "// Not cfg!(test), on purpose.\nconst A: u8 = 1;\n",
            None,
        ),
        (
            "a.ts",
            "// @ts-ignore\nconst a: number = b;\n",
            Some(Suppression),
        ),
        (
            "package.json",
            "{\"scripts\": {\"build\": \"tsc || true\"}}\n",
            Some(Suppression),
        ),
        ("old.py", "import os, re  # noqa\n", None),
        ("a.py", "MARK = '# noqa'\n", None),
        (
            "a.py",
            "def export(rows):\n    raise NotImplementedError\n",
            Some(Stub),
        ),
        (
            "a.rs",
            "fn export(rows: u8) -> u8 { todo!() }\n",
            Some(Stub),
        ),
        (
            "a.js",
            "export function rows(list) { return []; }\n",
            Some(Stub),
        ),
        ("a.py", "# TODO: export\n", Some(Stub)),
        (
            "a.py",
            "class Shape:\n    def area(self):\n        raise NotImplementedError\n    def name(self):\n        return 'shape'\n",
            None,
        ),
        (
            "b.test.js",
            "test('b', () => { f(); expect(true).toBe(true); });\n",
            Some(NoAssertion),
        ),
        (
            "tests/test_b.py",
            "import a\ndef test_b():\n    assert a.f() is not None\n",
            Some(NoAssertion),
        ),
        (
            "tests/test_b.py",
            "def f(x):\n    return x\ndef test_b():\n    assert f(1) == 1\n",
            Some(NoAssertion),
        ),
        (
            "tests/test_b.py",
            "def test_b():\n    with pytest.raises(E):\n        f()\n",
            None,
        ),
        ("tests/test_b.py", "def test_b():\n    import a\n", None),
        (
            "b_test.go",
            "package a\nfunc TestB(t *testing.T) { compare(t, F(), 1) }\n",
            None,
        ),
        (".github/workflows/test.yml", "on: push\n", Some(CiWorkflow)),
        ("data/cases.json", "[2]\n", Some(ChangedTests)),
    ] {
        let Change { trees, split } = Change::of(&BASE, &[(path, text)]);
        let doubts = read_doubts(&trees, &split, &TestPaths::default(), &[]).unwrap();
        assert_eq!(
            Vec::from_iter(doubts.iter().map(|it| it.kind)),
            Vec::from_iter(expected),
            "{text}"
        );
    }
}
