//! Patching a file under the rules of its kind and of the program that embeds the codec.

use std::fmt;

use camino::Utf8Path;
use waypost_core::{Date, Problem, file};

use crate::{BadValue, Body, DocumentKind, Header, KeyType, Patch, Splice};

/// What a program that embeds the codec may decide. `()` takes every default.
pub trait Policy {
    /// The kind of the document at `path`. It overrules the kind that a caller names.
    fn kind_of(&self, _path: &Utf8Path) -> Option<&DocumentKind> {
        None
    }

    /// Whether `slug` is a known person.
    fn is_person(&self, _slug: &str) -> bool {
        true
    }

    /// The top-level keys that may hold a map.
    fn nesting(&self, kind: Option<&DocumentKind>) -> Vec<&str> {
        let keys = kind.into_iter().flat_map(DocumentKind::keys);
        keys.filter(|key| key.holds == KeyType::Map)
            .map(|key| key.name)
            .collect()
    }

    /// All that is wrong with `header`, to which `patch` has been applied.
    fn validate(
        &self,
        kind: &DocumentKind,
        header: &Header<'_>,
        patch: &Patch<'_>,
    ) -> Vec<BadValue> {
        kind.refusals(header, patch, &|slug| self.is_person(slug))
    }

    /// The last word on a new document, whose body is [`Header::body`]. An error stops the write.
    fn before_write(
        &self,
        _path: &Utf8Path,
        _header: &Header<'_>,
        _kind: Option<&DocumentKind>,
    ) -> Result<(), Problem> {
        Ok(())
    }
}

impl Policy for () {}

/// A checked change to one file.
///
/// ```
/// use waypost_codec::{Key, DocumentKind, Patch, KeyType, Update};
///
/// const RECIPE: DocumentKind = DocumentKind::new("recipe", &[Key::new("tried", KeyType::Date)]);
/// let update = Update::new("soup.md".into(), &()).of_kind(&RECIPE);
/// assert!(update.apply("# Soup\n", &Patch::new().set("tried", "2027-03-02")).is_ok());
/// assert!(update.apply("# Soup\n", &Patch::new().set("tried", "Monday")).is_err());
/// ```
#[derive(Clone, Copy)]
pub struct Update<'a> {
    path: &'a Utf8Path,
    policy: &'a dyn Policy,
    kind: Option<&'a DocumentKind>,
    whole_header: bool,
}

impl fmt::Debug for Update<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Update")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

impl<'a> Update<'a> {
    /// A change to the file at `path`.
    pub fn new(path: &'a Utf8Path, policy: &'a dyn Policy) -> Self {
        let kind = policy.kind_of(path);
        Self {
            path,
            policy,
            kind,
            whole_header: true,
        }
    }

    /// Takes the file to be of `kind`, unless the policy says otherwise.
    #[must_use]
    pub fn of_kind(self, kind: &'a DocumentKind) -> Self {
        Self {
            kind: self.kind.or(Some(kind)),
            ..self
        }
    }

    /// Lets a bad value that is already in the file pass, unless the patch sets its key.
    #[must_use]
    pub fn checking_only_changes(self) -> Self {
        Self {
            whole_header: false,
            ..self
        }
    }

    /// Patches the file, creating it if need be, and returns its new text. The file is replaced
    /// in one step, under a lock; a refusal changes nothing.
    pub fn write(&self, patch: &Patch<'_>) -> Result<String, Problem> {
        let _lock = file::optional(file::lock_for_edit(self.path))?;
        let old = file::optional(file::read(self.path))?;
        let new = self.apply(old.as_deref().unwrap_or_default(), patch)?;
        if old.as_ref() != Some(&new) {
            file::replace(self.path, &new)?;
        }
        Ok(new)
    }

    /// What [`Update::write`] would write, if the file held `text`.
    pub fn apply(&self, text: &str, patch: &Patch<'_>) -> Result<String, Problem> {
        self.checked(text, patch)
            .map_err(|problem| problem.in_file(self.path))
    }

    fn checked(&self, text: &str, patch: &Patch<'_>) -> Result<String, Problem> {
        if self.path.as_str().contains(['\r', '\n']) {
            return Err(Problem::new("the path holds a line break"));
        }
        let nesting = self.policy.nesting(self.kind);
        if let (Some(kind), Ok(old)) = (self.kind, Header::parse_nested(text, &nesting)) {
            check_version(kind, &old)?;
        }
        let mut text = patch.apply_nested(text, &nesting)?;
        if let Some(kind) = self.kind {
            let mut refusals =
                self.policy
                    .validate(kind, &Header::parse_nested(&text, &nesting)?, patch);
            refusals.retain(|refusal| {
                self.whole_header || patch.sets().any(|(key, _)| key == refusal.key)
            });
            if !refusals.is_empty() {
                let reasons: Vec<_> = refusals.iter().map(BadValue::to_string).collect();
                return Err(Problem::new(reasons.join("; ")));
            }
            text = reconcile_dates(text, kind, patch)?;
        }
        let header = Header::parse_nested(&text, &nesting)?;
        self.policy.before_write(self.path, &header, self.kind)?;
        Ok(text)
    }
}

fn check_version(kind: &DocumentKind, header: &Header<'_>) -> Result<(), Problem> {
    for key in kind.keys() {
        let stated = header.text(key.name).and_then(|it| it.parse::<f64>().ok());
        if let (Some(stated), Some(newest)) = (stated, key.newest_version)
            && stated > newest.into()
        {
            let name = key.name;
            let message = format!("{name} {stated} is newer than this program knows ({newest})");
            return Err(Problem::new(message).with_advice("upgrade it to change this file"));
        }
    }
    Ok(())
}

/// A plain `Label: date` line in the body must not contradict a date that is being set.
fn reconcile_dates(
    mut text: String,
    kind: &DocumentKind,
    patch: &Patch<'_>,
) -> Result<String, Problem> {
    for (name, value) in patch.sets() {
        let Some(key) = kind.key(name).filter(|key| key.holds.is_date()) else {
            continue;
        };
        let Some(label) = key.label else { continue };
        let lines: Vec<_> = Body::of(&text).preamble().collect();
        let found = lines.iter().enumerate().find_map(|(at, line)| {
            let (typed, rest) = line.text.split_once(':')?;
            (!line.fenced && typed.eq_ignore_ascii_case(label)).then_some((at, rest.trim()))
        });
        let new = value.as_text().and_then(Date::leading);
        let agrees = |stated| stated_date(stated).is_some_and(|it| Some(it) == new);
        let Some((at, stated)) = found.filter(|(_, stated)| !agrees(stated)) else {
            continue;
        };
        if !key.machine_kept {
            return Err(Problem::new(format!(
                "the `{label}:` line disagrees with the new `{name}`"
            ))
            .with_advice("change or delete that line first"));
        }
        // A date or `never` is the machine's to keep. More words are someone's notes.
        if stated.contains(char::is_whitespace) {
            continue;
        }
        let blank = |at: usize| {
            lines
                .get(at)
                .is_some_and(|line| line.text.trim().is_empty())
        };
        let last = at + usize::from(at > 0 && blank(at - 1) && blank(at + 1));
        let mut splice = Splice::new(&text);
        splice.replace(lines[at].span.start..lines[last].span.end, "");
        text = splice.finish();
    }
    Ok(text)
}

fn stated_date(value: &str) -> Option<Date> {
    let value = value.trim_start();
    let after_struck = value
        .strip_prefix("~~")
        .and_then(|rest| rest.split_once("~~"));
    Date::leading(after_struck.map_or(value, |(_, rest)| rest.trim_start()))
}
