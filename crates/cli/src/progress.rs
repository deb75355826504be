//! Showing a run as it goes, on stderr: on a terminal a live line for each running goal, and
//! anywhere a plain line for each thing that happened.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anstyle::Style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use waypost_core::text::{counted, one_line};
use waypost_foreman::{GoalStatus, GoalStep, News, Standing, Subject};

use waypost_verify::check::gist;

use crate::output::{BAD, BOLD, DIM, GOOD, PLAIN, WARN, paint};

/// The line of the base's check and the final audit, which are no goal's.
const BASE: &str = "";
/// How much of a failing check is shown; `foreman logs` has it all.
const OUTPUT_LINES: usize = 4;

/// The spinners. There is one terminal, so every line must be written through these.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes a line to stderr, above any spinners.
pub(crate) fn say(line: &str) {
    // Progress that cannot be shown must not fail the work.
    BARS.suspend(|| drop(writeln!(anstream::stderr(), "{line}")));
}

pub(crate) struct Progress {
    live: Option<MultiProgress>,
    lines: HashMap<String, ProgressBar>,
    /// What each goal was last said to be doing.
    doing: HashMap<String, String>,
    /// The word for committing, pushing and proposing, which a run tells as one activity.
    publishing: &'static str,
    /// Writes the plain lines, so that a slow reader of stderr does not hold up the run.
    writer: Option<(Sender<String>, JoinHandle<()>)>,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let is_live = std::io::stderr().is_terminal()
            && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        let live = is_live.then(|| BARS.clone());
        let (sender, said) = mpsc::channel::<String>();
        let writer = thread::spawn(move || said.iter().for_each(|line| say(&line)));
        Self {
            live,
            writer: Some((sender, writer)),
            lines: HashMap::new(),
            doing: HashMap::new(),
            publishing: "commit",
        }
    }

    /// For a step that is taken by itself.
    pub(crate) fn of_step(step: GoalStep) -> Self {
        let mut progress = Self::new();
        match step {
            GoalStep::Push => progress.publishing = "push",
            GoalStep::OpenPr => progress.publishing = "pull request",
            _ => {}
        }
        progress
    }

    pub(crate) fn hear(&mut self, news: News<'_>) {
        match news {
            News::Notice(text) => self.say(&paint(DIM, text)),
            News::Started {
                goal,
                activity: "commit",
                ..
            } => self.start(goal, self.publishing),
            News::Started { goal, activity, .. } => self.start(goal, activity),
            News::Activity {
                subject: Subject::Goal(id),
                line,
                ..
            } => self.show(id.as_str(), None, line),
            News::Activity { subject, line, .. } => {
                let heading = if subject == Subject::Audit {
                    "final audit"
                } else {
                    "checking the base"
                };
                match self.live {
                    Some(_) => self.show(BASE, Some(heading.to_owned()), line),
                    None => self.say(&paint(DIM, format_args!("  {heading}: {line}"))),
                }
            }
            News::SentBack {
                goal,
                verdict,
                said,
                output,
                ..
            } => {
                let claim = said.map_or(String::new(), |said| {
                    format!("the agent said “{}” and is ", one_line(said, 80))
                });
                let faults = goal.faults.iter().map(|fault| format!("\n      {fault}"));
                self.tell(
                    WARN,
                    "↺",
                    goal,
                    &format!("{claim}{verdict}:{}", faults.collect::<String>()),
                );
                for line in gist(output.unwrap_or_default(), OUTPUT_LINES) {
                    self.say(&paint(DIM, format_args!("      │ {}", one_line(line, 160))));
                }
            }
            News::Stopped(goal) => {
                let (style, sign, word) = if goal.status == GoalStatus::Failed {
                    (BAD, "✗", "failed")
                } else {
                    (WARN, "■", "is waiting")
                };
                self.end(goal.id.as_str());
                self.tell(
                    style,
                    sign,
                    goal,
                    &format!("{word}: {}", goal.detail.as_deref().unwrap_or_default()),
                );
            }
            News::Passed(goal, _) => {
                let merged = goal.merge_commit.as_ref().map_or(String::new(), |commit| {
                    format!(", merged as {}", commit.short())
                });
                let attempts = if goal.attempts > 1 {
                    format!(" after {}", counted(goal.attempts as usize, "attempt"))
                } else {
                    String::new()
                };
                self.end(goal.id.as_str());
                self.tell(
                    GOOD,
                    "✓",
                    goal,
                    &format!(
                        "passed{attempts}{merged}: {} ({})",
                        one_line(&goal.title, 80),
                        goal.grade.unwrap_or_default()
                    ),
                );
                goal.doubts
                    .iter()
                    .for_each(|doubt| self.say(&paint(WARN, format_args!("      doubt: {doubt}"))));
            }
            _ => {}
        }
    }

    fn start(&mut self, goal: &Standing, activity: &str) {
        self.end(BASE);
        let doing = match activity {
            "implement" => format!("implement (attempt {})", goal.attempts + 1),
            "prepare" | "write tests" | "wait" => activity.to_owned(),
            _ if self.live.is_some() => format!("{activity} (attempt {})", goal.attempts.max(1)),
            _ => activity.to_owned(),
        };
        let is_news = self
            .doing
            .insert(goal.id.to_string(), doing.clone())
            .as_ref()
            != Some(&doing);
        if self.live.is_some() {
            self.show(
                goal.id.as_str(),
                Some(format!("{} {doing}", goal.id)),
                &one_line(&goal.title, 200),
            );
        } else if is_news && activity != "wait" {
            let title = if activity == "prepare" {
                format!(": {}", one_line(&goal.title, 80))
            } else {
                String::new()
            };
            self.tell(PLAIN, " ", goal, &(doing + &title));
        }
    }

    fn show(&mut self, key: &str, heading: Option<String>, latest: &str) {
        let Some(live) = &self.live else { return };
        let line = self.lines.entry(key.to_owned()).or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{spinner} {prefix:28} {elapsed:>4}  {wide_msg:.dim}");
            let line = live.add(
                ProgressBar::new_spinner()
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner())),
            );
            line.enable_steady_tick(Duration::from_millis(120));
            line
        });
        heading
            .into_iter()
            .for_each(|heading| line.set_prefix(heading));
        line.set_message(one_line(latest, 200));
    }

    fn end(&mut self, key: &str) {
        if let (Some(live), Some(line)) = (&self.live, self.lines.remove(key)) {
            line.finish_and_clear();
            live.remove(&line);
        }
    }

    fn tell(&self, style: Style, sign: &str, goal: &Standing, text: &str) {
        self.say(&format!(
            "{} {} {}",
            paint(style, sign),
            paint(BOLD, &goal.id),
            paint(PLAIN, text)
        ));
    }

    fn say(&self, painted: &str) {
        if let Some((sender, _)) = &self.writer {
            drop(sender.send(painted.to_owned()));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.lines.values().for_each(ProgressBar::finish_and_clear);
        if let Some((sender, writer)) = self.writer.take() {
            drop(sender);
            drop(writer.join());
        }
    }
}
