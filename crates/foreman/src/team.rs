//! The agents of a project, and which of them may be asked when.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use camino::Utf8Path;
use waypost_agent::Agent;
use waypost_core::Problem;
use waypost_process::Launcher;
use waypost_worker::JobKind;

use crate::config::{AgentSettings, Program, Settings};
use crate::model::IMPLEMENTER;
use crate::no_agent::NoAgent;
use crate::sync::lock;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// Finding out that an agent is unavailable can take minutes of its own retries.
const WHILE_UNAVAILABLE: Duration = Duration::from_secs(5 * 60);
/// No limit lasts longer, whatever an agent says.
const LONGEST_LIMIT: Duration = Duration::from_secs(32 * 24 * 3600);
pub(crate) const REVIEWER: &str = "the reviewer";

#[derive(Clone)]
pub(crate) struct Team {
    pub(crate) implementer: Arc<Member>,
    pub(crate) fallback: Vec<Arc<Member>>,
    pub(crate) stronger: Option<Arc<Member>>,
    pub(crate) reviewer: Option<Arc<Member>>,
    pub(crate) tester: Option<Arc<Member>>,
}

impl Team {
    pub(crate) fn of(settings: &Settings, root: &Utf8Path) -> Self {
        let member = |place: &str, settings: &AgentSettings| {
            // From the root: in a working copy, a program would be whatever the last agent made of it.
            let settings = settings.clone().found_from(root);
            Arc::new(Member {
                settings: Some(settings.clone()),
                ..Member::new(place, settings)
            })
        };
        let fallback = settings.fallback.iter().zip(1..);
        Self {
            implementer: match settings.has_implementer() {
                true => member(IMPLEMENTER, &settings.implementer),
                false => Arc::new(Member::new(IMPLEMENTER, NoAgent)),
            },
            fallback: fallback
                .map(|(it, number)| member(&format!("fallback {number}"), it))
                .collect(),
            stronger: settings
                .stronger
                .as_ref()
                .map(|it| member("the stronger agent", it)),
            reviewer: settings.reviewer.as_ref().map(|it| member(REVIEWER, it)),
            tester: settings.tester.as_ref().map(|it| member("the tester", it)),
        }
    }

    /// Those who may implement, the first choice first.
    pub(crate) fn implementers(&self, needs_stronger: bool) -> Vec<&Member> {
        self.with_fallback(self.stronger.as_ref().filter(|_| needs_stronger))
    }

    /// The same for tests. A goal that began under `--tests-first` may go on without it.
    pub(crate) fn testers(&self) -> Vec<&Member> {
        self.with_fallback(self.tester.as_ref())
    }

    fn with_fallback<'t>(&'t self, first: Option<&'t Arc<Member>>) -> Vec<&'t Member> {
        let all = [first.unwrap_or(&self.implementer)]
            .into_iter()
            .chain(&self.fallback);
        all.map(|it| &**it).collect()
    }

    /// Why no run can start. One implementer that is installed is enough, but one must be named.
    /// Those that run on workers are not looked for here.
    pub(crate) fn problems(
        &self,
        settings: &Settings,
        root: &Utf8Path,
        launcher: &Launcher,
    ) -> Vec<Problem> {
        let problem_here = |member: &Arc<Member>| member.agent.check(root, launcher).err();
        let problem = |member: &Arc<Member>| match member.is_sent_out(settings) {
            true => None,
            false => problem_here(member),
        };
        let has_stand_in = self.implementer.settings.is_some()
            && self.fallback.iter().any(|it| problem(it).is_none());
        let implementer = Some(&self.implementer).filter(|_| !has_stand_in);
        implementer
            .into_iter()
            .chain(&self.stronger)
            .chain(&self.reviewer)
            .filter_map(problem)
            .chain(self.tester.iter().filter_map(problem_here))
            .collect()
    }
}

pub(crate) struct Member {
    /// Its place in the settings, in words: "the implementer", "fallback 2".
    pub(crate) place: String,
    pub(crate) agent: Box<dyn Agent>,
    /// None for an embedder's own.
    pub(crate) settings: Option<AgentSettings>,
    /// A limit is the account's, so all goals share it.
    rest: Mutex<Option<Rest>>,
}

#[derive(Clone, Copy)]
struct Rest {
    until: Instant,
    /// How long it was without a stated end. None if waiting is not known to help.
    pause: Option<Duration>,
}

impl Member {
    pub(crate) fn new(place: &str, agent: impl Agent + 'static) -> Self {
        Self {
            place: place.to_owned(),
            agent: Box::new(agent),
            settings: None,
            rest: Mutex::default(),
        }
    }

    /// "fallback 1 (codex)"
    pub(crate) fn name(&self) -> String {
        match &self.settings {
            Some(settings) => format!("{} ({})", self.place, settings.program.short_name()),
            None => self.place.clone(),
        }
    }

    /// Whether workers take its turns. An embedder's own agent cannot be sent, and a tester's turns never are.
    pub(crate) fn is_sent_out(&self, settings: &Settings) -> bool {
        self.settings.is_some() && settings.workers_for(JobKind::Turn).is_some()
    }

    /// Whether its last words are its model's. What a command prints last may be any tool's output.
    pub(crate) fn has_closing_words(&self) -> bool {
        self.settings
            .as_ref()
            .is_some_and(|it| !matches!(it.program, Program::Command(_)))
    }

    fn rest(&self) -> Option<Rest> {
        lock(&self.rest).filter(|rest| rest.until > Instant::now())
    }

    /// The first of `members` that is not resting, or else the one to try soonest, with the wait before that.
    pub(crate) fn soonest<'m>(members: &[&'m Self]) -> Option<(&'m Self, Duration)> {
        let ranked = members.iter().map(|&member| {
            let rest = member.rest();
            let wait = rest
                .filter(|it| it.pause.is_some())
                .map(|it| it.until.saturating_duration_since(Instant::now()));
            (rest.is_some(), wait.unwrap_or_default(), member)
        });
        ranked
            .min_by_key(|&(is_resting, wait, _)| (is_resting, wait))
            .map(|(_, wait, member)| (member, wait))
    }

    /// Rests it for `stated`, or for twice as long as the last time if that is more.
    pub(crate) fn back_off(&self, stated: Option<Duration>) {
        let (mut rest, now) = (lock(&self.rest), Instant::now());
        let pause = match *rest {
            // Another goal has just met the same limit.
            Some(Rest {
                until,
                pause: Some(pause),
            }) if until > now => pause,
            Some(Rest {
                pause: Some(pause), ..
            }) => (pause * 2).min(LONGEST_PAUSE),
            _ => FIRST_PAUSE,
        };
        let until = now + stated.unwrap_or_default().clamp(pause, LONGEST_LIMIT);
        *rest = Some(Rest {
            until,
            pause: Some(pause),
        });
    }

    /// Has the others asked first for a while.
    pub(crate) fn set_aside(&self) {
        *lock(&self.rest) = Some(Rest {
            until: Instant::now() + WHILE_UNAVAILABLE,
            pause: None,
        });
    }

    pub(crate) fn has_worked(&self) {
        *lock(&self.rest) = None;
    }
}
