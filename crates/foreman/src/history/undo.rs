//! Reverting a goal on the base, provided that the rest still passes without it.

use std::sync::Arc;

use waypost_git::{CommitId, Merge, Repo, TreeId};
use waypost_verify::baseline::Baseline;
use waypost_verify::check::{CheckJob, CheckRunner};
use waypost_verify::finding::{Finding, some};
use waypost_verify::probe::{Excusing, OldFailures};

use super::{History, repository};
use crate::config::{Goal, Settings};
use crate::error::{Error, Halt, OrHalt, Result};
use crate::forge::{Forge, LocalForge, Merged, OwnCommit, PullRequest};
use crate::inputs::Inputs;
use crate::model::Reason;
use crate::sink::{ProgressSink, Remark};
use crate::stages::baseline::OnBase;
use crate::workspace::Purpose;
use crate::workspace::git::{Base, Landed, TemporaryWorkspace, notes, revert_lines};

/// How often a drive may move the base while the revert is being checked.
const TRIES: u32 = 10;

/// Returns the revert, which may have been there already. `staying` gives the other done
/// goals, each time that the base has moved.
pub(crate) fn undo(
    inputs: &Inputs,
    id: &str,
    staying: &dyn Fn() -> Result<Vec<Goal>>,
    observer: &dyn Fn(&str),
) -> Result<CommitId> {
    inputs.refuse_agents()?;
    let (mut config, settings) = (repository(inputs)?, &inputs.assignment.settings);
    inputs.sandbox(Some(&mut config))?;
    let (hosted, remote) = match inputs.assignment.lands_locally() {
        true => (None, None),
        false => inputs.remote_side(&config)?,
    };
    let (repo, layout) = (&config.repo, inputs.assignment.layout());
    layout.create()?;
    let checkout = repo.launched_by(&inputs.launcher_for_work().uncancellable());
    let base = Arc::new(
        Base::new(
            config.base_branch.clone(),
            remote,
            checkout,
            layout.state.join("undoing.json"),
        )
        .shared(&layout, inputs.assignment.records()),
    );
    base.finish_last_move()?;
    let workspace = TemporaryWorkspace::new(repo, &base.branch)?;
    let checkouts = workspace.checkouts(settings, inputs.launcher_for_work())?;
    let tell = |remark: Remark| observer(remark.text());
    let sink = ProgressSink::new(&tell);
    let held = |halt: Halt| {
        halt.into_error(
            &format!("{id} was not undone"),
            "remove that cause and run the same command",
        )
    };

    for _ in 0..TRIES {
        let onto = base.sync().map_err(held)?;
        let history = History::at(inputs, repo.clone(), Some(&onto))?;
        let stem = history.stem(id);
        let standing: Vec<_> = history
            .landings
            .latest(&stem)
            .filter(|it| it.reverted_in.is_none())
            .collect();
        let Some((first, before)) = standing
            .last()
            .and_then(|it| Some((it, history.before(id, it)?)))
        else {
            let advice =
                format!("`waypost plan set {id} status=todo` opens a step again, with no revert");
            return history.revert_of(id).cloned().ok_or_else(|| {
                Error::refused(format!("`{}` holds no commit of {id}", base.branch), advice)
            });
        };
        let tree = without(&history, id, &standing, &onto)?;
        let trial = Trial {
            settings,
            workspace: &workspace,
            staying: &Goal::in_force(staying()?),
            onto: &onto,
            before,
        };
        let findings = trial.findings(&mut checkouts.take(&sink, Purpose::Base, &onto)?, &tree)?;
        if let Some(finding) = findings.first() {
            let output = finding.evidence().unwrap_or_default();
            let advice = format!(
                "other work leans on it: undo that first, or ask for a change with `waypost reject {id} --text '...'`"
            );
            return Err(Error::refused(
                format!("{id} was not undone, because without it {finding}\n{output}").trim_end(),
                advice,
            ));
        }
        let reverts = revert_lines(standing.iter().copied());
        let message = format!("Revert \"{}\"\n\n{reverts}", first.subject);
        let head = workspace
            .repository
            .write_commit(repo, &tree, &[&onto], &message, None)?;
        let branch = format!(
            "{}{id}-undo-{}",
            settings.version_control.branch_prefix,
            head.short()
        );
        let revert = OwnCommit {
            branch: &branch,
            onto: &onto,
            head: &head,
            replaces: None,
            message: &message,
            body: &format!(
                "A person has undone this step. The checks pass without it.\n\n{reverts}"
            ),
        };
        let local = LocalForge::new(workspace.path().join("pull-requests"), Arc::clone(&base));
        if let Some(commit) = land(&revert, hosted.as_deref(), &local, &base).map_err(held)? {
            return Ok(commit);
        }
    }
    Err(held(
        Reason::Waiting.because("the base keeps moving").into(),
    ))
}

/// The tree of `onto` without `landings`, which are newest first.
fn without(history: &History, id: &str, landings: &[&Landed], onto: &CommitId) -> Result<TreeId> {
    let repo: &Repo = &history.repo;
    let mut tree = repo.tree_of(onto)?;
    for (landed, before) in landings
        .iter()
        .filter_map(|it| Some((it, history.before(id, it)?)))
    {
        // Two stand-ins with the landing as their parent make the merge a revert.
        let stand_in = |tree| repo.write_commit(tree, &[&landed.commit], "-", None, false);
        tree = match repo.merge(&stand_in(&tree)?, &stand_in(&repo.tree_of(before)?)?)? {
            Merge::Clean(merged) => merged,
            Merge::Conflict(paths) => {
                return Err(Error::refused(
                    format!(
                        "{id} was not undone, because later commits changed the same lines of {}",
                        some(&paths)
                    ),
                    format!(
                        "undo those first, or run `git revert {}` and settle the conflict, which counts the same",
                        landed.commit.short()
                    ),
                ));
            }
        };
    }
    Ok(TreeId::new(tree))
}

/// `None` means that the base has moved.
fn land(
    revert: &OwnCommit<'_>,
    hosted: Option<&dyn Forge>,
    local: &LocalForge,
    base: &Base,
) -> OrHalt<Option<CommitId>> {
    if base.sync()? != *revert.onto {
        return Ok(None);
    }
    if let Some((forge, remote)) = hosted.zip(base.remote.as_ref()) {
        let commit = revert.land_through(forge, base, remote)?;
        notes::add(base, &commit, revert.message, None)?;
        return Ok(Some(commit));
    }
    match local.merge(&PullRequest::new(1, ""), &revert.landing())? {
        Merged::As(commit) => base.sync().map(|_| Some(commit)),
        Merged::Waiting(cause) => Err(Reason::Waiting.because(cause).into()),
        _ => Ok(None),
    }
}

struct Trial<'a> {
    settings: &'a Settings,
    workspace: &'a TemporaryWorkspace,
    staying: &'a [Goal],
    onto: &'a CommitId,
    /// The base before the goal landed.
    before: &'a CommitId,
}

impl Trial<'_> {
    /// What fails on `tree`, but for what fails with the goal too, or failed before it.
    fn findings(&self, runner: &mut dyn CheckRunner, tree: &TreeId) -> Result<Vec<Finding>> {
        let (settings, trees) = (self.settings, self.workspace.trees());
        let lines = settings.lines_with(self.staying.iter().flat_map(|goal| &goal.verify));
        let deliverables: Vec<_> = self
            .staying
            .iter()
            .flat_map(|goal| goal.deliverables.clone())
            .collect();
        let job = CheckJob::new(tree, &lines, "undo").expecting(&deliverables);
        let results = job.run_on(runner)?;
        if results.findings().is_empty() || results.setup_failed() {
            return Ok(results.findings());
        }
        let mut measure = |commit, lines, evidence| {
            let tree = &self.workspace.repository.tree_of(commit)?;
            let results = OnBase {
                settings,
                trees,
                runner: &mut *runner,
                tree,
            }
            .run(lines, &[], evidence)?;
            Result::Ok(Baseline::of(&results, |_| true))
        };
        let of_project = settings.lines_with([]);
        let old =
            measure(self.onto, &lines, "base")?.and(measure(self.before, &of_project, "before")?);
        let mut findings = job
            .run_on(&mut Excusing {
                runner,
                trees,
                tests: &settings.tests(),
                old: OldFailures::Of(&old),
            })?
            .findings();
        findings.retain(|finding| {
            finding.failed_line().is_none_or(|line| {
                !old.findings
                    .iter()
                    .any(|old| old.failed_line() == Some(line))
            })
        });
        Ok(findings)
    }
}
