//! The `fieldheat` command: parses the command line and hands over to one subcommand.

mod doctor;
mod record;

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
    /// Record a program, or a running process, into a file
    Record(record::RecordCommand),
    /// Show what can record on this machine, and how to fix the rest
    Doctor,
    /// Run the language server on standard input and output, for an editor
    Lsp {
        /// Has no effect; some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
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
        Command::Record(command) => record::run(&command),
        Command::Doctor => doctor::run(),
        Command::Lsp { .. } => Ok(fieldheat_lsp::serve_stdio().map(|()| ExitCode::SUCCESS)?),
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
