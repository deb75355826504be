//! Every `waypost ...` line in the skills and the manual goes through the argument parser.

use camino::Utf8Path;
use clap::error::ErrorKind;

use super::skills::NAMES;
use crate::sandbox::Sandbox;

/// A line of a shell block is whole. Code in prose may name a command and leave out the rest.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Block,
    Prose,
}

fn command_lines(markdown: &str) -> Vec<(Place, String)> {
    let mut found = Vec::new();
    for (number, part) in markdown.replace("\\\n", " ").split("```").enumerate() {
        if number % 2 == 0 {
            let spans = part.split('`').skip(1).step_by(2);
            found.extend(spans.map(|span| (Place::Prose, span.replace('\n', " "))));
        } else if let Some(("sh" | "bash" | "console", block)) = part.split_once('\n') {
            let lines = block.lines().map(|line| match line.split_once("$(") {
                Some((_, inner)) if !line.starts_with("waypost") => inner.replacen(')', "", 1),
                _ => line.trim_start_matches("$ ").to_owned(),
            });
            found.extend(lines.map(|line| (Place::Block, line)));
        }
    }
    found.retain(|(_, line)| line.starts_with("waypost "));
    found
}

fn fault(place: Place, line: &str) -> Option<String> {
    let Some(words) = shlex::split(line) else {
        return Some(format!("{line}: its quotes do not close"));
    };
    // From here on it is the shell's, or a synopsis.
    let ends = |word: &str| {
        [">", "&&", "&", "..."].contains(&word) || word.starts_with('[') || word.contains('|')
    };
    let place = match words.iter().any(|word| word.starts_with('[')) {
        true => Place::Prose,
        false => place,
    };
    let words = words.iter().take_while(|word| !ends(word));
    let error = waypost::command().try_get_matches_from(words).err()?;
    let is_fine = match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => true,
        ErrorKind::MissingRequiredArgument
        | ErrorKind::MissingSubcommand
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => place == Place::Prose,
        // A placeholder, such as N.
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => {
            let value = error.get(clap::error::ContextKind::InvalidValue);
            let value = value.map(ToString::to_string).unwrap_or_default();
            place == Place::Prose && !value.contains(char::is_lowercase)
        }
        _ => false,
    };
    (!is_fine).then(|| format!("{line}\n{error}"))
}

fn faults(markdown: &str) -> Vec<String> {
    let lines = command_lines(markdown).into_iter();
    lines.filter_map(|(at, line)| fault(at, &line)).collect()
}

#[test]
fn a_wrong_command_line_is_noticed() {
    let wrong = "`waypost lsit`, `waypost list --all`\n```sh\nwaypost plan done s1\n```";
    assert_eq!(faults(wrong).len(), 3);
}

#[test]
fn every_command_line_in_the_skills_parses() {
    let sandbox = Sandbox::new();
    sandbox.waypost("skill install --plugin .").exits(0);
    for name in NAMES {
        let skill = sandbox.read(&format!("skills/{name}/SKILL.md"));
        assert!(command_lines(&skill).len() > 10, "{name}");
        assert_eq!(faults(&skill), [""; 0], "{name}");
    }
}

#[test]
fn every_command_line_in_the_manual_parses() {
    let top = Utf8Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = [top.to_owned(), top.join("docs")];
    let entries = folders.iter().flat_map(|it| it.read_dir_utf8().unwrap());
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let mut found = Vec::new();
    for page in paths.filter(|path| path.extension() == Some("md")) {
        let faults = faults(&fs_err::read_to_string(&page).unwrap());
        found.extend(faults.iter().map(|fault| format!("{page}: {fault}")));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
