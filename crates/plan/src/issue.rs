//! The issue on a forge that a step closes.

use std::fmt;

/// `#12`, or `OWNER/REPO#12`. It has no other character, so it is safe in a commit message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IssueRef(String);

impl IssueRef {
    /// The reference that is all of `text`.
    pub fn parse(text: &str) -> Option<Self> {
        let (repository, number) = text.split_once('#')?;
        let is_made_of =
            |text: &str, is_fit: fn(char) -> bool| !text.is_empty() && text.chars().all(is_fit);
        let is_name = |name| is_made_of(name, |c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let names = repository.split_once('/');
        let is_valid = is_made_of(number, |c| c.is_ascii_digit())
            && (repository.is_empty() || names.is_some_and(|it| is_name(it.0) && is_name(it.1)));
        is_valid.then(|| Self(text.to_owned()))
    }
}

impl fmt::Display for IssueRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
