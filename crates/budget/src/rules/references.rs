//! What refers to a function, for the rules that leave alone what never runs.

use size_check_analysis::MapUse;
use size_check_analysis::reach::Explainer;

use super::Subject;

impl Subject<'_, '_> {
    /// It does without a map that is not of this link. None if references cannot be followed.
    pub(super) fn explainer(&self) -> Option<Explainer<'_, '_>> {
        let graph = self.image.reach(MapUse::With).or_else(|_| self.image.reach(MapUse::Without));
        graph.ok().map(Explainer::new)
    }
}
