//! The manual is true: the README's commands work, and the crates depend as the map says.

use std::collections::BTreeSet;

use camino::Utf8Path;

use crate::sandbox::Sandbox;

fn read(path: &str) -> String {
    fs_err::read_to_string(Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The README's fenced blocks, each with its language.
fn blocks(readme: &str) -> impl Iterator<Item = (&str, &str)> {
    readme
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
}

#[test]
fn the_readmes_commands_work_as_it_says() {
    let sandbox =
        Sandbox::repository(&[("package.json", r#"{"scripts": {"test": "node --test"}}"#)]);
    sandbox.stand_in("npm", r#"[ -z "$3" ] || test -f src/export.js"#);
    sandbox.stand_in("claude", r#"mkdir -p src; echo code > src/export.js; echo '{"type":"result","is_error":false,"result":"Done."}'"#);
    let mut statuses = Vec::new();
    for (language, block) in blocks(&read("README.md")) {
        if language == "markdown" {
            let project = sandbox
                .path("projects")
                .read_dir_utf8()
                .unwrap()
                .next()
                .unwrap()
                .unwrap();
            let path = project.path().join("PLAN.md");
            let plan = sandbox.read(path.as_str());
            let steps = plan.find("### s01").unwrap()..plan.find("## Scenarios").unwrap();
            sandbox.write(path.as_str(), plan.replace(&plan[steps], block));
            continue;
        }
        let words = |line: &'_ str| {
            Some(
                line.strip_prefix("waypost ")
                    .or(line.strip_prefix("cargo run --release -- "))?
                    .to_owned(),
            )
        };
        statuses.extend(
            block
                .lines()
                .filter_map(words)
                .map(|words| sandbox.waypost(&words).status.unwrap()),
        );
    }
    assert_eq!(statuses, [0, 0, 0, 3, 0, 0, 0]);
    assert_eq!(
        sandbox.git("log --format=%s"),
        "s01: Export invoices as CSV\nStart"
    );
}

#[test]
fn each_crate_uses_just_the_crates_that_the_map_says() {
    let map = read("docs/architecture.md");
    let folders = Utf8Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("crates")
        .read_dir_utf8()
        .unwrap();
    for name in folders
        .map(|entry| entry.unwrap().file_name().to_owned())
        .filter(|name| name != "cli")
    {
        let row = map
            .lines()
            .find(|row| row.starts_with(&format!("| `waypost-{name}` |")))
            .unwrap();
        let drawn: BTreeSet<_> = row
            .split('|')
            .nth(3)
            .unwrap()
            .split([',', ' '])
            .filter(|word| !word.is_empty())
            .collect();
        let manifest = read(&format!("crates/{name}/Cargo.toml"));
        let lines = manifest
            .lines()
            .take_while(|line| *line != "[dev-dependencies]");
        let used: BTreeSet<_> = lines
            .filter_map(|line| line.strip_prefix("waypost-")?.split(['.', ' ']).next())
            .collect();
        assert_eq!(used, drawn, "waypost-{name}");
    }
}
