use std::fmt;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::{Clock, Date, Problem, text};

use crate::family::Slugs;
use crate::folder::{Ancestry, ROOT_NAMES};
use crate::{Folder, Host, walk};

/// One or more roots of projects, with a clock and a [`Host`]. It holds no cache: each question
/// reads the files as they are.
#[derive(Clone)]
pub struct Workspace {
    /// Never empty.
    roots: Vec<Utf8PathBuf>,
    clock: Clock,
    pub(crate) host: Arc<dyn Host>,
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace")
            .field("roots", &self.roots)
            .field("clock", &self.clock)
            .finish_non_exhaustive()
    }
}

impl Workspace {
    /// The projects under `root`, an absolute path that need not exist.
    pub fn new(root: impl Into<Utf8PathBuf>, clock: Clock) -> Self {
        Self {
            roots: vec![root.into()],
            clock,
            host: Arc::new(()),
        }
    }

    /// The projects in the nearest `superprojects/` and `projects/` at or above `dir`. With none,
    /// the root is `dir/projects`.
    pub fn nearest(dir: &Utf8Path, clock: Clock) -> Self {
        let mut workspace = Self::new(dir.join(ROOT_NAMES[1]), clock);
        if let Some(roots) = dir
            .ancestors()
            .map(roots_in)
            .find(|roots| !roots.is_empty())
        {
            workspace.roots = roots;
        }
        workspace
    }

    /// Also takes in the projects under `root`.
    #[must_use]
    pub fn with_root(mut self, root: impl Into<Utf8PathBuf>) -> Self {
        self.roots.push(root.into());
        self
    }

    /// Asks `host` instead of taking the defaults.
    #[must_use]
    pub fn with_host(self, host: impl Host + 'static) -> Self {
        let host = Arc::new(host);
        Self { host, ..self }
    }

    /// The workspace that holds this one, if its root is a project's `projects/`; else the same.
    #[must_use]
    pub fn outermost(&self) -> Self {
        let mut root = self.root().to_owned();
        while let Some(project) = Ancestry::on(&root).enclosing {
            let Some(projects_dir) = project.parent() else {
                break;
            };
            let above = projects_dir
                .parent()
                .filter(|_| projects_dir.ends_with(crate::folder::DONE));
            let next = above.unwrap_or(projects_dir);
            // A repository may have a STATE.md of its own; its siblings are not projects.
            if !next
                .file_name()
                .is_some_and(|name| ROOT_NAMES.contains(&name))
            {
                break;
            }
            root = next.to_owned();
        }
        let roots = match root.parent() {
            Some(top) if root != self.root() => roots_in(top),
            _ => self.roots.clone(),
        };
        Self {
            roots: if roots.is_empty() { vec![root] } else { roots },
            ..self.clone()
        }
    }

    /// The first root, where new projects go.
    pub fn root(&self) -> &Utf8Path {
        &self.roots[0]
    }

    /// Every root, in the order they are walked.
    pub fn roots(&self) -> &[Utf8PathBuf] {
        &self.roots
    }

    /// The clock's day.
    pub fn today(&self) -> Date {
        self.clock.today()
    }

    /// The host.
    pub fn host(&self) -> &dyn Host {
        &*self.host
    }

    /// Every folder with a `PROJECT.md` or a `STATE.md`, closed ones too. They come in name order,
    /// then those in `done/`, and each is directly followed by its subprojects.
    pub fn folders(&self) -> Vec<Folder> {
        walk::walk(&self.roots)
    }

    /// The first project called `slug` that is not filed, else the first.
    pub fn find(&self, slug: &str) -> Result<Folder, Problem> {
        let folders = self.folders();
        let found = Slugs::of(&folders).find(slug);
        found
            .map(|at| folders[at].clone())
            .ok_or_else(|| self.no_such_project(slug, &folders))
    }

    pub(crate) fn no_such_project(&self, slug: &str, folders: &[Folder]) -> Problem {
        let slugs = || folders.iter().map(Folder::slug);
        let dated = slugs().find(|known| crate::folder::undated(known) == slug);
        let problem = Problem::new(format!(
            "no project under {} is called `{slug}`",
            self.root()
        ));
        match dated.or_else(|| text::nearest(slug, slugs())) {
            Some(near) => problem.with_advice(format!("did you mean `{near}`?")),
            None => {
                problem.with_advice("use the full name of the project's folder; see `waypost list`")
            }
        }
    }
}

fn roots_in(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let roots = ROOT_NAMES.iter().map(|name| dir.join(name));
    roots.filter(|root| root.is_dir()).collect()
}
