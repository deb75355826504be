//! What some lines did on each state of the base.

use camino::Utf8PathBuf;
use waypost_core::file;
use waypost_core::text::sha256;
use waypost_git::Oid;
use waypost_verify::baseline::Baseline;
use waypost_verify::check::CheckResults;

use super::files::{self, Versioned};
use super::layout::Layout;
use crate::config::Settings;
use crate::error::Result;

/// The place of one baseline.
pub(crate) struct BaselineFile<'a> {
    lines: &'a [String],
    /// `None` where there is nothing to run.
    path: Option<Utf8PathBuf>,
}

impl<'a> BaselineFile<'a> {
    pub(crate) fn of_project(layout: &Layout, settings: &'a Settings, base: &Oid) -> Self {
        Self::new(
            layout,
            settings,
            base,
            ("project", &settings.verify),
            !settings.setup.is_empty(),
        )
    }

    pub(crate) fn of_goal(
        layout: &Layout,
        settings: &Settings,
        base: &Oid,
        lines: &'a [String],
    ) -> Self {
        Self::new(layout, settings, base, ("own", lines), false)
    }

    fn new(
        layout: &Layout,
        settings: &Settings,
        base: &Oid,
        (whose, lines): (&str, &'a [String]),
        has_setup: bool,
    ) -> Self {
        let all = [&settings.setup[..], &settings.junit, lines].map(|lines| lines.join("\n"));
        let name = format!("{base}-{whose}-{}.json", &sha256(all.join("\0"))[..8]);
        Self {
            lines,
            path: (has_setup || !lines.is_empty()).then(|| folder(layout).join(name)),
        }
    }

    pub(crate) fn read(&self) -> Result<Option<Baseline>> {
        let Some(path) = &self.path else {
            return Ok(Some(Baseline::default()));
        };
        Ok(files::read_json::<Versioned<_>>(path)?.map(|stored| stored.value))
    }

    /// For another commit of the same tree.
    pub(crate) fn copy_to(&self, other: &Self) -> Result<()> {
        if let Some((from, to)) = self
            .path
            .as_ref()
            .filter(|it| it.exists())
            .zip(other.path.as_ref())
        {
            files::put(to, fs_err::read(from)?)?;
        }
        Ok(())
    }

    /// Keeps what `results` say of its lines.
    pub(crate) fn keep(&self, results: &CheckResults) -> Result<Baseline> {
        let baseline = Versioned::new(Baseline::of(results, |line| {
            self.lines.iter().any(|it| it == line)
        }));
        if let Some(path) = self.path.as_ref().filter(|_| !results.setup_failed()) {
            files::put(
                path,
                serde_json::to_string(&baseline).map_err(std::io::Error::from)?,
            )?;
        }
        Ok(baseline.value)
    }
}

/// Each names every test, so only those of `wanted` bases stay.
pub(crate) fn forget_all_but(layout: &Layout, wanted: &[&Oid]) -> Result<()> {
    let all = folder(layout)
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten();
    let mut others = all.filter(|entry| {
        !wanted
            .iter()
            .any(|base| entry.file_name().starts_with(base.as_str()))
    });
    Ok(others.try_for_each(|entry| file::remove(entry.path()))?)
}

fn folder(layout: &Layout) -> Utf8PathBuf {
    layout.run().join("baselines")
}
