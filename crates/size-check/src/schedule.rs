//! Takes a plan's images in order.
//!
//! Builds may share an output path, so each image is read before the next is built. Images that
//! follow each other with no build between them are checked in parallel.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use size_check_budget::config::ImageConfig;
use size_check_budget::{Checked, Outcome, Policy, Report, conclude, gone_images};

use crate::image;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::reference::Builds;

pub fn check_all(plan: &Plan) -> Report {
    let builds = |image: &ImageConfig| plan.runs_builds && !image.build.is_empty();
    let progress =
        Progress::new(plan.images.iter().filter(|it| builds(it) && plan.needs(it)).count());
    let check = |config| plan.needs(config).then(|| image::check(config, plan, &progress));
    let batches = plan.images.chunk_by(|first, second| !builds(first) && !builds(second));
    let checked = batches.flat_map(|batch| in_parallel(batch, &check));
    let outcomes = plan.images.iter().zip(checked).map(|(config, checked)| Outcome {
        config,
        checked,
        reported: plan.selects(config),
    });

    let policy = Policy { view: plan.view, deny_warnings: plan.deny_warnings };
    let mut report = conclude(outcomes.collect(), policy);
    if let Some(reference) = &plan.reference {
        report.baseline = Some(reference.title.clone());
        if let Builds::Measured { baseline, .. } = &reference.builds {
            report.gone = gone_images(baseline, plan.images.iter().map(ImageConfig::stated_name));
        }
    }
    report
}

fn in_parallel<'a>(
    images: &'a [ImageConfig],
    check: &(impl Fn(&'a ImageConfig) -> Option<Checked> + Sync),
) -> Vec<Option<Checked>> {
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
