//! Mistakes in a plan that `plan lint` lets pass, and that would waste an agent's turns.

use std::collections::HashSet;

use waypost_core::Problem;
use waypost_foreman::{Error, Result};
use waypost_plan::{Actor, Step};
use waypost_process::Job;
use waypost_project::ProjectPlan;

use crate::{Drive, steps};

/// How many mistakes of one kind are listed.
const MOST: usize = 20;
const AGENTS: [&str; 9] = [
    "claude",
    "claude-code",
    "codex",
    "gemini",
    "opencode",
    "aider",
    "copilot",
    "cursor",
    "ai",
];

/// Refuses what cannot work. A drive and its preview both ask this.
pub(crate) fn refuse_waste(drive: &Drive) -> Result<()> {
    match mistakes(drive) {
        problems if problems.is_empty() => drive.foreman.check_repository(),
        problems => Err(Error::Unusable(problems)),
    }
}

pub(crate) fn mistakes(drive: &Drive) -> Vec<Problem> {
    let plan = &drive.plan;
    let open = plan
        .plan
        .steps()
        .iter()
        .filter(|it| steps::is_agent_step(it) && it.is_open());
    let mut problems = Vec::new();
    let mut seen = HashSet::new();
    let lines = open
        .clone()
        .flat_map(|step| step.verify.iter().map(move |line| (step, line)));
    let lines: Vec<_> = lines.filter(|(_, line)| seen.insert(*line)).collect();
    problems.extend(
        lines
            .iter()
            .filter_map(|(step, line)| Some(at(plan, step, curly_quote(line)?))),
    );
    syntax_errors(drive, &lines, &mut problems);
    problems
        .extend(open.filter_map(|step| Some(at(plan, step, paths_without_commas(drive, step)?))));
    problems.truncate(MOST);
    problems
}

/// What may be meant, but more likely is a slip.
pub(crate) fn warnings(plan: &ProjectPlan) -> Vec<String> {
    let open = plan.plan.steps().iter().filter(|step| step.is_open());
    let slips = open.flat_map(|step| {
        let slips = [agent_by_name(plan, step), swallowed_step(step)];
        slips
            .into_iter()
            .flatten()
            .map(|slip| at(plan, step, slip).to_string())
    });
    slips.take(MOST).collect()
}

fn at(plan: &ProjectPlan, step: &Step, problem: Problem) -> Problem {
    problem.in_file(&plan.path).at_line(&plan.text, step.line)
}

/// Between straight quotes they are only text.
fn curly_quote(line: &str) -> Option<Problem> {
    let mut quote = None;
    let is_stray = |c: &char| {
        match quote {
            Some(open) if open == *c => quote = None,
            None if "'\"".contains(*c) => quote = Some(*c),
            _ => {}
        }
        quote.is_none() && "“”„‘’".contains(*c)
    };
    let stray = line.chars().find(is_stray)?;
    let problem = Problem::new(format!(
        "`{line}` has the typographic quote {stray}, which a shell takes for a letter"
    ));
    Some(problem.with_advice("use ' or \"; if you mean that letter, put those around it"))
}

/// One shell reads all `lines`. Only where it objects are they halved.
fn syntax_errors(drive: &Drive, lines: &[(&Step, &String)], problems: &mut Vec<Problem>) {
    // An open quote would hide in the next line that has one, so such lines are read alone.
    let is_closed = |line: &str| {
        shlex::split(line).is_some() && !line.contains(['`', '<'])
            || !line.contains(['`', '\'', '"', '<'])
    };
    let may_share = lines.len() == 1 || lines.iter().all(|(_, line)| is_closed(line));
    let complaint = || {
        let script = String::from_iter(lines.iter().map(|(_, line)| format!("{{ :\n{line}\n}}\n")));
        let script = if let [(_, only)] = lines {
            format!("{only}\n")
        } else {
            script
        };
        let said = drive
            .launcher
            .capture(&Job::new(["sh", "-n"], &drive.location.root).input(script))
            .ok()?;
        let is_refused = !said.ending.is_success() && !drive.launcher.cancel().is_requested();
        is_refused.then(|| String::from_utf8_lossy(&said.stderr).into_owned())
    };
    if lines.is_empty() || problems.len() >= MOST {
        return;
    }
    match (lines, may_share.then(complaint)) {
        (_, Some(None)) => {}
        ([(step, line)], Some(Some(said))) => {
            let why = waypost_core::text::one_line(&said, 200);
            let problem = Problem::new(format!("`{line}` is no shell line ({why})"));
            problems.push(at(
                &drive.plan,
                step,
                problem.with_advice(
                    "keep only the command in `verify`, and put remarks in `done-when`",
                ),
            ));
        }
        _ => {
            let (first, second) = lines.split_at(lines.len() / 2);
            syntax_errors(drive, first, problems);
            syntax_errors(drive, second, problems);
        }
    }
}

/// `src/ tests/` is one path with a space in it. A real one, such as `My Docs/`, has a word that is no path.
fn paths_without_commas(drive: &Drive, step: &Step) -> Option<Problem> {
    let exists = |path: &str| drive.location.root.join(path).exists();
    let is_a_path = |word: &str| word.contains(['/', '*']) || exists(word);
    let is_several = |entry: &&String| {
        let words: Vec<_> = entry.split_whitespace().collect();
        let starts_a_name =
            |word: &&str| !word.ends_with(['/', '*']) && !word.contains('.') && !exists(word);
        words.len() > 1
            && !exists(entry)
            && words.iter().all(|it| is_a_path(it) || it.contains('.'))
            && !words[..words.len() - 1].iter().any(starts_a_name)
    };
    let entry = step.paths.iter().chain(&step.produces).find(is_several)?;
    let meant = Vec::from_iter(entry.split_whitespace()).join(", ");
    Some(
        Problem::new(format!("`{entry}` is read as one path"))
            .with_advice(format!("put commas between paths: `{meant}`")),
    )
}

fn agent_by_name(plan: &ProjectPlan, step: &Step) -> Option<Problem> {
    let is_known =
        |slug: &String| plan.facts.team.contains(slug) || plan.facts.owner.as_ref() == Some(slug);
    let name = step.actors.iter().find_map(|actor| match actor {
        Actor::Person(slug) if AGENTS.contains(&slug.as_str()) && !is_known(slug) => Some(slug),
        _ => None,
    })?;
    Some(Problem::new(format!(
        "`actor: {name}` names a person, so no agent will do {}. For an agent, write `actor: agent`",
        step.id
    )))
}

/// A bold line such as `**s02 Export**` is no heading, so what follows it belongs to the step above.
fn swallowed_step(step: &Step) -> Option<Problem> {
    let stem = step.id.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_an_id = |word: &str| {
        let number = word.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let letters = &word[..word.len() - number.len()];
        (letters.len() == 1 || letters == stem)
            && number
                .trim_end_matches([':', '.', '*', '_'])
                .parse::<u32>()
                .is_ok()
    };
    let looks_like_a_step = |line: &&str| {
        let bold = line.strip_prefix("**").or(line.strip_prefix("__"));
        bold.and_then(|it| it.split_whitespace().next())
            .is_some_and(is_an_id)
    };
    let line = step
        .description
        .lines()
        .map(str::trim)
        .find(looks_like_a_step)?;
    Some(Problem::new(format!(
        "`{line}` is part of the text of {}. To make it a step, start it with `###`",
        step.id
    )))
}
