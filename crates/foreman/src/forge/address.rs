//! The addresses of servers and repositories, as people type them.

/// A Gitea's address, whether or not it was typed with a final slash or the API's path.
pub(super) fn server_address(url: &str) -> &str {
    url.trim().trim_end_matches('/').trim_end_matches("/api/v1")
}

/// The parts of `OWNER/REPO`, if each is a name that is safe in a URL and in argv.
pub(super) fn repo_parts(repo: &str) -> Option<Vec<&str>> {
    let repo = repo.trim().trim_matches('/');
    let parts: Vec<_> = repo
        .strip_suffix(".git")
        .unwrap_or(repo)
        .split('/')
        .collect();
    let is_name = |part: &&str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        !part.trim_matches('.').is_empty() && part.chars().all(is_allowed)
    };
    (parts.iter().all(is_name) && !repo.starts_with('-')).then_some(parts)
}
