//! Takes a project's images in order.
//!
//! Builds may share an output path, so each image is read before the next is built. Images that
//! follow each other with no build between them are read in parallel. `--jobs` also builds
//! those side by side whose outputs differ.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use size_check_budget::config::ImageConfig;

use super::lanes::lanes;
use super::{Building, Loaded, Needs, Project};
use crate::build::Progress;

/// The script reader's limits on nesting assume a main thread's stack.
const STACK_SIZE: usize = 8 << 20;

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
    let lanes: Vec<_> = (0..items.len()).map(|index| vec![index]).collect();
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    in_lanes(items, &lanes, if items.len() > 1 { cores() } else { 1 }, visit)
}

/// Each lane has indices into `items`, which one thread visits in turn.
fn in_lanes<'a, I: Sync, T: Send + Sync>(
    items: &'a [I],
    lanes: &[Vec<usize>],
    threads: usize,
    visit: &(dyn Fn(&'a I) -> T + Sync),
) -> Vec<T> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    share_out(lanes.len(), threads, &|lane| {
        lanes[lane].iter().for_each(|&index| _ = results[index].set(visit(&items[index])));
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Runs `work`, and meanwhile `head_start` if a thread can be had.
pub fn beside<T>(work: impl FnOnce() -> T, head_start: impl FnOnce() + Send) -> T {
    thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, head_start).ok();
        work()
    })
}

fn share_out(count: usize, threads: usize, task: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    let indices = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
    let work = || indices().take_while(|&index| index < count).for_each(task);
    thread::scope(|scope| {
        for _ in 1..threads.min(count) {
            // If no thread can be had, this one does it all.
            thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
        }
        work();
    });
}
