use waypost_codec::Body;

fn fenced(text: &str) -> Vec<usize> {
    let body = Body::of(text);
    body.lines()
        .filter(|line| line.fenced)
        .map(|line| line.number)
        .collect()
}

#[test]
fn header_comments_and_code_are_never_headings() {
    let text = "---\n# no\n---\n```\n# no\n## A\n```\n# Yes\n## a \n\none\n### b\ntwo\n\n## B\n";
    for text in [
        text.to_owned(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ] {
        let body = Body::of(&text);
        assert_eq!(body.title(), Some("Yes"));
        let section = body.section("A").unwrap();
        assert_eq!(
            (section.heading.line, &*section.text()),
            (9, "one\n### b\ntwo")
        );
        assert_eq!(body.section("b").unwrap().text(), "");
    }
}

#[test]
fn a_section_name_may_hold_any_space() {
    let body = Body::of("## Next\n## Next action now\n## NEXT\u{a0}action\nGo");
    assert_eq!(body.section("Next action").unwrap().text(), "Go");
}

#[test]
fn fences_follow_commonmark() {
    assert_eq!(fenced("````\n```\n# x\n````\nout"), [1, 2, 3, 4]);
    assert_eq!(fenced("~~~\n\n```\n\n~~~\n"), [1, 2, 3, 4, 5]);
    assert_eq!(fenced("- a\n  ```\n  x\n# out\n"), [2, 3]);
    assert_eq!(fenced("a\rb ```x```\n\n    ```\n```\n# a\n# b"), [4, 5, 6]);
    let long = format!("# t\n```\n{}```\n# out\n```\n```", "# in\n".repeat(50));
    assert_eq!(fenced(&long), (2..=53).chain([55, 56]).collect::<Vec<_>>());
}

#[test]
fn fences_are_found_across_long_stretches_and_long_lines() {
    let (prose, code) = (
        format!("{}\n", "é".repeat(999)).repeat(40),
        "  code\n".repeat(40_000),
    );
    let text = format!("{prose}```\n{code}```\n{prose}");
    assert_eq!(fenced(&text), (41..=40_042).collect::<Vec<_>>());
}
