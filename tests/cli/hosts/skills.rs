use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use waypost_core::text::sha256;

use crate::sandbox::Sandbox;

pub(super) const NAMES: [&str; 3] = ["waypost-projects", "waypost-foreman", "waypost-run"];
const INSTALL: &str = "skill install --host claude";
const FIRST: &str = ".claude/skills/waypost-projects/SKILL.md";
const LAST: &str = ".claude/skills/waypost-run/SKILL.md";

fn written_by(version: &str) -> String {
    let hash = sha256("Other words\n");
    format!("Other words\n<!-- Written by waypost {version}, sha256:{hash} -->\n")
}

#[test]
fn skills_go_where_each_host_looks() {
    let sandbox = Sandbox::new();
    for (options, folder) in [
        ("--host claude", ".claude"),
        ("--host codex", ".agents"),
        ("--host Claude --user", "../home/.claude"),
        ("--host codex --user", "../home/.agents"),
        ("--plugin kit", "kit"),
    ] {
        let install = format!("skill install {options}");
        sandbox.waypost(&install).exits(0).says("Wrote");
        for name in NAMES {
            let skill = sandbox.read(&format!("{folder}/skills/{name}/SKILL.md"));
            assert!(skill.starts_with(&format!("---\nname: {name}\ndescription: ")));
            let about = skill.lines().nth(2).unwrap();
            assert_eq!(about.matches(": ").count(), 1, "not plain YAML: {about}");
        }
        let again = sandbox.waypost(&format!("{install} --json")).json();
        let mut files = again["files"].as_array().unwrap().iter();
        assert!(files.all(|file| file["action"] == "unchanged"), "{again}");
    }
    for options in ["", "--host codex --plugin kit", "--user --plugin kit"] {
        let install = format!("skill install {options}");
        sandbox.waypost(&install).exits(2);
    }
}

#[test]
fn an_edited_skill_stops_the_whole_install_unless_forced() {
    let sandbox = Sandbox::new();
    let old = written_by("0.0.1");
    let edits = [old.replace("Other", "My"), old + "Mine\n", "Mine".into()];
    for edited in edits {
        sandbox.write(LAST, &edited);
        sandbox.waypost(INSTALL).exits(1).says(LAST).says("--force");
        assert_eq!(sandbox.read(LAST), edited);
        assert!(!sandbox.path(FIRST).exists());
    }
    let forced = sandbox.waypost(&format!("{INSTALL} --force"));
    forced.exits(0).says(&format!("Overwrote {LAST}"));
    assert!(sandbox.read(LAST).contains("/goal"));
}

#[test]
fn an_unedited_skill_is_updated_but_never_downgraded() {
    let sandbox = Sandbox::new();
    let old = written_by("0.0.10");
    for saved in [format!("\u{feff}{}", old.replace('\n', "\r\n")), old] {
        sandbox.write(LAST, saved);
        let ran = sandbox.waypost(INSTALL);
        ran.exits(0).says(&format!("Updated {LAST}"));
    }
    sandbox.write(LAST, written_by("99.0.0"));
    sandbox.waypost(INSTALL).exits(1).says("a newer waypost");
    assert_eq!(sandbox.read(LAST), written_by("99.0.0"));
}

#[test]
fn a_write_that_fails_takes_back_those_before_it() {
    let sandbox = Sandbox::new();
    sandbox.write(FIRST, written_by("0.0.1"));
    symlink("absent", sandbox.path(".claude/skills/waypost-run")).unwrap();
    sandbox.waypost(INSTALL).exits(1).says(LAST);
    assert_eq!(sandbox.read(FIRST), written_by("0.0.1"));
    assert!(!sandbox.path(".claude/skills/waypost-foreman").exists());
}

#[test]
fn a_plugin_has_a_catalog_and_a_manifest_that_follows_the_version() {
    const MANIFEST: &str = "kit/.claude-plugin/plugin.json";
    let sandbox = Sandbox::new();
    let install = || sandbox.waypost("skill install --plugin kit");
    let json = |path| serde_json::from_str::<Value>(&sandbox.read(path)).unwrap();
    install().exits(0);
    let (mut manifest, catalog) = (json(MANIFEST), json("kit/.claude-plugin/marketplace.json"));
    assert_eq!(catalog["plugins"][0]["name"], manifest["name"]);
    assert_eq!(catalog["plugins"][0]["source"], "./");

    manifest["version"] = json!("0.0.1");
    sandbox.write(MANIFEST, manifest.to_string());
    install().exits(0);
    assert_eq!(json(MANIFEST)["version"], env!("CARGO_PKG_VERSION"));
    manifest["name"] = json!("mine");
    sandbox.write(MANIFEST, manifest.to_string());
    install().exits(1).says("has been edited");
}

#[test]
fn the_examples_in_the_skills_are_accepted() {
    let sandbox = Sandbox::repository(&[]);
    sandbox.waypost(INSTALL).exits(0);
    let example = |name: &str, language: &str| {
        let skill = sandbox.read(&format!(".claude/skills/{name}/SKILL.md"));
        let (_, rest) = skill.split_once(&format!("```{language}\n")).unwrap();
        rest.split_once("```").unwrap().0.to_owned()
    };
    let steps = example("waypost-projects", "markdown");
    sandbox.write("projects/shed/PROJECT.md", "---\nowner: ada\n---\n");
    sandbox.write("projects/shed/PLAN.md", format!("## Steps\n{steps}"));
    sandbox.waypost("plan lint").exits(0);
    sandbox.write("run/ROADMAP.md", example("waypost-run", "markdown"));
    sandbox.waypost("run compile run").exits(0);
    sandbox.waypost("run handoff run").exits(0).says("/goal");
    sandbox.waypost("foreman init --agent true").exits(0);
    sandbox.write(".supervisor/goals.json", example("waypost-foreman", "json"));
    sandbox.waypost("foreman status").exits(0).says("G1");
}
