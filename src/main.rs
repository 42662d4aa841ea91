//! The `cfndrift` program. The library's front page has a map of the modules.

fn main() -> std::process::ExitCode {
    cfndrift::main()
}
