//! `waypost-worker` as released.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use waypost_worker::WorkerSettings;

implements! {
    WorkerSettings: Clone, Debug, DeserializeOwned, Eq, schemars::JsonSchema, PartialEq, Send,
        Sync;
}

typed! {
    WorkerSettings::total_slots: fn(&WorkerSettings) -> std::num::NonZeroUsize;
}
