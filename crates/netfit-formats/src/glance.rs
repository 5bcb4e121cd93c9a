//! Most files of a repository have nothing to do with a cluster's network. One look at each, on any thread, tells which.

use std::path::Path;

use crate::decode::decode;
use crate::library::Limit;
use crate::readers::ansible;
use crate::source::Sources;
use crate::syntax::hcl::terragrunt;
use crate::{left_out, sniff};

/// Source code beyond this size is generated or bundled.
const LARGEST_SOURCE_FILE: u64 = 512 << 10;

/// What a file that was met in a folder may be good for. Any file is still read if another refers to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glance {
    Unrelated,
    /// It matters only if some other file [takes values](Glance::TakesValues) from a ConfigMap.
    ConfigMap,
    TakesValues,
    Promising,
}

impl Glance {
    pub fn at(path: &Path, sources: &dyn Sources) -> Glance {
        let is_unit = path.ends_with(terragrunt::Config::NAME);
        if ansible::may_tell_by_its_place(path) || sniff::is_known_by_name(path) || is_unit {
            return Glance::Promising;
        }
        let is_foreign = sniff::is_foreign(path);
        if is_foreign && !left_out::is_searched(path) {
            return Glance::Unrelated;
        }
        let limit = if is_foreign { LARGEST_SOURCE_FILE } else { Limit::Unnamed.bytes() };
        let is_telling =
            |text: &str| left_out::has_a_sign(path, text) || left_out::overrides::may_be_in(path, text);
        match sources.read(path, limit).map(decode) {
            // The reader tells of a file that it cannot read.
            Err(_) if !is_foreign => Glance::Promising,
            Err(_) | Ok(Err(_)) => Glance::Unrelated,
            Ok(Ok(text)) if is_foreign => match is_telling(&text) {
                true => Glance::Promising,
                false => Glance::Unrelated,
            },
            Ok(Ok(text)) if sniff::has_a_marker(&text) || ansible::may_tell_by_its_text(path, &text) => {
                let takes_values = text.contains("valuesFrom") || text.contains("substituteFrom");
                if takes_values { Glance::TakesValues } else { Glance::Promising }
            }
            Ok(Ok(text)) if is_telling(&text) => Glance::Promising,
            Ok(Ok(text)) if sniff::may_be_ours(&text) => Glance::ConfigMap,
            Ok(Ok(_)) => Glance::Unrelated,
        }
    }
}
