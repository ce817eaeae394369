fn main() -> std::process::ExitCode {
    mbongo_worker::cli::main()
}
