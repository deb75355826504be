//! The verifier on its own, with no goal and no agent: [`prove`] judges a commit or the working
//! tree of any repository.

mod base;
mod outcome;

use std::collections::HashSet;

use camino::Utf8Path;

use waypost_git::{CommitId, TreeId};
use waypost_process::Launcher;
use waypost_verify::PathSet;
use waypost_verify::baseline::Baseline;
use waypost_verify::change::{ByProducts, Rules, cache_of, find_unwanted};
use waypost_verify::check::{CheckRunner, Origin};
use waypost_verify::earlier::EarlierLines;
use waypost_verify::finding::Finding;
use waypost_verify::trees::Trees;
use waypost_verify::verdict::Verifier;

use crate::config::Settings;
use crate::error::Result;
use crate::sink::{ProgressSink, Remark};
use crate::stages::baseline::OnBase;

use crate::workspace::Purpose;
use crate::workspace::git::TemporaryWorkspace;
pub use outcome::{ProveFinding, Proved, ProvedCheck};

/// What [`prove`] is to judge.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProveOptions {
    /// The commit. Default: the working tree, uncommitted changes included.
    pub revision: Option<String>,
    /// The change starts at its merge base with this. Default: the default branch.
    pub base: Option<String>,
    /// The change's own shell lines.
    pub verify: Vec<String>,
    /// Whether it may pass by changing existing tests.
    pub may_change_tests: bool,
    /// Whether checks run in a sandbox even if the settings ask for none.
    pub sandbox: bool,
}

/// Judges a change to the repository around `folder`, by the settings that its base has. Nothing of
/// the user's changes. `observer` hears each line as it starts.
pub fn prove(
    folder: &Utf8Path,
    options: &ProveOptions,
    launcher: &Launcher,
    observer: &dyn Fn(&str),
) -> Result<Proved> {
    let launcher = waypost_git::without_repository_vars(launcher.clone());
    let repo = base::repository(folder, &launcher)?;
    let head = base::commit(&repo, options.revision.as_deref().unwrap_or("HEAD"))?;
    let (branch, base) = base::start_of(&repo, &head, options.base.as_deref())?;
    let workspace = TemporaryWorkspace::new(&repo, &branch)?;
    let mut settings = base::settings(workspace.files_of(&base)?.path(), options)?;
    // The user's own settings may ask for one, though they may not loosen the base's.
    if options.sandbox
        || Settings::read(repo.top()).is_ok_and(|it| it.is_some_and(|it| it.sandbox.is_some()))
    {
        settings.sandbox.get_or_insert_default();
    }
    let work = match options.revision {
        Some(_) => workspace.repository.tree_of(&head)?,
        None => workspace.working_tree()?,
    };
    let checkouts = workspace.checkouts(&settings, launcher)?;
    let tell = |remark: Remark| observer(remark.text());
    let sink = ProgressSink::new(&tell);
    let mut checkout = checkouts.take(&sink, Purpose::Base, &base)?;
    let change = Change {
        base_tree: workspace.repository.tree_of(&base)?,
        base,
        work,
        options,
        settings: &settings,
    };
    change.judge(workspace.trees(), &mut checkout)
}

/// The commit from which the working tree around `folder` is judged, and that tree if it differs. Work
/// may have been committed on the default branch since `began`, so the base is no later than that.
pub fn changed_tree(
    folder: &Utf8Path,
    began: Option<&CommitId>,
    launcher: &Launcher,
) -> Result<(CommitId, Option<TreeId>)> {
    let repo = base::repository(folder, launcher)?;
    let (branch, base) = base::start_of(&repo, &base::commit(&repo, "HEAD")?, None)?;
    let earlier = began.filter(|began| repo.contains(&base, began).unwrap_or(false));
    let base = earlier.cloned().unwrap_or(base);
    let workspace = TemporaryWorkspace::new(&repo, &branch)?;
    let tree = workspace.working_tree()?;
    let is_changed = tree != workspace.repository.tree_of(&base)?;
    Ok((base, is_changed.then_some(tree)))
}

struct Change<'a> {
    base: CommitId,
    base_tree: TreeId,
    work: TreeId,
    options: &'a ProveOptions,
    settings: &'a Settings,
}

impl Change<'_> {
    fn judge(&self, trees: &dyn Trees, runner: &mut dyn CheckRunner) -> Result<Proved> {
        let Self {
            settings, options, ..
        } = *self;
        let rules = Rules {
            copied: PathSet::new(&settings.copy),
            tests: settings.tests(),
            max_new_file_mib: Some(settings.limits.max_new_file_mib),
            ..Rules::default()
        };
        let (work, mut findings) = self.wanted_work(trees, &rules)?;
        let mut on_base = OnBase {
            settings,
            trees,
            runner,
            tree: &self.base_tree,
        };
        let project = Baseline::of(&on_base.survey(settings.check_isolation, &|| {})?, |_| true);
        let own = settings.setup_lines().and(Origin::Change, &options.verify);
        let own = own
            .has_checks()
            .then(|| on_base.run(&own, &[], "before"))
            .transpose()?;
        let base = project.and(Baseline::of(&own.unwrap_or_default(), |_| true));

        let verifier = Verifier {
            rules: &rules,
            lines: &settings.lines_with(&options.verify),
            deliverables: &[],
            base: &base,
            earlier: &EarlierLines::default(),
            by_products: &ByProducts::default(),
            conflicted: &[],
            evidence: "work",
            probes: settings.proof.probes_where(true),
            may_change_tests: options.may_change_tests,
            may_defer_suite: false,
        };
        let mut verdict = verifier.judge(trees, runner, &self.base_tree, &work)?;
        findings.extend(
            verdict
                .findings
                .drain(..)
                .filter(|finding| *finding != Finding::NoChange),
        );
        if !options.may_change_tests {
            findings.append(&mut verdict.weakened);
        }
        Ok(Proved::new(
            self.base.clone(),
            &base,
            &findings,
            verdict,
            &PathSet::new(&settings.protected_paths),
        ))
    }

    /// The work without what tools have left in the user's files, and what may not be in it.
    fn wanted_work(&self, trees: &dyn Trees, rules: &Rules) -> Result<(TreeId, Vec<Finding>)> {
        let changes = trees.changes(&self.base_tree, &self.work)?;
        let unwanted = find_unwanted(
            trees,
            &self.base_tree,
            &changes,
            &HashSet::new(),
            rules,
            &ByProducts::default(),
        )?;
        let caches = changes
            .iter()
            .filter(|it| it.is_addition() && cache_of(&it.path).is_some());
        let left_out = unwanted
            .left_out
            .iter()
            .copied()
            .filter(|it| !it.is_submodule())
            .chain(caches);
        let work = trees.without(
            &self.work,
            left_out.filter(|_| self.options.revision.is_none()),
        )?;
        Ok((work, unwanted.findings(rules)))
    }
}
