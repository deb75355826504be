use super::{Caller, Engine, Placed};

/// The user's own `ssh`, with their settings and keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ssh {
    pub(crate) hosts: Vec<String>,
    /// What runs on a host.
    pub(crate) command: Vec<String>,
}

impl Ssh {
    /// The command as the host's shell must get it. Only a leading `~/` keeps its meaning.
    fn shell_line(&self) -> Result<String, shlex::QuoteError> {
        let words = self
            .command
            .iter()
            .map(|word| match word.strip_prefix("~/") {
                Some(rest) => Ok(format!("~/{}", shlex::try_quote(rest)?)),
                None => shlex::try_quote(word).map(Into::into),
            });
        Ok(words.collect::<Result<Vec<_>, _>>()?.join(" "))
    }
}

impl Engine for Ssh {
    fn hosts(&self) -> Vec<String> {
        self.hosts.clone()
    }

    fn has_machines_as_hosts(&self) -> bool {
        true
    }

    fn place(&self, host: &str, _caller: &Caller<'_>) -> Result<Placed, String> {
        let line = self.shell_line().map_err(|it| it.to_string())?;
        // A terminal would change the bytes, and nobody is there to type a password.
        let argv = ["ssh", "-T", "-o", "BatchMode=yes", "--", host, &line];
        Ok(Placed {
            connect: argv.map(str::to_owned).into(),
            remove: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_reaches_the_host_word_for_word() {
        let command = ["~/my tools/waypost", "worker", "--folder", "$(x); y"];
        let ssh = Ssh {
            hosts: Vec::new(),
            command: command.map(str::to_owned).into(),
        };
        assert_eq!(
            ssh.shell_line().unwrap(),
            "~/'my tools/waypost' worker --folder '$(x); y'"
        );
    }
}
