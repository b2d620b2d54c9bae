//! Shares the functions among several flows, which run side by side, and joins what they find.
//!
//! The number of parts follows from the image alone, so the threads have no bearing on the result.

use std::ops::Range;
use std::sync::Mutex;

use size_check_base::{FastSet, parallel};

use super::super::code::FunctionId;
use super::super::walk::{Body, threads_for};
use super::flow::{Flow, Scene};
use super::guesses::Reading;
use super::places::{Hubs, Place};

/// With fewer stores and calls, a part would mostly read the types that its neighbours read too.
const LEAST_WORK: usize = 1500;
const MOST_PARTS: usize = 8;
/// Fewer places than this are filled in less time than it takes to start a thread.
const PLACES_PER_THREAD: usize = 200;

/// All places with their contents, and the indirect calls, by function.
pub(super) fn follow(scene: &Scene) -> (Hubs, Vec<Reading>) {
    let (ranges, threads) = (cut(scene.bodies), threads_for(scene.code.size()));
    // The first has the data, and no functions.
    let mut parts = parallel::map(1 + ranges.len(), threads, &|(), index| {
        let functions = index.checked_sub(1).map(|index| ranges[index].clone());
        Mutex::new(functions.map_or_else(|| Flow::of_data(scene), |it| Flow::of_code(scene, it)))
    });

    // What one part reads, the others may write.
    let mut asked = FastSet::default();
    loop {
        let new = parts.iter_mut().flat_map(|part| own(part.get_mut()).take_new_places());
        let new: Vec<Place> = new.filter(|&place| asked.insert(place)).collect();
        if new.is_empty() {
            break;
        }
        let threads = threads.min(new.len() / PLACES_PER_THREAD);
        parallel::map(parts.len(), threads, &|(), index| own(parts[index].lock()).fill_too(&new));
    }

    let (mut hubs, mut readings) = (Hubs::default(), Vec::new());
    for part in parts.into_iter().map(|part| own(part.into_inner())) {
        let ids = hubs.absorb(part.hubs);
        readings.extend(part.readings.into_iter().map(|it| Reading { hub: ids[it.hub], ..it }));
    }
    (hubs, readings)
}

fn own<T>(locked: std::sync::LockResult<T>) -> T {
    locked.unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Neighbours stay together, since they mostly share their types.
fn cut(bodies: &[Body]) -> Vec<Range<FunctionId>> {
    let work = |body: &Body| body.stores.len() + body.calls.len();
    let share = LEAST_WORK.max(bodies.iter().map(work).sum::<usize>().div_ceil(MOST_PARTS));
    let (mut ranges, mut first, mut done) = (Vec::new(), 0, 0);
    for (id, body) in bodies.iter().enumerate() {
        done += work(body);
        if done >= share || id + 1 == bodies.len() {
            ranges.push(first..id + 1);
            (first, done) = (id + 1, 0);
        }
    }
    ranges
}
