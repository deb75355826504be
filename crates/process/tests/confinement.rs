//! Real children under each means of confinement that works on this machine.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a helper fails the test by panicking")]

use std::net::TcpListener;
use std::time::Duration;

use camino::Utf8Path;
use waypost_core::Cancel;
use waypost_process::confine::{Access, Confinement, Means};
use waypost_process::{Ending, Job, Launcher, Tag};

fn launcher() -> Launcher {
    Launcher::new(std::env::vars_os(), Cancel::default())
}

fn all_means() -> Vec<Means> {
    let without_bubblewrap = launcher().with_var("PATH", "/nowhere");
    let found = [launcher(), without_bubblewrap].map(|it| Means::find(&it, true));
    let mut all = Vec::from_iter(found.into_iter().flatten());
    all.dedup();
    all
}

fn succeeds(confinement: &Confinement, folder: &Utf8Path, line: &str) -> bool {
    let launcher = launcher().confined(Some(confinement.clone()));
    let ran = launcher.capture(&Job::new(["bash", "-c", line], folder));
    ran.unwrap().ending.is_success()
}

#[test]
fn the_longest_path_decides_and_a_link_is_judged_by_where_it_leads() {
    for means in all_means() {
        let dir = camino_tempfile::tempdir().unwrap();
        let top = dir.path();
        for path in ["own", "other", "secret/open"] {
            fs_err::create_dir_all(top.join(path)).unwrap();
        }
        for path in ["other/file", "secret/key", "secret/open/file", "token"] {
            fs_err::write(top.join(path), "text").unwrap();
        }
        let confinement = Confinement::new(means.clone())
            .with(Access::Read, [top.join("secret/open")])
            .with(Access::Hidden, [top.join("secret"), top.join("token")])
            .with(Access::Write, [top.join("own"), top.join("absent")]);
        for (line, is_allowed) in [
            (
                "mkdir own/a && echo x > own/a/b && mv own/a/b own && rm -r own/a",
                true,
            ),
            ("cat other/file secret/open/file > /dev/null", true),
            ("echo x > other/new", false),
            (": > other/file", false),
            ("rm other/file", false),
            ("mv other/file own/moved", false),
            ("ln other/file own/hard && echo x > own/hard", false),
            ("ln -s ../other own/out && echo x > own/out/file", false),
            ("echo x > secret/open/new", false),
            ("echo x > secret/new", false),
            ("grep text secret/key", false),
            ("grep text token", false),
            ("ln -s ../secret/key own/key && grep text own/key", false),
        ] {
            assert_eq!(
                succeeds(&confinement, top, line),
                is_allowed,
                "{means:?}: {line}"
            );
        }
        assert_eq!(
            fs_err::read_to_string(top.join("other/file")).unwrap(),
            "text"
        );
        // This process is as free as before.
        fs_err::write(top.join("other/new"), "").unwrap();
    }
}

#[test]
fn an_offline_child_reaches_no_server_of_this_machine() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!(
        ": > /dev/tcp/127.0.0.1/{}",
        server.local_addr().unwrap().port()
    );
    for means in all_means() {
        let reaches = |is_offline| {
            succeeds(
                &Confinement::new(means.clone()).offline(is_offline),
                "/".into(),
                &line,
            )
        };
        assert_eq!((reaches(false), reaches(true)), (true, false), "{means:?}");
    }
}

#[test]
fn a_hidden_variable_is_not_found_in_the_parent_either() {
    for means in all_means() {
        let open = Confinement::new(means.clone());
        let hiding = open.clone().hiding_variables(["HOME"]);
        assert!(succeeds(&open, "/".into(), "printenv HOME"));
        let line = format!(
            "printenv HOME || grep -z ^HOME= /proc/{}/environ /proc/$PPID/environ",
            std::process::id()
        );
        assert!(!succeeds(&hiding, "/".into(), &line), "{means:?}");
    }
}

#[test]
fn a_confined_child_gets_its_input_and_is_ended_like_any_other() {
    for means in all_means() {
        let tag = Tag::new(&format!("test-{}-confined", std::process::id()));
        let confinement = Confinement::new(means).with_temporary_folder().unwrap();
        let launcher = tag.put_on(launcher().confined(Some(confinement)));
        let job = Job::shell(r#"cat > "$TMPDIR/in"; cat "$TMPDIR/in"; exit 7"#, "/")
            .input(b"one\ntwo".to_vec());
        let ran = launcher.capture(&job).unwrap();
        assert_eq!(
            (ran.ending, &ran.stdout[..]),
            (Ending::Exited(7), &b"one\ntwo"[..])
        );

        let job = Job::shell("sleep 60 & sleep 60", "/").timeout(Duration::from_millis(200));
        assert_eq!(launcher.capture(&job).unwrap().ending, Ending::TimedOut);
        assert!(tag.wait_for_all(Duration::from_secs(10)));
    }
}
