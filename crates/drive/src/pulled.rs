//! An edit that comes from the remote needs no approval, also if a person has brought it with `git pull`.

use waypost_foreman::Result;
use waypost_git::Oid;
use waypost_ops::Agreed;
use waypost_plan::Plan;

use crate::Drive;

/// Brings `agreed` up to the last commit of the remote's `base` that the checkout has. What has changed in
/// the plan since is taken over only if an edit `is_held`.
pub(crate) fn follow(drive: &Drive, base: &str, agreed: &mut Agreed, is_held: bool) -> Result<()> {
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
    if let Some(before) = before.filter(|it| is_held && Some(it) != now.as_ref()) {
        // An agent could have moved that ref, so the remote is asked.
        now = shared_with(drive.foreman.with_remote_access(repo).fetch(remote, base)?)?;
        let plan_at = |commit: &Oid| {
            let path = drive.location.relative(&drive.plan.path);
            let bytes = repo.file_as_checked_out(commit, &path)?.unwrap_or_default();
            Result::Ok(Plan::parse(&String::from_utf8_lossy(&bytes)))
        };
        if let Some(now) = &now {
            agreed.follow_plan(&plan_at(&before)?, &plan_at(now)?);
        }
    }
    agreed.pulled = now.map(|it| it.to_string());
    Ok(())
}
