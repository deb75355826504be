//! The tools. Each is the type of its arguments, whose doc comments are what the model reads.

mod progress;
mod projects;
mod work;

use rmcp::model::{self, JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
use waypost_core::Problem;
use waypost_ops::GitHost;
use waypost_project::{Folder, Workspace};

use crate::root::Confined;
use crate::{Result, Server, reply};

trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const WRITES: bool = false;

    fn call(self, server: &Server) -> Result<Value>;
}

pub(crate) struct Entry {
    pub(crate) tool: model::Tool,
    pub(crate) call: fn(&Server, JsonObject) -> Result<String>,
}

pub(crate) fn all() -> Vec<Entry> {
    vec![
        Entry::of::<projects::ListProjects>(),
        Entry::of::<projects::ReadBrief>(),
        Entry::of::<projects::ReadRecord>(),
        Entry::of::<projects::PlanStatus>(),
        Entry::of::<projects::PlanLint>(),
        Entry::of::<work::ForemanStatus>(),
        Entry::of::<work::RunStatus>(),
        Entry::of::<work::CheckPhase>(),
        Entry::of::<progress::RecordProgress>(),
        Entry::of::<progress::UpdateStep>(),
    ]
}

impl Entry {
    fn of<T: Tool>() -> Self {
        let generator = SchemaSettings::draft2020_12()
            .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None))
            .into_generator();
        let mut schema = std::mem::take(generator.into_root_schema_for::<T>().ensure_object());
        schema.remove("title");
        let about = schema.remove("description").unwrap_or_default();
        let about = about.as_str().unwrap_or_default().replace('\n', " ");
        let hints = ToolAnnotations::new()
            .read_only(!T::WRITES)
            .open_world(false);
        Self {
            tool: model::Tool::new(T::NAME, about, schema).annotate(hints),
            call: |server, arguments| {
                let tool: T = serde_json::from_value(arguments.into())
                    .map_err(|why| Problem::new(format!("wrong arguments: {why}")))?;
                reply::whole(tool.call(server)?)
            },
        }
    }
}

impl Server {
    fn workspace(&self) -> Workspace {
        let root = self.root.path();
        let mut workspace = Workspace::nearest(root, self.clock);
        if !workspace.roots().iter().all(|it| it.starts_with(root)) {
            workspace = Workspace::new(root.join("projects"), self.clock);
        }
        workspace.with_host(Confined {
            root: self.root.clone(),
            host: GitHost::new(self.launcher.clone()),
        })
    }

    /// The project with this slug or folder, if all its records are under the root.
    fn project(&self, named: &str) -> Result<Folder> {
        self.root.admit(named)?;
        // The library's advice is dropped, since it may name a project behind a symlink.
        let project = waypost_ops::choose_project(&self.workspace(), self.root.path(), Some(named))
            .map_err(|why| Problem::new(why.message()).with_advice("see list_projects"))?;
        self.root.admit_project(&project)?;
        Ok(project)
    }
}
