//! The JSON Schemas under `docs/`, from the types.

use anyhow::Result;
use waypost_foreman::config::{Goals, Settings};

pub fn run() -> Result<()> {
    for (name, schema) in [("project", Settings::schema()), ("goals", Goals::schema())] {
        fs_err::write(
            crate::workspace::root().join(format!("docs/{name}.schema.json")),
            format!("{schema:#}\n"),
        )?;
    }
    Ok(())
}
