//! Man pages, drawn from the argument parser so that they cannot go stale.

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the pages [default: target/man/man1]
    #[arg(long, value_name = "DIR")]
    out: Option<Utf8PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let default = || workspace::root().join("target/man/man1");
    let out = args.out.clone().unwrap_or_else(default);
    fs_err::create_dir_all(&out)?;
    clap_mangen::generate_to(waypost::command(), &out)?;
    println!("Wrote the pages to {out}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_a_page() {
        let folder = camino_tempfile::tempdir().unwrap();
        let out = Some(folder.path().to_owned());
        run(&Args { out }).unwrap();

        let (mut pending, mut pages) = (vec![("waypost".to_owned(), waypost::command())], 0);
        while let Some((name, command)) = pending.pop() {
            let page = fs_err::read_to_string(folder.path().join(format!("{name}.1"))).unwrap();
            let title = format!(".SH NAME\n{name} - ");
            assert!(page.replace("\\-", "-").contains(&title), "{page}");
            pages += 1;
            let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
            pending.extend(shown.map(|it| (format!("{name}-{}", it.get_name()), it.clone())));
        }
        assert!(folder.path().join("waypost-foreman-pr-merge.1").exists());
        assert_eq!(folder.path().read_dir().unwrap().count(), pages);
    }
}
