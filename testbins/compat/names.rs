// Prints its own backtrace, and then the mappings that its addresses are in.
#![feature(backtrace, bench_black_box)]
#![allow(stable_features)]
use std::backtrace::Backtrace;
use std::hint::black_box;

mod shop {
    pub trait Visit {
        fn visit(&self);
    }

    pub struct Shelf<T>(pub T);

    impl<T> Visit for Shelf<T> {
        #[inline(never)]
        fn visit(&self) {
            [1u8; 4].iter().take(1).for_each(|_| crate::report());
            crate::black_box(0);
        }
    }
}

#[inline(never)]
fn report() {
    println!("{:#}", Backtrace::force_capture());
    std::fs::write("maps", std::fs::read("/proc/self/maps").unwrap()).unwrap();
}

fn main() {
    let shelf: &dyn shop::Visit = &shop::Shelf([0u8; 4]);

    black_box(shelf).visit();
    black_box(0);
}
