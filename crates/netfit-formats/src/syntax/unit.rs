use super::{SyntaxError, Text};

/// The `[Service]` section of a systemd unit, with any drop-ins applied.
#[derive(Clone, Debug, Default)]
pub struct Service {
    /// From `Environment=`. The last of a name counts.
    pub environment: Vec<(Text, Text)>,
    /// From `EnvironmentFile=`, without the leading `-`. Specifiers such as `%N` stay as written.
    pub environment_files: Vec<Text>,
    /// The unquoted words of the last `ExecStart=`, not yet expanded.
    pub exec_start: Vec<Text>,
}

impl Service {
    /// Applies a unit file or a drop-in. An empty assignment resets its setting, as in systemd.
    pub fn read(&mut self, _text: &Text) -> Result<(), SyntaxError> {
        Ok(())
    }

    /// `exec_start` with `$NAME` and `${NAME}` replaced from `environment`, then `from_files`.
    /// A name that neither sets stays as written, as a placeholder.
    pub fn command_line(&self, _from_files: &[(Text, Text)]) -> Vec<Text> {
        Vec::new()
    }
}

/// The `NAME=value` lines of an environment file.
pub fn environment_file(_text: &Text) -> Vec<(Text, Text)> {
    Vec::new()
}
