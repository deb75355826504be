//! Writing a stretch of work into `STATE.md`.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_codec::{Header, Patch, Policy, Update};
use waypost_core::{Date, Problem, file};

use crate::STATE;
use crate::context::{self, Evidence};
use crate::folder::STATE_NAME;
use crate::prose::with_next_action;
use crate::record::intact;

/// Work to record in a project's `STATE.md`. What is `None` stays as it is, and `as_of` never
/// moves: this is activity, not a verification.
///
/// ```
/// # let dir = camino_tempfile::tempdir()?;
/// let mut progress = waypost_project::Progress::default();
/// progress.last_worked = Some("2027-03-02".parse()?);
/// progress.next_action = Some("Order the felt".into());
/// assert!(progress.record(dir.path(), &())?.changed);
/// assert!(!progress.record(dir.path(), &())?.changed);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The day of the work.
    pub last_worked: Option<Date>,
    /// The project's phase: one line of at most 400 characters.
    pub phase: Option<String>,
    /// Who acts next: one line of at most 400 characters.
    pub next_actor: Option<String>,
    /// The new text of `## Next action`. It stays text: a line that would start a heading or a
    /// fence is escaped. Only the text above the section's first heading or rule is replaced.
    pub next_action: Option<String>,
    /// Items to append. One that is there already is not added again, so a write can be repeated.
    pub evidence: Vec<Evidence>,
    /// Whether each of those takes the place of earlier items with its `by` and `source`.
    pub supersedes: bool,
}

/// What [`Progress::record`] did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recorded {
    /// The project's `STATE.md`.
    pub file: Utf8PathBuf,
    /// Whether it needed changing.
    pub changed: bool,
}

impl Progress {
    /// Edits, or creates, the `STATE.md` in `dir`, and leaves every other byte of it as it was.
    /// It takes the folder's [`file::lock_for_edit`], so the caller must not hold that.
    /// `policy` is a host, or `&()`.
    pub fn record(&self, dir: &Utf8Path, policy: &dyn Policy) -> Result<Recorded, Problem> {
        let file = dir.join(STATE_NAME);
        let _lock = file::lock_for_edit(&file)?;
        let old = file::optional(file::read(&file))?.unwrap_or_else(|| "# State\n".to_owned());
        let new = self
            .applied(&file, &old, policy)
            .map_err(|problem| problem.in_file(&file))?;
        let changed = new != old;
        if changed {
            file::replace(&file, new)?;
        }
        Ok(Recorded { file, changed })
    }

    fn applied(&self, path: &Utf8Path, text: &str, policy: &dyn Policy) -> Result<String, Problem> {
        let header = Header::parse_nested(text, &policy.nesting(policy.kind_of(path)))?;
        intact(text, &header)?;
        let patch = Patch::new()
            .set_some("last_worked", self.last_worked)
            .set_some("phase", self.phase.as_deref())
            .set_some("next_actor", self.next_actor.as_deref())
            .set_some("evidence", self.appended_evidence(text, &header)?);
        let text = match &self.next_action {
            Some(action) => with_next_action(text, action),
            None => text.to_owned(),
        };
        Update::new(path, policy)
            .of_kind(&STATE)
            .checking_only_changes()
            .apply(&text, &patch)
    }

    fn appended_evidence(
        &self,
        text: &str,
        header: &Header<'_>,
    ) -> Result<Option<String>, Problem> {
        if self.evidence.is_empty() {
            return Ok(None);
        }
        let mut items: Vec<Evidence> = context::items(text, header, "evidence")?;
        let before = items.clone();
        for item in &self.evidence {
            if let Some((_, why)) = item.faults().next() {
                return Err(Problem::new(why));
            }
            if !items.contains(item) {
                let differs = |earlier: &Evidence| {
                    ["by", "source"]
                        .iter()
                        .any(|field| earlier.get(field) != item.get(field))
                };
                items.retain(|earlier| !self.supersedes || differs(earlier));
                items.push(item.clone());
            }
        }
        Ok((items != before).then(|| context::encode(&items, header)))
    }
}
