//! What the foreman asks of whoever keeps records in the user's checkout.

use std::fmt;

use waypost_git::{Advance, Oid, Repo};

use crate::error::Result;

/// Files that every clone writes in its own checkout, and that so get in the way of what is fetched.
pub trait Records: fmt::Debug + Send + Sync {
    /// Calls `advance`, which moves `branch` from `from` to `to`, with the uncommitted changes to
    /// such files made again on what `to` has.
    fn carry(
        &self,
        checkout: &Repo,
        branch: &str,
        from_to: [&Oid; 2],
        advance: &dyn Fn() -> Result<Advance>,
    ) -> Result<Advance>;

    /// What `tip` has in such files that must not reach the remote, whose base is at `pushed`.
    #[doc(hidden)]
    fn bar_to_pushing(
        &self,
        checkout: &Repo,
        pushed: Option<&Oid>,
        tip: &Oid,
    ) -> Result<Option<String>>;
}
