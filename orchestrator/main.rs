//! The `orchestrator` command.

fn main() -> std::process::ExitCode {
    orchestrator::main()
}
