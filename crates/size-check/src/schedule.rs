//! Takes a plan's images in order.
//!
//! Builds may share an output path, so each image is read before the next is built. Images that
//! follow each other with no build between them are checked in parallel.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use size_check_budget::config::ImageConfig;
use size_check_budget::{Checked, Outcome, Policy, Report, conclude};

use crate::image::Loaded;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::reference::Reference;

pub fn check_all(plan: &Plan) -> Report {
    decide(plan, each_image(plan, |loaded| loaded.check(plan, None)))
}

/// One for each of the plan's images that it needs. No later build can change them.
pub fn load_all(plan: &Plan) -> Vec<Option<Loaded<'_>>> {
    each_image(plan, Loaded::detached)
}

pub fn check_loaded(plan: &Plan, loaded: &[Option<Loaded>], older: Option<&Reference>) -> Report {
    let report = decide(plan, in_parallel(loaded, &|it| Some(it.as_ref()?.check(plan, older))));
    Report {
        baseline: older.map(|older| older.title.clone()),
        gone: older.map(|older| older.gone(plan)).unwrap_or_default(),
        ..report
    }
}

fn each_image<'a, T: Send + Sync>(
    plan: &'a Plan,
    visit: impl Fn(Loaded<'a>) -> T + Sync,
) -> Vec<Option<T>> {
    let builds = |image: &ImageConfig| plan.runs_builds && !image.build.is_empty();
    let progress =
        Progress::new(plan.images.iter().filter(|it| builds(it) && plan.needs(it)).count());
    let load = |config| plan.needs(config).then(|| visit(Loaded::new(config, plan, &progress)));
    let batches = plan.images.chunk_by(|first, second| !builds(first) && !builds(second));
    batches.flat_map(|batch| in_parallel(batch, &load)).collect()
}

fn decide(plan: &Plan, checked: Vec<Option<Checked>>) -> Report {
    let outcomes = plan.images.iter().zip(checked).map(|(config, checked)| Outcome {
        config,
        checked,
        reported: plan.selects(config),
    });
    conclude(outcomes.collect(), Policy { view: plan.view, deny_warnings: plan.deny_warnings })
}

fn in_parallel<'a, I: Sync, T: Send + Sync>(
    images: &'a [I],
    check: &(impl Fn(&'a I) -> Option<T> + Sync),
) -> Vec<Option<T>> {
    /// The script reader's limits on nesting assume a main thread's stack.
    const STACK_SIZE: usize = 8 << 20;
    if let [only] = images {
        return vec![check(only)];
    }
    let results: Vec<_> = images.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(image) = images.get(index)
        {
            results[index].get_or_init(|| check(image));
        }
    };
    let workers = thread::available_parallelism().map_or(1, usize::from).min(images.len());
    thread::scope(|scope| {
        for _ in 1..workers {
            // If no thread can be had, this one does it all.
            thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
        }
        work();
    });
    results.into_iter().map(|result| result.into_inner().flatten()).collect()
}
