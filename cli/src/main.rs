//! The `fieldheat` command: parses the command line and hands over to one subcommand.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Shows which struct member is missing the cache
#[derive(Parser)]
#[command(name = "fieldheat", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print a completion script for your shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    dispatch(Cli::parse().command).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Completions { shell } => {
            clap_complete::generate(
                shell,
                &mut Cli::command(),
                "fieldheat",
                &mut std::io::stdout(),
            );
            Ok(ExitCode::SUCCESS)
        }
    }
}
