//! Runs the tests that need real test runners, and lints the scripts that those load.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::tools::{self, Location, Tools};
use crate::workspace::{cargo_test, root};

pub fn run(location: &Location) -> Result<()> {
    let (tools, shell) = (Tools::get(location)?, Shell::new()?);
    tools.put_on_path(&shell)?;

    // They find their rules and node's types from there.
    shell.change_dir(tools.folder());
    let scripts = root().join("crates/verify/src/runners/scripts");
    for name in ["sitecustomize.py", "preload.cjs"] {
        shell.copy_file(scripts.join(name), name)?;
    }
    cmd!(
        shell,
        "ruff check --line-length 120 --target-version py38 sitecustomize.py"
    )
    .run()?;
    cmd!(shell, "mypy --strict sitecustomize.py").run()?;
    let print_rules = "JSON.stringify(require('@eslint/js').configs.recommended.rules)";
    let rules = cmd!(shell, "node --print {print_rules}").read()?;
    cmd!(
        shell,
        "eslint --no-config-lookup --global process,__dirname,__filename --rule {rules} preload.cjs"
    )
    .quiet()
    .run()?;
    cmd!(
        shell,
        "tsc --noEmit --strict --allowJs --checkJs --types node preload.cjs"
    )
    .run()?;

    shell.change_dir(root());
    tools::add_bubblewrap(&shell)?;
    Ok(cargo_test(&shell, "::real_runners::").run()?)
}
