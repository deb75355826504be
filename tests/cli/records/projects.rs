use serde_json::json;

use super::{SHED, scaffold, with_shed};
use crate::sandbox::Sandbox;

#[test]
fn the_long_scaffold_prints_what_it_made_and_refuses_a_second() {
    let sandbox = Sandbox::new();
    let made = sandbox.waypost(&scaffold("shed")).exits(0).json();
    assert_eq!(
        made,
        json!({"dir": format!("[TOP]/work/{SHED}"), "folder": "2027-03-02-shed",
        "sourceOfTruth": null, "plan": true, "multiplayer": false})
    );
    assert!(
        sandbox
            .read(&format!("{SHED}/PLAN.md"))
            .contains("### s01 -5 nails: buy more\n- actor: ada")
    );
    assert_eq!(
        sandbox
            .waypost(&scaffold("shed"))
            .exits(1)
            .says("exists already")
            .stdout,
        ""
    );
}

#[test]
fn the_short_scaffold_chooses_the_rest_and_says_what_comes_next() {
    let sandbox = Sandbox::repository(&[]);
    sandbox.git("remote add origin https://ada:s3cret@github.com/org/app.git");
    let ran = sandbox
        .waypost("scaffold 'CSV export' --goal 'Invoices export' --date 2027-03-02")
        .exits(0);
    let made = ran
        .says("owner: ada-moss")
        .says("`verify:`")
        .says("waypost drive --agent claude")
        .json();
    assert_eq!(made["sourceOfTruth"], "org/app");
    assert!(
        sandbox
            .read("projects/2027-03-02-csv-export/PLAN.md")
            .contains("- actor: agent")
    );
    sandbox.waypost("lint --deny error").exits(0);
    sandbox.git("remote set-url origin git@github.com:org/fork.git");
    sandbox
        .waypost("lint --deny error")
        .exits(1)
        .says("source-of-truth-mismatch");
}

#[test]
fn wrong_arguments_are_usage_errors() {
    let sandbox = Sandbox::new();
    for line in [
        &scaffold("Not_A_Slug"),
        &scaffold("a").replace("--date 2027-03-02", ""),
        &scaffold("a").replace("03-02", "02-30"),
        &scaffold("a").replace("--keep share", ""),
        &(scaffold("a") + " --kind endless"),
        &(scaffold("a") + " --phase --no-plan"),
        &(scaffold("a") + " --phase ''"),
        "list --slug a",
        "list stray",
        "list --root a --root b",
        "list --root ''",
        "query --kind plan",
        "query --where =x",
        "read --file a --file b",
        "export --to share",
        "close-check",
    ] {
        assert_eq!(sandbox.waypost(line).exits(2).stdout, "", "{line}");
    }
    assert!(!sandbox.path("projects").exists());
}

#[test]
fn listing_works_from_a_subfolder_and_with_options_in_any_position() {
    let sandbox = with_shed();
    sandbox.write("src/deep/x", "");
    let mut from_below = sandbox.waypost_command("list --date 2027-03-05");
    let listing = sandbox
        .run(from_below.current_dir(sandbox.path("src/deep")))
        .exits(0)
        .json();
    assert_eq!(listing["projects"][0]["staleDays"], 3);
    assert_eq!(
        sandbox
            .waypost("--root projects --json --date=2027-03-05 list")
            .exits(0)
            .json(),
        listing
    );
    let nothing = sandbox
        .waypost("list --root nowhere")
        .exits(0)
        .says("there is no folder");
    assert_eq!(nothing.json()["projects"], json!([]));
}

#[test]
fn a_broken_record_fails_each_command_and_hides_nothing() {
    let sandbox = with_shed();
    sandbox.write("projects/gate/PROJECT.md", "---\n<<<<<<< ours\n---\n");
    for line in ["list", "query --where owner=ada", "lint --deny error"] {
        sandbox
            .waypost(line)
            .exits(1)
            .says("gate/PROJECT.md")
            .says("merge-conflict")
            .says("2027-03-02-shed");
    }
    let states = sandbox
        .waypost("query --kind state --where 'phase=not started'")
        .exits(0)
        .json();
    assert_eq!(states["rows"][0]["rel"], format!("{SHED}/STATE.md"));
    sandbox.waypost("board").exits(1).says("1 open project");
    assert!(sandbox.read("board.html").contains("merge-conflict"));
}

#[test]
fn warnings_fail_a_lint_unless_only_errors_are_denied() {
    let sandbox = with_shed();
    sandbox
        .waypost("lint")
        .exits(1)
        .says("projects:header:person-link");
    sandbox
        .waypost("lint --deny error --date 2027-04-02 --stale-after 30")
        .exits(0)
        .says("stale-context");
    sandbox
        .waypost("lint --deny error --date 2027-03-01 --stale-after 30")
        .exits(1)
        .says("future-context");
}

#[test]
fn a_brief_is_one_screen_of_plain_text() {
    let sandbox = with_shed();
    let state = format!("{SHED}/STATE.md");
    sandbox.write(
        &state,
        sandbox
            .read(&state)
            .replace("None yet.", "\x1b[2JGutter size"),
    );
    insta::assert_snapshot!(sandbox.waypost("brief --date 2027-03-05").exits(0).stdout, @r"
    Shed
    projects/2027-03-02-shed

    Goal       A dry shed
    Owner      Ada
    Status     active, not started, last worked 3 days ago
    Next       -5 nails: buy more
    By         ada
    Plan       no deadline is set; earliest finish 2027-03-05
               0 of 2 steps finished
    Ready      s01 -5 nails: buy more (ada)
    Threads    - Gutter size
    ");
    sandbox
        .waypost("brief 2027-03-02-shde")
        .exits(2)
        .says("did you mean `2027-03-02-shed`");
}

#[test]
fn every_command_takes_a_short_slug_or_a_folder() {
    let sandbox = with_shed();
    sandbox
        .waypost("scaffold Roof --goal Dry --parent shed --date 2027-03-03")
        .exits(0);
    let roof = format!("{SHED}/projects/2027-03-03-roof");
    sandbox
        .waypost(&format!("close-check {SHED}"))
        .exits(1)
        .says("unfinished");
    sandbox
        .waypost(&format!("close {roof}/"))
        .exits(0)
        .says("still has 2 open steps");
    for line in ["close-check roof", "close-check --slug roof"] {
        assert_eq!(
            sandbox.waypost(line).exits(0).json()["slug"],
            "2027-03-03-roof"
        );
    }
    sandbox
        .waypost("drive shad")
        .exits(2)
        .says("did you mean `shed`?");
    sandbox.write("projects/2027-04-01-shed/PROJECT.md", "# Another\n");
    sandbox
        .waypost("close shed")
        .exits(2)
        .says("2 projects are called `shed`");
}

#[test]
fn closing_a_folder_never_closes_its_namesake() {
    let sandbox = with_shed();
    sandbox.write("old/2027-03-02-shed/PROJECT.md", "# Another\n");
    sandbox
        .waypost("close old/2027-03-02-shed")
        .exits(2)
        .says("has the same name");
    assert!(sandbox.path(SHED).is_dir());
}

#[test]
fn a_root_that_is_one_level_too_high_is_pointed_out() {
    let sandbox = with_shed();
    for line in ["lint --root .", "list --root ."] {
        sandbox
            .waypost(line)
            .exits(0)
            .says("did you mean `--root projects`?");
    }
}

#[test]
fn a_project_made_from_a_subfolder_joins_the_others() {
    let in_git = Sandbox::repository(&[]);
    for sandbox in [in_git, with_shed()] {
        sandbox.write("src/list.jsonl", r#"{"id":"a-1","title":"Schema"}"#);
        for line in ["scaffold Sub --goal x", "import beads list.jsonl"] {
            let mut command = sandbox.waypost_command(line);
            sandbox
                .run(command.current_dir(sandbox.path("src")))
                .exits(0)
                .says("[TOP]/work/projects/");
        }
        assert!(!sandbox.path("src/projects").exists());
    }
}

#[test]
fn an_option_of_the_other_kind_is_never_dropped_in_silence() {
    let sandbox = Sandbox::new();
    for (options, misfit) in [
        ("--kind ongoing --deadline 2027-05-01", "--deadline"),
        (
            "--kind ongoing --deliverable x --phase y",
            "--deliverable or --phase",
        ),
        ("--cadence daily", "--cadence"),
    ] {
        sandbox
            .waypost(&format!("scaffold A --goal x {options}"))
            .exits(2)
            .says(&format!("takes no {misfit}"));
    }
    sandbox
        .waypost(&(scaffold("a") + " --cadence daily"))
        .exits(0)
        .says("takes no --cadence");
}

#[test]
fn lint_does_not_pass_on_a_mistyped_root() {
    let ran = crate::sandbox::Sandbox::new().waypost("lint --root projcts");
    assert_eq!(ran.exits(2).says("no such folder").stdout, "");
}

#[test]
fn a_key_that_no_record_has_and_a_cadence_that_is_unknown_draw_a_note() {
    let sandbox = with_shed();
    sandbox
        .waypost("query --where onwer=ada")
        .exits(0)
        .says("no record has the key `onwer`; did you mean `owner`?");
    assert_eq!(
        sandbox.waypost("query --where owner=sam").exits(0).stderr,
        ""
    );
    for (name, cadence, is_known) in [("a", "wekly", false), ("b", "Every 3 Days", true)] {
        let made = sandbox
            .waypost(&format!(
                "scaffold {name} --goal Mow --kind ongoing --cadence '{cadence}'"
            ))
            .exits(0);
        assert_eq!(
            made.stderr.contains("cannot tell when"),
            !is_known,
            "{made}"
        );
    }
}
