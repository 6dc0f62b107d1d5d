// Dies of a panic, when built with -C panic=abort.
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static SINK: AtomicUsize = AtomicUsize::new(0);

#[inline(never)]
fn step_fault() {
    assert!(SINK.load(Relaxed) > 100);
    SINK.fetch_add(1, Relaxed);
}

#[inline(never)]
fn step_outer() {
    step_fault();
    SINK.fetch_add(1, Relaxed);
}

fn main() {
    step_outer();
    SINK.fetch_add(1, Relaxed);
}
