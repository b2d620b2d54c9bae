//! Takes a project's images in order.
//!
//! Builds may share an output path, so each image is read before the next is built. Images that
//! follow each other with no build between them are read in parallel. `--jobs` also builds
//! those side by side whose outputs differ.

use std::sync::OnceLock;

use size_check_base::parallel;
use size_check_budget::config::ImageConfig;

use super::lanes::lanes;
use super::{Building, Loaded, Needs, Project};
use crate::build::Progress;

impl Project {
    pub fn for_each_image<'p, T: Send + Sync>(
        &'p self,
        images: &[&'p ImageConfig],
        needs: Needs,
        visit: impl Fn(Loaded<'p>) -> T + Sync,
    ) -> Vec<T> {
        let builds =
            |it: &&ImageConfig| !matches!(self.building, Building::Skipped) && !it.build.is_empty();
        let progress = Progress::new(images.iter().filter(|it| builds(it)).count())
            .side_by_side(self.jobs > 1);
        let progress = match &self.building {
            Building::OfBase(base) => progress.heard_by(base.listener.clone()),
            _ => progress,
        };
        let load = |config: &&'p ImageConfig| visit(Loaded::new(self, config, needs, &progress));
        // An image with no build of its own may come from any build ahead of it.
        let batches = images.chunk_by(|first, second| builds(first) == builds(second));
        let load_batch = |batch: &[&'p ImageConfig]| match (builds(&batch[0]), self.jobs) {
            (false, _) => in_parallel(batch, &load),
            (true, 1) => batch.iter().map(load).collect(),
            (true, jobs) => in_lanes(batch, &lanes(batch), jobs, &load),
        };
        batches.flat_map(load_batch).collect()
    }

    /// Copies of the images' files, which no later build can change.
    pub fn load_all<'p>(&'p self, images: &[&'p ImageConfig], needs: Needs) -> Vec<Loaded<'p>> {
        self.for_each_image(images, needs, Loaded::detached)
    }
}

pub(super) fn in_parallel<'a, I: Sync, T: Send + Sync>(
    items: &'a [I],
    visit: &(dyn Fn(&'a I) -> T + Sync),
) -> Vec<T> {
    let threads = parallel::threads_for(items.len());
    parallel::map(items.len(), threads, &|(), index| visit(&items[index]))
}

/// Each lane has indices into `items`, which one thread visits in turn.
fn in_lanes<'a, I: Sync, T: Send + Sync>(
    items: &'a [I],
    lanes: &[Vec<usize>],
    threads: usize,
    visit: &(dyn Fn(&'a I) -> T + Sync),
) -> Vec<T> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    parallel::map(lanes.len(), threads, &|(), lane| {
        lanes[lane].iter().for_each(|&index| _ = results[index].set(visit(&items[index])));
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
