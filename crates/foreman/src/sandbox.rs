//! What agents, checks and hooks may touch when the settings ask for a sandbox. How that is enforced
//! is [`waypost_process::confine`]'s business.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_agent::state_of_all_presets;
use waypost_core::Problem;
use waypost_git::Repo;
use waypost_process::Launcher;
use waypost_process::confine::{Access, Confinement, Means};
use waypost_verify::finding::some;

use crate::config::SandboxSettings;
use crate::store::FOLDER;

/// Each is made if one of the programs is installed, since it could not be made from inside. None
/// holds a program that is on the user's `PATH`, or a tool's settings.
const CACHES: [(&str, &[&str]); 10] = [
    (
        "sh",
        &[
            "${XDG_CACHE_HOME:-~/.cache}/",
            "~/Library/Caches",
            "$PIP_CACHE_DIR/",
            "$UV_CACHE_DIR/",
        ],
    ),
    (
        "cargo",
        &[
            "${CARGO_HOME:-~/.cargo}/registry/",
            "${CARGO_HOME:-~/.cargo}/git/",
            "${CARGO_HOME:-~/.cargo}/.package-cache",
            "${CARGO_HOME:-~/.cargo}/.package-cache-mutate",
        ],
    ),
    ("npm", &["${npm_config_cache:-~/.npm}/"]),
    (
        "pnpm",
        &[
            "${XDG_DATA_HOME:-~/.local/share}/pnpm/store/",
            "~/Library/pnpm/store",
        ],
    ),
    ("yarn", &["~/.yarn/berry/"]),
    ("bun", &["~/.bun/install/cache/"]),
    ("go", &["${GOPATH:-~/go}/pkg/", "$GOMODCACHE/", "$GOCACHE/"]),
    ("mvn", &["~/.m2/repository/", "~/.m2/wrapper"]),
    (
        "gradle",
        &[
            "~/.gradle/caches/",
            "~/.gradle/wrapper",
            "~/.gradle/daemon",
            "~/.gradle/native",
            "~/.gradle/.tmp",
        ],
    ),
    ("dotnet", &["~/.nuget/packages/"]),
];

/// Hidden from agents and checks: keys, logins to forges, and the sockets of programs that would
/// act for them outside.
const KEYS: [&str; 22] = [
    "~/.ssh",
    "${GNUPGHOME:-~/.gnupg}",
    "~/.netrc",
    "~/.git-credentials",
    "~/.git-credential-cache",
    "${XDG_CONFIG_HOME:-~/.config}/git/credentials",
    "${XDG_CONFIG_HOME:-~/.config}/gh",
    "$GH_CONFIG_DIR",
    "${XDG_CONFIG_HOME:-~/.config}/glab-cli",
    "${XDG_CONFIG_HOME:-~/.config}/tea",
    "${XDG_DATA_HOME:-~/.local/share}/keyrings",
    "${CARGO_HOME:-~/.cargo}/credentials.toml",
    "${CARGO_HOME:-~/.cargo}/credentials",
    "~/.pypirc",
    "$SSH_AUTH_SOCK",
    "/var/run/docker.sock",
    "$XDG_RUNTIME_DIR/docker.sock",
    "$XDG_RUNTIME_DIR/podman",
    "$XDG_RUNTIME_DIR/bus",
    "$XDG_RUNTIME_DIR/systemd",
    "$XDG_RUNTIME_DIR/keyring",
    "$XDG_RUNTIME_DIR/gnupg",
];

/// Hidden from checks alone: an agent may reach its model through one of these.
const CLOUDS: [&str; 12] = [
    "~/.aws",
    "$AWS_SHARED_CREDENTIALS_FILE",
    "${AZURE_CONFIG_DIR:-~/.azure}",
    "${CLOUDSDK_CONFIG:-~/.config/gcloud}",
    "$GOOGLE_APPLICATION_CREDENTIALS",
    "~/.oci",
    "~/.kube",
    "$KUBECONFIG",
    "~/.docker/config.json",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.terraformrc",
    "~/.vault-token",
];

#[derive(Clone, Debug)]
pub(crate) struct Sandbox {
    for_checks: Confinement,
    /// What an agent may read and a check may not.
    agents_read: Vec<Utf8PathBuf>,
    /// The paths in the settings that are not there, and so have no effect.
    absent: Vec<String>,
    /// What it hides that is this project's own, and not the user's keys.
    projects_own: Vec<Utf8PathBuf>,
}

impl Sandbox {
    /// For work on the project in `root`, which is in `repo` unless agents work in `root` itself.
    /// It is tried once, and an error says why it is not to be had.
    pub(crate) fn new(
        settings: &SandboxSettings,
        root: &Utf8Path,
        repo: Option<&Repo>,
        launcher: &Launcher,
    ) -> Result<Self, Problem> {
        let sandbox = Self::by(
            find_means(settings, launcher)?,
            settings,
            root,
            repo,
            launcher,
        )?;
        if repo.is_none() && !sandbox.means().can_carve_out() {
            return Err(Problem::new(format!(
                "without git, {} cannot keep agents out of {FOLDER}/",
                sandbox.means().name()
            ))
            .with_advice("install bubblewrap, or run `waypost foreman git bootstrap`"));
        }
        Ok(sandbox)
    }

    fn by(
        means: Means,
        settings: &SandboxSettings,
        root: &Utf8Path,
        repo: Option<&Repo>,
        launcher: &Launcher,
    ) -> Result<Self, Problem> {
        let known =
            |paths: &[&str]| Vec::from_iter(paths.iter().filter_map(|it| launcher.expand(it)));
        let named = |paths: &[String]| {
            paths
                .iter()
                .map(|it| place(it, root, launcher))
                .collect::<Result<Vec<_>, _>>()
        };
        let (hidden, written) = (named(&settings.hide)?, named(&settings.write)?);
        for (entry, path) in settings.hide.iter().zip(&hidden) {
            refuse_unhideable(entry, path, root, repo, launcher)?;
        }
        let all = settings
            .hide
            .iter()
            .chain(&settings.write)
            .chain(&settings.read);
        let absent = all
            .filter(|it| place(it, root, launcher).is_ok_and(|it| !it.exists()))
            .cloned()
            .collect();
        let opened = [named(&settings.read)?, written.clone()].concat();
        // These are named, since they may lie in a folder that is writable.
        let mut users = vec![root.to_owned(), root.join(FOLDER)];
        users.extend(
            repo.iter()
                .flat_map(|it| [it.top(), it.common_dir()])
                .map(Utf8Path::to_owned),
        );
        let secrets = launcher
            .vars()
            .filter_map(|(name, _)| name.to_str())
            .filter(|name| is_secret(name) && !settings.variables.iter().any(|it| it == name));
        let for_checks = Confinement::new(means)
            .with(Access::Write, caches(launcher))
            .with(Access::Read, users)
            // git-lfs needs it even to say whether a file has changed.
            .with(
                Access::Write,
                repo.map(|it| it.common_dir().join("lfs/tmp")),
            )
            .with(
                Access::Hidden,
                [known(&KEYS), known(&CLOUDS), state_of_all_presets(launcher)].concat(),
            )
            .with(Access::Read, &opened)
            .with(Access::Write, written)
            .with(Access::Hidden, &hidden)
            .hiding_variables(secrets)
            .offline(!settings.network);
        let mut agents_read = known(&CLOUDS);
        agents_read
            .retain(|path| !opened.contains(path) && !hidden.iter().any(|it| path.starts_with(it)));
        Ok(Self {
            for_checks,
            agents_read,
            absent,
            projects_own: hidden,
        })
    }

    /// Says which paths in the settings do nothing.
    pub(crate) fn warning(&self) -> Option<String> {
        (!self.absent.is_empty()).then(|| {
            format!(
                "these paths of the sandbox do not exist, so they have no effect: {}",
                some(&self.absent)
            )
        })
    }

    #[must_use]
    pub(crate) fn hiding(mut self, paths: impl IntoIterator<Item = Utf8PathBuf>) -> Self {
        let paths = Vec::from_iter(paths);
        self.for_checks = self.for_checks.with(Access::Hidden, &paths);
        self.projects_own.extend(paths);
        self
    }

    /// What a worker must hide too, since it may see this machine's files.
    pub(crate) fn hidden_of_project(&self) -> &[Utf8PathBuf] {
        &self.projects_own
    }

    pub(crate) fn means(&self) -> &Means {
        self.for_checks.means()
    }

    /// For checks, `setup` and hooks. Their folder is yet to be made writable.
    pub(crate) fn for_checks(&self) -> std::io::Result<Confinement> {
        self.for_checks.clone().with_temporary_folder()
    }

    /// What `for_checks` becomes for an agent in the same folder. The agent adds its own state.
    pub(crate) fn for_agent(&self, for_checks: Confinement) -> Confinement {
        for_checks
            .with(Access::Read, &self.agents_read)
            .showing_variables()
            .offline(false)
    }
}

/// `launcher`, for an agent that reads the user's checkout at `top`.
pub fn launcher_for_drafter(
    settings: &SandboxSettings,
    top: &Utf8Path,
    launcher: &Launcher,
) -> Result<Launcher, Problem> {
    let repo = Repo::discover(top, launcher).map_err(Problem::new)?;
    let sandbox = Sandbox::by(
        find_means(settings, launcher)?,
        settings,
        top,
        repo.as_ref(),
        launcher,
    )?;
    let confinement = sandbox.for_agent(sandbox.for_checks().map_err(Problem::new)?);
    Ok(launcher.clone().confined(Some(confinement)))
}

pub(crate) fn find_means(
    settings: &SandboxSettings,
    launcher: &Launcher,
) -> Result<Means, Problem> {
    Means::find(launcher, !settings.network).map_err(|why| {
        Problem::new(format!("a sandbox is asked for, and there is none: {why}"))
            .with_advice("install bubblewrap, or use Linux 6.2 or later with Landlock on (6.7 to deny the network)")
    })
}

/// Where the settings' `entry` leads.
fn place(entry: &str, root: &Utf8Path, launcher: &Launcher) -> Result<Utf8PathBuf, Problem> {
    let refusal = |why: &str, advice: &str| {
        Problem::new(format!("the sandbox's path `{entry}` {why}")).with_advice(advice)
    };
    match launcher.expand(entry).map(|it| root.join(it)) {
        None => Err(refusal(
            "starts with a variable that is not set",
            "set it, or give a default, as in `${NAME:-~/folder}`",
        )),
        Some(path) if entry.contains(['*', '?', '[']) && !path.exists() => {
            Err(refusal("is a pattern", "name each file or folder"))
        }
        Some(path) => Ok(path),
    }
}

/// Hiding `path` must neither stop all work nor only seem to keep a secret.
fn refuse_unhideable(
    entry: &str,
    path: &Utf8Path,
    root: &Utf8Path,
    repo: Option<&Repo>,
    launcher: &Launcher,
) -> Result<(), Problem> {
    let Ok(path) = path.canonicalize_utf8() else {
        return Ok(());
    };
    let home = launcher
        .expand("~")
        .and_then(|it| it.canonicalize_utf8().ok());
    let is_committed = |repo: &Repo| {
        let inner = path.strip_prefix(repo.top()).ok()?;
        let files = repo.regular_files(&repo.head().ok()?.id).ok()?;
        files
            .iter()
            .any(|file| Utf8Path::new(file).starts_with(inner))
            .then_some(())
    };
    let (why, advice) = if root.starts_with(&path) || home.is_some_and(|it| it.starts_with(&path)) {
        (
            "it holds the project or your home folder, which git and the tools need",
            "name the folders in it that are private",
        )
    } else if repo.and_then(is_committed).is_some() {
        (
            "it is committed, so every working copy has it",
            "keep it outside of git",
        )
    } else {
        return Ok(());
    };
    Err(Problem::new(format!("the sandbox cannot hide `{entry}`: {why}")).with_advice(advice))
}

fn caches(launcher: &Launcher) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    for (program, paths) in CACHES {
        let is_installed = launcher.find(program, "/".into()).is_some();
        for path in paths
            .iter()
            .filter_map(|it| launcher.expand(it))
            .filter(|it| it.is_absolute())
        {
            if is_installed && path.as_str().ends_with('/') {
                // The tool will say so, if it cannot do without.
                let _ = fs_err::create_dir_all(&path);
            }
            found.push(path);
        }
    }
    found
}

/// Whether a variable's name says that it holds a secret: `NPM_TOKEN`, but not `GIT_CONFIG_KEY_0`.
fn is_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    let words = Vec::from_iter(name.split(|c: char| !c.is_alphanumeric()));
    let is_secret_word = |word: &&str| {
        [
            "TOKEN",
            "SECRET",
            "PASSWORD",
            "PASSWD",
            "PASSPHRASE",
            "APIKEY",
            "CREDENTIALS",
        ]
        .iter()
        .any(|it| word.ends_with(it))
    };
    words.iter().any(is_secret_word)
        || matches!(
            words[..],
            [.., "KEY" | "PAT" | "AUTH" | "PASS"]
                | [.., _, "PWD"]
                | [.., "KEY", "ID"]
                | ["SSH", "AUTH", "SOCK"]
        )
}

#[cfg(test)]
mod tests {
    use super::is_secret;

    #[test]
    fn a_secret_is_known_by_its_name() {
        let secret = "GH_TOKEN ANTHROPIC_API_KEY AWS_ACCESS_KEY_ID AWS_BEARER_TOKEN_BEDROCK PGPASSWORD MYSQL_PWD DB_PASS SSH_PASSPHRASE npm_config__auth";
        let harmless =
            "PATH PWD GIT_CONFIG_KEY_0 GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM XAUTHORITY KEYMAP";
        assert_eq!(secret.split(' ').find(|it| !is_secret(it)), None);
        assert_eq!(harmless.split(' ').find(|it| is_secret(it)), None);
    }
}
