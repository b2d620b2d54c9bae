//! The older build of one image.

use std::sync::Arc;

use size_check_analysis::Breakdown;
use size_check_base::Size;

use crate::stack::SavedStack;
use crate::{BaselineImage, Figures};

#[derive(Clone, Default)]
pub enum Older {
    #[default]
    NoBaseline,
    /// The baseline does not have this image.
    Absent,
    /// The baseline has this image, but it could not be measured. A problem says why.
    Unmeasured,
    Build {
        contents: Arc<Breakdown>,
        stack: Option<Arc<SavedStack>>,
        /// What the baseline calls the image, if it was renamed.
        previous_name: Option<String>,
        /// How many bytes it may have gained only by being built in a folder with a longer path.
        surplus: Size,
    },
}

impl Older {
    pub fn of(contents: Arc<Breakdown>) -> Self {
        Self::of_saved(BaselineImage { contents, ..BaselineImage::default() })
    }

    pub fn of_saved(BaselineImage { contents, stack, .. }: BaselineImage) -> Self {
        Self::Build { contents, stack, previous_name: None, surplus: Size::ZERO }
    }

    pub fn stack(&self) -> Option<&SavedStack> {
        if let Self::Build { stack, .. } = self { stack.as_deref() } else { None }
    }

    pub fn contents(&self) -> Option<&Arc<Breakdown>> {
        if let Self::Build { contents, .. } = self { Some(contents) } else { None }
    }

    /// Marks an image as new or renamed, and gives its stack the older depths.
    pub fn label(&self, figures: &mut Figures) {
        figures.is_new = matches!(self, Self::Absent);
        if let Some((stack, older)) = figures.stack.as_mut().zip(self.stack()) {
            stack.compare(older);
        }
        if let Self::Build { previous_name, .. } = self {
            figures.previous_name = previous_name.clone();
        }
    }
}
