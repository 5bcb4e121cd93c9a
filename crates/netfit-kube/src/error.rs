//! Why a cluster could not be reached or read. No variant holds text that can contain a credential.

use std::path::PathBuf;
use std::time::Duration;

use kube::client::AuthError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no kubeconfig at {}", list(searched))]
    NoKubeconfig { searched: Vec<PathBuf> },
    #[error("{place}: {cause}")]
    BadKubeconfig { place: String, cause: String },
    #[error("the kubeconfig has no current context")]
    NoCurrentContext { known: Vec<String> },
    #[error("the kubeconfig has no context `{wanted}`")]
    UnknownContext { wanted: String, known: Vec<String> },
    #[error("context {context} cannot be used: {cause}")]
    BadContext { context: String, cause: String },
    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("{server} does not accept the credentials")]
    Unauthorized { server: String },
    #[error("cannot read {what} from {server}: {cause}")]
    BadAnswer { server: String, what: String, cause: String },
    #[error("timed out after {limit:?} while {doing}")]
    TimedOut { limit: Duration, doing: String },
    #[error("cannot start the Kubernetes client: {0}")]
    Start(std::io::Error),
}

fn list(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" or ")
}

/// The innermost cause. The outer ones name the layers of the HTTP stack, which tell a user nothing.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = || std::iter::successors(Some(error), |error| error.source());
    // The client's own words for these two quote the plugin's output, which is where the token is.
    match chain().find_map(|error| error.downcast_ref()) {
        Some(AuthError::AuthExecRun { out, .. }) => format!("its credential plugin failed ({})", out.status),
        Some(AuthError::AuthExecParse(_) | AuthError::AuthExec(_) | AuthError::ParseTokenKey(_)) => {
            "its credential plugin printed no credential".into()
        }
        Some(AuthError::AuthExecStart(cause)) => {
            format!("its credential plugin cannot be run: {}", cause.kind())
        }
        Some(AuthError::ReadTokenFile(cause, path)) => format!("{}: {}", path.display(), cause.kind()),
        _ => without_error_number(chain().last().unwrap_or(error)),
    }
}

pub(crate) fn without_error_number(error: &dyn std::error::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}
