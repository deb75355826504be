//! A drive that waypost 0.1.0 was killed in the middle of is resumed.
//!
//! `tests/formats/drive-1/` holds the repository and its linked worktrees as that version left
//! them, with `permissions: ask` and one step in each of these states:
//!
//! | Step | State |
//! |---|---|
//! | `landed` | Passed |
//! | `editing` | In its agent's turn, with a commit and an edited, a new, a staged and an ignored file |
//! | `reviewed` | Pull request 2 waits for a person's review |
//! | `asking` | It asked a question, and the answer is in the inbox |
//! | `merging` | In the turn that repairs a conflict: the merge is open and the index is unmerged |
//! | `checking` | In a check, which has edited `README.md` and left `check.out` |
//!
//! The `integration` worktree is idle. In the sample, `dot-` stands for a name's leading dot, and
//! `SANDBOX_TOP` and `ROOT_HASH` for what depends on the place. git's objects are in one pack.
//! The files that `git init` makes, and `report.html`, are left out.

use camino::Utf8Path;
use serde_json::json;

use super::{drive, landings, statuses};
use crate::foreman::yard::{Yard, assert_holds};
use crate::sandbox::Sandbox;

const STEPS: [&str; 6] = [
    "landed", "editing", "reviewed", "asking", "merging", "checking",
];

/// It redoes nothing that was done before the kill, so what is lost stays lost.
const AGENT: &str = r#"case $WAYPOST_GOAL in
editing) cat build/cache.txt > "$TOP/ignored-file" || true ;;
asking) echo asking > src/asking.txt ;;
merging) grep -q 'from Ada' src/shared.txt && grep -q 'from the agent' src/shared.txt &&
    echo 'from both' > src/shared.txt ;;
esac"#;

/// Copies a sample's repository and working copies to their places. A file `EMPTY` stands for none.
pub(super) fn lay_out(yard: &Yard, sample: &Utf8Path) {
    let hash = &waypost_core::text::sha256(yard.root.as_str())[..12];
    let filled = |text: &str| {
        text.replace("ROOT_HASH", hash)
            .replace("SANDBOX_TOP", yard.top.as_str())
    };
    let worktrees = yard.top.join("home/.local/state/waypost/worktrees");
    let mut pending = vec![
        (sample.join("work"), yard.root.clone()),
        (sample.join("worktrees"), worktrees),
    ];
    while let Some((from, to)) = pending.pop() {
        if from.is_dir() {
            for entry in from.read_dir_utf8().unwrap().map(Result::unwrap) {
                let name = filled(entry.file_name()).replace("dot-", ".");
                pending.push((entry.into_path(), to.join(name)));
            }
        } else if from.ends_with("EMPTY") {
            fs_err::create_dir_all(to.parent().unwrap()).unwrap();
        } else {
            let bytes = fs_err::read(from).unwrap();
            let text = str::from_utf8(&bytes).ok().map(filled);
            yard.write(to.as_str(), text.map_or(bytes, String::into_bytes));
        }
    }
}

fn restored() -> Yard {
    let sample = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/drive-1");
    let yard = Yard(Sandbox::new());
    yard.git("init --quiet");
    let pack = std::fs::File::open(sample.join("objects.pack")).unwrap();
    yard.run(yard.command("git").arg("unpack-objects").stdin(pack))
        .exits(0);

    lay_out(&yard, &sample);
    yard.agent("agent", AGENT);
    yard.stand_in("slow-check", "true");
    yard
}

/// Drives to the end, and approves each pull request that waits for a review.
fn finish(yard: &Yard) {
    for _ in STEPS {
        let ran = drive(yard, "");
        if ran.status != Some(3) {
            ran.exits(0).says("6 of 6 steps done");
            return;
        }
        let status = yard.foreman("status --json").exits(0).json();
        let goals = status["goals"].as_array().unwrap().iter();
        for command in goals.filter_map(|goal| goal["next"].as_str()) {
            assert!(command.contains(" approve"), "{ran}");
            yard.waypost(command.trim_start_matches("waypost "))
                .exits(0);
        }
    }
    panic!("the drive still waits:\n{}", drive(yard, ""));
}

#[track_caller]
fn assert_all_work_landed_once(yard: &Yard) {
    assert_eq!(STEPS.map(|id| landings(yard, id)), [1; 6]);
    assert_eq!(
        statuses(yard),
        STEPS.map(|id| format!("{id} done")).join(", ")
    );
    assert_eq!(
        yard.git("grep -e '' main -- . :!projects :!.supervisor :!.gitignore"),
        "main:README.md:A calculator
main:src/asking.txt:asking
main:src/checking.txt:checking
main:src/committed.txt:committed
main:src/editing.txt:editing
main:src/landed.txt:landed
main:src/merging.txt:merging
main:src/repair.txt:begun
main:src/reviewed.txt:reviewed
main:src/shared.txt:from both
main:src/staged.txt:staged
main:src/tracked.txt:start
main:src/tracked.txt:edited"
    );
}

#[test]
fn a_killed_drive_of_format_1_opens_whole() {
    let yard = restored();
    let seen = STEPS.map(|id| {
        let goal = yard.goal(id);
        json!([id, goal["status"], goal["attempts"], goal["pr"]])
    });
    let expected = json!([
        ["landed", "passed", 1, 1],
        ["editing", "implementing", 0, null],
        ["reviewed", "in_review", 1, 2],
        ["asking", "implementing", 1, null],
        ["merging", "implementing", 1, 3],
        ["checking", "verifying", 1, null]
    ]);
    assert_eq!(json!(seen), expected);
}

#[test]
fn a_killed_drive_of_format_1_lands_all_its_work_once_and_leaves_no_worktree() {
    let yard = restored();
    finish(&yard);

    assert_all_work_landed_once(&yard);
    assert_eq!(yard.read("../ignored-file"), "ignored\n");
    assert_eq!(yard.git("status --porcelain -- :!projects"), "");
    assert_eq!(yard.git("branch --format=%(refname:short)"), "main");
    // Whatever kind of working copy finishes the work, the user is left with none of the old ones.
    let worktrees = yard.git("worktree list");
    assert_eq!(worktrees.lines().count(), 1, "{worktrees}");
}

#[test]
fn a_killed_drive_of_format_1_lands_all_its_work_after_the_repository_is_renamed() {
    let mut yard = restored();
    let renamed = yard.top.join("renamed");
    fs_err::rename(&yard.root, &renamed).unwrap();
    yard.0.root = renamed;
    finish(&yard);

    assert_all_work_landed_once(&yard);
}

#[test]
fn a_killed_drive_of_format_1_keeps_its_answer_its_pull_requests_and_its_finished_turns() {
    let yard = restored();
    drive(&yard, "").exits(3).says("ada: review reviewed");
    assert_holds(&yard.prompt("asking", 2), &["Use the test key"]);
    assert_eq!(landings(&yard, "reviewed"), 0, "nobody has approved it");

    finish(&yard);

    assert_eq!(yard.goal("reviewed")["pr"], 2);
    assert_eq!(yard.goal("merging")["pr"], 3);
    let turns = yard.turns();
    let mut turns: Vec<_> = turns.split(' ').collect();
    turns.sort_unstable();
    assert_eq!(turns, ["asking", "editing", "merging"]);
}
