//! Lints the live page's scripts, and tries the page in a real Chromium.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use xshell::{Shell, cmd};

use crate::tools::SCRIPT_LINTERS;
use crate::workspace::{debug_binary, root};

const FROM_NPM: [&str; 2] = ["playwright-core@1.66.1", "axe-core@4.14.1"];
/// `tsc` knows which names are defined where.
const ESLINT_CONFIG: &str = "import js from '@eslint/js';\n\
    export default [js.configs.recommended, { rules: { 'no-undef': 'off' } }];\n";

#[derive(clap::Args)]
pub struct Args {
    /// The browser [default: chromium, chromium-browser or google-chrome on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    chromium: Option<Utf8PathBuf>,
    /// Keep a picture of each state, at a desktop's width and a phone's, in this folder
    #[arg(long, value_name = "FOLDER")]
    screenshots: Option<Utf8PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let shell = Shell::new()?;
    let find = "command -v chromium || command -v chromium-browser || command -v google-chrome";
    let chromium = match &args.chromium {
        Some(program) => shell.current_dir().join(program),
        None => cmd!(shell, "sh -c {find}")
            .read()
            .context("install Chromium, or name it with --chromium")?
            .into(),
    };
    shell.set_var("CHROMIUM", chromium);
    if let Some(folder) = &args.screenshots {
        shell.set_var("SCREENSHOTS", shell.create_dir(folder)?);
    }
    shell.set_var("WAYPOST", debug_binary()?);

    // The scripts are copied to beside the packages, so that the checkout needs no `node_modules`.
    shell.change_dir(shell.create_dir(root().join("target/page-test"))?);
    shell.write_file("package.json", r#"{"type": "module"}"#)?;
    shell.write_file("eslint.config.js", ESLINT_CONFIG)?;
    cmd!(
        shell,
        "npm install --silent --no-save {SCRIPT_LINTERS...} {FROM_NPM...}"
    )
    .run()?;
    for (from, to, types) in [
        ("crates/web/assets", "page", ""),
        ("tests/browser", "tests", "node"),
    ] {
        shell.remove_path(to)?;
        let folder = shell.create_dir(to)?;
        for file in shell.read_dir(root().join(from))? {
            shell.copy_file(file, &folder)?;
        }
        let options = serde_json::json!({ "compilerOptions": {
            "noEmit": true, "strict": true, "checkJs": true, "skipLibCheck": true, "module": "nodenext",
            "target": "es2023", "types": Vec::from_iter(types.split_whitespace()),
        }});
        shell.write_file(folder.join("tsconfig.json"), options.to_string())?;
        cmd!(shell, "node_modules/.bin/tsc --project {to}").run()?;
        cmd!(shell, "node_modules/.bin/eslint {to}").run()?;
    }
    Ok(cmd!(shell, "node --test --test-reporter=spec tests/page.test.js").run()?)
}
