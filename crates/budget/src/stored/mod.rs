//! The files of the store of measured commits. docs/history.md describes it.
//!
//! What an image holds is kept as a [`crate::Baseline`]. The types here are the little that goes
//! with one: what the build depended on, the totals that a list of commits needs, and the causes of
//! a change. The store is a cache, so a file of another format is passed over and never migrated.

mod recipe;
mod record;
mod step;

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use recipe::recipe_of;
pub use record::{Input, Inputs, Measurement, OwnPath, Record, Rooted, SettingParts, Stamp};
pub use step::Step;

pub const FORMAT: u32 = 1;
const KIND: &str = "size-check store";

/// A quick hash, which tells things apart and notices damage. It hides no secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(pub u64);

impl Digest {
    pub fn of(value: &(impl Hash + ?Sized)) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Why a file of the store cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unusable {
    Damaged,
    Format(u32),
}

/// A line with the format and a checksum, and then JSON. The checksum covers the file's name too.
pub trait Sealed: Serialize + DeserializeOwned {
    const EXTENSION: &str;

    fn seal(&self, name: &str) -> Vec<u8> {
        seal_bytes(name, &serde_json::to_vec(self).expect("plain data"))
    }

    fn open(name: &str, bytes: &[u8]) -> Result<Self, Unusable> {
        let end = bytes.iter().position(|&byte| byte == b'\n').ok_or(Unusable::Damaged)?;
        let (header, body) = (str::from_utf8(&bytes[..end]).unwrap_or(""), &bytes[end + 1..]);
        let mut words = header.strip_prefix(KIND).unwrap_or("").split_whitespace();
        match words.next().and_then(|format| format.parse().ok()) {
            Some(FORMAT) if words.next() == Some(&checksum(name, body).to_string()) => {
                serde_json::from_slice(body).map_err(|_| Unusable::Damaged)
            }
            Some(FORMAT) | None => Err(Unusable::Damaged),
            Some(other) => Err(Unusable::Format(other)),
        }
    }
}

/// The file `name` with this JSON in it.
pub fn seal_bytes(name: &str, body: &[u8]) -> Vec<u8> {
    [format!("{KIND} {FORMAT} {}\n", checksum(name, body)).as_bytes(), body].concat()
}

fn checksum(name: &str, body: &[u8]) -> Digest {
    Digest::of(&(name, body))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_changed_byte_every_cut_and_another_name_are_noticed() {
        let parts = SettingParts(vec![("CFLAGS".into(), 7)]);
        let file = parts.seal("a");
        assert_eq!(SettingParts::open("a", &file), Ok(parts));
        assert_eq!(SettingParts::open("b", &file), Err(Unusable::Damaged));
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1;
            assert!(SettingParts::open("a", &changed).is_err(), "byte {at}");
            assert!(SettingParts::open("a", &file[..at]).is_err(), "cut at {at}");
        }
    }
}
