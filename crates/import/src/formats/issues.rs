//! The issues of a GitHub or Gitea repository, as JSON from either's API or from `gh issue list`.

use std::collections::HashSet;

use camino::Utf8Path;
use serde_json::Value;
use waypost_codec::Body;
use waypost_core::Problem;
use waypost_core::text::{counted, quoted};
use waypost_plan::{IssueRef, StepStatus};

use super::files;
use super::json;
use super::outline::{Checkbox, dependency_lists};
use crate::prose::criteria_in;
use crate::task::{Link, List, Parent, Task, named, progress};
use crate::{IssueFilter, checks};

/// A bare list stands under `tasks`.
pub(super) const LIST_KEYS: &[&str] = &["tasks", "issues", "items"];

pub(super) fn read(path: &Utf8Path, filter: &IssueFilter) -> Result<List, Problem> {
    let (mut document, file) = (json::document(path)?, files::name(path));
    let Some((_, records)) = document.take_records(LIST_KEYS) else {
        let mut list = List::default();
        document.report_lists(file, &mut list);
        return Ok(list);
    };
    list(records, file, filter).map_err(|problem| problem.in_file(path))
}

/// The open issues among `records` that `filter` takes.
pub(super) fn list(records: Vec<Value>, file: &str, filter: &IssueFilter) -> Result<List, Problem> {
    let (mut list, mut issues, mut numbers) = (List::default(), Vec::new(), HashSet::new());
    for (index, record) in records.into_iter().enumerate() {
        let at = format!("{file}: [{index}]");
        match number(&record) {
            // A listing repeats an issue if another is opened between two of its pages.
            Some(number) if is_wanted(&record, filter) => {
                issues.extend(numbers.insert(number).then_some((number, record)));
            }
            Some(_) => {}
            None => list.warn(&at, "this record has no `number`, and is left out"),
        }
    }
    if issues.is_empty() && list.warnings.is_empty() {
        return Err(none_open(filter));
    }
    issues.sort_by_key(|it| it.0);
    list.name = filter.milestone.clone().or_else(|| {
        let repository = repository(&issues.first()?.1)?;
        Some(repository.rsplit('/').next()?.to_owned())
    });
    for (number, issue) in &issues {
        let task = task(*number, issue, &numbers, &mut list);
        list.tasks.push(task);
    }
    for (parent, (_, issue)) in issues.iter().enumerate() {
        for listed in open_checkboxes(issue) {
            let place = mentioned(listed)
                .next()
                .and_then(|number| issues.binary_search_by_key(&number, |it| it.0).ok());
            match place.filter(|&at| at != parent) {
                Some(at) => _ = list.tasks[at].parent.get_or_insert(Parent::At(parent)),
                None => list.tasks[parent].has_own_work = true,
            }
        }
    }
    report_gaps(&issues, &mut list);
    Ok(list)
}

fn none_open(filter: &IssueFilter) -> Problem {
    let labels = filter.labels.iter().map(|it| ("label", it));
    let wanted = labels.chain(filter.milestone.iter().map(|it| ("milestone", it)));
    let wanted: Vec<_> = wanted
        .map(|(kind, it)| format!("the {kind} {}", quoted(it)))
        .collect();
    match wanted.is_empty() {
        true => Problem::new("there is no open issue"),
        false => Problem::new(format!("no open issue has {}", wanted.join(" and ")))
            .with_advice("give each name in full; an issue must have all of them"),
    }
}

fn is_wanted(issue: &Value, filter: &IssueFilter) -> bool {
    let has = |names: &[&str], wanted: &String| {
        names
            .iter()
            .any(|it| it.to_lowercase() == wanted.to_lowercase())
    };
    let (labels, milestone) = (labels(issue), [name(&issue["milestone"])]);
    is_open(issue)
        && issue["pull_request"].is_null()
        && filter.labels.iter().all(|it| has(&labels, it))
        && filter.milestone.iter().all(|it| has(&milestone, it))
}

/// `numbers` are those of all the issues that become tasks.
fn task(number: u64, issue: &Value, numbers: &HashSet<u64>, list: &mut List) -> Task {
    let (id, body) = (format!("#{number}"), body(issue));
    let (labels, own) = (labels(issue), repository(issue));
    let among_these = |other: &Value| {
        let number = self::number(other).filter(|it| numbers.contains(it))?;
        (repository(other) == own).then(|| link(number))
    };
    let lines = statements(&body);
    let lists = dependency_lists(lines.iter().copied());
    let mut needs: Vec<_> = lists
        .iter()
        .flat_map(|it| mentioned(it))
        .map(link)
        .collect();
    let mut status = labels.iter().find_map(|it| set_aside_by(it));
    for blocker in items(&issue["blockedBy"]).iter().filter(|it| is_open(it)) {
        if let Some(link) = among_these(blocker) {
            needs.push(link);
            continue;
        }
        let why = format!(
            "it waits on {}, which is open and not in this plan",
            address(blocker)
        );
        list.warn(&id, format!("blocked: {why}"));
        status.get_or_insert(StepStatus::Blocked(why));
    }
    let fields = [
        ("issue", address(issue).to_owned()),
        ("labels", labels.join(", ")),
        ("milestone", name(&issue["milestone"]).to_owned()),
    ];
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let comments = items(&issue["comments"]).iter().map(|comment| {
        let author = [&comment["author"], &comment["user"]].map(name).concat();
        format!("**Comment {author}**\n\n{}", text(&comment["body"]))
    });
    Task {
        at: id.clone(),
        keys: vec![id.clone()],
        title: text(&issue["title"]).to_owned(),
        status: status.unwrap_or_default(),
        closes: reference(issue),
        acceptance: criteria_in(&body),
        checks: checks::in_markdown(lines.into_iter()),
        other: fields
            .map(|(key, value)| format!("{key}: {value}"))
            .collect(),
        parent: among_these(&issue["parent"]).map(Parent::Named),
        body: [body.clone()].into_iter().chain(comments).collect(),
        needs,
        id,
        ..Task::default()
    }
}

/// Reports what the records lack: a saved listing has only the fields that were asked for.
fn report_gaps(issues: &[(u64, Value)], list: &mut List) {
    type Lacks = fn(&Value) -> bool;
    let gaps: [(Lacks, &str); 3] = [
        (
            |it| it.get("body").is_none(),
            "no `body`, so a step has only its title",
        ),
        (
            |it| reference(it).is_none(),
            "no `url`, so no commit will close them",
        ),
        (has_unread_comments, "comments that were not read"),
    ];
    for (lacks, what) in gaps {
        let lacking = issues.iter().filter(|it| lacks(&it.1));
        let ids: Vec<_> = lacking.map(|it| format!("#{}", it.0)).collect();
        if let Some(first) = ids.first() {
            let issues = counted(ids.len(), "issue");
            list.warn(first, format!("{issues} with {what}: {}", named(&ids)));
        }
    }
}

fn has_unread_comments(issue: &Value) -> bool {
    let comments = &issue["comments"];
    let count = comments.as_u64().or(comments["totalCount"].as_u64());
    count.is_some_and(|count| count > items(comments).len() as u64)
}

/// The status that a label such as `wontfix` or `status: blocked` gives.
fn set_aside_by(label: &str) -> Option<StepStatus> {
    let word = label.rsplit([':', '/']).next()?;
    // A pinned issue is only shown first.
    let status = progress(word).filter(|_| !word.to_lowercase().contains("pinned"))?;
    matches!(status, StepStatus::Blocked(_) | StepStatus::Skipped).then_some(status)
}

/// The text of its unticked checkboxes that are no criteria.
fn open_checkboxes(issue: &Value) -> Vec<&str> {
    let body = text(&issue["body"]);
    let criteria: HashSet<_> = criteria_in(body).into_iter().collect();
    let open = statements(body)
        .into_iter()
        .filter_map(Checkbox::in_item)
        .filter(|it| it.mark == ' ');
    open.map(|it| it.text)
        .filter(|it| !criteria.contains(*it))
        .collect()
}

/// The lines that are not code.
fn statements(body: &str) -> Vec<&str> {
    let body = Body::of(body);
    let lines = body.lines().filter(|it| !it.fenced);
    lines.map(|it| it.text).collect()
}

/// The numbers at the start of `list`, as in `issues #2, #3 and #5`.
fn mentioned(list: &str) -> impl Iterator<Item = u64> {
    let words = list.split(|c: char| !c.is_alphanumeric() && c != '#');
    let words = words.filter(|word| !matches!(*word, "" | "issue" | "issues" | "and"));
    words.map_while(|word| word.strip_prefix('#')?.parse().ok())
}

fn link(number: u64) -> Link {
    Link::exactly(format!("#{number}"))
}

fn number(issue: &Value) -> Option<u64> {
    json::text(issue["number"].clone()).parse().ok()
}

fn is_open(issue: &Value) -> bool {
    matches!(&*text(&issue["state"]).to_lowercase(), "" | "open")
}

/// The issue's web page.
fn address(issue: &Value) -> &str {
    text(issue.get("html_url").unwrap_or(&issue["url"]))
}

/// `OWNER/REPO`, from an address that ends in `OWNER/REPO/issues/12`.
fn repository(issue: &Value) -> Option<&str> {
    let (before, _) = address(issue).rsplit_once("/issues/")?;
    let (slash, _) = before.rmatch_indices('/').nth(1)?;
    Some(&before[slash + 1..])
}

/// It names the repository, so that a commit in another one cannot close the wrong issue.
fn reference(issue: &Value) -> Option<IssueRef> {
    IssueRef::parse(&format!("{}#{}", repository(issue)?, number(issue)?))
}

fn body(issue: &Value) -> String {
    text(&issue["body"]).replace("\r\n", "\n")
}

fn labels(issue: &Value) -> Vec<&str> {
    items(&issue["labels"]).iter().map(name).collect()
}

/// A list, which GraphQL keeps under `nodes`.
fn items(value: &Value) -> &[Value] {
    let list = value.as_array().or(value["nodes"].as_array());
    list.map_or(&[], Vec::as_slice)
}

/// The name of a label, a milestone or an account.
fn name(value: &Value) -> &str {
    let mut fields = ["name", "title"].iter().filter_map(|key| value.get(key));
    text(value.get("login").or(fields.next()).unwrap_or(value))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}
