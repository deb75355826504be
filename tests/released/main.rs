//! The libraries' public API as it was released: paths, signatures, fields, variants and traits.
//!
//! If this program stops compiling, so does somebody else's. Do not edit a line to make it pass:
//! keep the released path working, with `pub use` or an alias. Hidden items are not listed.
//! What a later release has added to a library is in a module at the end of its file.
//!
//! A generic or `const` function is held by a function of the same signature that calls it. A
//! trait is held by a type that implements just its required methods.

#![allow(
    dead_code,
    unused_imports,
    reason = "the items are here to be compiled, not called"
)]
#![allow(clippy::type_complexity, reason = "signatures are spelt out")]

/// Each type implements the traits after it.
macro_rules! implements {
    ($($type:ty: $($bound:path),*;)*) => {$(
        const _: () = {
            const fn holds<T: ?Sized $(+ $bound)*>() {}
            holds::<$type>();
        };
    )*};
}

/// Each struct has these public fields. A raw pointer is compared, since no `Deref` coerces it.
macro_rules! fields {
    ($($type:ty { $($field:tt: $field_type:ty),* };)*) => {$(
        const _: fn(&$type) = |it| {
            $(let _: *const $field_type = &raw const it.$field;)*
        };
    )*};
}

/// Each variant can be built. With `and no more`, a `match` needs no wildcard.
macro_rules! variants {
    ($($type:ty { $($variants:tt)* } $(and no $more:ident)?;)*) => {$(
        const _: () = {
            type Enum = $type;
            variants!(@each [$($more)?] $($variants)*);
        };
    )*};
    (@each [$($more:ident)?] $($name:ident $(($($item:ty),*))? $({ $($field:ident: $type:ty),* })?),*) => {
        $(let _: fn() -> Enum = || Enum::$name
            $(($(crate::any::<$item>()),*))?
            $({ $($field: crate::any::<$type>()),* })?;)*
        variants!(@match [$($more)?] $($name)*);
    };
    (@match [] $($name:ident)*) => {};
    (@match [more] $($name:ident)*) => {
        let _: fn(Enum) = |it| match it {
            $(Enum::$name { .. } => {})*
        };
    };
}

/// Each `#[non_exhaustive]` variant, which can be matched but not built, has these fields.
macro_rules! open_variants {
    ($($type:ty => $enum:ident::$name:ident { $($field:ident: $field_type:ty),* };)*) => {$(
        const _: fn($type) = |it| {
            if let $enum::$name { $($field,)* .. } = it {
                $(let _: $field_type = $field;)*
            }
        };
    )*};
}

/// Each function, method or constant has the type after it.
macro_rules! typed {
    ($($($segment:ident)::+: $type:ty;)*) => {
        $(const _: fn() -> $type = || $($segment)::+;)*
    };
}

mod agent;
mod codec;
mod core;
mod drive;
mod foreman;
mod git;
mod import;
mod kernel;
mod mcp;
mod ops;
mod plan;
mod process;
mod project;
mod report;
mod share;
mod verify;
mod web;
mod worker;

/// A value of any type, for code that is only compiled.
fn any<T>() -> T {
    unreachable!("this code is only compiled")
}

#[test]
fn every_library_that_was_released_is_held_here() {
    let folder = camino::Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let released = "agent codec core drive foreman git import kernel mcp ops plan process project report \
        share verify web worker";
    for name in released.split(' ') {
        let is_compiled = include_str!("main.rs").contains(&format!("\nmod {name};\n"));
        assert!(is_compiled, "`mod {name};` is gone");
        let source = fs_err::read_to_string(folder.join(format!("{name}.rs"))).unwrap();
        assert!(source.contains(&format!("use waypost_{name}::")), "{name}");
    }
}
