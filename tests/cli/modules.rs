//! No modules of a crate use each other in a circle.
//!
//! Siblings are compared: the modules at the top of a crate, and those within each folder. A module
//! uses whatever the modules inside it use. A name that is imported or re-exported counts for the
//! module that defines it. Test modules may use anything. Names from a glob import are not followed.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::sandbox::Sandbox;

/// The crates that must have no circle.
const CRATES: &[&str] = &[
    "crates/cli",
    "crates/foreman",
    "crates/verify",
    "crates/web",
];

/// The segments of a path, such as `["super", "show", "closing"]`.
type Path = Vec<String>;

#[derive(Default)]
struct Module {
    /// Every path that its code spells out.
    paths: Vec<Path>,
    /// What each name in its `use` items stands for.
    imports: BTreeMap<String, Path>,
}

/// The modules of one crate, by their path from its root.
#[derive(Default)]
struct Modules(BTreeMap<Path, Module>);

impl Modules {
    fn of_crate(folder: &Utf8Path) -> Self {
        let (mut modules, src) = (Self::default(), folder.join("src"));
        modules.read_file(&src, &[], &src.join("lib.rs"));
        modules
    }

    fn read_file(&mut self, src: &Utf8Path, module: &[String], file: &Utf8Path) {
        let text = fs_err::read_to_string(file).unwrap();
        self.read(src, module, text.parse().unwrap());
    }

    fn read(&mut self, src: &Utf8Path, module: &[String], code: TokenStream) {
        use TokenTree::{Group, Ident};
        self.0.entry(module.to_vec()).or_default();
        let tokens: Vec<_> = code.into_iter().collect();
        let (mut rest, mut is_test) = (tokens.as_slice(), false);
        while let [first, after @ ..] = rest {
            rest = match (first, after) {
                // `pub(in crate::commands)` uses nothing.
                (Ident(word), [Group(_), after @ ..]) if word == "pub" => after,
                (Ident(word), [Ident(name), body, after @ ..]) if word == "mod" => {
                    let child = [module, &[name.to_string()]].concat();
                    let folder = src.join(child.join("/"));
                    match body {
                        _ if is_test => {}
                        Group(body) => self.read(src, &child, body.stream()),
                        _ if folder.join("mod.rs").exists() => {
                            self.read_file(src, &child, &folder.join("mod.rs"));
                        }
                        _ => self.read_file(src, &child, &folder.with_extension("rs")),
                    }
                    is_test = false;
                    after
                }
                (Ident(word), _) if word == "pub" => after,
                (Ident(word), _) => {
                    let (is_use, mut found) = (word == "use", Vec::new());
                    let after = paths(if is_use { after } else { rest }, &[], &mut found);
                    let own = self.0.get_mut(module).unwrap();
                    for (name, path) in found.into_iter().filter(|(_, path)| path.len() > 1) {
                        own.imports.extend(is_use.then(|| (name, path.clone())));
                        own.paths.push(path);
                    }
                    is_test = false;
                    after
                }
                (Group(group), _) => {
                    is_test |= group.to_string().replace(' ', "") == "[cfg(test)]";
                    self.read(src, module, group.stream());
                    after
                }
                _ => after,
            };
        }
    }

    /// The module that defines what `path` means in `from`. For a path into another crate, that is
    /// the module which imports it.
    fn resolve(&self, from: &[String], path: &[String]) -> Path {
        let mut at = from.to_vec();
        for segment in path {
            let child = [&at[..], std::slice::from_ref(segment)].concat();
            match (segment.as_str(), self.0[&at].imports.get(segment)) {
                ("crate", _) => at.clear(),
                ("super", _) => drop(at.pop()),
                ("self", _) => {}
                _ if self.0.contains_key(&child) => at = child,
                (_, Some(import)) if import[0] != *segment => at = self.resolve(&at, import),
                _ => break,
            }
        }
        at
    }

    /// For each module, the siblings that it uses.
    fn uses(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
        for (from, module) in &self.0 {
            for to in module.paths.iter().map(|path| self.resolve(from, path)) {
                if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                    let [from, to] = [from, &to].map(|path| path[..=fork].join("::"));
                    uses.entry(from).or_default().insert(to);
                }
            }
        }
        uses
    }
}

/// Reads the path or `use` tree that `tokens` start with, and returns the tokens after it. Each
/// path goes into `found`, with the name that a `use` gives it.
fn paths<'t>(
    mut tokens: &'t [TokenTree],
    prefix: &[String],
    found: &mut Vec<(String, Path)>,
) -> &'t [TokenTree] {
    use TokenTree::{Group, Ident, Punct};
    let mut path = prefix.to_vec();
    loop {
        match tokens {
            [Ident(segment), after @ ..] => {
                path.extend((segment != "self" || path.is_empty()).then(|| segment.to_string()));
                tokens = after;
            }
            [Group(list), after @ ..] if list.delimiter() == Delimiter::Brace => {
                let list: Vec<_> = list.stream().into_iter().collect();
                for item in list.split(|token| token.to_string() == ",") {
                    paths(item, &path, found);
                }
                return after;
            }
            _ => break,
        }
        match tokens {
            [Punct(a), Punct(b), after @ ..] if [a.as_char(), b.as_char()] == [':'; 2] => {
                tokens = after;
            }
            _ => break,
        }
    }
    let name = match tokens {
        [Ident(word), Ident(name), ..] if word == "as" => Some(name.to_string()),
        _ => path.last().cloned(),
    };
    found.extend(name.map(|name| (name, path)));
    tokens
}

/// Each use that is part of a circle, as `a -> b`.
fn circles(folder: &Utf8Path) -> Vec<String> {
    let uses = Modules::of_crate(folder).uses();
    let leads_to = |start: &String, end: &String| {
        let (mut pending, mut seen) = (vec![start], BTreeSet::new());
        while let Some(module) = pending.pop() {
            let next = uses.get(module).into_iter().flatten();
            pending.extend(next.filter(|next| seen.insert(*next)));
        }
        seen.contains(end)
    };
    uses.iter()
        .flat_map(|(from, used)| used.iter().map(move |to| (from, to)))
        .filter(|(from, to)| leads_to(to, from))
        .map(|(from, to)| format!("{from} -> {to}"))
        .collect()
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    for folder in CRATES {
        let found = circles(&Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        assert!(found.is_empty(), "in {folder}:\n{}", found.join("\n"));
    }
}

#[test]
fn a_circle_is_found_through_folders_re_exports_and_macros() {
    let sandbox = Sandbox::new();
    for (file, code) in [
        ("lib.rs", "mod a; mod b; mod c; pub use c::{C as Renamed};"),
        ("a/mod.rs", "mod x; pub(crate) mod y; use y::Y;"),
        ("a/x.rs", "use super::Y; use crate::{b::{self, B}};"),
        ("a/y.rs", r#"fn f() { format!("{}", super::x::f()); }"#),
        ("b.rs", "fn f() -> Vec<crate::Renamed> {}"),
        ("c.rs", "use crate::a::y;"),
    ] {
        sandbox.write(&format!("src/{file}"), code);
    }
    assert_eq!(
        circles(&sandbox.root),
        ["a -> b", "a::x -> a::y", "a::y -> a::x", "b -> c", "c -> a"]
    );
}

#[test]
fn a_comment_a_string_or_a_test_makes_no_circle() {
    let sandbox = Sandbox::new();
    sandbox.write("src/lib.rs", "mod a { use crate::b::B; } mod b;");
    let harmless = r#"
        /// See [`crate::a::A`].
        const B: &str = "crate::a::A"; // crate::a::A
        #[cfg(test)]
        mod tests { use crate::a::A; }
    "#;
    sandbox.write("src/b.rs", harmless);
    assert_eq!(circles(&sandbox.root), [""; 0]);

    sandbox.write("src/b.rs", format!("{harmless} use crate::a::A;"));
    assert_eq!(circles(&sandbox.root), ["a -> b", "b -> a"]);
}
