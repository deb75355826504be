//! What can be told from the words of a shell line, without running it.

use crate::files::stem;
use crate::syntax::words;

/// Programs that only look at the files that they are given.
const INSPECTORS: &str =
    "grep egrep fgrep test [ cat head tail wc cmp diff jq ls true false echo exit";
const INTERPRETERS: &str =
    "sh bash dash zsh . source python python3 node ruby perl php tsx ts-node";
/// Words that may stand before a program's name.
const LEAD_INS: &str = "! if then else do exec env time command npx uv poetry run @ -";

/// The simple commands of a line or a script.
#[derive(Debug)]
pub(crate) struct CommandLine<'a> {
    text: &'a str,
    commands: Vec<Vec<String>>,
}

/// Words that may be paths. A pattern comes with the length of its plain start.
#[derive(Clone, Debug)]
pub(crate) struct Operands(Vec<(String, Option<usize>)>);

impl Operands {
    /// Whether one of them is `path`, a folder above it, or a pattern that may match it.
    pub(crate) fn may_name(&self, path: &str) -> bool {
        self.0.iter().any(|(word, plain)| {
            let is_above = path
                .strip_prefix(word)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            is_above
                || word == "."
                || word.is_empty()
                || plain.is_some_and(|length| path.starts_with(&word[..length]))
        })
    }
}

impl<'a> CommandLine<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let mut quote = None;
        let ends_a_command = |c: char| {
            match quote {
                Some(open) if open == c => quote = None,
                None if c == '\'' || c == '"' => quote = Some(c),
                _ => {}
            }
            // No quote is taken to span lines, since a comment may hold half of one.
            quote.take_if(|_| c == '\n');
            quote.is_none() && "&|;()\n`".contains(c)
        };
        let commands = text.split(ends_a_command).map(|command| {
            let mut words = shlex::split(command.trim_start().trim_start_matches(['@', '-']))
                .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
            let is_lead_in = |word: &&String| word.contains('=') || is_among(word, LEAD_INS);
            words.drain(..words.iter().take_while(is_lead_in).count());
            words
        });
        // What is left of `2>&1` is no command.
        let is_command = |words: &Vec<String>| {
            words
                .first()
                .is_some_and(|first| first.parse::<u8>().is_err())
        };
        Self {
            text,
            commands: commands.filter(is_command).collect(),
        }
    }

    /// The files that it hands to an interpreter, or starts by their path.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = &str> {
        let scripts = self.commands.iter().filter_map(|words| match &words[..] {
            [first, rest @ ..] if is_among(first, INTERPRETERS) => {
                let is_inline =
                    |word: &&String| ["-c", "-m", "-e", "--test"].contains(&word.as_str());
                rest.iter().find(|word| !word.starts_with('-')).filter(|_| {
                    first.ends_with("sh") || !rest.iter().take(2).any(|it| is_inline(&it))
                })
            }
            [first, ..] => Some(first).filter(|it| it.contains('/')),
            [] => None,
        });
        scripts.map(|path| path.trim_start_matches("./"))
    }

    /// Whether it runs none of the project's code, so that only the files that it names matter.
    pub(crate) fn only_inspects(&self) -> bool {
        !self.text.contains('$')
            && !self.commands.is_empty()
            && self
                .commands
                .iter()
                .all(|words| is_among(&words[0], INSPECTORS))
    }

    /// The words after its programs' names.
    pub(crate) fn operands(&self) -> Operands {
        let words = self.commands.iter().flat_map(|words| &words[1..]);
        let operand = |word: &String| {
            let word = word
                .trim_start_matches('<')
                .trim_start_matches("./")
                .trim_end_matches('/');
            (word.to_owned(), word.find(['*', '?', '[', '{']))
        };
        Operands(words.map(operand).collect())
    }

    pub(crate) fn may_name(&self, path: &str) -> bool {
        self.operands().may_name(path)
    }

    /// Whether it holds the output of some code against the file at `path`.
    pub(crate) fn compares_with(&self, path: &str) -> bool {
        let names_it = |word: &String| word.trim_start_matches("./") == path;
        let mut comparisons = self
            .commands
            .iter()
            .filter(|words| is_among(&words[0], "diff cmp"));
        !self.only_inspects() && comparisons.any(|words| words.iter().any(names_it))
    }

    pub(crate) fn has_word(&self, word: &str) -> bool {
        self.commands.iter().flatten().any(|own| own == word)
    }

    /// The words of its one command, if it has no other.
    pub(crate) fn sole_command(&self) -> Option<&[String]> {
        match &self.commands[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Whether it asks nothing of a runner but that some tests pass.
    pub(crate) fn only_selects_tests(&self) -> bool {
        self.sole_command().is_some()
            && !self.text.contains('=')
            && !self.text.contains("cov")
            && !self.text.contains("-race")
    }
}

/// Whether the script or the target `name` is for checking, by its name.
pub(crate) fn is_named_like_a_check(name: &str) -> bool {
    const STARTS: [&str; 8] = [
        "test",
        "check",
        "verify",
        "lint",
        "cov",
        "accept",
        "smoke",
        "typecheck",
    ];
    let mut parts = words(stem(name)).flat_map(|word| word.split('_'));
    parts.any(|part| {
        let part = part.to_lowercase();
        ["ci", "runtests", "vet"].contains(&part.as_str())
            || STARTS.iter().any(|start| {
                part.strip_prefix(start)
                    .is_some_and(|rest| ["", "s", "er", "erage", "ance"].contains(&rest))
            })
    })
}

/// Whether it makes or starts the product, so that it is code even where a check runs it.
pub(crate) fn is_named_like_a_build(name: &str) -> bool {
    const NAMES: &str = "build bundle clean compile configure deploy dev dist doc docs gen generate install pack prepare publish \
        release serve setup start watch";
    let first = words(stem(name))
        .flat_map(|word| word.split('_'))
        .next()
        .unwrap_or_default();
    let first = ["pre", "post"]
        .iter()
        .find_map(|it| first.strip_prefix(it).filter(|rest| is_among(rest, NAMES)))
        .unwrap_or(first);
    is_among(first, NAMES) && !is_named_like_a_check(name)
}

pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_are_found_however_they_are_started() {
        let line = CommandLine::new(
            "CI=1 sh -e ci/a.sh && ./b 2>&1 | tail; uv run python c.py; python -m pytest d.py; grep 'x; sh e' f",
        );
        assert_eq!(Vec::from_iter(line.scripts()), ["ci/a.sh", "b", "c.py"]);
    }

    #[test]
    fn a_line_that_only_inspects_depends_on_the_files_that_it_names() {
        let line = CommandLine::new("! grep -rq 'a|b' src/ && test -s docs/*.md");
        assert!(line.only_inspects() && line.may_name("src/a/b.rs") && line.may_name("docs/a.md"));
        assert!(!line.may_name("src2/a.rs"));
        assert!(!CommandLine::new("test \"$(sh a.sh)\" = 1").only_inspects());
    }
}
