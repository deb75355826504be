//! `waypost skill install`.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;
use waypost_core::Problem;

use super::install::{Action, FileToInstall, VERSION, install};
use super::stamp::stamped;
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
}

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The coding agent that will read them
    #[arg(long, ignore_case = true, required_unless_present = "plugin")]
    host: Option<Host>,
    /// Write them under your home folder, for every project [default: under this folder]
    #[arg(long)]
    user: bool,
    /// Write them into DIR as a Claude Code plugin, with its catalog
    #[arg(long, value_name = "DIR", conflicts_with = "user")]
    plugin: Option<Utf8PathBuf>,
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
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<(), Failure> {
        let Self::Install(args) = self;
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
        let folder = match (self.host, &self.plugin) {
            (Some(Host::Codex), Some(_)) => {
                return Err(Problem::new("a plugin is for Claude Code, not for Codex"));
            }
            (_, Some(folder)) => return Ok(plugin(&context.path(folder))),
            (Some(Host::Codex), None) => ".agents",
            (_, None) => ".claude",
        };
        let base = if self.user { home()? } else { ".".into() };
        Ok(skills(&context.path(base).join(folder)).collect())
    }
}

fn home() -> Result<Utf8PathBuf, Problem> {
    let home = std::env::var("HOME").ok().filter(|home| !home.is_empty());
    home.map(Into::into)
        .ok_or_else(|| Problem::new("--user needs HOME to be set"))
}

fn skills(folder: &Utf8Path) -> impl Iterator<Item = FileToInstall> {
    SKILLS.into_iter().map(move |(name, body)| FileToInstall {
        path: folder.join("skills").join(name).join("SKILL.md"),
        text: stamped(&format!("{body}\n"), VERSION),
    })
}

fn plugin(folder: &Utf8Path) -> Vec<FileToInstall> {
    let about = "Keep projects, supervise coding agents and prove their work with waypost";
    let manifest = json!({
        "name": "waypost",
        "version": VERSION,
        "description": about,
        "author": {"name": "waypost"},
    });
    let catalog = json!({
        "name": "waypost",
        "owner": {"name": "waypost"},
        "plugins": [{"name": "waypost", "source": "./", "description": about}],
    });
    let files = [("plugin.json", manifest), ("marketplace.json", catalog)];
    let files = files.map(|(name, json)| FileToInstall {
        path: folder.join(".claude-plugin").join(name),
        text: format!("{json:#}\n"),
    });
    skills(folder).chain(files).collect()
}
