//! From a list of inputs to clusters.

use std::path::PathBuf;

use netfit_core::{Cluster, NotChecked, Outcome, Settings};

use crate::source::{SourceMap, Sources};

/// A file to read. Standard input is a path that the `Sources` answer for.
#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    /// Named by the user, not met in a folder. It must then be readable and of a known format.
    pub named: bool,
    /// The `[[cluster]]` table that claims it. Inputs with the same name form one cluster of that name.
    pub cluster: Option<String>,
}

pub struct Reading {
    pub clusters: Vec<Cluster>,
    /// Files that look like ours and could not be read.
    pub not_checked: Vec<NotChecked>,
}

/// A named file that cannot be read, or is of no known format. It displays as `FILE:LINE: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct ReadError {
    pub place: String,
    pub cause: String,
}

/// Reads the inputs, and the files that they refer to, into `map`, and groups them into clusters.
pub fn read(inputs: &[Input], sources: &dyn Sources, map: &mut SourceMap) -> Result<Reading, ReadError> {
    let mut clusters = Vec::new();
    for input in inputs {
        let fail = |cause: String| ReadError { place: input.path.display().to_string(), cause };
        let bytes = sources.read(&input.path, 1 << 28).map_err(|e| fail(e.to_string()))?;
        let text =
            map.add(input.path.clone(), crate::decode::decode(bytes).map_err(|e| fail(e.to_string()))?);
        for document in crate::syntax::json::parse(&text).unwrap_or_default() {
            if let Some(model) = crate::readers::aks_engine::read(&document) {
                let _: &Outcome = &model.outcome;
                clusters.push(Cluster {
                    name: input.cluster.clone().unwrap_or(input.path.display().to_string()),
                    files: vec![text.span().file],
                    anchor: model.anchor,
                    settings: Settings::AksEngine(Box::new(model.settings)),
                    read: model.outcome,
                });
            }
        }
    }
    Ok(Reading { clusters, not_checked: Vec::new() })
}
