//! The running processes, as Linux lists them under `/proc`.

use std::fmt::Display;

use anyhow::Result;
use xshell::{Shell, cmd};

#[derive(Debug, PartialEq, Eq)]
pub struct Process {
    pub id: u32,
    pub words: Vec<String>,
}

impl Process {
    pub fn all() -> Result<Vec<Self>> {
        let ids = fs_err::read_dir("/proc")?.flatten();
        let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        Ok(ids.filter_map(Self::with_id).collect())
    }

    pub fn with_id(id: u32) -> Option<Self> {
        let line = std::fs::read_to_string(format!("/proc/{id}/cmdline")).ok()?;
        let words = line.split_terminator('\0').map(str::to_owned).collect();
        Some(Self { id, words })
    }

    pub fn parent(&self) -> Option<Self> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id)).ok()?;
        let id = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Self::with_id(id.trim().parse().ok()?)
    }

    pub fn is_worker(&self) -> bool {
        matches!(&self.words[..], [program, verb, ..] if program.ends_with("waypost") && verb == "worker")
    }

    /// The name of the machine that it runs on.
    pub fn machine(&self) -> Result<String> {
        let (shell, id) = (Shell::new()?, self.id.to_string());
        Ok(cmd!(shell, "nsenter --target {id} --uts hostname").read()?)
    }
}

/// A negative `process` is a group.
pub fn signal(name: &str, process: impl Display) -> Result<()> {
    let (shell, line) = (Shell::new()?, format!("kill -{name} {process}"));
    Ok(cmd!(shell, "sh -c {line}").quiet().ignore_stderr().run()?)
}
