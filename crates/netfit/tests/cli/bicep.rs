//! The Bicep compiler, for the tests that need it.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use crate::support::report_not_run;

pub type Environment = Vec<(&'static str, OsString)>;

/// The environment in which `bicep` runs: the developer's own, or one from conda-forge.
fn find_or_install() -> Result<Environment, String> {
    let works = |environment: &Environment| {
        let version = Command::new("bicep").arg("--version").env_clear().envs(environment.clone()).output();
        version.is_ok_and(|output| output.status.success())
    };
    let inherited = ["PATH", "CONDA_PREFIX", "DOTNET_ROOT"].map(|name| Some((name, env::var_os(name)?)));
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bicep");
    let installed = vec![
        ("PATH", format!("{}/bin:/usr/bin:/bin", prefix.display()).into()),
        ("CONDA_PREFIX", prefix.clone().into()),
        ("DOTNET_ROOT", prefix.join("lib/dotnet").into()),
    ];
    if let Some(found) =
        [inherited.into_iter().flatten().collect(), installed.clone()].into_iter().find(works)
    {
        return Ok(found);
    }
    // The package takes any .NET, and runs only on 8.
    let mut install = Command::new("micromamba");
    install.args(["create", "-qy", "-c", "conda-forge", "bicep=0.29", "dotnet-runtime=8", "-p"]).arg(&prefix);
    let output = install.output().map_err(|error| format!("neither bicep nor micromamba runs: {error}"))?;
    Some(installed)
        .filter(works)
        .ok_or_else(|| format!("bicep does not run: {}", String::from_utf8_lossy(&output.stderr)))
}

/// `None` where there is no compiler, after saying so. In CI that fails the test.
pub fn environment() -> Option<&'static Environment> {
    static ENVIRONMENT: OnceLock<Result<Environment, String>> = OnceLock::new();
    ENVIRONMENT.get_or_init(find_or_install).as_ref().inspect_err(|why| report_not_run(why)).ok()
}
