//! Which merges are checked together and on top of which, and which may land.
//!
//! Goals wait in line. A *trial* merges one or more of them on top of the trial ahead, or of the base,
//! and checks the result. Trials are concluded in order, so a red one is blamed only once all
//! ahead of it were green. Each goal asks [`MergeQueue::order_for`] what it is to do.

use std::collections::VecDeque;

#[derive(Clone, Debug)]
pub(crate) struct MergeQueue<Id> {
    /// How many trials there may be at once.
    window: usize,
    /// How many goals one may have.
    batch: usize,
    waiting: VecDeque<Id>,
    trials: VecDeque<Trial<Id>>,
    /// They do not merge with what is ahead. Only the base itself can tell whether that is a conflict.
    parked: Vec<Id>,
    /// So many of the first in line were red together, and are being bisected.
    suspects: usize,
    begun: u64,
    /// The goal that the base belongs to, from its order until it has landed and been checked there.
    turn: Option<Id>,
    outlook: Outlook,
}

/// What the queue must know of the goals that are not in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outlook {
    /// One is landing, or being checked on the base.
    pub(crate) is_base_busy: bool,
    /// One is about to join, with no agent's turn or person in between.
    pub(crate) is_one_coming: bool,
}

#[derive(Clone, Debug)]
struct Trial<Id> {
    number: u64,
    /// The first one does the work.
    members: Vec<Id>,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Merging,
    Checking,
    /// So many members after the first have confirmed that their work is unchanged.
    Green(usize),
    Red,
    /// Its first member has been told to land it.
    Landing,
}

/// What a goal is to do. Each names the number of its trial.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Order<Id> {
    /// Merge `members` on top of the trial `behind`, or else of the base, and check that.
    Try {
        trial: u64,
        members: Vec<Id>,
        behind: Option<u64>,
    },
    /// Say whether your work is still what was checked.
    Confirm(u64),
    /// Move the base to it, if the base is what it was made on.
    Land(u64),
    /// Another member was told to land it. See whether they did.
    Follow(u64),
    /// It is red with you alone. That is your fault if the base is what it was made on.
    Blame(u64),
}

impl<Id: Clone + PartialEq> MergeQueue<Id> {
    pub(crate) fn new(window: usize, batch: usize) -> Self {
        Self {
            window,
            batch,
            waiting: VecDeque::new(),
            trials: VecDeque::new(),
            parked: Vec::new(),
            suspects: 0,
            begun: 0,
            turn: None,
            outlook: Outlook::default(),
        }
    }

    pub(crate) fn join(&mut self, id: Id) {
        self.turn.take_if(|holder| *holder == id);
        self.waiting.push_back(id);
    }

    /// Unless its trial is landing, that and all behind it are made anew.
    pub(crate) fn leave(&mut self, id: &Id) {
        match self
            .trials
            .iter()
            .position(|trial| trial.members.contains(id))
        {
            Some(0) if self.trials[0].state == State::Landing => {
                self.trials[0].members.retain(|member| member != id);
                self.trials.pop_front_if(|trial| trial.members.is_empty());
                return;
            }
            Some(at) => self.give_up_from(at),
            None => {}
        }
        if self.waiting.iter().take(self.suspects).any(|it| it == id) {
            self.suspects = 0;
        }
        self.waiting.retain(|it| it != id);
        self.parked.retain(|it| it != id);
    }

    /// The trial is merged, without `left_out`.
    pub(crate) fn merged(&mut self, trial: u64, left_out: &[Id]) {
        if let Some(trial) = self.trials.iter_mut().find(|it| it.number == trial) {
            trial.members.retain(|member| !left_out.contains(member));
            trial.state = State::Checking;
            self.parked.extend_from_slice(left_out);
            self.trials.retain(|trial| !trial.members.is_empty());
        }
    }

    pub(crate) fn checked(&mut self, trial: u64, is_green: bool) {
        if let Some(at) = self.trials.iter().position(|it| it.number == trial) {
            self.trials[at].state = if is_green {
                State::Green(0)
            } else {
                State::Red
            };
            if !is_green {
                self.give_up_from(at + 1);
            }
        }
    }

    pub(crate) fn confirmed(&mut self, trial: u64) {
        if let Some(Trial {
            state: State::Green(confirmed),
            ..
        }) = self.trials.iter_mut().find(|it| it.number == trial)
        {
            *confirmed += 1;
        }
    }

    /// The goal whose turn it is has found that the base is not what its trial was made on.
    pub(crate) fn start_over(&mut self) {
        self.give_up_from(0);
        (self.suspects, self.turn) = (0, None);
    }

    /// The goal whose turn it is has found its trial not to be green after all.
    pub(crate) fn take_as_red(&mut self, trial: u64) {
        self.checked(trial, false);
        self.turn = None;
    }

    /// `is_at_work` says whether a goal may still move the base, or be checked there.
    pub(crate) fn update(&mut self, outlook: Outlook, is_at_work: impl Fn(&Id) -> bool) {
        self.outlook = outlook;
        self.turn.take_if(|id| !is_at_work(id));
    }

    pub(crate) fn has_trial(&self, number: u64) -> bool {
        self.trials.iter().any(|it| it.number == number)
    }

    /// The number of the next trial, if no goal can move the base before that begins. Only for that
    /// trial does a look at the base, taken from now on, still hold.
    pub(crate) fn next_on_this_base(&self) -> Option<u64> {
        (self.trials.is_empty() && self.is_base_free()).then_some(self.begun + 1)
    }

    fn is_base_free(&self) -> bool {
        self.turn.is_none() && !self.outlook.is_base_busy
    }

    /// Whether the goal's work may be on the base any moment, by another's hand.
    pub(crate) fn is_landing(&self, id: &Id) -> bool {
        self.trials
            .front()
            .is_some_and(|it| it.state == State::Landing && it.members.contains(id))
    }

    /// The only goals that [`Self::order_for`] could give an order to now.
    pub(crate) fn next_to_ask(&self) -> impl Iterator<Item = &Id> {
        let first = self.trials.front();
        let to_confirm = first.and_then(|trial| match trial.state {
            State::Green(confirmed) => trial.members.get(confirmed + 1),
            _ => None,
        });
        let leader = first.and_then(|trial| trial.members.first());
        [
            leader,
            to_confirm,
            self.waiting.front(),
            self.parked.first(),
        ]
        .into_iter()
        .flatten()
    }

    /// `None` means: wait, and ask again after a change.
    pub(crate) fn order_for(&mut self, id: &Id) -> Option<Order<Id>> {
        let is_base_free = self.is_base_free();
        if let Some(red) = self
            .trials
            .front()
            .filter(|it| is_base_free && it.state == State::Red && it.members.len() > 1)
        {
            self.suspects = red.members.len();
            self.give_up_from(0);
        }
        if self.trials.is_empty() {
            self.parked
                .drain(..)
                .rev()
                .for_each(|id| self.waiting.push_front(id));
        }
        match self.trials.front() {
            Some(first) if first.members.contains(id) => self
                .conclude(id)
                .filter(|_| is_base_free)
                .and_then(|order| self.take_turn(id, order)),
            first if first.is_some() || is_base_free => self.begin(id),
            _ => None,
        }
    }

    fn conclude(&self, id: &Id) -> Option<Order<Id>> {
        let Trial {
            number,
            members,
            state,
        } = self.trials.front()?;
        match *state {
            State::Green(confirmed) if confirmed + 1 < members.len() => {
                (members[confirmed + 1] == *id).then_some(Order::Confirm(*number))
            }
            _ if members[0] != *id => None,
            State::Green(_) => Some(Order::Land(*number)),
            State::Landing => Some(Order::Follow(*number)),
            State::Red => Some(Order::Blame(*number)),
            State::Merging | State::Checking => None,
        }
    }

    fn take_turn(&mut self, id: &Id, order: Order<Id>) -> Option<Order<Id>> {
        match order {
            Order::Confirm(_) => return Some(order),
            Order::Land(_) => {
                let trial = self.trials.front_mut()?;
                trial.state = State::Landing;
                self.suspects = self.suspects.saturating_sub(trial.members.len());
            }
            _ => {}
        }
        self.turn = Some(id.clone());
        Some(order)
    }

    fn begin(&mut self, id: &Id) -> Option<Order<Id>> {
        let (window, size) = match self.suspects {
            0 => (self.window, self.batch),
            suspects => (1, (suspects / 2).max(1)),
        };
        let is_blocked = self
            .trials
            .iter()
            .any(|it| matches!(it.state, State::Merging | State::Red))
            || !self.parked.is_empty();
        let would_fill_up = self.waiting.len() < size && self.outlook.is_one_coming;
        if self.waiting.front() != Some(id)
            || self.trials.len() >= window
            || is_blocked
            || would_fill_up
        {
            return None;
        }
        let (members, behind) = (
            Vec::from_iter(self.waiting.drain(..size.min(self.waiting.len()))),
            self.trials.back().map(|it| it.number),
        );
        self.begun += 1;
        self.trials.push_back(Trial {
            number: self.begun,
            members: members.clone(),
            state: State::Merging,
        });
        Some(Order::Try {
            trial: self.begun,
            members,
            behind,
        })
    }

    fn give_up_from(&mut self, at: usize) {
        let members = self.trials.drain(at..).flat_map(|trial| trial.members);
        members.rev().for_each(|id| self.waiting.push_front(id));
    }
}

#[cfg(test)]
mod tests;
