//! Turns and checks on other machines. The drive keeps the working copies, the verdicts and the merge:
//! a worker gets trees and sends back trees and receipts.
//!
//! [`Workers`], [`RemoteCheckout`] and [`RemoteTurn`] are the drive's side, [`serve_one_job`] is the
//! worker's, and `wire` is what they say to each other.

mod check;
mod dispatch;
mod serve;
mod turn;
mod wire;

pub(super) use check::RemoteCheckout;
pub(super) use dispatch::Workers;
pub use serve::serve_one_job;
pub(super) use turn::RemoteTurn;
