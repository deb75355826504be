use std::fmt;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

/// What a sandbox allows beyond its defaults. A path counts from the root, or starts with `/`, `~`
/// or a `$VARIABLE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(inline)]
#[non_exhaustive]
pub struct SandboxSettings {
    /// Further paths that agents and checks may write.
    pub write: Vec<String>,
    /// Paths that they may read, though the sandbox would hide them.
    pub read: Vec<String>,
    /// Further paths that they may not read.
    pub hide: Vec<String>,
    /// Variables that checks get, though their names are those of secrets.
    pub variables: Vec<String>,
    /// Whether checks may use the network. Agents and `setup` always may.
    pub network: bool,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            write: Vec::new(),
            read: Vec::new(),
            hide: Vec::new(),
            variables: Vec::new(),
            network: true,
        }
    }
}

/// The two ways to write it, for the schema.
#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code)]
pub(super) enum Written {
    Switch(bool),
    Object(SandboxSettings),
}

/// By hand, since an untagged enum would not say which key is wrong.
pub(super) fn switch_or_object<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<SandboxSettings>, D::Error> {
    struct Either;

    impl<'de> Visitor<'de> for Either {
        type Value = Option<SandboxSettings>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(r#"true, false or an object such as {"write": ["~/data"]}"#)
        }

        fn visit_bool<E>(self, is_on: bool) -> Result<Self::Value, E> {
            Ok(is_on.then(SandboxSettings::default))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            SandboxSettings::deserialize(MapAccessDeserializer::new(map)).map(Some)
        }
    }

    input.deserialize_any(Either)
}
