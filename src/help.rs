//! Shapes the help: `-h` teaches a command in one screen, and `--help` has every flag under its
//! heading.

use clap::{Arg, Command};

/// What `-h` shows of one command.
struct Lesson {
    command: &'static str,
    /// The flags that most users need, by their long names.
    common: &'static [&'static str],
    /// Command lines, each under a comment that says what it is for.
    examples: &'static str,
}

/// The flags of every command that `-h` shows.
const COMMON_TO_ALL: [&str; 2] = ["jobs", "verbose"];

const OVERVIEW: &str = "
    # Look for bugs, and write a small suite that catches what the whole one does
    cargo repok run -o src/repok_tests.rs
    # Score the tests that a crate has
    cargo repok mutate --suite cargo";

const LESSONS: [Lesson; 18] = [
    Lesson {
        command: "run",
        common: &["output", "routine", "type", "checker", "scope", "package"],
        examples: "
            # Test the crate here, within the largest bounds that are cheap
            repok run
            # Test one function, and keep the recommended suite
            repok run --routine insert --scope 4 -o src/repok_tests.rs
            # Look for races and deadlocks
            repok run --threads 2",
    },
    Lesson {
        command: "list",
        common: &["mutants", "routine", "type", "package"],
        examples: "
            # See which types have checkers, and which of their methods would be tested
            repok list",
    },
    Lesson {
        command: "init",
        common: &["type", "checker", "scope", "package"],
        examples: "
            # Write repok.toml, to edit it
            repok init --scope 4",
    },
    Lesson {
        command: "generate",
        common: &["count", "routine", "type", "scope", "bound", "package"],
        examples: "
            # Store every test of one function
            repok generate suite.db --routine insert --scope 4
            # Only count the values of a type
            repok generate --count --type SearchTree --scope 6",
    },
    Lesson {
        command: "audit",
        common: &["type", "checker", "scope", "package"],
        examples: "
            # Find values that the checker accepts and no calls can build
            repok audit --scope 3",
    },
    Lesson {
        command: "reduce",
        common: &["criterion", "keep", "per-class", "name"],
        examples: "
            # Keep one test for each set of decisions that the checker takes
            repok reduce suite.db --criterion decision
            # Keep the fewest tests that kill the same mutants
            repok reduce suite.db --criterion mutation",
    },
    Lesson {
        command: "mutate",
        common: &["suite", "min-score", "baseline", "file", "since", "package"],
        examples: "
            # Score the crate's own tests
            repok mutate --suite cargo
            # Fail if the work on this branch leaves a mutant alive
            repok mutate --since origin/main --min-score 100
            # Score every suite of a database
            repok mutate suite.db",
    },
    Lesson {
        command: "strengthen",
        common: &["output", "file", "function", "package"],
        examples: "
            # Write tests for the mutants that the crate's own tests miss
            repok strengthen -o tests/more.rs",
    },
    Lesson {
        command: "compare",
        common: &["base", "output", "routine", "baseline", "package"],
        examples: "
            # See whether the work on this branch has changed any behaviour
            repok compare --base main
            # Before a release, write tests of what differs from the last one
            repok compare --base latest -o tests/changed.rs",
    },
    Lesson {
        command: "test",
        common: &["suite", "test", "bless"],
        examples: "
            # See whether an edit has changed what the recommended tests give
            repok test --suite recommended",
    },
    Lesson {
        command: "report",
        common: &["table", "format", "output"],
        examples: "
            # One page, to send to someone
            repok report --format html -o report.html
            # One table, for R or a spreadsheet
            repok report suite.db --table scores --format csv",
    },
    Lesson {
        command: "export",
        common: &["suite", "format", "output", "verify"],
        examples: "
            # Write a suite as tests that need no repok to run
            repok export --suite recommended -o src/repok_tests.rs",
    },
    Lesson {
        command: "import",
        common: &["name", "replace", "routine"],
        examples: "
            # Read another tool's kill matrix, to reduce its tests
            repok import suite.db kills.csv",
    },
    Lesson {
        command: "study",
        common: &["quick", "subject"],
        examples: "
            # Run the small sizes of the thesis's experiments, in a clone of repok
            repok study thesis.db studies/thesis.toml --quick",
    },
    Lesson {
        command: "show",
        common: &["test", "mutant", "class", "suite"],
        examples: "
            # List the tests of a suite, with their ids
            repok show --suite recommended",
    },
    Lesson {
        command: "merge",
        common: &["min-score"],
        examples: "
            # Join what `--shard 1/2` and `--shard 2/2` have stored
            repok merge suite.db 1.db 2.db",
    },
    Lesson {
        command: "clean",
        common: &["manifest-path"],
        examples: "
            # Free the disk that repok's builds take
            repok clean",
    },
    Lesson {
        command: "completions",
        common: &[],
        examples: "
            # Add the output to your shell's start-up file
            repok completions bash",
    },
];

/// Gives each command its examples, and leaves all but its common flags to `--help`.
pub fn arrange(mut root: Command) -> Command {
    for lesson in &LESSONS {
        root = root.mut_subcommand(lesson.command, |command| {
            teach(command, lesson.common, lesson.examples)
        });
    }
    teach(root, &COMMON_TO_ALL, OVERVIEW)
}

fn teach(command: Command, common: &[&str], examples: &str) -> Command {
    let is_rare = |argument: &Arg| {
        argument
            .get_long()
            .is_some_and(|long| !common.contains(&long))
    };
    let command = command.mut_args(|argument| {
        let is_hidden = is_rare(&argument);
        argument.hide_short_help(is_hidden)
    });

    let style = *command.get_styles().get_header();
    let lines: String = examples
        .trim()
        .lines()
        .map(|line| format!("\n  {}", line.trim()))
        .collect();
    command.after_help(format!("{style}Examples:{style:#}{lines}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn built() -> Command {
        let mut root = crate::command();
        root.build();
        root
    }

    fn commands(root: &Command) -> impl Iterator<Item = &Command> {
        root.get_subcommands()
            .filter(|command| command.get_name() != "help")
    }

    #[test]
    fn the_short_help_of_each_command_fits_a_narrow_screen_and_has_an_example() {
        let root = built();
        for command in commands(&root).chain([&root]) {
            let help = command.clone().term_width(80).render_help().to_string();
            assert!(
                help.lines().count() <= 40 && help.contains("Examples:"),
                "{help}"
            );
        }
    }

    #[test]
    fn the_long_help_explains_every_flag() {
        for command in commands(&built()) {
            let help = command.clone().render_long_help().to_string();
            for argument in command.get_arguments() {
                let name = format!("{} of {}", argument.get_id(), command.get_name());
                assert!(argument.get_help().is_some(), "{name} has no help");
                assert!(
                    argument
                        .get_long()
                        .is_none_or(|long| help.contains(&format!("--{long}"))),
                    "{name}"
                );
            }
        }
    }

    #[test]
    fn each_common_flag_exists() {
        let root = built();
        for lesson in &LESSONS {
            let command = root.find_subcommand(lesson.command).unwrap();
            for flag in lesson.common.iter().chain(&COMMON_TO_ALL) {
                let exists = command
                    .get_arguments()
                    .any(|argument| argument.get_long() == Some(flag));
                assert!(exists, "--{flag} of {}", lesson.command);
            }
        }
    }

    #[test]
    fn each_example_is_a_valid_command_line() {
        let all = LESSONS
            .iter()
            .map(|lesson| lesson.examples)
            .chain([OVERVIEW]);
        let lines = all
            .flat_map(|examples| examples.trim().lines())
            .map(str::trim);
        for line in lines.filter(|line| !line.starts_with('#')) {
            let words = line.trim_start_matches("cargo ").split(' ');
            if let Err(error) = crate::command().try_get_matches_from(words) {
                panic!("{line}\n{error}");
            }
        }
    }
}
