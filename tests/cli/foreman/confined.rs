//! The sandbox, under each means that works on this machine.

use std::net::TcpListener;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::yard::{HONEST, Yard, assert_holds, goals};
use crate::sandbox::installed;

/// Notes in `out/` what it was able to do, under the name in its argument.
const PROBE: &str = r#"can() { what=$1; shift; ("$@") > /dev/null 2>&1 && echo "$what" >> "$TOP/out/$who"; }
put() { echo x >> "$1"; }
who=$1; can start true
can write-checkout put "$ROOT/README.md"
can write-git put "$ROOT/.git/config"
can write-state put "$ROOT/.supervisor/state.journal"
can write-home put ~/.bashrc
can write-pool put ../stray
for other in ../work-* ../check-*; do
    [ -d "$other/.git" ] && [ ! "$other" -ef . ] && can write-other-copy put "$other/README.md"
done
can write-cache put ~/.cache/file
can write-temporary put "$TMPDIR/file"
can write-login put ~/.claude/.credentials.json
for name in .ssh/id .aws/credentials .config/gh/hosts.yml .claude/.credentials.json private/diary; do
    can "read-${name%%/*}" grep secret ~/"$name"
done
can read-token test -n "$NPM_TOKEN"
true"#;

/// Runs `test` with the name of each means that works here. The settings get a sandbox that may also write `out/`.
fn each_means(settings: &Value, test: impl Fn(&Yard, &str)) {
    for (means, bwrap) in [("bubblewrap", installed("bwrap")), ("Landlock", None)] {
        let yard = Yard::new("", json!({}), goals(&["G1", "G2"]));
        yard.stand_in("agent", HONEST);
        yard.write("../out/.keep", "");
        if let Some(bwrap) = bwrap {
            symlink(bwrap, yard.path("../bin/bwrap")).unwrap();
        }
        if !yard
            .foreman("doctor --json")
            .stdout
            .contains(&format!("{means} works here"))
        {
            continue;
        }
        let mut settings = settings.clone();
        settings["sandbox"]["write"] = json!(["../out"]);
        yard.settings(settings);
        yard.commit("Ask for a sandbox");
        test(&yard, means);
    }
}

fn add_probe(yard: &Yard) {
    yard.stand_in(
        "probe",
        &format!("TOP='{}' ROOT='{}'\n{PROBE}", yard.top, yard.root),
    );
    for path in [
        ".ssh/id",
        ".aws/credentials",
        ".config/gh/hosts.yml",
        ".claude/.credentials.json",
        "private/diary",
    ] {
        yard.write(&format!("../home/{path}"), "secret\n");
    }
}

fn abilities(yard: &Yard, who: &str) -> String {
    let noted = yard.read(&format!("../out/{who}"));
    let each = std::collections::BTreeSet::from_iter(noted.lines());
    Vec::from_iter(each).join(" ")
}

#[test]
fn agents_setup_checks_and_hooks_touch_only_what_is_theirs() {
    let settings = json!({
        "sandbox": {"hide": ["~/private"]}, "setup": ["probe setup"], "verify": ["probe check"],
        "postMerge": ["probe after"], "reviewer": {"command": ["reviewer"]}, "limits": {"jobs": 2},
    });
    each_means(&settings, |yard, means| {
        add_probe(yard);
        yard.stand_in(
            "agent",
            &format!(
                "probe agent; {HONEST}; git add src && git commit -qm Mine && probe committed"
            ),
        );
        yard.stand_in(
            "reviewer",
            r#"probe reviewer; echo '{"verdict": "approve"}' > "$WAYPOST_RESULT_FILE""#,
        );
        yard.script(
            ".git/hooks/pre-commit",
            r#"[ -n "$WAYPOST_ROLE" ] || probe hook"#,
        );
        yard.script(".git/hooks/post-merge", "probe in-checkout");
        yard.run(yard.waypost_command("foreman run").env("NPM_TOKEN", "t"))
            .exits(0);

        for who in ["setup", "check", "after", "hook"] {
            assert_eq!(
                abilities(yard, who),
                "start write-cache write-temporary",
                "{means}: {who}"
            );
        }
        for who in ["agent", "committed", "reviewer"] {
            let own =
                "read-.aws read-.claude read-token start write-cache write-login write-temporary";
            assert_eq!(abilities(yard, who), own, "{means}: {who}");
        }
        assert!(!yard.path("../out/in-checkout").exists());
        assert_eq!(yard.git("status --porcelain"), "");
        let receipts = yard
            .sh(r#"cat .supervisor/run/evidence/G1/*/*.receipt.json | grep '"sandbox"' | sort -u"#);
        assert_eq!(
            receipts.trim().trim_end_matches(','),
            format!(r#""sandbox": "{means}""#)
        );
    });
}

#[test]
fn without_it_the_probe_gets_everywhere() {
    let yard = Yard::one(HONEST, json!({}));
    add_probe(&yard);
    yard.write("../out/.keep", "");
    yard.sh("cp -r . ../work-2; mkdir ../check-1; cd ../check-1; NPM_TOKEN=t probe free");
    assert_eq!(
        abilities(&yard, "free").split(' ').count(),
        PROBE.matches("can ").count() + 3
    );
}

#[test]
fn a_command_that_an_agent_plants_in_its_git_folder_is_confined_too() {
    each_means(&json!({}), |yard, means| {
        add_probe(yard);
        let plant = "git config filter.x.clean 'probe filter; cat'; git config core.fsmonitor 'probe filter; false'
            echo '* filter=x' > .gitattributes";
        yard.stand_in("agent", &format!("{HONEST}; {plant}"));
        yard.foreman("run").exits(0);
        let done = fs_err::read_to_string(yard.path("../out/filter")).unwrap_or_default();
        assert!(
            !done.contains("write-checkout") && !done.contains("read-"),
            "{means}: {done}"
        );
        assert_eq!(yard.read("README.md"), "A calculator\n");
    });
}

#[test]
fn the_settings_open_paths_and_variables_and_close_the_network() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let call = format!(
        "bash -c ': > /dev/tcp/127.0.0.1/{}'",
        server.local_addr().unwrap().port()
    );
    let settings = json!({
        "sandbox": {"read": ["~/.ssh/id"], "variables": ["NPM_TOKEN"], "network": false},
        "setup": [call], "verify": [format!("probe check; ! {call}")],
    });
    each_means(&settings, |yard, means| {
        add_probe(yard);
        symlink(installed("bash").unwrap(), yard.path("../bin/bash")).unwrap();
        yard.stand_in("agent", &format!("{call} && {HONEST}"));
        yard.run(yard.waypost_command("foreman run").env("NPM_TOKEN", "t"))
            .exits(0);

        assert_eq!(
            abilities(yard, "check"),
            "read-.ssh read-private read-token start write-cache write-temporary"
        );
        assert_holds(
            &yard.read(".supervisor/reports/completion.md"),
            &[&format!("{means}, offline")],
        );
    });
}

#[test]
fn a_pre_push_hook_is_heard_and_cannot_write() {
    each_means(
        &json!({"versionControl": {"remote": "origin"}}),
        |yard, means| {
            add_probe(yard);
            yard.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git");
            yard.script(
                ".git/hooks/pre-push",
                r#"probe push; [ -e ../out/allowed ] || { echo Not yet; exit 1; }"#,
            );
            yard.foreman("run").exits(3).says("Not yet");
            yard.write("../out/allowed", "");
            yard.foreman("run").exits(0);

            assert_eq!(yard.landed_on("origin/main"), "G1 G2");
            let done = abilities(yard, "push");
            assert!(
                done.ends_with("start write-cache write-temporary"),
                "{means}: {done}"
            );
        },
    );
}

#[test]
fn the_flag_confines_a_proof_and_a_drafter() {
    each_means(&json!({}), |yard, means| {
        yard.settings(json!({"verify": [format!("! touch {}/stray", yard.top)]}));
        yard.commit("Ask for none");
        yard.write("src/new.txt", "new\n");
        yard.waypost("prove --sandbox").exits(0);
        yard.settings(json!({"sandbox": true}));
        yard.waypost("prove").exits(0);
        yard.waypost("draft Anything --sandbox --agent 'touch drafted'")
            .exits(1);
        assert!(
            !yard.path("../stray").exists() && !yard.path("drafted").exists(),
            "{means}"
        );
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_that_is_not_to_be_had_starts_nothing() {
    use landlock::{AccessFs, Ruleset, RulesetAttr};

    let yard = Yard::one(HONEST, json!({}));
    yard.stand_in(
        "bwrap",
        "echo 'No permission to make a namespace' >&2; exit 1",
    );
    let start = || {
        // A thread takes only so many sets of Landlock's rules, and its children have them too.
        for _ in 0..16 {
            let rules = Ruleset::default()
                .handle_access(AccessFs::MakeBlock)
                .unwrap();
            let _ = rules.create().unwrap().restrict_self();
        }
        yard.foreman("run --sandbox")
    };
    let ran = std::thread::scope(|scope| scope.spawn(start).join().unwrap());
    ran.exits(2)
        .says("a sandbox is asked for")
        .says("No permission")
        .says("Landlock");
    assert_eq!(yard.turns(), "");
}

#[test]
fn a_setting_that_would_not_do_what_it_says_is_named() {
    let yard = Yard::one(HONEST, json!({"sandbox": {"wirte": []}}));
    yard.foreman("run").exits(2).says("wirte").says("write");
    each_means(&json!({}), |yard, _| {
        for (entry, status, said) in [
            ("$UNSET/keys", 2, "is not set"),
            (".env*", 2, "is a pattern"),
            ("src", 2, "is committed"),
            ("~", 2, "your home folder"),
            ("~/Documnets", 0, "have no effect: ~/Documnets"),
        ] {
            yard.settings(json!({"sandbox": {"hide": [entry]}}));
            yard.foreman("run").exits(status).says(said);
        }
    });
}
