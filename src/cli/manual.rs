//! `cfndrift man` and `cfndrift completions`, both made from the definition of the arguments.

use std::io::Write;

use clap_complete::Shell;
use clap_mangen::Man;

use super::{Exit, Outcome, arguments, console};

const ENVIRONMENT_AND_FILES: &str = r".SH ENVIRONMENT
Credentials, regions, endpoints, proxies and CA bundles are found as the AWS CLI finds them.
.TP
.B CFNDRIFT_CONFIG
The configuration file, unless \fB\-\-config\fR names one.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I ~/.config/cfndrift/config.toml
Defaults, named scopes, the profile of each account, and keys.
.TP
.I ./cfndrift.accept.toml
Drift that has been accepted.
";

pub fn completions(shell: Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut arguments::definition(), "cfndrift", &mut script);
    console::print(script)?;
    Ok(Exit::OK)
}

/// One page for all commands. clap's default refers to a separate page for each.
pub fn man() -> Outcome {
    let definition = arguments::definition().disable_help_subcommand(true);
    let mut page = Vec::new();
    let about = definition.get_about().map(ToString::to_string).unwrap_or_default();
    let root = definition.clone().about(env!("CARGO_PKG_DESCRIPTION")).long_about(about);
    let root = Man::new(root);
    root.render_title(&mut page)?;
    root.render_name_section(&mut page)?;
    writeln!(page, ".SH SYNOPSIS\n.B cfndrift\n[\\fICOMMAND\\fR] [\\fIOPTIONS\\fR]")?;
    root.render_description_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    writeln!(page, ".SS cfndrift")?;
    verbatim(&mut page, definition.clone().help_template("{all-args}"))?;
    for command in definition.get_subcommands() {
        let name = format!("cfndrift {}", command.get_name());
        writeln!(page, ".SS {name}")?;
        verbatim(&mut page, command.clone().bin_name(name))?;
    }
    writeln!(page, ".SH EXAMPLES AND EXIT STATUS")?;
    verbatim(&mut page, definition.help_template("{after-help}"))?;
    page.extend(ENVIRONMENT_AND_FILES.bytes());
    console::print(page)?;
    Ok(Exit::OK)
}

fn verbatim(page: &mut Vec<u8>, command: clap::Command) -> std::io::Result<()> {
    writeln!(page, ".nf")?;
    for line in command.term_width(72).render_help().to_string().trim_matches('\n').lines() {
        writeln!(page, "\\&{}", line.replace('\\', "\\e").replace('-', "\\-"))?;
    }
    writeln!(page, ".fi")
}
