//! What a tester is told.

use waypost_verify::baseline::Baseline;

use super::{Briefing, LIMITS, faults_in, requests_in};
use crate::view::markdown::{Markdown, code};

const RULES: [&str; 6] = [
    "Test what the goal promises, through the interface that it names, with exact expected values. Leave open what it leaves open: any right implementation must pass.",
    "Each of your lines must run tests, with the project's runner, and fail now because the work is missing. It must pass once the goal is done, and after later goals too.",
    "Change only tests, their helpers and their data. Prefer new files, named for this goal. In the code, add only the empty signatures that your tests need to load or compile, with a body that just fails. Mark their unused parameters as the linters want, such as by a leading `_`.",
    "Change an old test only where this goal changes what it expects. All others must still pass, and so must the project's linters.",
    "Put a few more cases, with other values, into new files that you list as `heldOut`. The implementer never sees those, so they catch code that only answers your visible tests. Their names are shown when they fail, so put no values in those.",
    "A held-out file is absent while the implementer works. So no line may name it and no visible file may need it: one of your lines or of the project's must find it by its folder or a pattern.",
];

impl Briefing<'_> {
    /// `reserved` are the paths of other goals' tests that have yet to land.
    pub(crate) fn for_tester(&self, base: &Baseline, reserved: &[String]) -> String {
        let (
            Self {
                settings,
                goal,
                progress,
                ..
            },
            mut text,
        ) = (self, Markdown::default());
        text.heading(
            1,
            format_args!("Tests for goal {}: {}", goal.id, goal.title),
        );
        text.paragraph(
            "You write the tests for this goal, in the current folder. Do not implement it: another agent will, and \
             its work counts only if it passes your tests. You need not commit.",
        );
        self.goal_in(&mut text);
        self.neighbours.write_in(&mut text);
        if let Some(tests) = self.tests {
            text.heading(2, "Your earlier tests");
            text.paragraph("They are in the folder. Bring them in line with the goal as it is written above, and give your whole result again.");
            text.list("Their lines:", tests.verify.iter().map(code));
            text.list("Held out:", tests.held_out.iter().map(code));
        }
        if let Some(rejection) = &progress.tests.repair {
            text.heading(2, "What to repair");
            text.paragraph("What you wrote is still here. If someone objects to a test, change it only if the goal or a person's words bear them out.");
            faults_in(&mut text, &rejection.faults);
        }
        self.answers_in(&mut text);
        requests_in(
            &mut text,
            progress.requests.iter().chain(&progress.tests.requests),
            progress.tests.repair.as_ref(),
        );

        text.list("## Rules", RULES);
        text.list(
            "These run first, to set up:",
            settings.setup.iter().map(code),
        );
        text.list(
            "The project's lines, from the top folder:",
            settings.verify.iter().map(code),
        );
        if let Some(names) = base.failing_tests() {
            text.paragraph(format_args!(
                "These tests fail already, and are not this goal's: {names}."
            ));
        }
        text.list(
            "The implementer may change only:",
            goal.allowed_paths.iter().map(code),
        );
        text.list(
            "Never write these paths:",
            [".supervisor/"]
                .into_iter()
                .chain(
                    settings
                        .protected_paths
                        .iter()
                        .chain(reserved)
                        .map(String::as_str),
                )
                .map(code),
        );
        text.paragraph(LIMITS);

        text.heading(2, "Your result");
        text.paragraph("Write one of these objects to the file that `$WAYPOST_RESULT_FILE` names or, if you cannot, end your reply with it:");
        text.list("", [
            r#"`{"verify": ["<shell line>"], "heldOut": ["<path>"]}`"#,
            r#"`{"untestable": "<why>"}`, if no machine can tell whether the goal is met, as with prose or a design"#,
            r#"`{"escalate": {"reason": "ambiguity", "detail": "<your question>"}}`, if only a person can say what is meant"#,
        ]);
        text.finish()
    }
}
