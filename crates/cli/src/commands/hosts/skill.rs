//! `waypost skill install`.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;
use waypost_core::Problem;

use super::install::{Action, FileToInstall, VERSION, install};
use super::stamp::stamped;
use super::{hook, stop_hook};
use crate::context::Context;
use crate::failure::Failure;

const SKILLS: [(&str, &str); 3] = [
    ("waypost-projects", include_str!("skills/projects.md")),
    ("waypost-foreman", include_str!("skills/foreman.md")),
    ("waypost-run", include_str!("skills/run.md")),
];

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Write the skills for keeping projects, supervising as the foreman, and phased runs
    Install(Args),
    /// Send an agent back while its work fails; the hook of `install --hook` runs this
    StopHook(stop_hook::Args),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The coding agent that will read them [default with --hook: claude and gemini]
    #[arg(long, ignore_case = true, required_unless_present_any = ["plugin", "hook"])]
    host: Option<Host>,
    /// Write them under your home folder, for every project [default: under this folder]
    #[arg(long)]
    user: bool,
    /// Write them into DIR as a Claude Code plugin, with its catalog
    #[arg(long, value_name = "DIR", conflicts_with = "user")]
    plugin: Option<Utf8PathBuf>,
    /// Also add a hook that sends the agent back while `waypost prove` or its run fails
    #[arg(long)]
    hook: bool,
    /// Overwrite files that you have edited, or that a newer waypost wrote
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Host {
    /// In .claude/skills
    Claude,
    /// In .agents/skills, which Gemini CLI and OpenCode also read
    Codex,
    /// In .agents/skills too
    Gemini,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<(), Failure> {
        let args = match self {
            Self::Install(args) => args,
            Self::StopHook(args) => return args.run(context),
        };
        let files = install(&args.files(context).map_err(Failure::usage)?, args.force)?;
        if context.out.wants_json() {
            return context.out.json(&json!({ "files": files }));
        }
        files.iter().try_for_each(|file| {
            let verb = match file.action {
                Action::Created => "Wrote",
                Action::Updated => "Updated",
                Action::Overwritten => "Overwrote",
                Action::Unchanged => "Up to date:",
            };
            let path = context.shown(&file.path);
            context.out.line(format_args!("{verb} {path}"))
        })
    }
}

impl Args {
    fn files(&self, context: &Context) -> Result<Vec<FileToInstall>, Problem> {
        if let Some(folder) = &self.plugin {
            return match self.host {
                Some(Host::Claude) | None => plugin(&context.path(folder), self.hook),
                Some(other) => Err(Problem::new(format!(
                    "a plugin is for Claude Code, not for {other:?}"
                ))),
            };
        }
        let base = context.path(if self.user { home()? } else { ".".into() });
        let mut files = Vec::new();
        for host in self
            .host
            .map_or(vec![Host::Claude, Host::Gemini], |it| vec![it])
        {
            let (folder, hook) = match host {
                Host::Claude => (".claude", Some((".claude/settings.json", hook::CLAUDE))),
                Host::Gemini => (".agents", Some((".gemini/settings.json", hook::GEMINI))),
                Host::Codex => (".agents", None),
            };
            files.extend(skills(&base.join(folder)));
            if self.hook {
                let (settings, event) = hook.ok_or_else(|| {
                    Problem::new("the hook is for Claude Code and Gemini CLI, not for Codex")
                })?;
                files.push(hook::added_to(base.join(settings), event)?);
            }
        }
        Ok(files)
    }
}

fn home() -> Result<Utf8PathBuf, Problem> {
    let home = std::env::var("HOME").ok().filter(|home| !home.is_empty());
    home.map(Into::into)
        .ok_or_else(|| Problem::new("--user needs HOME to be set"))
}

fn skills(folder: &Utf8Path) -> impl Iterator<Item = FileToInstall> {
    SKILLS.into_iter().map(move |(name, body)| {
        let path = folder.join("skills").join(name).join("SKILL.md");
        FileToInstall::new(path, stamped(&format!("{body}\n"), VERSION))
    })
}

fn plugin(folder: &Utf8Path, with_hook: bool) -> Result<Vec<FileToInstall>, Problem> {
    let about = "Keep projects, supervise coding agents and prove their work with waypost";
    let manifest = json!({
        "name": "waypost",
        "version": VERSION,
        "description": about,
        "author": {"name": "waypost"},
    });
    let catalog = json!({
        "name": "waypost",
        "description": about,
        "owner": {"name": "waypost"},
        "plugins": [{"name": "waypost", "source": "./", "description": about}],
    });
    let files = [("plugin.json", manifest), ("marketplace.json", catalog)];
    let files = files.map(|(name, json)| {
        FileToInstall::new(
            folder.join(".claude-plugin").join(name),
            format!("{json:#}\n"),
        )
    });
    let hook = with_hook
        .then(|| hook::added_to(folder.join("hooks/hooks.json"), hook::CLAUDE))
        .transpose()?;
    Ok(skills(folder).chain(files).chain(hook).collect())
}
