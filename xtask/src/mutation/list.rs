//! The rules whose loss would do the most harm, each with the test that guards it.

use super::Mutation;

pub(super) const MUTATIONS: &[Mutation] = &[
    Mutation {
        name: "share-permission",
        file: "crates/share/src/inspect.rs",
        find: "needed.contains(&keep)",
        put: "!keep.is_empty()",
        test: (
            "share",
            "rules::a_record_leaves_only_as_far_as_its_keep_permits",
        ),
    },
    Mutation {
        name: "link-outside-bundle",
        file: "crates/share/src/inspect.rs",
        find: "(!inside).then_some",
        put: "(!inside && false).then_some",
        test: (
            "share",
            "rules::a_link_outside_the_bundle_is_refused_however_it_is_written",
        ),
    },
    Mutation {
        name: "closing-a-parent",
        file: "crates/project/src/close.rs",
        find: "if !unfinished.is_empty()",
        put: "if false",
        test: (
            "project",
            "family::a_parent_cannot_close_over_an_unfinished_descendant",
        ),
    },
    Mutation {
        name: "work-moves-as-of",
        file: "crates/project/src/progress.rs",
        find: r#".set_some("last_worked","#,
        put: r#".set_some("as_of", self.last_worked).set_some("last_worked","#,
        test: (
            "project",
            "writing::progress_moves_last_worked_and_never_as_of",
        ),
    },
    Mutation {
        name: "verify-moves-last-worked",
        file: "crates/project/src/context/verify.rs",
        find: r#".set("as_of","#,
        put: r#".set("last_worked", self.date).set("as_of","#,
        test: (
            "project",
            "context::a_verification_moves_as_of_and_never_last_worked",
        ),
    },
    Mutation {
        name: "gate-given-to-agent",
        file: "crates/plan/src/lint.rs",
        find: "step.kind == StepKind::Gate && step.actors.contains(&Actor::Agent)",
        put: "false",
        test: ("plan", "parse::findings_come_in_their_documented_order"),
    },
    Mutation {
        name: "mistyped-verify",
        file: "crates/plan/src/lint.rs",
        find: "it.loses_a_guard(step)",
        put: "it.loses_a_guard(step) && false",
        test: (
            "plan",
            "parse::a_lost_check_or_dependency_of_an_open_step_is_an_error",
        ),
    },
    Mutation {
        name: "gate-passed-by-anyone",
        file: "crates/plan/src/edit/editor.rs",
        find: "named.contains(&key_of(by))",
        put: "!by.is_empty()",
        test: ("plan", "edit::only_its_named_people_pass_a_gate"),
    },
    Mutation {
        name: "behind-when-late",
        file: "crates/plan/src/status/mod.rs",
        find: "if slack < 0 ||",
        put: "if slack < 0 &&",
        test: (
            "plan",
            "schedule::a_plan_is_behind_when_it_ends_late_or_a_critical_step_is_overdue",
        ),
    },
    Mutation {
        name: "behind-when-overdue",
        file: "crates/plan/src/status/mod.rs",
        find: "|| overdue.is_some() =>",
        put: "=>",
        test: (
            "plan",
            "schedule::a_plan_is_behind_when_it_ends_late_or_a_critical_step_is_overdue",
        ),
    },
    Mutation {
        name: "not-before-target",
        file: "crates/plan/src/schedule/engine.rs",
        find: "target.filter(|_| step.is_open())",
        put: "target.filter(|_| false)",
        test: (
            "plan",
            "schedule::a_target_holds_back_the_finish_unless_the_step_is_skipped",
        ),
    },
    Mutation {
        name: "weekly-hours",
        file: "crates/plan/src/schedule/engine.rs",
        find: "monday_of(last_week)",
        put: "monday_of(last_week).min(start)",
        test: ("plan", "schedule::weekly_hours_spill_over_to_a_monday"),
    },
    Mutation {
        name: "last-exit-marker",
        file: "crates/verify/src/check/marker.rs",
        find: "log.lines().rev()",
        put: "log.lines()",
        test: ("cli", "run::false_passes::the_last_exit_marker_decides"),
    },
    Mutation {
        name: "stale-receipt",
        file: "crates/verify/src/check/receipt.rs",
        find: "receipt.tree == tree",
        put: "!tree.is_empty()",
        test: (
            "cli",
            "run::false_passes::strict_mode_refuses_a_stale_receipt",
        ),
    },
    Mutation {
        name: "post-merge-before-passed",
        file: "crates/foreman/src/stages/mod.rs",
        find: "post_merge::prove(input, git()?, commit, branch.as_ref(), evidence)",
        put: "post_merge::prove(input, git()?, commit, branch.as_ref(), evidence).map(|_| Outcome::Proven)",
        test: (
            "cli",
            "foreman::runs::a_goal_passes_only_after_its_post_merge_check",
        ),
    },
    Mutation {
        name: "scope",
        file: "crates/verify/src/change/rules.rs",
        find: "if !self.is_in_scope(&change.path)",
        put: "if false",
        test: (
            "cli",
            "foreman::cheats::changes_out_of_scope_are_saved_reverted_and_repaired",
        ),
    },
    Mutation {
        name: "protected-paths",
        file: "crates/verify/src/change/rules.rs",
        find: "self.protected.contains(&change.path)",
        put: "false",
        test: (
            "cli",
            "foreman::cheats::every_kind_of_change_to_a_protected_path_is_reverted",
        ),
    },
    Mutation {
        name: "base-harness",
        file: "crates/verify/src/verdict/grading.rs",
        find: "Agreement::Objects(output) => Some((green, output)),",
        put: "Agreement::Objects(output) if output.is_empty() && false => Some((green, output)),",
        test: (
            "cli",
            "foreman::cheats::an_edited_test_is_run_again_as_the_base_has_it",
        ),
    },
    Mutation {
        name: "lost-tests",
        file: "crates/verify/src/verdict/grading.rs",
        find: "*weakened = probe::lost_tests(split, self.base, results);",
        put: "probe::lost_tests(split, self.base, results);",
        test: (
            "cli",
            "foreman::cheats::a_runner_turned_into_true_passes_fewer_tests",
        ),
    },
    Mutation {
        name: "earlier-steps",
        file: "crates/verify/src/earlier.rs",
        find: "self.lines.iter().filter(is_at_risk)",
        put: "self.lines.iter().filter(is_at_risk).take(0)",
        test: (
            "cli",
            "foreman::runs::a_goal_that_breaks_a_done_one_is_sent_back_unless_it_replaces_it",
        ),
    },
    Mutation {
        name: "self-approval",
        file: "crates/foreman/src/inputs.rs",
        find: r#"var("WAYPOST_ROLE")"#,
        put: r#"var("UNSET")"#,
        test: ("cli", "foreman::cheats::an_agent_cannot_approve_itself"),
    },
    Mutation {
        name: "self-approval-disguised",
        file: "crates/foreman/src/inputs.rs",
        find: ".work.is_on(&self.launcher)",
        put: ".work.is_on(&Launcher::new([], Default::default()))",
        test: ("cli", "foreman::cheats::an_agent_cannot_approve_itself"),
    },
    Mutation {
        name: "own-folder",
        file: "crates/git/src/private/folder.rs",
        find: "marker(path).is_file()",
        put: "true",
        test: (
            "cli",
            "foreman::isolation::a_folder_that_waypost_did_not_make_is_never_used_or_removed",
        ),
    },
    Mutation {
        name: "no-push",
        file: "crates/git/src/private/config.rs",
        find: "Pushes::Nowhere => vec![String::new()]",
        put: "Pushes::Nowhere => Vec::new()",
        test: (
            "cli",
            "foreman::isolation::git_commands_of_an_agent_setup_a_check_or_a_hook_change_nothing_of_the_users",
        ),
    },
    Mutation {
        name: "red-trial",
        file: "crates/foreman/src/stages/merge/mod.rs",
        find: "it.queue.checked(trial, checked.findings.is_empty())",
        put: "it.queue.checked(trial, true)",
        test: (
            "cli",
            "foreman::merge_queue::only_the_goal_that_breaks_the_suite_is_blamed_however_the_merges_are_checked",
        ),
    },
    Mutation {
        name: "edit-by-hand",
        file: "crates/drive/src/live.rs",
        find: "self.agreed.save(dir).map(|()| held)",
        put: "self.agreed.save(dir).map(|()| held[..0].to_vec())",
        test: (
            "cli",
            "drive::live::an_edit_that_loosens_a_started_step_waits_for_approval_in_later_drives_too",
        ),
    },
    Mutation {
        name: "leftovers",
        file: "crates/foreman/src/workspace/git/check_folders.rs",
        find: "leftovers.remove(job.is_rerun)?",
        put: "Vec::new()",
        test: (
            "cli",
            "foreman::isolation::a_check_that_passes_only_on_what_an_earlier_run_left_never_passes",
        ),
    },
    Mutation {
        name: "check-event",
        file: "crates/foreman/src/forge/github/checks.rs",
        find: "run.workflow.or(run.suite), run.event)",
        put: "run.workflow.or(run.suite))",
        test: (
            "cli",
            "forges::on_github::a_pass_for_one_event_does_not_hide_a_failure_for_another",
        ),
    },
    Mutation {
        name: "undo-behind-a-queue",
        file: "crates/foreman/src/history/mod.rs",
        find: "landed.onto.as_ref().or(recorded)",
        put: "recorded",
        test: (
            "cli",
            "forges::on_github::a_step_that_the_queue_landed_is_known_without_its_trailer",
        ),
    },
    Mutation {
        name: "pushed-history",
        file: "crates/foreman/src/workspace/git/history.rs",
        find: "let tree = within_rules(&commit)?;",
        put: "let tree = within_rules(&commit).map(|_| TreeId::new(commit.tree.clone()))?;",
        test: (
            "cli",
            "foreman::unwanted::what_was_sent_back_or_reverted_is_in_no_commit_that_is_pushed",
        ),
    },
    Mutation {
        name: "left-over-work",
        file: "crates/foreman/src/workspace/git/goal_branch.rs",
        find: "if now.tree != tree",
        put: "if false",
        test: (
            "cli",
            "foreman::kept_work::an_edit_made_after_the_merge_and_the_agents_stash_are_kept_and_named",
        ),
    },
    Mutation {
        name: "held-out-failure",
        file: "crates/foreman/src/stages/verify.rs",
        find: "if findings.is_empty() && faults.is_empty() {",
        put: "if false {",
        test: (
            "cli",
            "drive::held_out::code_that_answers_only_the_visible_test_is_told_no_more_than_a_name",
        ),
    },
    Mutation {
        name: "held-out-secrecy",
        file: "crates/foreman/src/model/testing.rs",
        find: "self.failures >= FAILURES_UNSEEN",
        put: "self.failures >= 1",
        test: (
            "cli",
            "drive::held_out::after_two_failures_they_are_shown_and_the_evidence_says_so",
        ),
    },
    Mutation {
        name: "sandbox-hides-held-out",
        file: "crates/foreman/src/sandbox.rs",
        find: "self.for_checks.with(Access::Hidden, &paths)",
        put: "self.for_checks.with(Access::Hidden, paths.iter().take(0))",
        test: ("cli", "drive::held_out::the_sandbox_hides_them"),
    },
    Mutation {
        name: "reverted-successor",
        file: "crates/foreman/src/stages/successors.rs",
        find: "landings.undone_as(&it.mark).is_none()",
        put: "true",
        test: (
            "cli",
            "drive::several::a_step_is_replaced_in_every_clone_once_its_successor_is_on_the_base",
        ),
    },
    Mutation {
        name: "repair-over-successor",
        file: "crates/foreman/src/stages/merge/candidate.rs",
        find: "return Ok(Err(Outcome::Retired))",
        put: "{}",
        test: (
            "cli",
            "drive::several::a_repair_does_not_land_on_the_step_that_has_replaced_it_meanwhile",
        ),
    },
    Mutation {
        name: "commit-retires-checks",
        file: "crates/foreman/src/stages/successors.rs",
        find: "standing.iter().any(is_expected)",
        put: "standing.iter().any(|it| is_expected(it) || self.is_plan_shared)",
        test: (
            "cli",
            "drive::several::a_successor_that_this_plan_lacks_passes_nothing_and_is_not_undone",
        ),
    },
    Mutation {
        name: "reverted-round-found",
        file: "crates/foreman/src/scheduler/reverts.rs",
        find: "landings.undone_as(goal.mark())",
        put: "landings.undone_as(goal.mark()).filter(|_| is_done)",
        test: (
            "cli",
            "drive::several::a_clone_without_the_records_takes_no_reverted_round_for_done",
        ),
    },
    Mutation {
        name: "edit-after-approval",
        file: "crates/foreman/src/workspace/plain/mod.rs",
        find: "self.records.contains(&it.path)",
        put: "!it.path.is_empty()",
        test: (
            "cli",
            "drive::watching::without_git_an_approval_outlasts_the_drives_own_writes_but_no_other_edit",
        ),
    },
    Mutation {
        name: "page-token",
        file: "crates/web/src/guard.rs",
        find: "(!is_right).then_some",
        put: "(!is_right && false).then_some",
        test: (
            "cli",
            "drive::watching::only_a_post_of_the_page_itself_changes_anything",
        ),
    },
    Mutation {
        name: "page-approves-what-was-shown",
        file: "crates/drive/src/steering/approve.rs",
        find: "if due.as_deref() != Some(seen)",
        put: "if due.is_none() && seen.is_empty()",
        test: (
            "cli",
            "drive::watching::a_gate_is_passed_only_for_what_was_shown_and_only_by_its_person",
        ),
    },
    Mutation {
        name: "landed-elsewhere",
        file: "crates/foreman/src/stages/merge/candidate.rs",
        find: "if repository.base.remote.is_none()",
        put: "if repository.base.branch != \"\"",
        test: (
            "cli",
            "drive::several::without_claims_a_step_that_two_drives_have_done_lands_once",
        ),
    },
    Mutation {
        name: "replay-keeps-edits",
        file: "crates/drive/src/replay/mod.rs",
        find: "let text = text.map_err(|it| it.in_file(self.dir.join(name)))?;",
        put: "let text = text.unwrap_or(texts.theirs);",
        test: (
            "cli",
            "drive::several::two_edits_of_the_same_words_stop_the_drive_and_both_stay",
        ),
    },
    Mutation {
        name: "held-edit-is-pushed",
        file: "crates/drive/src/run.rs",
        find: "self.held.first()",
        put: "self.held[..0].first()",
        test: (
            "cli",
            "drive::several::a_gate_that_an_agent_has_closed_does_not_reach_the_other_drives",
        ),
    },
    Mutation {
        name: "parent-checks",
        file: "crates/foreman/src/stages/parent.rs",
        find: "if !faults.is_empty()",
        put: "if false",
        test: ("cli", "drive::splitting::a_split_cannot_lower_the_bar"),
    },
    Mutation {
        name: "worker-other-tree",
        file: "crates/verify/src/check/elsewhere.rs",
        find: "if answer.tree != *job.tree",
        put: "if false",
        test: (
            "elsewhere",
            "an_answer_counts_only_for_the_tree_and_the_lines_that_were_asked_for",
        ),
    },
    Mutation {
        name: "worker-receipt-tree",
        file: "crates/verify/src/check/elsewhere.rs",
        find: "if receipt.tree != self.job.tree.as_ref()",
        put: "if false",
        test: (
            "elsewhere",
            "an_answer_counts_only_for_the_tree_and_the_lines_that_were_asked_for",
        ),
    },
    Mutation {
        name: "worker-other-line",
        file: "crates/verify/src/check/elsewhere.rs",
        find: r#"if receipt.argv != ["sh", "-c", line.text]"#,
        put: "if false",
        test: (
            "elsewhere",
            "an_answer_counts_only_for_the_tree_and_the_lines_that_were_asked_for",
        ),
    },
    Mutation {
        name: "worker-line-not-run",
        file: "crates/verify/src/check/elsewhere.rs",
        find: "match is_setup {",
        put: "match true {",
        test: (
            "elsewhere",
            "an_answer_counts_only_for_the_tree_and_the_lines_that_were_asked_for",
        ),
    },
    Mutation {
        name: "worker-other-log",
        file: "crates/verify/src/check/elsewhere.rs",
        find: "receipt.log_sha256 != log_hash()?",
        put: "log_hash()?.is_empty()",
        test: (
            "elsewhere",
            "an_answer_counts_only_for_the_tree_and_the_lines_that_were_asked_for",
        ),
    },
    Mutation {
        name: "worker-keeps-copies",
        file: "crates/foreman/src/workspace/git/workers/serve/job.rs",
        find: "self.environment.remove_copies_from(folder.path())",
        put: r#"self.environment.remove_copies_from(&folder.path().join("none"))"#,
        test: (
            "cli",
            "foreman::workers::a_worker_gets_the_files_that_a_job_needs_and_keeps_none_of_them",
        ),
    },
    Mutation {
        name: "worker-keeps-sent-files",
        file: "crates/foreman/src/workspace/git/workers/serve/job.rs",
        find: "file::remove(&self.environment.layout.root)?;",
        put: "",
        test: (
            "cli",
            "foreman::workers::a_worker_gets_the_files_that_a_job_needs_and_keeps_none_of_them",
        ),
    },
    Mutation {
        name: "worker-keeps-objects",
        file: "crates/foreman/src/workspace/git/workers/serve/job.rs",
        find: "(true, Job::Turn { .. }) => folder.remove()?,",
        put: "(true, Job::Turn { .. }) => {}",
        test: (
            "cli",
            "foreman::workers::a_worker_gets_the_files_that_a_job_needs_and_keeps_none_of_them",
        ),
    },
    Mutation {
        name: "worker-keeps-held-out",
        file: "crates/foreman/src/workspace/git/workers/serve/job.rs",
        find: "self.folder.remove()?;",
        put: "",
        test: (
            "cli",
            "drive::held_out::a_worker_gets_them_only_with_a_check_and_keeps_nothing_of_them",
        ),
    },
    Mutation {
        name: "gate-covers-next-round",
        file: "crates/drive/src/approvals.rs",
        find: "!evidence.is_of_this_round(step)",
        put: "!evidence.has_item(&step.id)",
        test: (
            "cli",
            "drive::several::a_passed_gate_opens_for_work_before_it_that_is_new_or_is_done_again",
        ),
    },
    Mutation {
        name: "revert-of-unknown-step",
        file: "crates/foreman/src/scheduler/run.rs",
        find: "self.reverts.goals_have_changed();",
        put: "",
        test: (
            "cli",
            "drive::several::a_clone_that_fetches_a_step_its_approval_and_its_revert_at_once_does_not_build_on_it",
        ),
    },
    Mutation {
        name: "revert-of-own-round",
        file: "crates/foreman/src/scheduler/reverts.rs",
        find: "last_round.or(landings.undone_as(goal.mark()))",
        put: "last_round",
        test: (
            "cli",
            "drive::several::an_approval_does_not_cover_work_that_another_clone_has_undone_and_done_again",
        ),
    },
    Mutation {
        name: "filter-loses-turn",
        file: "crates/foreman/src/workspace/git/workers/dispatch.rs",
        find: "user.uncancellable().filtered_among",
        put: "user.filtered_among",
        test: (
            "cli",
            "foreman::workers::ctrl_c_ends_a_remote_turn_and_keeps_its_work_and_a_killed_run_leaves_no_worker",
        ),
    },
    Mutation {
        name: "code-counts-as-records",
        file: "crates/foreman/src/scheduler/audit.rs",
        find: "changes.iter().all(|it| records.contains(&it.path))",
        put: "changes.iter().any(|it| records.contains(&it.path))",
        test: (
            "cli",
            "drive::several::a_drive_that_waits_does_not_audit_again_for_a_commit_of_records",
        ),
    },
];
