//! Where a project is in its root, what it is called there, and which paths hold records.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::text::sha256;
use waypost_core::{Clock, Problem};
use waypost_foreman::Result;
use waypost_git::{Repo, is_valid_branch};
use waypost_project::{Folder, Workspace};
use waypost_verify::PathSet;

#[derive(Clone, Debug)]
pub(crate) struct ProjectLocation {
    pub(crate) root: Utf8PathBuf,
    pub(crate) folder: Folder,
    /// Its name in branches, trailers and `.supervisor/projects/`. It is the same in every clone.
    pub(crate) name: String,
    /// How a command line names it.
    pub(crate) argument: String,
}

impl ProjectLocation {
    pub(crate) fn new(
        root: &Utf8Path,
        dir: &Utf8Path,
        clock: Clock,
    ) -> std::result::Result<Self, Problem> {
        let (root, folder, name) = place(root, dir)?;
        let is_found_by_slug = Workspace::nearest(&root, clock)
            .find(folder.slug())
            .is_ok_and(|found| found.dir() == folder.dir());
        let argument = if is_found_by_slug {
            folder.slug().to_owned()
        } else {
            format!("./{}", folder.dir().strip_prefix(&root).unwrap_or(dir))
        };
        Ok(Self {
            root,
            folder,
            name,
            argument,
        })
    }

    /// The folder of the project's state.
    pub(crate) fn state(&self) -> Utf8PathBuf {
        self.root.join(".supervisor/projects").join(&self.name)
    }

    pub(crate) fn quoted_argument(&self) -> String {
        shlex::try_quote(&self.argument)
            .unwrap_or_default()
            .into_owned()
    }

    pub(crate) fn relative(&self, path: &Utf8Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string()
    }

    /// The records of every project under the root, whether or not they exist yet.
    pub(crate) fn record_paths(&self, repo: Option<&Repo>, clock: Clock) -> Result<Vec<String>> {
        let files = self
            .folder
            .record_paths()
            .filter(|path| path.extension().is_some());
        let mut paths: Vec<_> = files
            .filter_map(|path| Some(format!("*projects/*/{}", path.file_name()?)))
            .collect();
        paths.push("projects/*/evidence/*".to_owned());
        let by_pattern = PathSet::new(&paths);

        let mut folders = Workspace::nearest(self.folder.dir(), clock)
            .outermost()
            .folders();
        folders.push(self.folder.clone());
        if let Some((repo, head)) = repo
            .map(|repo| Ok::<_, waypost_git::Error>(Some(repo).zip(repo.resolve("HEAD")?)))
            .transpose()?
            .flatten()
        {
            let tracked = repo
                .regular_files(&head)?
                .into_iter()
                .map(|path| self.root.join(path));
            let records = tracked
                .filter(|path| matches!(path.file_name(), Some("PROJECT.md" | "SUPERPROJECT.md")));
            folders.extend(records.filter_map(|record| Some(Folder::at(record.parent()?))));
        }
        let each = folders
            .iter()
            .flat_map(Folder::record_paths)
            .filter(|path| path.starts_with(&self.root));
        let is_covered =
            |path: &String| by_pattern.contains(path) || by_pattern.contains(&format!("{path}/x"));
        let others: std::collections::BTreeSet<_> = each
            .map(|path| self.relative(&path))
            .filter(|path| !is_covered(path))
            .collect();
        paths.extend(others);
        Ok(paths)
    }
}

/// The real paths of `root` and of the project in `dir`, and the project's name.
pub(crate) fn place(
    root: &Utf8Path,
    dir: &Utf8Path,
) -> std::result::Result<(Utf8PathBuf, Folder, String), Problem> {
    let real = |path: &Utf8Path| {
        path.canonicalize_utf8()
            .map_err(|error| Problem::new(error).in_file(path))
    };
    let (root, folder) = (real(root)?, Folder::at(real(dir)?));
    let inside = folder.dir().strip_prefix(&root).map_err(|_| {
        Problem::new(format!("the project {} is not inside {root}", folder.dir()))
            .with_advice("run the drive from a folder that holds both the project and its work")
    })?;
    let name = match folder.slug() {
        _ if inside.as_str().is_empty() => "plan".to_owned(),
        slug if is_valid_branch(slug) => slug.to_owned(),
        slug => format!(
            "{}-{}",
            waypost_project::slugify(slug).as_deref().unwrap_or("plan"),
            &sha256(slug)[..6]
        ),
    };
    Ok((root, folder, name))
}
