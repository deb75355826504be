//! Whatever passes is rendered to HTML, where every reference must be to the bundle.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::broken;

fn pick(choices: &'static [&'static str]) -> impl Strategy<Value = &'static str> {
    prop::sample::select(choices)
}

/// A reference, with noise wherever a reader might tolerate it.
fn reference() -> impl Strategy<Value = String> {
    let noise = || prop_oneof![5 => Just(""), 1 => pick(&[" ", "\n", "\n> ", "\t", "\r", "\\", "`", "|", "<", ">", "(", ")", "]", "\u{c}", "\u{a0}", "\0", "\""])];
    let form = pick(&[
        "[a](@)",
        "![a](@ 't')",
        "[a](<@>)",
        "[a]\n\n[a]: @\n",
        "[![b](@)](ok.md)",
        "<@>",
        "<img src=@>",
        "[^n]\n\n[^n]: [a](@)",
    ]);
    let target = prop_oneof![
        2 => pick(&["ok.md", "#top", "./ok.md#x"]),
        1 => pick(&["secret.md", "ok.md/../secret.md", "ok.md&#47;x", "%73ecret.md", "//x.test", "http://x.test", "a@x.test", "file:///x"]),
    ];
    (form, noise(), target, noise(), noise()).prop_map(|(form, before, target, after, end)| {
        form.replace('@', &[before, target, after].concat()) + end
    })
}

fn markdown() -> impl Strategy<Value = String> {
    let container = pick(&[
        "",
        "",
        " ",
        "\n\n",
        "\n> ",
        "\n- ",
        "\n```\n",
        "`",
        "\n| a |\n|-|\n| ",
        "\n# ",
        "\\",
    ]);
    prop::collection::vec((container, reference()), 1..4).prop_map(|parts| {
        parts
            .into_iter()
            .map(|(start, reference)| start.to_owned() + &reference)
            .collect()
    })
}

#[test]
fn no_reference_outside_the_bundle_ever_passes() {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(4),
        ..Config::default()
    });
    let mut options = comrak::Options::default();
    (options.extension.table, options.extension.footnotes) = (true, true);
    let (bodies, mut links_passed) = (markdown(), 0);
    for _ in 0..4_000 {
        let body = bodies.new_tree(&mut runner).unwrap().current();
        if !broken("", &body, false).is_empty() {
            continue;
        }
        let html = comrak::markdown_to_html(&body, &options);
        assert!(!html.contains("raw HTML omitted"), "{body:?}");
        for attribute in html
            .split("href=\"")
            .skip(1)
            .chain(html.split("src=\"").skip(1))
        {
            let path = attribute.split(['"', '#']).next().unwrap();
            assert!(
                ["", "ok.md", "./ok.md"].contains(&path),
                "{body:?} renders as {html}"
            );
            links_passed += 1;
        }
    }
    assert!(
        links_passed > 200,
        "only {links_passed} links passed, which proves little"
    );
}
