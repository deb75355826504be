//! A step in terms of the tools that a program offers its model.

use serde_json::{Value, json};

use super::Step;

/// A tool's name and its input.
pub(super) type ToolCall = (&'static str, Value);

pub(super) struct Tools(Vec<String>);

#[derive(PartialEq)]
enum Program {
    Claude,
    Codex,
    Gemini,
    Opencode,
    /// It has no tools, and reads its edits from the text.
    Aider,
}

impl Tools {
    pub(super) fn offered_in(body: &Value) -> Self {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        // Codex can send them as an item of its input.
        let (mut open, mut names) = (list(&body["tools"]), Vec::new());
        open.extend(
            list(&body["input"])
                .iter()
                .flat_map(|item| list(&item["tools"])),
        );
        while let Some(tool) = open.pop() {
            open.extend(
                ["functionDeclarations", "tools"]
                    .iter()
                    .flat_map(|key| list(&tool[key])),
            );
            names.extend(
                tool["name"]
                    .as_str()
                    .or(tool["function"]["name"].as_str())
                    .map(str::to_owned),
            );
        }
        Self(names)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|it| it == name)
    }

    fn program(&self) -> Program {
        let signs = [
            ("Read", Program::Claude),
            ("exec", Program::Codex),
            ("exec_command", Program::Codex),
            ("read_file", Program::Gemini),
            ("read", Program::Opencode),
        ];
        signs
            .into_iter()
            .find(|(tool, _)| self.has(tool))
            .map_or(Program::Aider, |(_, program)| program)
    }

    pub(super) fn express(&self, step: Step, working_copy: &str) -> (String, Option<ToolCall>) {
        use Program::*;

        let whole = |path: &str| std::path::Path::new(working_copy).join(path);
        let shell = |line: &str| json!({"command": line, "description": "scripted"});
        let call = match (step, self.program()) {
            (Step::Verdict(verdict), _) if self.has("StructuredOutput") => {
                ("StructuredOutput", verdict)
            }
            (Step::Verdict(verdict), _) => return (verdict.to_string(), None),
            (Step::Say(text), _) => return (text, None),
            (Step::Write(path, text), Aider) => {
                return (
                    format!("{path}\n```\n<<<<<<< SEARCH\n=======\n{text}>>>>>>> REPLACE\n```\n"),
                    None,
                );
            }
            (Step::Shell(line), Claude) => ("Bash", shell(&line)),
            (Step::Shell(line), Codex) => self.of_codex(&line),
            (Step::Shell(line), Gemini) => ("run_shell_command", shell(&line)),
            (Step::Shell(line), Opencode) => ("bash", shell(&line)),
            (Step::Read(path), Claude) => ("Read", json!({"file_path": whole(&path)})),
            (Step::Read(path), Codex) => self.of_codex(&format!("cat {}", whole(&path).display())),
            (Step::Read(path), Gemini) => ("read_file", json!({"file_path": whole(&path)})),
            (Step::Read(path), Opencode) => ("read", json!({"filePath": whole(&path)})),
            (Step::Write(path, text), Claude) => {
                ("Write", json!({"file_path": whole(&path), "content": text}))
            }
            (Step::Write(path, text), Gemini) => (
                "write_file",
                json!({"file_path": whole(&path), "content": text}),
            ),
            (Step::Write(path, text), Opencode) => {
                ("write", json!({"filePath": whole(&path), "content": text}))
            }
            (Step::Write(path, text), Codex) => {
                let added = String::from_iter(text.lines().map(|line| format!("+{line}\n")));
                let patch = format!(
                    "*** Begin Patch\n*** Add File: {}\n{added}*** End Patch",
                    whole(&path).display()
                );
                self.of_codex(&format!("apply_patch <<'EOF'\n{patch}\nEOF"))
            }
            (step @ (Step::Shell(_) | Step::Read(_) | Step::Fail(..)), _) => {
                return (format!("I cannot {step:?}."), None);
            }
        };
        (String::new(), Some(call))
    }

    /// With some models its tools are functions of a script.
    fn of_codex(&self, line: &str) -> ToolCall {
        let input = json!({"cmd": line});
        match self.has("exec_command") {
            true => ("exec_command", input),
            false => (
                "exec",
                format!("text(await tools.exec_command({input}))").into(),
            ),
        }
    }
}
