use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use waypost_codec::{Body, Header, Patch, Value};

const TRICKY: &str = "([ -~]|[\"'#,\\\\\\[\\] \t\r\n\u{2028}\u{85}\u{feff}é-]){0,12}";

fn value() -> impl Strategy<Value = Value<'static>> {
    prop_oneof![
        TRICKY.prop_map(Value::from),
        prop::collection::vec(TRICKY, 0..4).prop_map(Value::list)
    ]
}

/// A document as a person might type it, with the keys `k0`, `k1` and so on.
fn document() -> impl Strategy<Value = String> {
    let typed = prop::sample::select(vec![
        "",
        " plain # text",
        "   'single'  # note",
        " \"a\\tb\"",
        " [a,  'b'] # note",
        " []",
        "\n    - a\n  # why\n  - \"b\" # note",
        " x\n\n# comment",
    ]);
    (
        prop::collection::vec(typed, 3..6),
        TRICKY,
        any::<[bool; 2]>(),
    )
        .prop_map(|(values, body, [bom, crlf])| {
            let lines = values
                .iter()
                .enumerate()
                .map(|(n, raw)| format!("k{n}:{raw}\n"));
            let header = format!(
                "{}---\n{}---\n",
                if bom { "\u{feff}" } else { "" },
                lines.collect::<String>()
            );
            header.replace('\n', if crlf { "\r\n" } else { "\n" }) + &body
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn writing_back_what_was_read_changes_no_byte(text in document()) {
        let entries = Header::parse(&text)?.into_entries();
        let patch = entries.into_iter().fold(Patch::new(), |patch, e| patch.set(e.key, e.value));
        prop_assert_eq!(&patch.apply(&text)?, &text);
    }

    #[test]
    fn setting_a_key_changes_no_other_line(text in document(), value in value()) {
        let old = Header::parse(&text)?.entry("k1").unwrap().span.clone();
        let patched = Patch::new().set("k1", value.clone()).apply(&text)?;
        prop_assert!(patched.starts_with(&text[..old.start]) && patched.ends_with(&text[old.end..]));
        prop_assert!(patched.matches("# why").count() >= text.matches("# why").count());
        let (before, after) = (Header::parse(&text)?, Header::parse(&patched)?);
        prop_assert_eq!(after.get("k1"), Some(&value));
        prop_assert_eq!(after.entries().len(), before.entries().len());
    }

    #[test]
    fn what_is_written_reads_back_equal(value in value(), inner in TRICKY) {
        let leaf = Value::Map(vec![("a".into(), inner.clone().into()), ("b".into(), "x".into())]);
        let map = Value::Map(vec![("s".into(), inner.into()), ("leaf".into(), leaf)]);
        let patch = Patch::new().set("k", value.clone()).set("m", map.clone());
        let text = patch.apply_nested("body", &["m"])?;
        let header = Header::parse_nested(&text, &["m"])?;
        prop_assert_eq!((header.get("k"), header.get("m")), (Some(&value), Some(&map)));
        prop_assert_eq!(header.body().source(), "body");
    }

    #[test]
    fn no_text_panics(text in "(---\n)?(k:|[ a#`~>{}:,\"'\\[\\]\\\\é\r\n-]|```|\n---\n){0,40}") {
        let _ = Patch::new().set("a", "b").remove("k").apply_nested(&text, &["k"]);
        let body = Body::of(&text);
        prop_assert_eq!(body.lines().map(|line| &text[line.span]).collect::<String>(), body.source());
    }
}

#[test]
fn a_changed_key_keeps_its_comment_and_its_style() {
    let text = "---\na: 'x'  # why\nb: [x] # list\nc:\n    - 'x' # kept\n    - y\nd: gone\n---\n";
    let patch = Patch::new()
        .set("e", "1")
        .set("a", "y")
        .set("b", Value::list(["x", "y"]));
    let patched = patch
        .set("c", Value::list(["x", "z"]))
        .remove("d")
        .apply(text)
        .unwrap();
    let expected =
        "---\na: \"y\"  # why\nb: [x, y] # list\nc:\n    - 'x' # kept\n  - z\ne: \"1\"\n---\n";
    assert_eq!(patched, expected);
}

#[test]
fn a_value_cannot_forge_a_key_or_a_map() {
    let text = Patch::new()
        .set("a", "x\nkeep: share\u{2028}")
        .apply("")
        .unwrap();
    assert_eq!(text, "---\na: \"x\\nkeep: share\\u2028\"\n---\n");
    assert!(Patch::new().set("a: b\nc", "x").apply("").is_err());
    assert!(
        Patch::new()
            .set("a", Value::Map(vec![("b".into(), "c".into())]))
            .apply("")
            .is_err()
    );
}
