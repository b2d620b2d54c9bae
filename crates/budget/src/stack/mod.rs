//! The depth of the stack, beside its budget and its depth in the older build.
//!
//! The analysis knows addresses. Here they become names and source lines, as plain data that every
//! format shows alike.

mod figures;
mod obstacles;
mod saved;

use size_check_analysis::Image;
use size_check_analysis::stack::StackUse;
use size_check_base::{Problem, Size};

use crate::config::ImageConfig;
pub use figures::*;
pub(crate) use obstacles::Advice;
pub use saved::{SavedFrame, SavedRoot, SavedStack};

/// Up to so much code, the analysis takes no longer than the rest of a diff.
const QUICKLY_ANALYSED: Size = Size::kib(128);

/// Whether `diff` compares the stack. It leaves out only one that is both slow to analyse and of no
/// concern: budgets.toml says nothing of it, and all fixed frames together would fit.
pub fn is_worth_comparing(image: &Image, config: &ImageConfig) -> bool {
    let code = image.layout().elf.loaded_sections().filter(|(section, _)| section.executable);
    config.stack.is_stated()
        || code.map(|(_, load)| load.size()).sum::<Size>() <= QUICKLY_ANALYSED
        || image.stack_fits() != Some(true)
}

/// What the gate knows of an image's stack.
pub(crate) enum Measured {
    /// Nothing asks for the depth, and no stack can overflow.
    Skipped,
    Use(StackUse),
    Unknown(Problem),
}

impl Measured {
    /// Unless the depth `is_wanted` or stated, a quick test spares most images the analysis.
    pub fn of(image: &Image, config: &ImageConfig, is_wanted: bool) -> Self {
        // A link that failed has no room for a stack, and an early one is not the firmware.
        let is_firmware = image.link().failure.is_none() && !image.link().is_preliminary;
        let is_needed =
            || is_wanted || config.stack.is_stated() || image.stack_fits() == Some(false);
        if !is_firmware || !is_needed() {
            return Self::Skipped;
        }
        image.stack(&config.stack.annotations()).map_or_else(Self::Unknown, Self::Use)
    }

    pub fn usage(&self) -> Option<&StackUse> {
        if let Self::Use(usage) = self { Some(usage) } else { None }
    }
}
