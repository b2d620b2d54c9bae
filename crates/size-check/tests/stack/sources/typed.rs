//! Each `root_N` needs N bytes and a little more. Any wrong target needs thousands.
#![no_std]
#![no_main]

use core::hint::black_box;
use core::mem::MaybeUninit;
use core::task::{RawWaker, RawWakerVTable, Waker};

#[inline(never)]
fn frame<const N: usize>() {
    black_box(&mut MaybeUninit::<[u8; N]>::uninit());
}

trait Bus {
    fn transfer(&self);
}
trait Sensor {
    fn read(&self, bus: &dyn Bus);
}
trait Other {
    fn run(&self);
}
struct Part;
impl Bus for Part {
    fn transfer(&self) {
        frame::<1000>();
    }
}
impl Sensor for Part {
    fn read(&self, bus: &dyn Bus) {
        let mut buffer = MaybeUninit::<[u8; 1000]>::uninit();
        bus.transfer();
        black_box(&mut buffer);
    }
}
impl Other for Part {
    fn run(&self) {
        frame::<9000>();
    }
}

const WAKER: RawWakerVTable =
    RawWakerVTable::new(|it| RawWaker::new(it, &WAKER), |_| frame::<3000>(), |_| frame::<3000>(), |_| ());

#[unsafe(no_mangle)]
fn root_1000(bus: &dyn Bus) {
    bus.transfer();
}
#[unsafe(no_mangle)]
fn root_2000(sensor: &dyn Sensor, bus: &dyn Bus) {
    sensor.read(bus);
}
#[unsafe(no_mangle)]
fn root_3000(waker: &Waker) {
    waker.clone().wake();
}
#[unsafe(no_mangle)]
fn call_the_others(other: &dyn Other) {
    other.run();
    black_box(());
}
#[unsafe(no_mangle)]
fn start() {
    black_box((&Part as &dyn Bus, &Part as &dyn Sensor, &Part as &dyn Other, &WAKER));
}
