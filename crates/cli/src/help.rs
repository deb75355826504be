//! Help that lists a command's subcommands under headings, which clap cannot do by itself.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// Headings, each with the names of its subcommands.
pub(crate) type Groups = &'static [(&'static str, &'static [&'static str])];

pub(crate) const PIPED: &str = "Into a pipe or a file this prints JSON, even without --json.";

pub(crate) fn grouped(command: Command, groups: Groups) -> Command {
    let styles = command.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    // Writing to a `StyledStr` cannot fail.
    for (heading, names) in groups {
        let _ = writeln!(template, "\n{header}{heading}:{header:#}");
        for it in names
            .iter()
            .filter_map(|name| command.find_subcommand(name))
        {
            let (name, about) = (it.get_name(), it.get_about().cloned().unwrap_or_default());
            let _ = writeln!(template, "  {literal}{name:12}{literal:#} {about}");
        }
    }
    let _ = write!(
        template,
        "\n{header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_is_listed_once_and_every_line_fits() {
        let mut pending = vec![crate::command()];
        while let Some(mut command) = pending.pop() {
            let help = command.render_help().to_string();
            assert!(
                help.lines().all(|line| line.chars().count() <= 100),
                "{help}"
            );
            for it in command
                .get_subcommands()
                .filter(|it| it.get_name() != "help")
            {
                let entry = format!("\n  {} ", it.get_name());
                assert_eq!(help.matches(&entry).count(), 1, "{entry} in {help}");
                pending.push(it.clone());
            }
        }
    }
}
