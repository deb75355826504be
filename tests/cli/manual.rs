//! The manual is true: its first commands work, and the crates depend as the map says.

use std::collections::BTreeSet;

use camino::Utf8Path;

use crate::sandbox::Sandbox;

fn read(path: &str) -> String {
    fs_err::read_to_string(Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// A page's fenced blocks, each with its language.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
}

#[test]
fn the_readmes_step_is_that_of_the_first_plan_and_its_command_works() {
    let readme = read("README.md");
    let block = |language| blocks(&readme).find(|it| it.0 == language).unwrap().1;
    assert!(read("docs/getting-started.md").contains(block("markdown")));
    let words = block("sh")
        .lines()
        .next()
        .unwrap()
        .strip_prefix("cargo run -- ");
    Sandbox::new().waypost(words.unwrap()).exits(0);
}

#[test]
fn the_first_plan_goes_as_the_manual_says() {
    let sandbox =
        Sandbox::repository(&[("package.json", r#"{"scripts": {"test": "node --test"}}"#)]);
    sandbox.stand_in("npm", "true");
    sandbox.stand_in("claude", r#"echo 'echo "Hello, $1!"' > greet.sh; echo '{"type":"result","is_error":false,"result":"Done."}'"#);
    let mut statuses = Vec::new();
    for (language, block) in blocks(&read("docs/getting-started.md")) {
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
        statuses.extend(
            block
                .lines()
                .filter_map(|line| line.strip_prefix("waypost "))
                .map(|words| sandbox.waypost(words).status.unwrap()),
        );
    }
    assert_eq!(statuses, [0, 0, 3, 0, 0, 0, 0]);
    assert_eq!(
        sandbox.waypost("status --json").json()["steps"][0]["grade"],
        "proven"
    );
    assert_eq!(
        sandbox.git("log --format=%s"),
        "s01: Greet a person by name\nStart"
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
