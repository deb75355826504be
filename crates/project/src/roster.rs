//! Who a project's people are, from its header, its People section and its legacy labels.

use std::collections::{BTreeMap, BTreeSet};

use crate::people::{self, Person, ROLES, Role};
use crate::record::{PEOPLE, Record};

pub(crate) struct Roster<'r> {
    record: &'r Record<'r>,
    /// The People section.
    pub(crate) entries: Vec<Person>,
    /// The text and target of the links above the first section, by the slug they lead to.
    links: BTreeMap<&'r str, (&'r str, &'r str)>,
    /// The first entry with each slug.
    by_slug: BTreeMap<String, usize>,
}

impl<'r> Roster<'r> {
    pub(crate) fn of(record: &'r Record<'r>) -> Self {
        let (mut entries, mut links) = (Vec::new(), BTreeMap::new());
        let (mut in_preamble, mut in_people) = (true, false);
        for line in record.body.lines() {
            match line.heading().filter(|heading| heading.level == 2) {
                Some(_) if in_people => break,
                Some(heading) => {
                    (in_preamble, in_people) = (false, heading.text.eq_ignore_ascii_case(PEOPLE))
                }
                None if in_people => entries.extend(people::entries_of(&line)),
                None if in_preamble && !line.fenced => collect_links(line.text, &mut links),
                None => {}
            }
        }
        let slugs = entries.iter().enumerate().rev();
        let mut by_slug = BTreeMap::new();
        by_slug.extend(
            slugs.filter_map(|(at, person): (_, &Person)| Some((person.slug.clone()?, at))),
        );
        Self {
            record,
            entries,
            links,
            by_slug,
        }
    }

    pub(crate) fn owner(&self) -> Option<Person> {
        let owner = self.named(self.record.facts.text("owner")?);
        Some(Person {
            role: Some(Role::Owner),
            line: self.record.line_of("owner"),
            ..owner
        })
    }

    /// A bare slug takes its name and link from wherever else the record has them.
    fn named(&self, text: &str) -> Person {
        let mut person = Person::read(text);
        let Some(slug) = person.slug.as_deref().filter(|_| person.link.is_none()) else {
            return person;
        };
        if let Some((name, link)) = self.links.get(slug) {
            (person.name, person.link) = (name.to_string(), Some(link.to_string()));
        } else if let Some(entry) = self.by_slug.get(slug).map(|&at| &self.entries[at]) {
            (person.name, person.link) = (entry.name.clone(), entry.link.clone());
        }
        person
    }

    /// Who the header's role keys name, by rank.
    pub(crate) fn in_header(&self) -> impl Iterator<Item = (Role, &'r str)> {
        let header = &self.record.header;
        ROLES.iter().flat_map(|&(role, key, _)| {
            let slugs = header.get(key).into_iter().flat_map(|value| value.items());
            slugs
                .filter(|slug| !slug.is_empty())
                .map(move |slug| (role, &**slug))
        })
    }

    /// Those on an `**Operators:**` line, if there is one.
    pub(crate) fn labelled_operators(&self) -> Option<Vec<Person>> {
        let body = Some(&self.record.body).filter(|body| body.source().contains(":**"))?;
        let mut labels = body.lines().filter_map(|line| line.label());
        let (_, names) = labels
            .find(|(label, names)| label.eq_ignore_ascii_case("Operators") && !names.is_empty())?;
        let slugs = names.split(',').map(str::trim);
        Some(match slugs.clone().all(waypost_codec::is_slug) {
            true => slugs.map(Person::read).collect(),
            false => people::listed(names),
        })
    }

    pub(crate) fn all_have_roles(&self) -> bool {
        self.entries.iter().all(|person| person.role.is_some())
    }

    /// Those who run the project, without repeats.
    pub(crate) fn operators(&self) -> Vec<Person> {
        let leads = || {
            self.in_header()
                .take_while(|&(role, _)| role <= Role::Operator)
        };
        let from_header = || leads().map(|(_, slug)| self.named(slug)).collect();
        let runs_it = |person: &&Person| person.role.is_some_and(|role| role <= Role::Operator);
        let mut operators: Vec<Person> = if leads().any(|(role, _)| role != Role::Owner) {
            from_header()
        } else if self.all_have_roles() && self.entries.iter().any(|person| runs_it(&person)) {
            let mut people: Vec<_> = self.entries.iter().filter(runs_it).cloned().collect();
            people.sort_by_key(|person| person.role);
            people
        } else {
            self.labelled_operators().unwrap_or_else(from_header)
        };
        let mut seen = BTreeSet::new();
        operators.retain(|person| seen.insert(person.name.clone()));
        operators
    }

    /// What a plan needs to know.
    pub(crate) fn plan_facts(&self) -> waypost_plan::ProjectFacts {
        let owner = self.owner().map(|owner| owner.key());
        let from_header = self
            .in_header()
            .filter(|&(role, _)| role <= Role::Contributor);
        let on_team = |person: &&Person| person.role.is_some_and(|role| role <= Role::Contributor);
        let labelled = self.labelled_operators().unwrap_or_default();
        let others = self
            .entries
            .iter()
            .filter(on_team)
            .chain(&labelled)
            .map(Person::key);
        let team = from_header
            .map(|(_, slug)| Person::read(slug).key())
            .chain(others);
        let mut facts = waypost_plan::ProjectFacts::new(owner.as_deref(), team);
        facts.ongoing = self.record.is_ongoing();
        let deadline = self.record.facts.text("deadline").unwrap_or_default();
        facts.deadline = deadline.parse().ok();
        let says_none = |word| crate::record::after_words(deadline, word).is_some();
        let is_read = facts.deadline.is_some()
            || deadline.is_empty()
            || ["none", "no"].into_iter().any(says_none);
        facts.unread_deadline = (!is_read).then(|| deadline.to_owned());
        facts
    }
}

fn collect_links<'r>(line: &'r str, links: &mut BTreeMap<&'r str, (&'r str, &'r str)>) {
    for piece in line.split('[').skip(1) {
        let link = piece
            .split_once("](")
            .and_then(|(name, rest)| Some((name, rest.split_once(')')?.0)));
        if let Some((name, target)) = link.filter(|(_, target)| target.contains('/'))
            && let Some(slug) = people::slug_of(target)
        {
            links.entry(slug).or_insert((name, target));
        }
    }
}
