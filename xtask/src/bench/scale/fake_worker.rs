//! A worker that costs almost nothing, so that two cores can stand in for a cluster. It speaks the real
//! protocol and sends real git objects, but starts no agent and no shell. In a turn it adds the step's
//! file. It answers the line `test -f FILE` by looking into the tree.
//!
//! It is started in the drive's root, and borrows that repository in place of a warm copy.

use std::io;
use std::os::fd::AsFd;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use waypost_core::Cancel;
use waypost_core::text::sha256;
use waypost_verify::runners::TestReport;
use waypost_worker::Link;
use xshell::{Shell, cmd};

const LOG: &str = "looked\n";

/// The file that a step adds.
pub(super) fn file_of(step: &str) -> String {
    format!("work/{}/{step}", &sha256(step)[..1])
}

pub(crate) fn run() -> Result<()> {
    let (input, output) = (io::stdin(), io::stdout());
    let link = Link::to_drive(
        input.as_fd().try_clone_to_owned()?,
        output.as_fd().try_clone_to_owned()?,
        &Cancel::default(),
    )?;
    let (shell, own) = (Shell::new()?, camino_tempfile::tempdir()?);
    shell.set_var(
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        shell.current_dir().join(".git/objects"),
    );
    shell.set_var("GIT_OBJECT_DIRECTORY", own.path());
    shell.set_var("GIT_INDEX_FILE", own.path().join("index"));
    let worker = FakeWorker { link, shell };

    let opening: Value = worker.link.receive()?;
    worker.skip_files()?;
    worker
        .link
        .send(&json!({ "Lacks": { "wanted": [], "held": [] } }))?;
    worker.take_pack()?;
    match opening["job"].get("Turn") {
        Some(_) => worker.take_turn()?,
        None => {
            while let Ok(question) = worker.link.receive() {
                worker.answer(&question)?;
            }
        }
    }
    worker.link.close();
    Ok(())
}

struct FakeWorker {
    link: Link,
    shell: Shell,
}

impl FakeWorker {
    fn take_turn(&self) -> Result<()> {
        let (shell, order) = (&self.shell, self.link.receive::<Value>()?);
        self.skip_files()?;
        self.take_pack()?;
        let (mut state, goal) = (order["state"].clone(), text(&order["turn"]["goal"])?);
        let (start, file) = (text(&order["state"]["files"])?, file_of(goal));
        let add = "git read-tree $0 && git update-index --add --cacheinfo \
                   100644,$(echo $1 | git hash-object -w --stdin),$1 && git write-tree";
        let tree = cmd!(shell, "sh -c {add} {start} {file}").read()?;
        let pack = cmd!(shell, "git pack-objects -q --revs --local --stdout")
            .stdin(format!("{tree}\n^{start}\n"))
            .output()?;
        state["files"] = tree.into();
        let reply = json!({ "ending": { "Exited": 0 }, "said": "Done." });
        (self.link).send(&json!({ "Replied": { "reply": reply, "state": state, "folder": 1 } }))?;
        self.send(b"")?;
        self.send(&pack.stdout)
    }

    fn answer(&self, question: &Value) -> Result<()> {
        self.take_pack()?;
        let (tree, mut lines) = (text(&question["tree"])?, Map::new());
        let files = cmd!(self.shell, "git ls-tree -r --name-only {tree}").read()?;
        for line in question["lines"].as_array().context("no lines")? {
            let (command, id) = (text(&line[1])?, text(&line[2])?);
            let passes = files
                .lines()
                .any(|it| command.strip_prefix("test -f ") == Some(it));
            self.link.send(&json!({ "Log": id }))?;
            self.send(LOG.as_bytes())?;
            let receipt = json!({
                "argv": ["sh", "-c", command],
                "exit": i32::from(!passes),
                "duration_ms": 0,
                "log_sha256": sha256(LOG),
                "tree": tree,
            });
            lines.insert(id.to_owned(), json!([receipt, TestReport::default()]));
        }
        let answer = json!({ "tree": tree, "lines": lines, "missing": [], "by_products": [] });
        Ok(self
            .link
            .send(&json!({ "Checked": { "answer": answer } }))?)
    }

    fn skip_files(&self) -> Result<()> {
        for _ in self.link.receive::<Vec<Value>>()? {
            self.link.receive_bytes(&mut io::sink(), u64::MAX)?;
        }
        Ok(())
    }

    fn take_pack(&self) -> Result<()> {
        let mut pack = Vec::new();
        if self.link.receive_bytes(&mut pack, u64::MAX)? > 0 {
            cmd!(self.shell, "git unpack-objects -q")
                .stdin(pack)
                .quiet()
                .run()?;
        }
        Ok(())
    }

    fn send(&self, bytes: &[u8]) -> Result<()> {
        Ok(self.link.send_bytes(|to| to.write_all(bytes))?)
    }
}

fn text(value: &Value) -> Result<&str> {
    value.as_str().context("the protocol has changed")
}
