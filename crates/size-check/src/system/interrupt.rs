//! Holds Ctrl-C and its kin back for as long as something must be cleaned up.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::{consts, flag, low_level};

#[cfg(unix)]
const SIGNALS: &[c_int] = &[consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
#[cfg(not(unix))]
const SIGNALS: &[c_int] = &[consts::SIGINT, consts::SIGTERM];

/// The signal that came while held, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// A handler cannot be taken back, so it acts as the default one does while this is set.
static ENDS_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let ends_at_once = Arc::new(AtomicBool::new(true));
    for &signal in SIGNALS {
        // Registering fails only for signals that cannot be caught, which these are not.
        flag::register_conditional_default(signal, ends_at_once.clone()).ok();
        flag::register_usize(signal, PENDING.clone(), signal as usize).ok();
    }
    ends_at_once
});

/// Builds that run side by side end in any order, so the holders are counted.
static HOLDERS: Mutex<usize> = Mutex::new(0);

/// When the last one is dropped, a signal that came in the meantime ends the process.
pub struct Held(());

pub fn hold() -> Held {
    let mut holders = HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
    *holders += 1;
    ENDS_AT_ONCE.store(false, SeqCst);
    Held(())
}

pub fn pending() -> Option<c_int> {
    Some(PENDING.load(SeqCst) as c_int).filter(|&signal| signal != 0)
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut holders = HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *holders -= 1;
        if *holders == 0 {
            ENDS_AT_ONCE.store(true, SeqCst);
            pending().map(low_level::emulate_default_handler);
        }
    }
}
