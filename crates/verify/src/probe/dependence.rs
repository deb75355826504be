//! Does a line that is green through the work's own tests depend on any code?

use std::collections::HashSet;

use waypost_git::{Difference, TreeId};

use super::inquiry::Inquiry;
use crate::change::TestPaths;
use crate::change::{is_lockfile, is_source_code};
use crate::error::Result;
use crate::files::{TextFile, TreeFiles, file_name};
use crate::harness::{Embedded, Role, Split, Variant, is_settings};
use crate::syntax::{Edit, Kind, Language, Node, Source, words};
use crate::trees::Trees;

/// No language takes this for a program, and no format for data.
pub(super) const GIBBERISH: &str = "waypost has broken this file on purpose ((( [[[ {{{\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dependence {
    TheWorksCode,
    OldCodeOnly,
    Nothing,
}

pub(crate) fn ask_dependence(
    inquiry: &mut Inquiry<'_>,
    split: &Split,
    tests: &TestPaths,
    commands: &[&str],
) -> Result<Vec<Dependence>> {
    let without_code = split.tree(inquiry.trees, Variant::BaseCode)?;
    let mut still_green = |tree: &TreeId, commands: &[&'_ str], name| -> Result<HashSet<String>> {
        if commands.is_empty() || tree == split.work() {
            return Ok(commands.iter().map(ToString::to_string).collect());
        }
        let results = inquiry.expect_red(tree, commands, name, None)?;
        Ok(results
            .lines
            .into_iter()
            .filter(|line| line.is_green())
            .map(|line| line.run.command)
            .collect())
    };
    let green_without = still_green(&without_code, commands, "without-the-code")?;
    let suspects = Vec::from_iter(
        commands
            .iter()
            .copied()
            .filter(|it| green_without.contains(*it)),
    );
    let broken = match suspects.is_empty() {
        true => None,
        false => with_code_broken(inquiry.trees, split, tests)?,
    };
    let green_broken = match broken {
        Some(tree) => {
            inquiry
                .expect_red(&tree, &suspects, "with-broken-code", None)?
                .lines
        }
        None => Vec::new(),
    };
    let dependence = |command: &&str| match suspects.contains(command) {
        false => Dependence::TheWorksCode,
        true if green_broken
            .iter()
            .any(|line| line.run.command == *command && line.is_green()) =>
        {
            Dependence::Nothing
        }
        true => Dependence::OldCodeOnly,
    };
    Ok(commands.iter().map(dependence).collect())
}

/// The work with all of its code broken, and every other file that its new tests name. `None` if
/// those tests use a constant or a type, which cannot be broken in a way that still compiles.
fn with_code_broken(trees: &dyn Trees, split: &Split, tests: &TestPaths) -> Result<Option<TreeId>> {
    let written = split.files.iter().filter(|file| file.has_harness());
    let written: String = written
        .filter_map(|file| Some(file.after.as_ref()?.text.as_str()))
        .collect();
    let harness: HashSet<_> = split
        .paths(|file| !matches!(file.role, Role::Code | Role::Embedding))
        .into_iter()
        .collect();
    let is_code = |path: &str| {
        let is_named = || {
            written.contains(file_name(path))
                && !is_lockfile(path)
                && !crate::change::is_manifest(path)
        };
        !tests.contains(path)
            && !is_settings(path)
            && !harness.contains(path)
            && (is_source_code(path) || is_named())
            && file_name(path) != "build.rs"
    };
    let used: HashSet<_> = split
        .new_test_cases()
        .iter()
        .flat_map(|(_, case)| words(case.text()))
        .collect();
    let mut edits: Vec<Difference> = Vec::new();
    for file in TreeFiles::of(trees, split.work()).read(is_code)? {
        edits.push(match file.source().filter(|it| it.language.is_compiled()) {
            Some(source) if constants(source).any(|name| used.contains(name)) => return Ok(None),
            Some(source) => file.edited(trees, crashes(source))?,
            None => TextFile::rewritten(&file, trees, GIBBERISH)?,
        });
    }
    Ok(Some(match edits.is_empty() {
        true => split.work().clone(),
        false => trees.apply(split.work(), &edits)?,
    }))
}

fn outside_tests(source: &Source) -> impl Iterator<Item = Node<'_>> {
    let tests: Vec<_> = Embedded::all_in(source)
        .into_iter()
        .filter(|it| !it.is_doc)
        .map(|it| it.node)
        .collect();
    let nodes = source.root().descendants_where({
        let tests = tests.clone();
        move |node| node.kind() != Kind::Function && !tests.contains(&node)
    });
    nodes.filter(move |node| !tests.contains(node))
}

/// What a test can use without calling a function.
fn constants(source: &Source) -> impl Iterator<Item = &str> {
    let is_data = |node: &Node<'_>| {
        node.kind() == Kind::Declaration
            || ["struct_item", "enum_item", "type_spec", "macro_definition"]
                .iter()
                .any(|it| node.is(it))
    };
    outside_tests(source).filter(is_data).filter_map(Node::name)
}

/// A syntax error would stop even a test that calls nothing, so each function gets a crash.
fn crashes(source: &Source) -> impl Iterator<Item = Edit> {
    let crash = match source.language {
        Language::Rust => " if true { panic!() }",
        _ => " if true { panic(\"broken on purpose\") };",
    };
    let bodies = outside_tests(source)
        .filter(|node| node.kind() == Kind::Function)
        .filter_map(|it| it.field(&["body"]));
    bodies.map(move |body| Edit::insert(body.range().start + 1, crash))
}
