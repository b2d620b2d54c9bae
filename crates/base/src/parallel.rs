//! Shares work among threads. If no thread can be had, the caller's does it all.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Builder};

/// The script reader's limits on nesting assume a main thread's stack.
const STACK_SIZE: usize = 8 << 20;

const NO_PANIC: &str = "a task's panic has ended the scope";

/// How many threads are worth starting for so many `shares` of the work.
pub fn threads_for(shares: usize) -> usize {
    if shares > 1 { thread::available_parallelism().map_or(1, usize::from).min(shares) } else { 1 }
}

/// The result of `task` for each index below `count`. The tasks are started in that order, so one
/// may wait for an earlier one. Each thread has an `S` of its own to keep its buffers in.
pub fn map<S: Default, T: Send>(
    count: usize,
    threads: usize,
    task: &(dyn Fn(&mut S, usize) -> T + Sync),
) -> Vec<T> {
    let (next, mut slots) = (AtomicUsize::new(0), Vec::new());
    slots.resize_with(count, || Mutex::new(None));
    run_on(threads.min(count), &|| {
        let mut own = S::default();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(slot) = slots.get(index)
        {
            *slot.lock().expect(NO_PANIC) = Some(task(&mut own, index));
        }
    });
    let mut results = Vec::with_capacity(count);
    for slot in slots {
        results.push(slot.into_inner().expect(NO_PANIC).expect("every task has run"));
    }
    results
}

/// It is not generic, as the code that starts a thread takes long to compile.
fn run_on(threads: usize, work: &(dyn Fn() + Sync)) {
    thread::scope(|scope| {
        for _ in 1..threads {
            Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
        }
        work();
    });
}

/// Runs `work`, and meanwhile `head_start` if a thread can be had.
pub fn beside<T>(work: impl FnOnce() -> T, head_start: &(dyn Fn() + Sync)) -> T {
    thread::scope(|scope| {
        Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, head_start).ok();
        work()
    })
}

#[cfg(test)]
mod tests {
    use std::sync::OnceLock;

    #[test]
    fn a_task_may_wait_for_the_one_before_and_the_results_keep_their_order() {
        let sums: Vec<OnceLock<usize>> = (0..200).map(|_| OnceLock::new()).collect();
        let add = |(): &mut (), index: usize| {
            let before = sums[..index].last().map_or(0, |sum| *sum.wait());
            *sums[index].get_or_init(|| before + index)
        };
        let expected: Vec<_> = (0..200).map(|index| index * (index + 1) / 2).collect();
        assert_eq!(super::map(200, 4, &add), expected);
    }
}
