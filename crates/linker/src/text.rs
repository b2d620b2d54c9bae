//! The names in a script. It may hold millions, so a short one takes no allocation.

use std::fmt;
use std::ops::Deref;

const LONGEST_INLINE: usize = 14;

/// A string in 16 bytes.
#[derive(Clone, PartialEq, Eq)]
pub struct Text(Storage);

#[derive(Clone, PartialEq, Eq)]
enum Storage {
    Inline(u8, [u8; LONGEST_INLINE]),
    /// Boxed twice, since a `Box<str>` alone fills the 16 bytes.
    Heap(Box<Box<str>>),
}

impl Text {
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Storage::Inline(length, bytes) => {
                str::from_utf8(&bytes[..usize::from(*length)]).expect("it was copied from a str")
            }
            Storage::Heap(text) => text,
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        if text.len() > LONGEST_INLINE {
            return Self(Storage::Heap(Box::new(text.into())));
        }
        let mut bytes = [0; LONGEST_INLINE];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self(Storage::Inline(text.len() as u8, bytes))
    }
}

impl Deref for Text {
    type Target = str;
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}
