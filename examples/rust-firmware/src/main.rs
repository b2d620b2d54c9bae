//! Sends the uptime to the debug probe once a second.

#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cortex_m::peripheral::syst::SystClkSource;
use cortex_m::{Peripherals, asm, itm};
use cortex_m_rt::{entry, exception};
use panic_halt as _;

const CORE_CLOCK_HZ: u32 = 16_000_000;
const HEARTBEAT_PERIOD_MS: u32 = 1000;

static UPTIME_MS: AtomicU32 = AtomicU32::new(0);

#[entry]
fn main() -> ! {
    let Peripherals { SYST: mut systick, ITM: mut trace, .. } = Peripherals::take().unwrap();
    systick.set_clock_source(SystClkSource::Core);
    systick.set_reload(CORE_CLOCK_HZ / 1000 - 1);
    systick.clear_current();
    systick.enable_interrupt();
    systick.enable_counter();

    loop {
        let start = UPTIME_MS.load(Relaxed);
        itm::write_all(&mut trace.stim[0], &start.to_le_bytes());
        while UPTIME_MS.load(Relaxed).wrapping_sub(start) < HEARTBEAT_PERIOD_MS {
            asm::wfi();
        }
    }
}

#[exception]
fn SysTick() {
    UPTIME_MS.fetch_add(1, Relaxed);
}
