use crate::sandbox::Sandbox;

#[test]
fn no_command_prints_help() {
    let ran = Sandbox::new().waypost("").exits(0);
    assert!(ran.stdout.contains("Usage: waypost"), "{ran}");
}

#[test]
fn an_unknown_command_is_a_usage_error() {
    let ran = Sandbox::new().waypost("frobnicate").exits(2);
    assert_eq!(ran.stdout, "");
}
