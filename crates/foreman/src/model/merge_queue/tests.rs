//! The queue in a simulated world, in which a tree is the list of the goals that it holds.

use std::collections::{BTreeMap, HashSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

type Tree = Vec<u8>;

const USERS_COMMIT: u8 = 100;

#[derive(Clone, Debug, Default)]
struct Rules {
    /// A tree with both goals of a pair is red. A goal that is bad alone is its own pair.
    clashes: Vec<(u8, u8)>,
    conflicts: Vec<(u8, u8)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Doing {
    Away,
    Waiting,
    Merging(u64, Vec<u8>, Option<u64>),
    Checking(u64),
    Landing(Tree, Tree),
    Landed,
    SentBack,
}

struct World {
    queue: MergeQueue<u8>,
    rules: Rules,
    base: Tree,
    goals: Vec<Doing>,
    /// Each trial's tree before and after its merges.
    trials: BTreeMap<u64, (Tree, Tree)>,
    /// The goals that had landed when the queue first said that a look at the base holds for a trial.
    looks: BTreeMap<u64, Tree>,
    passed: HashSet<Tree>,
    runs: usize,
}

fn holds_a_pair(pairs: &[(u8, u8)], tree: &Tree) -> bool {
    pairs
        .iter()
        .any(|(a, b)| tree.contains(a) && tree.contains(b))
}

impl World {
    fn new(goals: usize, (window, batch): (usize, usize), rules: Rules) -> Self {
        Self {
            queue: MergeQueue::new(window, batch),
            rules,
            base: Vec::new(),
            goals: vec![Doing::Away; goals],
            trials: BTreeMap::new(),
            looks: BTreeMap::new(),
            passed: HashSet::new(),
            runs: 0,
        }
    }

    fn step(&mut self, id: u8) {
        let doing = match self.goals[id as usize].clone() {
            Doing::Away if self.base.contains(&id) => Doing::Landed,
            Doing::Away => {
                self.queue.join(id);
                Doing::Waiting
            }
            Doing::Waiting => {
                let is_woken = self.queue.next_to_ask().any(|it| *it == id);
                let order = self.queue.order_for(&id);
                assert!(
                    is_woken || order.is_none(),
                    "{id} would sleep through {order:?}"
                );
                order.map_or(Doing::Waiting, |order| self.obey(id, order))
            }
            Doing::Merging(trial, ..) | Doing::Checking(trial) if !self.queue.has_trial(trial) => {
                Doing::Waiting
            }
            Doing::Merging(trial, members, behind) => self.merge(id, trial, &members, behind),
            Doing::Checking(trial) => {
                let tree = &self.trials[&trial].1;
                let is_green = !holds_a_pair(&self.rules.clashes, tree);
                self.passed.extend(is_green.then(|| tree.clone()));
                self.runs += 1;
                self.queue.checked(trial, is_green);
                Doing::Waiting
            }
            Doing::Landing(onto, tree) if self.base == onto => {
                assert!(
                    self.passed.contains(&tree),
                    "the base moves to {tree:?}, which has not passed"
                );
                self.base = tree;
                Doing::Landed
            }
            Doing::Landing(..) => Doing::Away,
            done => done,
        };
        self.goals[id as usize] = doing;
        self.update();
    }

    fn update(&mut self) {
        let is_landing = |doing: &Doing| matches!(doing, Doing::Landing(..));
        let outlook = Outlook {
            is_base_busy: self.goals.iter().any(is_landing),
            is_one_coming: self.goals.contains(&Doing::Away),
        };
        self.queue
            .update(outlook, |id| is_landing(&self.goals[*id as usize]));
        if let Some(trial) = self.queue.next_on_this_base() {
            let landed = self.landed();
            self.looks.entry(trial).or_insert(landed);
        }
    }

    fn landed(&self) -> Tree {
        Vec::from_iter(self.base.iter().copied().filter(|it| *it != USERS_COMMIT))
    }

    fn merge(&mut self, id: u8, trial: u64, members: &[u8], behind: Option<u64>) -> Doing {
        let onto = behind.map_or(self.base.clone(), |ahead| self.trials[&ahead].1.clone());
        let (mut tree, mut left_out) = (onto.clone(), Vec::new());
        for member in members {
            let merged = [&tree[..], &[*member]].concat();
            match holds_a_pair(&self.rules.conflicts, &merged) {
                true if *member == id && behind.is_none() => {
                    self.queue.leave(&id);
                    return Doing::SentBack;
                }
                true if *member == id => {
                    self.queue.merged(trial, members);
                    return Doing::Waiting;
                }
                true => left_out.push(*member),
                false => tree = merged,
            }
        }
        self.trials.insert(trial, (onto, tree));
        self.queue.merged(trial, &left_out);
        Doing::Checking(trial)
    }

    fn obey(&mut self, id: u8, order: Order<u8>) -> Doing {
        let doing = match order {
            Order::Try {
                trial,
                members,
                behind,
            } => {
                assert!(
                    self.looks.get(&trial).is_none_or(|it| *it == self.landed()),
                    "{id} would try its merge on a base that has moved"
                );
                return Doing::Merging(trial, members, behind);
            }
            Order::Confirm(trial) => {
                self.queue.confirmed(trial);
                return Doing::Waiting;
            }
            Order::Follow(_) if self.base.contains(&id) => Doing::Landed,
            Order::Land(trial) if self.trials[&trial].0 == self.base => {
                Doing::Landing(self.base.clone(), self.trials[&trial].1.clone())
            }
            Order::Blame(trial) if self.trials[&trial].0 == self.base => {
                assert!(
                    holds_a_pair(&self.rules.clashes, &[&self.base[..], &[id]].concat()),
                    "{id} is blamed for another's fault"
                );
                Doing::SentBack
            }
            _ => {
                self.queue.start_over();
                return Doing::Waiting;
            }
        };
        self.queue.leave(&id);
        doing
    }

    /// The stage of a goal is cut short, or its landing is called off.
    fn interrupt(&mut self, id: u8) {
        if !matches!(self.goals[id as usize], Doing::Landed | Doing::SentBack)
            && !self.queue.is_landing(&id)
        {
            self.queue.leave(&id);
            self.goals[id as usize] = Doing::Away;
            self.update();
        }
    }

    fn kill(&mut self) {
        self.queue = MergeQueue::new(self.queue.window, self.queue.batch);
        self.looks.clear();
        self.goals
            .iter_mut()
            .filter(|it| !matches!(it, Doing::Landed | Doing::SentBack))
            .for_each(|it| *it = Doing::Away);
        self.update();
    }

    fn finish(&mut self) {
        let goals = self.goals.len();
        (0..goals * goals * 40).for_each(|turn| self.step((turn % goals) as u8));
        for (id, doing) in (0..).zip(&self.goals) {
            assert!(
                matches!(doing, Doing::Landed | Doing::SentBack),
                "{id} is stuck: {:?}",
                self.queue
            );
            assert_eq!(
                self.base.iter().filter(|it| **it == id).count(),
                usize::from(*doing == Doing::Landed),
                "{id} in {:?}",
                self.base
            );
        }
    }
}

const GOALS: u8 = 7;

proptest! {
 #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

 #[test]
 fn whatever_happens_the_base_moves_only_to_a_tree_that_passed_and_no_goal_lands_twice(
  limits in (1..5usize, 1..6usize),
  clashes in prop::collection::vec((0..GOALS, 0..GOALS), 0..3),
  conflicts in prop::collection::vec((0..GOALS, 0..GOALS), 0..3),
  events in prop::collection::vec((0..GOALS, 0..60), 0..300),
 ) {
  let mut world = World::new(GOALS.into(), limits, Rules { clashes, conflicts });
  for (id, event) in events {
   match event {
    0 => world.kill(),
    1 | 2 => world.interrupt(id),
    3 => world.base.push(USERS_COMMIT),
    _ => world.step(id),
   }
  }
  world.finish();
 }
}

#[test]
fn a_batch_takes_one_run_and_one_bad_goal_among_sixteen_is_found_in_seven() {
    for bad in (0..16).map(Some).chain([None]) {
        let mut world = World::new(
            16,
            (1, 16),
            Rules {
                clashes: Vec::from_iter(bad.map(|it| (it, it))),
                ..Rules::default()
            },
        );
        world.finish();
        assert_eq!(
            world.base,
            Vec::from_iter((0..16).filter(|id| Some(*id) != bad))
        );
        assert!(
            world.runs <= if bad.is_some() { 7 } else { 1 },
            "{} runs for {bad:?}",
            world.runs
        );
    }
}
