use super::*;

/// The status of the one step, and the fields of its evidence item if it has one.
type Version = (&'static str, Option<&'static str>);

const OWN: Option<&str> = Some(r#","commit":"own""#);
const FOUND: Option<&str> = Some(r#","found":"true""#);
const SET_BACK: Option<&str> = Some(r#","superseded":"true""#);
const AGAIN: Option<&str> = Some(r#","round":"1""#);

fn plan((status, _): &Version) -> String {
    format!("## Steps\n### s1 Work\n- actor: agent\n- status: {status}\n")
}

fn state((_, item): &Version) -> String {
    let item = item.map(|more| format!(r#"{{"by":"waypost","source":"evidence/s1.md"{more}}}"#));
    format!(
        "---\nevidence: '[{}]'\n---\n# State\n",
        item.unwrap_or_default()
    )
}

#[test]
fn a_persons_word_beats_a_result_and_a_later_round_beats_an_earlier_one() {
    let (todo, done) = (("todo", None), ("done", OWN));
    for (base, one, other, expected) in [
        (todo, ("doing", None), done, done),
        (todo, ("blocked: red (drive)", None), done, done),
        (todo, ("done", FOUND), done, done),
        (todo, ("blocked: wait", None), done, ("blocked: wait", OWN)),
        (todo, ("todo", OWN), ("done", FOUND), ("todo", OWN)),
        (todo, ("doing", SET_BACK), done, ("doing", SET_BACK)),
        (todo, ("done", AGAIN), done, ("done", AGAIN)),
        (
            ("todo", OWN),
            ("doing", SET_BACK),
            ("done", AGAIN),
            ("done", AGAIN),
        ),
        (
            done,
            ("blocked: undone", OWN),
            ("done", AGAIN),
            ("done", AGAIN),
        ),
        (
            done,
            ("blocked: wait", OWN),
            ("done", AGAIN),
            ("blocked: wait", AGAIN),
        ),
        (
            done,
            ("blocked: undone", AGAIN),
            ("done", AGAIN),
            ("blocked: undone", AGAIN),
        ),
        // A retry that was asked for meanwhile must not have it done twice.
        (("blocked: red (drive)", None), todo, done, done),
    ] {
        for (ours, theirs) in [(one, other), (other, one)] {
            let versions = Versions { base, ours, theirs };
            let (plans, states) = (versions.map(plan), versions.map(state));
            let results = Results::of(&plans, &states).unwrap();
            let merged = replay(plans.map(String::as_str), &|id| results.status_of(id));
            assert_eq!(merged.unwrap(), plan(&expected), "{versions:?}");
            let items = |text: &str| Reading::parse(STATE.into(), text).unwrap().evidence;
            let merged = results.state(&states).unwrap();
            assert_eq!(items(&merged), items(&state(&expected)), "{versions:?}");
        }
    }
}

#[test]
fn both_peoples_notes_in_the_state_stay_beside_both_drives_items() {
    let text = |item: &str, action: &str, threads: &str| {
        let item = format!(r#"{{"by":"waypost","source":"evidence/{item}.md"}}"#);
        format!(
            "---\nevidence: '[{item}]'\n---\n## Next action\n\n{action}\n\n## Threads\n\n- one\n{threads}"
        )
    };
    let states = Versions {
        base: "## Next action\n\nDrive\n\n## Threads\n\n- one\n".to_owned(),
        ours: text("a", "Do b", "- ours\n"),
        theirs: text("b", "Do a", "- theirs\n"),
    };
    let results = Results::of(&states.map(|_| String::new()), &states).unwrap();
    let merged = results.state(&states).unwrap();
    for piece in [
        "evidence/a.md",
        "evidence/b.md",
        "Do a\n",
        "- one\n- theirs\n- ours\n",
    ] {
        assert!(merged.contains(piece), "no `{piece}` in {merged}");
    }
}

#[test]
fn an_approval_holds_only_for_the_plan_that_it_was_given_on() {
    let today = Date::from_epoch_day(20_000);
    for kind in ["gate", "work", "milestone\n- verify: true"] {
        let base = format!(
            "## Steps\n### s1 Work\n- actor: agent\n- status: done\n\n### g1 Look\n- kind: {kind}\n- actor: ada\n- after: s1\n\n### s2 More\n- actor: agent\n- after: g1\n"
        );
        let approved = base.replace("after: s1\n", "after: s1\n- status: done\n");
        let after_fix = |more: &str| {
            base.replace("after: s1", "after: s1, fix").replace(
                "### g1",
                &format!("### fix It\n- actor: agent\n{more}\n### g1"),
            )
        };
        for (other, unseen) in [
            (after_fix(""), Some("fix")),
            (after_fix("- status: done\n"), Some("fix")),
            (after_fix("- status: skipped\n"), None),
            (base.replace("done", "todo"), Some("s1")),
            (base.replace("done", "blocked: undone"), Some("s1")),
            (base.replace("Look", "Look twice"), Some("the edit to g1")),
            (base.replace("More", "Other work"), None),
            (approved.clone(), None),
        ] {
            for (ours, theirs) in [(&approved, &other), (&other, &approved)] {
                let replayed = |ours: &String| {
                    let texts = Versions {
                        base: &base,
                        ours,
                        theirs,
                    };
                    let texts = texts.map(|it| (*it).clone());
                    let results = Results::of(&texts, &texts.map(|_| String::new())).unwrap();
                    results.plan(&texts, today).unwrap()
                };
                let merged = replayed(ours);
                let is_open = Plan::parse(&merged).step("g1").unwrap().is_open();
                assert_eq!(is_open, unseen.is_some(), "{merged}");
                let notice = unseen.map(|it| {
                    format!("g1 is open again, because its approval did not cover {it}.")
                });
                assert_eq!(approvals::notices(ours, &merged), Vec::from_iter(notice));
                assert_eq!(replayed(&merged), merged);
            }
        }
    }
}
