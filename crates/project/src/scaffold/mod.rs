//! Making a project. Its files appear together or not at all.

mod new;
mod texts;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_codec::is_slug;
use waypost_core::file::{self, FileError};
use waypost_core::limits::PROJECT_DEPTH;
use waypost_core::{Level, Problem};

pub use self::new::{NewContext, NewPerson, NewPlan, NewProject, slugify};
use self::texts::Texts;
use crate::context::{self, Contract, Links, Validator};
use crate::family::Slugs;
use crate::folder::{PLAN_NAMES, RECORD_NAMES, ROOT_NAMES, STATE_NAME};
use crate::host::normal_identity;
use crate::record::is_done;
use crate::{Folder, Project, Role, Workspace};

/// How the name of a folder starts while it is being filled.
const STAGING: &str = ".new-";

/// A project that was just made.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Scaffolded {
    /// Its folder.
    pub dir: Utf8PathBuf,
    /// That folder's name.
    pub folder: String,
    /// The repository that its record names.
    pub source_of_truth: Option<String>,
    /// Whether it has a plan.
    pub plan: bool,
    /// Whether it has more than one operator.
    pub multiplayer: bool,
}

/// A project that has passed every check.
struct Draft {
    dir: Utf8PathBuf,
    files: Vec<(&'static str, String)>,
}

impl Workspace {
    /// Makes the project in the first root, or inside its parent. A refusal creates nothing.
    pub fn scaffold(&self, new: &NewProject) -> Result<Scaffolded, Vec<Problem>> {
        let failed = |error: FileError| vec![error.into()];
        if !self.root().exists() {
            self.draft(new)?;
            fs::create_dir_all(self.root())
                .map_err(|error| failed(FileError::io(self.root(), error)))?;
        }
        let _lock = file::lock_for_edit(&self.root().join(STAGING)).map_err(failed)?;
        let draft = self.draft(new)?;
        draft.create().map_err(failed)?;
        Ok(Scaffolded {
            folder: new.folder_name(),
            source_of_truth: new.source_of_truth.clone(),
            plan: draft.files.len() > 2,
            multiplayer: new
                .people
                .iter()
                .filter(|person| person.role <= Role::Operator)
                .count()
                > 1,
            dir: draft.dir,
        })
    }

    /// The repository that the host says the root is in, as a record would name it.
    pub fn identity(&self) -> Option<String> {
        Some(normal_identity(&self.host.identity(self.root())?).to_owned())
    }

    fn draft(&self, new: &NewProject) -> Result<Draft, Vec<Problem>> {
        let folders = self.folders();
        let draft = self
            .write_up(new, &folders)
            .map_err(|problem| vec![problem])?;
        let (mut findings, mut links) = (Vec::new(), Links::under(&folders));
        let is_new = |path: &Utf8Path| {
            draft
                .files
                .iter()
                .any(|(name, _)| path == draft.dir.join(name))
        };
        let exists = |path: &Utf8Path| is_new(path) || path.exists();
        for (name, text) in &draft.files[..2] {
            let path = draft.dir.join(name);
            let found = Validator::new()
                .at(&path)
                .existing(&exists)
                .validate(text)
                .into_iter();
            findings.extend(found.map(|finding| context::ContextFinding {
                path: Some(path.clone()),
                ..finding
            }));
            links.push(Links::of(&path, Contract::parse(text)));
        }
        findings.extend(context::graph_findings(&context::with_linked_files(links)));
        let errors = findings
            .into_iter()
            .filter(|finding| finding.level == Level::Error);
        let problems: Vec<_> = errors
            .map(|error| {
                Problem::new(format!("{} ({})", error.message, error.code))
                    .in_file(error.path.unwrap_or_default())
            })
            .collect();
        if problems.is_empty() {
            Ok(draft)
        } else {
            Err(problems)
        }
    }

    fn write_up(&self, new: &NewProject, folders: &[Folder]) -> Result<Draft, Problem> {
        let owner = check_names(new)?;
        let (name, slugs) = (new.folder_name(), Slugs::of(folders));
        let parent = new
            .parent
            .as_deref()
            .map(|slug| self.open_parent(slug, folders, &slugs))
            .transpose()?;
        let dir = match &parent {
            Some(parent) => parent.folder.dir().join(ROOT_NAMES[1]).join(&name),
            None => self.root().join(&name),
        };
        let taken = slugs
            .find(&name)
            .map_or(dir.as_path(), |at| folders[at].dir());
        if taken.symlink_metadata().is_ok() {
            return Err(Problem::new(format!("{taken} exists already"))
                .with_advice("choose another name or slug"));
        }
        let texts = Texts {
            workspace: self,
            new,
            owner,
            parent: parent.as_ref(),
        };
        let mut files = vec![
            (RECORD_NAMES[1], texts.record(&dir.join(RECORD_NAMES[1]))?),
            (STATE_NAME, texts.state(&dir.join(STATE_NAME))?),
        ];
        files.extend(texts.plan().map(|plan| (PLAN_NAMES[1], plan)));
        Ok(Draft { dir, files })
    }

    fn open_parent(
        &self,
        slug: &str,
        folders: &[Folder],
        slugs: &Slugs<'_>,
    ) -> Result<Project, Problem> {
        let at = slugs
            .find(slug)
            .ok_or_else(|| self.no_such_project(slug, folders))?;
        let parent = self.project(&folders[at])?;
        if parent.folder.is_filed() || is_done(&parent.status) {
            return Err(Problem::new(format!("the parent `{slug}` is closed")));
        }
        if parent.folder.ancestry.depth >= PROJECT_DEPTH {
            return Err(Problem::new(format!(
                "projects nest at most {PROJECT_DEPTH} levels deep"
            )));
        }
        Ok(parent)
    }
}

/// Checks what no kind covers, and returns the owner's slug.
fn check_names(new: &NewProject) -> Result<&str, Problem> {
    let is_handle = |text: &str| {
        (2..=24).contains(&text.len())
            && is_slug(text)
            && !text.contains('-')
            && text.starts_with(char::is_lowercase)
    };
    let is_nickname = |text: &str| {
        (2..=16).contains(&text.chars().count())
            && text.split_whitespace().count() <= 2
            && !text.contains(['/', '\\', ':'])
    };
    let owners: Vec<_> = new
        .people
        .iter()
        .filter(|person| person.role == Role::Owner)
        .collect();
    let why = match owners[..] {
        _ if !is_slug(&new.slug) => "a slug has only lowercase letters, digits and `-`",
        _ if new.name.trim().is_empty() || new.name.contains(['\n', '\r']) => {
            "the name must be one line"
        }
        _ if !new.handle.as_deref().is_none_or(is_handle) => {
            "a handle is 2 to 24 lowercase letters and digits, and starts with a letter"
        }
        _ if !new
            .nickname
            .as_deref()
            .map(bare_nickname)
            .is_none_or(is_nickname) =>
        {
            "a nickname is one or two words, 2 to 16 characters, with no `/`, `\\` or `:`"
        }
        [owner] if !owner.slug.is_empty() => return Ok(&owner.slug),
        _ => "a project has exactly one owner",
    };
    Err(Problem::new(why))
}

fn bare_nickname(nickname: &str) -> &str {
    nickname.trim().trim_matches(['"', '\'', '“', '”']).trim()
}

impl Draft {
    /// Fills a hidden folder, which discovery skips, and gives it its name in one step.
    fn create(&self) -> Result<(), FileError> {
        let projects_dir = self.dir.parent().unwrap_or(&self.dir);
        let failed = |error| FileError::io(&self.dir, error);
        fs::create_dir_all(projects_dir).map_err(failed)?;
        let mut builder = camino_tempfile::Builder::new();
        let builder = builder
            .prefix(STAGING)
            .permissions(fs::Permissions::from_mode(0o777));
        let staging = builder.tempdir_in(projects_dir).map_err(failed)?;
        for (name, text) in &self.files {
            file::replace(&staging.path().join(name), text)?;
        }
        fs::rename(staging.path(), &self.dir).map_err(failed)
    }
}
