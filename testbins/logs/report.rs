// Panics. The lines that a right answer names end in a marker.
#![feature(bench_black_box)]
#![allow(stable_features)]
use std::hint::black_box;

#[inline(never)]
fn pick<T: Copy>(items: &[T], at: usize) -> T {
    items[at] // @pick
}

#[inline(never)]
fn pay(at: usize) -> u32 {
    #[cfg(rebuilt)]
    black_box(at * 3);
    let price = pick(black_box(&[1, 2]), at); // @pay
    black_box(price) + 1
}

fn main() {
    let total = pay(black_box(7)); // @main
    println!("{}", total);
}
