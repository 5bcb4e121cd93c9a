//! The Bicep compiler, for the tests that need it.

use std::ffi::OsString;

use crate::support::installed;

/// The environment in which `bicep` runs.
pub fn environment() -> Vec<(&'static str, OsString)> {
    let prefix = installed("bicep");
    vec![
        ("PATH", format!("{}/bin:/usr/bin:/bin", prefix.display()).into()),
        ("DOTNET_ROOT", prefix.join("lib/dotnet").into()),
        ("CONDA_PREFIX", prefix.into()),
    ]
}
