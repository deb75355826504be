use serde_json::json;
use waypost_codec::Header;

fn parsed(lines: &str) -> serde_json::Value {
    let text = format!("---\n{lines}\n---\n");
    json!(Header::parse_nested(&text, &["layout"]).unwrap())
}

#[test]
fn values_are_strings_and_lists_of_strings() {
    for (raw, value) in [
        ("12", json!("12")),
        ("", json!("")),
        ("Learn C# # soon", json!("Learn C# # soon")),
        ("\"Paint it\"  # soon", json!("Paint it")),
        ("# soon", json!("# soon")),
        ("Step 1: sand", json!("Step 1: sand")),
        (r#""D:\work\new""#, json!(r"D:\work\new")),
        (r#""tail\\" # c"#, json!(r"tail\")),
        (r#""\ud800\n""#, json!(r"\ud800\n")),
        ("'it''s'", json!("it''s")),
        ("\"half", json!("\"half")),
        ("\"", json!("\"")),
        ("{a: b}", json!("{a: b}")),
        ("[]", json!([])),
        (r#"[x, "y, z]", , ""] # c"#, json!(["x", "y, z]"])),
        ("[it's, x]", json!(["it's, x"])),
        (
            "\n  - a\n\n# c\n     - 'b' # c\n  - ",
            json!(["a", "b", ""]),
        ),
    ] {
        assert_eq!(parsed(&format!("k: {raw}"))["k"], value, "{raw}");
    }
}

#[test]
fn a_permitted_key_holds_maps() {
    let lines = "layout:\n  mode: [a]\n  # c\n  slots:\n    left: { s: one, l: \"a, b\", s: two }\n\n  e: {}\nk: v";
    let layout = json!({"mode": "[a]", "slots": {"left": {"s": "two", "l": "a, b"}}, "e": {}});
    assert_eq!(parsed(lines), json!({"layout": layout, "k": "v"}));
}

#[test]
fn a_syntax_error_names_its_line_and_cause() {
    let deep: String = (1..40).map(|n| format!("\n{:n$}a:", "")).collect();
    let many: String = (0..1001).map(|n| format!("k{n}: v\n")).collect();
    for (lines, line, cause) in [
        ("Owner: x", 2, "not `key: value`"),
        ("goal:x", 2, "not `key: value`"),
        ("k:\n- item", 3, "not indented"),
        ("k:\n\n  - item", 4, "no key above"),
        ("k:\n  a: b", 3, "indented"),
        ("k: 1\nk: 2", 3, "twice"),
        ("owner: [Ada](ada.md)", 2, "does not close"),
        ("<<<<<<< HEAD", 2, "merge-conflict"),
        ("layout:\n  a: b\n   c: d", 4, "indented more"),
        ("layout:\n  a: b\n  a: d", 4, "twice"),
        (&format!("layout:{deep}"), 35, "32 deep"),
        (&many, 1002, "1000 keys"),
    ] {
        let text = format!("---\n{lines}\n---\n");
        let problem = Header::parse_nested(&text, &["layout"]).unwrap_err();
        assert_eq!(problem.line(), Some(line), "{lines}");
        assert!(problem.message().contains(cause), "{problem}");
    }
}

#[test]
fn only_three_dashes_in_the_first_column_make_a_header() {
    assert_eq!(
        Header::parse("--- \nk: v\n---\t\n").unwrap().text("k"),
        Some("v")
    );
    assert!(!Header::parse(" ---\nk: v\n---\n").unwrap().is_present());
    assert!(Header::parse("---\n---").unwrap().is_present());
    assert!(Header::parse("---\nk: v\n...\n").is_err());
    let header = Header::parse("\u{feff}---\r\nk: v\r\n---\r\na\r\n---\r\n").unwrap();
    assert_eq!(header.text("k"), Some("v"));
    assert_eq!(header.body().text(), "a\n---\n");
}
