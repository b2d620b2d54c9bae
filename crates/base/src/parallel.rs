//! Shares work among threads. If no thread can be had, the caller's does it all.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Builder, Scope};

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

fn run_on(threads: usize, work: &(dyn Fn() + Sync)) {
    thread::scope(|scope| {
        (1..threads).for_each(|_| start(scope, work));
        work();
    });
}

/// Runs `work`, and meanwhile `head_start` if a thread can be had.
pub fn beside<T>(work: impl FnOnce() -> T, head_start: &(dyn Fn() + Sync)) -> T {
    thread::scope(|scope| {
        start(scope, head_start);
        work()
    })
}

/// It is not generic, as the code that starts a thread takes long to compile.
fn start<'s>(scope: &'s Scope<'s, '_>, work: &'s (dyn Fn() + Sync)) {
    let leave_this_core = way_to_another_core();
    let run = move || {
        leave_this_core();
        widen_heap();
        work();
    };
    widen_heap();
    Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, run).ok();
    // The new thread has to run before it can move.
    thread::yield_now();
}

/// glibc grows and shrinks a thread's heap page by page, and each time the other threads wait. Once it
/// has freed a large block, it keeps that much room. No page of the block is touched.
fn widen_heap() {
    let mut block = Vec::<u8>::new();
    block.try_reserve_exact(12 << 20).ok();
    drop(std::hint::black_box(block));
}

/// In a virtual machine, Linux often leaves a new thread on its parent's core for several milliseconds,
/// while another core is idle. That is as long as most of these threads live.
#[cfg(target_os = "linux")]
fn way_to_another_core() -> impl FnOnce() {
    use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};
    let parent = sched_getcpu();
    move || {
        if sched_getcpu() == parent
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(parent);
            sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed)).ok();
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn way_to_another_core() -> impl FnOnce() {
    || {}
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
