//! An edit that comes from the remote needs no approval, also if a person has brought it with `git pull`.

use waypost_foreman::Result;
use waypost_git::Oid;
use waypost_ops::Agreed;

use crate::Drive;
use crate::unpushed::plan_at;

/// Brings `agreed` up to the last commit of the remote's `base` that the checkout has. What has changed in
/// the plan since is taken over only if an edit `is_held`.
pub(crate) fn follow(
    drive: &Drive,
    base: &str,
    agreed: &mut Agreed,
    is_held: impl FnOnce(&Agreed) -> bool,
) -> Result<()> {
    let Some((remote, repo)) = drive.shared_remote().zip(drive.repo.as_ref()) else {
        return Ok(());
    };
    let head = repo.head()?.id;
    let shared_with = |tip: Option<Oid>| {
        let shared = tip.map(|tip| repo.common_ancestor(&head, &tip));
        Result::Ok(shared.transpose()?.flatten())
    };
    let mut now = shared_with(repo.resolve(&format!("refs/remotes/{remote}/{base}"))?)?;
    let before = agreed.pulled.as_ref().and_then(|it| it.parse::<Oid>().ok());
    if let Some(before) = before.filter(|it| Some(it) != now.as_ref() && is_held(agreed)) {
        // An agent could have moved that ref, so the remote is asked.
        now = shared_with(drive.foreman.with_remote_access(repo).fetch(remote, base)?)?;
        if let Some(now) = &now {
            let path = drive.location.relative(&drive.plan.path);
            let [old, new] = [&before, now].map(|it| plan_at(repo, Some(it), &path));
            agreed.follow_plan(&old?, &new?);
        }
    }
    agreed.pulled = now.map(|it| it.to_string());
    Ok(())
}
