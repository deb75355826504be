//! The wildcards of path entries, matched on characters in time `pattern × text`.

/// A pattern of `?`, `[a-z]`, `[!x]`, `*` and `**/`. Its `*` crosses `/`, so a caller that wants
/// it to stay in one folder matches one name at a time.
#[derive(Clone, Debug)]
pub(super) struct Glob {
    /// What comes before the first wildcard and after the last, which rules out most texts.
    prefix: String,
    suffix: String,
    tokens: Vec<Token>,
}

#[derive(Clone, Debug)]
enum Token {
    Char(char),
    AnyChar,
    AnyText,
    AnyFolders,
    /// With its brackets, because it also matches itself: `app/[id]/*.tsx` names a real folder.
    Class(Vec<char>),
}

impl Glob {
    /// `None` if `pattern` has no wildcard.
    pub(super) fn new(pattern: &str) -> Option<Self> {
        let start = pattern.find(['*', '?', '['])?;
        let end = match pattern.rfind(['*', '?', '[', ']'])? + 1 {
            end if pattern[..end].ends_with("**") && pattern[end..].starts_with('/') => end + 1,
            end => end,
        };
        let chars: Vec<char> = pattern[start..end].chars().collect();
        let last_close = chars.iter().rposition(|&c| c == ']').unwrap_or(0);
        let (mut tokens, mut at) = (Vec::new(), 0);
        while at < chars.len() {
            let (token, length) = Token::first(&chars[at..], at < last_close);
            tokens.push(token);
            at += length;
        }
        Some(Self {
            prefix: pattern[..start].to_owned(),
            suffix: pattern[end..].to_owned(),
            tokens,
        })
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        let rest = text.strip_prefix(&self.prefix);
        let Some(middle) = rest.and_then(|rest| rest.strip_suffix(&self.suffix)) else {
            return false;
        };
        let text: Vec<char> = middle.chars().collect();
        let reached = self.tokens.iter().try_fold(vec![0], |reached, token| {
            Some(token.advance(&reached, &text)).filter(|next| !next.is_empty())
        });
        reached.is_some_and(|reached| reached.contains(&text.len()))
    }
}

impl Token {
    fn first(pattern: &[char], may_close: bool) -> (Self, usize) {
        match pattern {
            ['*', '*', '/', ..] => (Self::AnyFolders, 3),
            ['*', ..] => (Self::AnyText, 1),
            ['?', ..] => (Self::AnyChar, 1),
            ['[', rest @ ..] if may_close => {
                // A class is never empty, so a `]` in first place is a member.
                let first = if rest.starts_with(&['!']) { 3 } else { 2 };
                match (first..pattern.len()).find(|&at| pattern[at] == ']') {
                    Some(close) => (Self::Class(pattern[..=close].to_vec()), close + 1),
                    None => (Self::Char('['), 1),
                }
            }
            _ => (Self::Char(pattern[0]), 1),
        }
    }

    /// Where in `text` a match can stand after this token, in order, given where it could
    /// before, which is somewhere.
    fn advance(&self, reached: &[usize], text: &[char]) -> Vec<usize> {
        let first = reached[0];
        let one_char = |accepts: &dyn Fn(char) -> bool| {
            let fitting = reached.iter();
            let fitting = fitting.filter(|&&at| text.get(at).is_some_and(|&c| accepts(c)));
            fitting.map(|at| at + 1).collect::<Vec<_>>()
        };
        let mut next = match self {
            Self::Char(wanted) => one_char(&|c| c == *wanted),
            Self::AnyChar => one_char(&|_| true),
            Self::AnyText => (first..=text.len()).collect(),
            Self::AnyFolders => {
                let after_slash = (first + 1..=text.len()).filter(|&at| text[at - 1] == '/');
                after_slash.chain(reached.iter().copied()).collect()
            }
            Self::Class(written) => {
                let mut next = one_char(&|c| in_class(&written[1..written.len() - 1], c));
                let itself = reached
                    .iter()
                    .filter(|&&at| text[at..].starts_with(written));
                next.extend(itself.map(|at| at + written.len()));
                next
            }
        };
        next.sort_unstable();
        next.dedup();
        next
    }
}

fn in_class(members: &[char], c: char) -> bool {
    let negated = members.starts_with(&['!']);
    let mut rest = &members[usize::from(negated)..];
    while let [low, '-', high, after @ ..] | [low @ high, after @ ..] = rest {
        if (low..=high).contains(&&c) {
            return !negated;
        }
        rest = after;
    }
    negated
}
