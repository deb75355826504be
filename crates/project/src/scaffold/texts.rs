//! The text of a new project's files.

use camino::Utf8Path;
use waypost_codec::{Patch, Update, Value};
use waypost_core::Problem;
use waypost_core::text::one_line;
use waypost_plan::FirstStep;

use super::{NewContext, NewPerson, NewPlan, NewProject};
use crate::context::reference_to;
use crate::people::ROLES;
use crate::prose::as_prose;
use crate::record::{FAILURE, GOOD, NEXT_ACTION, OPEN_THREADS, PEOPLE};
use crate::{PROJECT, Project, ProjectKind, Role, STATE, Workspace};

const NO_DELIVERABLE: &str = "TODO: say what exists at the end";
const NO_ACTION: &str = "TODO: name the first concrete action";

pub(super) struct Texts<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) new: &'a NewProject,
    pub(super) owner: &'a str,
    pub(super) parent: Option<&'a Project>,
}

impl Texts<'_> {
    pub(super) fn record(&self, path: &Utf8Path) -> Result<String, Problem> {
        let new = self.new;
        let repo = new.repo.as_deref().unwrap_or("here");
        let paths = (repo != "here" && !new.paths.is_empty()).then(|| Value::list(&new.paths));
        let patch = Patch::new()
            .set("kind", new.kind.to_string())
            .set("status", new.status.as_deref().unwrap_or("active"))
            .set("goal", new.goal.as_str())
            .set_some("handle", new.handle.as_deref())
            .set_some(
                "nickname",
                new.nickname.as_deref().map(super::bare_nickname),
            )
            .set("repo", repo)
            .set_some("paths", paths)
            .set_some("shared_repo", new.shared_repo.as_deref())
            .set_some("source_of_truth", new.source_of_truth.as_deref());
        let patch = match new.kind {
            ProjectKind::Finite => patch
                .set("deliverable", self.deliverable())
                .set_some("deadline", new.deadline),
            ProjectKind::Ongoing => patch.set_some("cadence", new.cadence.as_deref()),
        };
        let mut patch = patch
            .set_some("practice", new.practice.as_deref())
            .set_some("parent", new.parent.as_deref())
            .set("owner", self.owner);
        for (role, key, _) in &ROLES[1..] {
            let slugs: Vec<_> = self.people_in(*role).map(|person| &person.slug).collect();
            patch = patch.set_some(key, (!slugs.is_empty()).then(|| Value::list(slugs)));
        }
        let patch = self.with_context(patch, new.context.as_ref(), "");
        Update::new(path, self.workspace.host())
            .of_kind(&PROJECT)
            .apply(&self.record_body(path), &patch)
    }

    fn record_body(&self, path: &Utf8Path) -> String {
        let parent = self.parent.map(|parent| {
            let link = reference_to(path, &parent.folder.record_path());
            format!(
                "This is a subproject of [{}]({link}).\n\n",
                link_text(&parent.name)
            )
        });
        let people = ROLES.iter().flat_map(|(role, ..)| self.people_in(*role));
        let prose = |text: &Option<String>, todo| as_prose(text.as_deref().unwrap_or(todo));
        format!(
            "# {}\n\n{}## {GOOD}\n\n{}\n\n## {FAILURE}\n\n{}\n\n## {PEOPLE}\n\n{}",
            self.new.name.trim(),
            parent.unwrap_or_default(),
            prose(&self.new.good_looks_like, "TODO: describe the result"),
            prose(
                &self.new.failure_clause,
                "TODO: describe what must not happen"
            ),
            people
                .map(|person| self.entry(path, person))
                .collect::<String>(),
        )
    }

    fn people_in(&self, role: Role) -> impl Iterator<Item = &NewPerson> {
        self.new
            .people
            .iter()
            .filter(move |person| person.role == role)
    }

    fn entry(&self, path: &Utf8Path, person: &NewPerson) -> String {
        let host = self.workspace.host();
        let who = match person
            .linked_as
            .as_deref()
            .filter(|name| !host.is_declared_operator(name))
        {
            Some(name) => {
                let file = host.person_file(self.workspace.outermost().root(), &person.slug);
                format!("[{}]({})", link_text(name), reference_to(path, &file))
            }
            None => person.slug.clone(),
        };
        let how = person
            .how
            .as_deref()
            .map(|how| format!(": {}", one_line(how, usize::MAX)));
        format!("- {who} — {}{}\n", person.role, how.unwrap_or_default())
    }

    pub(super) fn state(&self, path: &Utf8Path) -> Result<String, Problem> {
        let new = self.new;
        let (patch, action, log) = match new.kind {
            ProjectKind::Finite => {
                let phase = new.phase.as_deref().unwrap_or("not started");
                let action = new.next_action.as_deref().or(Some(NO_ACTION));
                (
                    Patch::new()
                        .set("last_worked", new.date)
                        .set("phase", phase),
                    action,
                    "Done so far",
                )
            }
            ProjectKind::Ongoing => {
                let patch = Patch::new()
                    .set("cadence", new.cadence.as_deref().unwrap_or("weekly"))
                    .set("last_run", "never");
                let action = new.next_action.as_deref();
                (
                    patch.set_some("last_worked", action.map(|_| new.date)),
                    action,
                    "What repeated",
                )
            }
        };
        let action = action.map(|action| format!("## {NEXT_ACTION}\n\n{}\n\n", as_prose(action)));
        let body = format!(
            "# State\n\n{}## {log}\n\n## {OPEN_THREADS}\n\n- None yet.\n",
            action.unwrap_or_default()
        );
        let patch = self.with_context(patch, new.state_context.as_ref(), ":state");
        Update::new(path, self.workspace.host())
            .of_kind(&STATE)
            .apply(&body, &patch)
    }

    fn with_context<'p>(
        &self,
        patch: Patch<'p>,
        context: Option<&'p NewContext>,
        suffix: &str,
    ) -> Patch<'p> {
        let Some(context) = context else { return patch };
        let json = |items: serde_json::Value| Some(items.to_string()).filter(|json| json != "[]");
        patch
            .set("context_version", "1")
            .set("id", self.new.folder_name() + suffix)
            .set("summary", context.summary.as_str())
            .set("read_when", context.read_when.as_str())
            .set("as_of", self.new.date)
            .set("keep", context.keep.as_str())
            .set("audience", context.audience.as_str())
            .set_some("next_actor", context.next_actor.as_deref())
            .set_some("dependency", context.dependency.as_deref())
            .set_some("evidence", json(serde_json::json!(context.evidence)))
            .set_some("relations", json(serde_json::json!(context.relations)))
    }

    pub(super) fn plan(&self) -> Option<String> {
        let first = match &self.new.plan {
            NewPlan::Text(text) => return Some(text.clone()),
            NewPlan::None => return None,
            NewPlan::ForOwner => FirstStep::Owner(Some(self.owner)),
            NewPlan::ForAgent => FirstStep::Agent,
        };
        let action = self.new.next_action.as_deref().unwrap_or(NO_ACTION);
        (self.new.kind == ProjectKind::Finite)
            .then(|| waypost_plan::skeleton(self.new.date, action, self.deliverable(), first))
    }

    fn deliverable(&self) -> &str {
        self.new.deliverable.as_deref().unwrap_or(NO_DELIVERABLE)
    }
}

fn link_text(name: &str) -> String {
    one_line(name, usize::MAX)
        .replace('[', "(")
        .replace(']', ")")
        .replace('\\', "\\\\")
}
