use camino_tempfile::Utf8TempDir;
use waypost_core::Clock;
use waypost_foreman::steering::Claimed;
use waypost_git::Repo;
use waypost_process::{Job, Launcher};

use super::keeper::{Claimant, Keeper};
use super::*;

const TERM: Duration = Duration::from_secs(600);
const DAY: i64 = 24 * 60 * 60;

struct Remote(Utf8TempDir, Launcher);

impl Remote {
    fn new() -> Self {
        let path = std::env::vars_os().filter(|(name, _)| name == "PATH");
        let mut launcher = Launcher::new(path, Default::default());
        for name in [
            "AUTHOR_NAME",
            "AUTHOR_EMAIL",
            "COMMITTER_NAME",
            "COMMITTER_EMAIL",
        ] {
            launcher = launcher.with_var(&format!("GIT_{name}"), "test");
        }
        let remote = Self(camino_tempfile::tempdir().unwrap(), launcher);
        remote.git("init --quiet --bare origin");
        remote
    }

    fn git(&self, words: &str) -> String {
        let job = Job::new(["git"].into_iter().chain(words.split(' ')), self.0.path());
        String::from_utf8(self.1.capture(&job).unwrap().stdout).unwrap()
    }

    /// A drive in the clone `name`, whose clock stands at `second`.
    fn drive(&self, name: &str, second: i64) -> Keeper {
        self.git(&format!("init --quiet {name}"));
        let repo = Repo::discover(&self.0.path().join(name), &self.1).unwrap();
        let me = Claimant {
            owner: "Ada".to_owned(),
            clone: name.to_owned(),
            term: TERM,
            clock: Clock::fixed(Timestamp::from_unix_millis((1000 * DAY + second) * 1000)),
        };
        Keeper::start(
            ClaimRefs::new(repo.unwrap(), "../origin", "calc"),
            me,
            "main",
        )
    }
}

fn take(drive: &Keeper) -> Claimed {
    drive.take("s1", "mark", None)
}

#[test]
fn of_two_drives_that_both_see_a_step_free_one_gets_it() {
    let remote = Remote::new();
    let (a, b) = (remote.drive("a", 0), remote.drive("b", 0));
    assert_eq!([take(&a), take(&b)], [Claimed::Taken, Claimed::ByAnother]);
    assert_eq!(b.take("s2", "mark", None), Claimed::Taken);
    assert_eq!(take(&remote.drive("a", 1)), Claimed::Kept(Vec::new()));

    b.release(|_| true);
    assert_eq!(Vec::from_iter(b.holders().into_keys()), ["s1"]);
    a.release(|_| true);
    assert_eq!(remote.git("ls-remote origin"), "");
}

#[test]
fn an_expired_claim_is_taken_over_with_its_pushes_and_its_owner_finds_out_before_the_next() {
    let (remote, head) = (Remote::new(), "1".repeat(40).parse::<Oid>().unwrap());
    let a = remote.drive("a", 0);
    a.take("s1", "mark", Some(&head));
    assert_eq!(take(&remote.drive("b", 599)), Claimed::ByAnother);
    let b = remote.drive("b", 599 + 1);
    assert_eq!(
        [take(&b), take(&b)],
        [Claimed::Taken, Claimed::Kept(vec![head])]
    );
    a.release(|_| true);
    assert_eq!(take(&remote.drive("a", 601)), Claimed::ByAnother);
}

#[test]
fn a_clock_that_is_years_ahead_holds_no_step() {
    let remote = Remote::new();
    take(&remote.drive("a", 900 * DAY));
    assert_eq!(take(&remote.drive("b", 0)), Claimed::Taken);
}

#[test]
fn a_step_that_waits_for_a_person_is_kept_for_a_day_unless_it_is_rewritten() {
    let remote = Remote::new();
    let a = remote.drive("a", 0);
    take(&a);
    a.hold_for_person("s1");
    assert!(remote.drive("b", DAY).holders().is_empty());
    let b = remote.drive("b", DAY - 1);
    assert_eq!(take(&b), Claimed::ByAnother);
    assert_eq!(b.take("s1", "rewritten", None), Claimed::Taken);
}

#[test]
fn work_goes_on_where_the_remote_refuses_claims_or_is_down() {
    let remote = Remote::new();
    remote.git("-C origin config receive.hideRefs refs/waypost-claims");
    let a = remote.drive("a", 0);
    assert_eq!(
        [take(&a), take(&a)],
        [Claimed::Taken, Claimed::Kept(Vec::new())]
    );
    assert!(
        a.take_notice()
            .is_some_and(|it| it.contains("refuses refs"))
    );

    std::fs::remove_dir_all(remote.0.path().join("origin")).unwrap();
    let b = remote.drive("b", 0);
    assert_eq!(
        (take(&b), b.take_notice()),
        (Claimed::Kept(Vec::new()), None)
    );
}
