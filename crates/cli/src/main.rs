//! The `waypost` command.

fn main() -> std::process::ExitCode {
    waypost::main()
}
