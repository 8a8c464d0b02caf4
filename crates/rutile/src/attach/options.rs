//! The options of `RUTILE_OPTS`, `Rutile.enable` and the `rutile` command.

use clap::{CommandFactory, Parser};

use super::replacements::Switches;
use crate::engine::{CALL_THRESHOLD, Settings};
use crate::observe::Reports;

#[derive(Clone, Debug, Default, Parser, PartialEq, Eq)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true, help_template = "{options}")]
pub struct Options {
    #[command(flatten)]
    pub settings: Settings,

    #[command(flatten)]
    pub reports: Reports,

    #[command(flatten)]
    pub switches: Switches,

    /// Do not start, and leave YJIT as it is
    // `lib/rutile.rb` obeys it, so that it works whatever else is wrong.
    #[arg(long)]
    disable: bool,
}

impl Options {
    /// The error is one line, which names the culprit and the valid options.
    pub fn parse_words<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let mut words = words.into_iter().peekable();
        // Most processes have no options, and so never load the parser's code.
        let parsed = if words.peek().is_none() { Ok(Self::default()) } else { Self::try_parse_from(words) };
        parsed.map(Self::with_implications).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
            let describe = |option: &clap::Arg| {
                let value = option.get_value_names().filter(|_| option.get_action().takes_values());
                let value = value.map(|names| format!("={}", names[0])).unwrap_or_default();
                let value = if option.is_require_equals_set() { format!("[{value}]") } else { value };
                format!("--{}{value}", option.get_long().unwrap_or_default())
            };
            format!(
                "{cause}; the options are {}",
                Self::command().get_arguments().map(describe).collect::<Vec<_>>().join(" ")
            )
        })
    }

    /// What is compiled for someone to look at, or to search for a fault, must not depend on how long that takes.
    fn with_implications(mut self) -> Self {
        if self.reports.show_code() || self.settings.selection.uses_lists() {
            self.settings.call_threshold.get_or_insert(CALL_THRESHOLD);
        }
        self
    }

    pub fn help() -> String {
        Self::command().render_help().to_string()
    }
}

#[test]
fn the_defaults_are_those_of_the_parser() {
    assert_eq!(Options::default(), Options::parse_from([""; 0]));
}
