//! A figure beside its budget.

use size_check_base::{Delta, Size};

use crate::config::Stated;

/// A number of bytes, with its budget and its value in the older build.
#[derive(Clone, Debug, Default)]
pub struct Total {
    pub used: Size,
    pub max: Option<Stated<Size>>,
    pub previous: Option<Size>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Headroom {
    Left(Size),
    Over(Size),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Within,
    /// Past `warn`.
    Near,
    Over,
}

impl Total {
    pub fn max(&self) -> Option<Size> {
        Some(self.max.as_ref()?.value)
    }

    pub fn delta(&self) -> Option<Delta> {
        Some(Delta::between(self.previous?, self.used))
    }

    pub fn headroom(&self) -> Option<Headroom> {
        Some(Headroom::of(self.used, self.max()?))
    }

    pub fn standing(&self) -> Standing {
        if self.headroom().and_then(Headroom::over).is_some() {
            Standing::Over
        } else {
            Standing::Within
        }
    }
}

impl Headroom {
    pub fn of(used: Size, limit: Size) -> Self {
        if used > limit { Self::Over(used - limit) } else { Self::Left(limit - used) }
    }

    pub fn left(self) -> Option<Size> {
        if let Self::Left(size) = self { Some(size) } else { None }
    }

    pub fn over(self) -> Option<Size> {
        if let Self::Over(size) = self { Some(size) } else { None }
    }
}
