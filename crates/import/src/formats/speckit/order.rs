//! The order of user stories, which `tasks.md` states in prose such as `US2: builds on US1`.
//!
//! Stories that wrongly wait lose some time, and ones that wrongly do not wait fail. So a story
//! waits on an earlier one that its line names, unless the line says that it need not.

use std::collections::{BTreeSet, HashMap};

use waypost_core::Problem;

use super::Phase;
use crate::formats::outline::{Outline, Section, indent};
use crate::links::{check_count, components};
use crate::task::List;

/// Phases are known by their place in the list of phases.
#[derive(Clone, Copy, PartialEq)]
enum Token {
    Story(usize),
    Says(Relation),
    Not,
    Arrow,
    Colon,
    Comma,
    Stop,
}

/// How a line's subject stands to the stories that it names next.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Unstated,
    After,
    Before,
    Free,
}

/// For each phase, the stories that it waits on.
pub(super) fn stated(
    outline: &Outline<'_>,
    phases: &[Phase<'_>],
    file: &str,
    list: &mut List,
) -> Result<Vec<BTreeSet<usize>>, Problem> {
    let mut reader = Reader {
        names: HashMap::new(),
        waits: vec![BTreeSet::new(); phases.len()],
        links: 0,
    };
    for (at, phase) in phases.iter().enumerate().filter(|it| it.1.is_story()) {
        let names = [("story", phase.story()), ("phase", phase.number())];
        reader.names.extend(
            names
                .into_iter()
                .filter_map(|(kind, it)| Some(((kind, it?), at))),
        );
    }
    let mut drawing = None;
    for section in &outline.sections {
        reader.read(section)?;
        let mut code = section.prose.iter().filter(|line| line.fenced);
        if section.heading.to_lowercase().contains("depend")
            && code.any(|it| !reader.stories_in(it.text).is_empty())
        {
            drawing.get_or_insert(section.line);
        }
    }
    let mut waits = reader.waits;
    let stories = phases.iter().filter(|it| it.is_story()).count();
    if let Some(line) = drawing.filter(|_| stories > 1 && waits.iter().all(BTreeSet::is_empty)) {
        list.warn(
            &format!("{file}:{line}"),
            "this drawing is not read, so the stories run side by side",
        );
    }
    let component = components(waits.iter().map(|it| it.iter().copied()));
    for (at, waits) in waits.iter_mut().enumerate() {
        for later in waits.extract_if(at.., |it| component[*it] == component[at]) {
            let (name, other) = (phases[at].name(), phases[later].name());
            let message = format!("{name} and {other} wait on each other; the first goes first");
            list.warn(&format!("{file}:{}", phases[at].line), message);
        }
    }
    Ok(waits)
}

struct Reader {
    names: HashMap<(&'static str, u32), usize>,
    waits: Vec<BTreeSet<usize>>,
    links: usize,
}

impl Reader {
    /// A line that starts with no story is about that of the item above it, or of the heading.
    fn read(&mut self, section: &Section<'_>) -> Result<(), Problem> {
        let (headed, mut above) = (
            self.stories_in(section.heading),
            None::<(usize, Vec<usize>)>,
        );
        for line in section
            .prose
            .iter()
            .map(|it| it.text)
            .filter(|it| !it.trim().is_empty())
        {
            let tokens = self.tokens(line);
            self.read_arrows(&tokens)?;
            above.take_if(|(column, _)| *column >= indent(line));
            let end = tokens
                .iter()
                .position(|it| matches!(it, Token::Says(_) | Token::Colon | Token::Arrow));
            let (start, rest) = tokens.split_at(end.unwrap_or(tokens.len()));
            let subjects = stories(start);
            if subjects.is_empty() {
                self.read_relations(
                    above.as_ref().map_or(&headed, |it| &it.1),
                    rest,
                    Relation::Free,
                )?;
            } else {
                self.read_relations(&subjects, rest, Relation::Unstated)?;
                above = Some((indent(line), subjects));
            }
        }
        Ok(())
    }

    /// `US1 → US2, US3`.
    fn read_arrows(&mut self, tokens: &[Token]) -> Result<(), Problem> {
        let groups: Vec<_> = tokens
            .split(|it| *it == Token::Arrow)
            .map(stories)
            .collect();
        groups
            .windows(2)
            .try_for_each(|pair| self.add(&pair[1], &pair[0]))
    }

    fn read_relations(
        &mut self,
        subjects: &[usize],
        tokens: &[Token],
        usual: Relation,
    ) -> Result<(), Problem> {
        let (mut relation, mut is_denied) = (usual, false);
        for token in tokens {
            match (*token, relation) {
                (Token::Arrow, _) => break,
                (Token::Not, _) => (relation, is_denied) = (Relation::Free, true),
                (Token::Comma, _) => is_denied = false,
                (Token::Stop, _) => (relation, is_denied) = (usual, false),
                (Token::Says(said), _) if !is_denied => relation = said,
                (Token::Story(other), Relation::After) => self.add(subjects, &[other])?,
                (Token::Story(other), Relation::Before) => self.add(&[other], subjects)?,
                (Token::Story(other), Relation::Unstated) => {
                    self.add(
                        &subjects[subjects.partition_point(|&it| it <= other)..],
                        &[other],
                    )?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, waiting: &[usize], awaited: &[usize]) -> Result<(), Problem> {
        self.links += waiting.len() * awaited.len();
        check_count(self.links)?;
        for &at in waiting {
            self.waits[at].extend(awaited.iter().filter(|&&it| it != at));
        }
        Ok(())
    }

    fn stories_in(&self, text: &str) -> Vec<usize> {
        stories(&self.tokens(text))
    }

    fn tokens(&self, line: &str) -> Vec<Token> {
        let line = line
            .to_lowercase()
            .replace("->", "→")
            .replace("=>", "→")
            .replace("n't", " not");
        let line = line.replace(" - ", ";").replace(". ", ";");
        let line = line.trim_start_matches(['|', ' ']);
        // What the next number is the number of.
        let (mut tokens, mut kind) = (Vec::new(), None);
        // `the base for US2` says which comes first; `for tests` and `wait for US2` do not.
        let (mut previous, mut is_for) = ("", false);
        for piece in line.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
            let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
            let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
            kind = match letters {
                "us" | "story" | "stories" => Some("story"),
                "phase" | "phases" => Some("phase"),
                "" | "and" => kind,
                _ => None,
            };
            let name = kind.zip(word[letters.len()..].parse().ok());
            let story = name.and_then(|name| self.names.get(&name));
            let mark = piece[word.len()..].chars().next().and_then(mark);
            tokens.extend((is_for && story.is_some()).then_some(Token::Says(Relation::Before)));
            is_for = word == "for" && !previous.starts_with("wait")
                || is_for && (kind.is_some() || matches!(word, "" | "user"));
            previous = word;
            kind.take_if(|_| mark.is_some_and(|it| it != Token::Comma));
            tokens.extend(
                story
                    .map(|&at| Token::Story(at))
                    .or(keyword(word))
                    .into_iter()
                    .chain(mark),
            );
        }
        tokens
    }
}

/// The stories among `tokens`, in order.
fn stories(tokens: &[Token]) -> Vec<usize> {
    let stories = tokens.iter().filter_map(|token| match token {
        Token::Story(at) => Some(*at),
        _ => None,
    });
    Vec::from_iter(stories.collect::<BTreeSet<_>>())
}

fn keyword(word: &str) -> Option<Token> {
    Some(Token::Says(match word {
        "depend" | "depends" | "dependency" | "dependencies" | "after" | "requires" | "require"
        | "needs" | "builds" | "extends" | "enhances" | "prerequisite" | "prerequisites"
        | "blocked" | "wait" | "waits" => Relation::After,
        "before" | "blocks" | "enables" | "unblocks" => Relation::Before,
        "parallel" | "independent" | "independently" | "alongside" | "may" => Relation::Free,
        "no" | "not" | "none" | "without" => return Some(Token::Not),
        "but" => return Some(Token::Stop),
        _ => return None,
    }))
}

fn mark(mark: char) -> Option<Token> {
    Some(match mark {
        '→' | '►' | '▶' | '⇒' => Token::Arrow,
        ':' | '：' | '|' => Token::Colon,
        ',' => Token::Comma,
        ';' | '(' | ')' | '—' | '。' => Token::Stop,
        _ => return None,
    })
}
