//! What the guard remembers. It lives in the data directory, so that it goes when the cluster is uninstalled.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::snapshot::{Blocks, Snapshot};
use crate::error::{Error, Result};
use crate::host::Root;

const VERSION: u32 = 1;
/// How many earlier settings stay open to go back to.
const EARLIER_KEPT: usize = 8;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub cluster: Identity,
    /// The settings of the last good start. `None` for a cluster that has been reinstalled and has had none yet.
    pub good: Option<Snapshot>,
    /// Those of good starts before it, latest first. A start can look good for seconds and not be.
    pub earlier: Vec<Snapshot>,
    /// Each Node's podCIDRs, when the API server last told them.
    pub node_ranges: Vec<Blocks>,
}

impl Record {
    /// Makes `good` the settings that the next start is compared with.
    pub fn advance(&mut self, good: Snapshot) {
        self.earlier.splice(0..0, self.good.take());
        self.earlier.retain(|earlier| *earlier != good);
        self.earlier.truncate(EARLIER_KEPT);
        self.good = Some(good);
    }
}

/// Every file has its format's version beside its content.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// The guard's files for one data directory.
pub struct Store<'a> {
    root: &'a Root,
    pub record: PathBuf,
    /// Settings that the user has let through, until a good start with them is recorded.
    accepted: PathBuf,
}

/// Why a file is of no use.
pub enum Unusable {
    /// The next good start replaces it.
    Damaged(Error),
    /// It is a later netfit's, or cannot be read, and is left alone.
    Foreign(Error),
}

impl From<Unusable> for Error {
    fn from((Unusable::Damaged(error) | Unusable::Foreign(error)): Unusable) -> Error {
        error
    }
}

impl<'a> Store<'a> {
    pub fn new(root: &'a Root, data_dir: &Path) -> Store<'a> {
        let folder = data_dir.join("netfit");
        Store { root, record: folder.join("guard.json"), accepted: folder.join("accepted.json") }
    }

    pub fn files(self) -> [PathBuf; 2] {
        [self.record, self.accepted]
    }

    pub fn load(&self) -> std::result::Result<Option<Record>, Unusable> {
        self.read(&self.record)
    }

    pub fn save(&self, record: &Record) -> Result<()> {
        self.write(&self.record, record)
    }

    pub fn accepted(&self) -> Result<Option<Snapshot>> {
        Ok(self.read(&self.accepted)?)
    }

    pub fn accept(&self, snapshot: &Snapshot) -> Result<()> {
        self.write(&self.accepted, snapshot)
    }

    pub fn forget_accepted(&self) -> Result<()> {
        self.root.remove(&self.accepted).map(drop)
    }

    fn read<T: DeserializeOwned>(&self, path: &Path) -> std::result::Result<Option<T>, Unusable> {
        #[derive(Deserialize)]
        struct Anything {}

        let Some(text) = self.root.text(path).map_err(Unusable::Foreign)? else { return Ok(None) };
        let damaged =
            |error| Unusable::Damaged(Error::at(path.display(), format!("it is damaged ({error})")));
        let Versioned { version, content: Anything {} } = serde_json::from_str(&text).map_err(damaged)?;
        if version > VERSION {
            let cause = format!("it has version {version}, and this netfit reads version {VERSION}");
            return Err(Unusable::Foreign(Error::at(path.display(), cause)));
        }
        serde_json::from_str(&text).map(|file: Versioned<T>| Some(file.content)).map_err(damaged)
    }

    fn write(&self, path: &Path, content: impl Serialize) -> Result<()> {
        let json = serde_json::to_string_pretty(&Versioned { version: VERSION, content });
        self.root.write(path, &(json.map_err(|error| Error::at(path.display(), error))? + "\n"))
    }
}
