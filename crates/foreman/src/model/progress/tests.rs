use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use waypost_git::TreeId;
use waypost_verify::finding::Finding;

use super::*;
use crate::model::fault::Fault;

const GIT: Policy = Policy {
    has_stronger: false,
    max_attempts: 3,
    ask: false,
    git: true,
};

fn oid(digit: u8) -> Oid {
    digit.to_string().repeat(40).parse().unwrap()
}

fn rejection(at: Checkpoint, tree: u8) -> Rejection {
    Rejection {
        at,
        tree: oid(tree),
        faults: vec![Fault::Found(Finding::NoChange)],
    }
}

fn play(policy: Policy, outcomes: impl IntoIterator<Item = Outcome>) -> Progress {
    outcomes
        .into_iter()
        .fold(Progress::default(), |progress, outcome| {
            let next = progress.after(outcome.clone(), policy);
            next.unwrap_or_else(|| panic!("{outcome:?} cannot follow {progress:?}"))
        })
}

fn to_the_merge() -> Vec<Outcome> {
    use Outcome::*;
    let approved = Approved {
        head: oid(1),
        by: Reviewer::Mechanical,
    };
    vec![
        Prepared,
        Implemented,
        Verified(TreeId::new(oid(1))),
        Committed(oid(1)),
        Pushed,
        Proposed,
        approved,
        ForgePassed,
    ]
}

/// Every outcome but a person's vouching, which is their word and is recorded as such.
fn every_outcome() -> Vec<Outcome> {
    use Outcome::*;
    let mut all = vec![
        Prepared,
        Implemented,
        Pushed,
        Proposed,
        Unchecked,
        ForgePassed,
        BaseMoved,
    ];
    all.extend([
        Proven,
        CleanedUp,
        Changed,
        Resumed,
        Retried,
        Renewed,
        Answered("yes".into()),
    ]);
    for reason in [Reason::Judgment, Reason::Waiting] {
        all.extend([Held(reason.because("")), Escalated(reason.because(""))]);
    }
    for id in [1, 2] {
        all.extend([
            FoundOnBase(oid(id)),
            Verified(TreeId::new(oid(id))),
            Committed(oid(id)),
            Landed(oid(id)),
        ]);
        all.push(Integrated {
            onto: oid(0),
            commit: oid(id),
        });
        all.extend([Reviewer::Agent, Reviewer::Human].map(|by| Approved { head: oid(id), by }));
        all.extend([Checkpoint::Checks, Checkpoint::Audit].map(|at| Rejected(rejection(at, id))));
        all.extend([
            Conflicted(rejection(Checkpoint::Merge, id)),
            Refused(rejection(Checkpoint::Review, id)),
        ]);
    }
    all
}

fn voids(outcome: &Outcome) -> bool {
    use Outcome::*;
    matches!(
        outcome,
        Implemented | Changed | Rejected(_) | Refused(_) | Conflicted(_) | Renewed
    )
}

/// Whether `needed` all hold, in order, for outcomes since the work last changed.
fn history_shows(history: &[Outcome], needed: &[&dyn Fn(&Outcome) -> bool]) -> bool {
    let mut since = history.rsplit(voids).next().unwrap_or_default().iter();
    needed.iter().all(|holds| since.any(holds))
}

#[test]
fn nothing_passes_without_a_verified_merge_and_a_post_merge_check() {
    use Outcome::*;
    let config = Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let (all, landings) = (every_outcome(), std::cell::Cell::new(0));
    proptest!(config, |(ask: bool, picks in prop::collection::vec(0..all.len(), 6000))| {
           let policy = Policy { ask, max_attempts: 50, ..GIT };
           let (mut progress, mut history) = (Progress::default(), Vec::new());
           for (turn, outcome) in picks.into_iter().map(|pick| all[pick].clone()).enumerate() {
               // Setbacks outnumber the one way forward, so most are passed over to get anywhere.
               let is_detour = matches!(outcome, Held(_) | Escalated(_) | FoundOnBase(_));
    if (is_detour || voids(&outcome) && outcome != Implemented) && turn % 40 != 39 {
                   continue;
               }
               let Some(next) = progress.after(outcome.clone(), policy) else { continue };
               progress = next;
               history.push(outcome);
               if !progress.is_passed() {
                   continue;
               }
               let verified = |it: &Outcome| matches!(it, Verified(_));
               let approved = |it: &Outcome| matches!(it, Approved { by, .. } if !ask || *by == Reviewer::Human);
               let integrated = |it: &Outcome| matches!(it, Integrated { .. });
               let landed = |it: &Outcome| matches!(it, Landed(_));
               let found = |it: &Outcome| matches!(it, FoundOnBase(_));
               let proven = |it: &Outcome| *it == Proven;
               let merged_here = history_shows(&history, &[&verified, &approved, &integrated, &landed, &proven]);
               landings.set(landings.get() + u32::from(merged_here));
               prop_assert!(merged_here || history_shows(&history, &[&found, &proven]), "{history:?}");
           }
       });
    assert!(landings.get() > 0, "no walk got as far as a merge");
}

#[test]
fn the_same_failure_on_the_same_tree_ends_a_goal_early() {
    use Outcome::*;
    let failed = |tree| Rejected(rejection(Checkpoint::Checks, tree));
    assert!(
        play(
            GIT,
            [Prepared, Implemented, failed(1), Implemented, failed(1)]
        )
        .is_failed()
    );
    assert!(
        !play(
            GIT,
            [Prepared, Implemented, failed(1), Implemented, failed(2)]
        )
        .is_failed()
    );
}

#[test]
fn a_conflict_is_free_once_per_tip_of_the_base() {
    let conflict = || vec![Outcome::Conflicted(rejection(Checkpoint::Merge, 5))];
    let repaired = play(GIT, [to_the_merge(), conflict(), to_the_merge()].concat());
    assert_eq!((repaired.attempts, repaired.has_right_of_way), (1, true));

    let again = play(
        GIT,
        [
            to_the_merge(),
            conflict(),
            to_the_merge(),
            conflict(),
            to_the_merge(),
        ]
        .concat(),
    );
    assert_eq!((again.attempts, again.has_right_of_way), (2, false));
}

#[test]
fn an_approval_counts_only_for_the_commit_it_names() {
    let in_review = play(GIT, to_the_merge().into_iter().take(6));
    let other = Outcome::Approved {
        head: oid(2),
        by: Reviewer::Human,
    };
    assert_eq!(in_review.after(other, GIT), None);
}

#[test]
fn a_base_that_never_stands_still_makes_the_goal_wait() {
    let lap = [
        Outcome::Integrated {
            onto: oid(0),
            commit: oid(2),
        },
        Outcome::BaseMoved,
    ];
    let laps = lap.into_iter().cycle().take(2 * LAPS as usize);
    let progress = play(GIT, to_the_merge().into_iter().chain(laps));
    assert_eq!(progress.hold.unwrap().reason, Reason::Waiting);
}
