//! Puts many mutations into one build, each behind a switch of its own.
//!
//! A function with a mutation gets two bodies, and asks at each call whether the switch's file
//! exists. A file reaches the `waypost` that a test starts, whose environment is cleared.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;

use super::Mutation;

/// `code` with all of `mutations`. Each takes effect while a file of its name is in `switches`.
pub(super) fn wire(code: &str, mutations: &[&Mutation], switches: &Utf8Path) -> Result<String> {
    let mut branches = BTreeMap::<_, String>::new();
    for it in mutations {
        let misfit = || format!("{} no longer applies to {}", it.name, it.file);
        let found = find_once(code, it.find).with_context(misfit)?;
        let body = body_around(code, &found)
            .context("its pattern is in no function, or in a `const` one, or in one that returns `impl Trait`")
            .with_context(misfit)?;
        let (before, after) = (&code[body.start..found.start], &code[found.end..body.end]);
        *branches.entry((body.start, body.end)).or_default() += &format!(
            "if ::std::path::Path::new({:?}).exists() {{{before}{}{after}}} else ",
            switches.join(it.name),
            it.put
        );
    }
    let mut wired = code.to_owned();
    for ((start, end), branches) in branches.into_iter().rev() {
        wired.replace_range(start..end, &format!("{branches}{{{}}}", &code[start..end]));
    }
    Ok(wired)
}

/// Where `find` is, whatever white space it has in `code`.
fn find_once(code: &str, find: &str) -> Result<Range<usize>> {
    let is_ink = |byte: &u8| !byte.is_ascii_whitespace();
    let find: Vec<_> = find.bytes().filter(is_ink).collect();
    let ink = code.bytes().enumerate().filter(|(_, byte)| is_ink(byte));
    let (offsets, ink): (Vec<_>, Vec<_>) = ink.unzip();
    let starts: Vec<_> = (0..ink.len())
        .filter(|&at| ink[at..].starts_with(&find))
        .collect();
    let [start] = starts[..] else {
        bail!("its pattern is there {} times, not once", starts.len());
    };
    Ok(offsets[start]..offsets[start + find.len() - 1] + 1)
}

/// What is between the braces of the outermost function that holds `inner`. It goes by rustfmt's
/// layout: a body opens at the end of a line, and closes as far in as its function begins.
fn body_around(code: &str, inner: &Range<usize>) -> Option<Range<usize>> {
    code.match_indices("fn ").find_map(|(at, _)| {
        let lead = code[..at].rsplit('\n').next()?;
        let is_qualifier = |word: &str| word.starts_with("pub") || word == "async";
        let indent = &lead[..lead.len() - lead.trim_start().len()];
        let start = at + code[at..].find("{\n")? + 1;
        let end = start + code[start..].find(&format!("\n{indent}}}"))?;
        let is_function = lead.split_whitespace().all(is_qualifier)
            // Two bodies would give `impl Trait` two types.
            && ![";\n", "}\n", "-> impl "].iter().any(|it| code[at..start].contains(it));
        (is_function && start <= inner.start && inner.end <= end).then_some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use xshell::{Shell, cmd};

    use super::*;

    #[test]
    fn a_pattern_ignores_layout_and_must_stand_exactly_once() {
        assert_eq!(find_once("é a\n  .b() {", "a.b()").unwrap(), 3..11);
        assert!(find_once("a.b() + a.b()", "a.b()").is_err());
        assert!(find_once("a.c()", "a.b()").is_err());
    }

    #[test]
    fn each_switch_turns_on_its_own_mutation_and_no_other() -> Result<()> {
        let code = "fn unused() {}\nstruct Sum;\nimpl Sum {\n    pub fn of(a: u8) -> u8 {\n        a + 1 + 20\n    }\n}\n\
                    fn main() {\n    print!(\"{}\", Sum::of(100));\n}\n";
        let mutation = |name, find, put| Mutation {
            name,
            file: "main.rs",
            find,
            put,
            test: ("", ""),
        };
        let all = [
            mutation("ones", "+ 1 ", "+ 2"),
            mutation("hundreds", "100", "200"),
            mutation("tens", "20", "30"),
        ];
        let (folder, shell) = (camino_tempfile::tempdir()?, Shell::new()?);
        let folder = folder.path();
        shell.write_file(folder.join("main.rs"), wire(code, &all.each_ref(), folder)?)?;
        cmd!(shell, "rustc {folder}/main.rs --out-dir {folder}").output()?;
        for (on, sum) in [
            ("none", "121"),
            ("ones", "122"),
            ("tens", "131"),
            ("hundreds", "221"),
        ] {
            shell.write_file(folder.join(on), "")?;
            assert_eq!(cmd!(shell, "{folder}/main").read()?, sum);
            shell.remove_path(folder.join(on))?;
        }
        assert!(wire(code, &[&mutation("item", "struct Sum;", "")], folder).is_err());
        Ok(())
    }
}
