// Dies of the panic that its last argument names. Build it with -C panic=abort.
#![feature(bench_black_box)]
#![allow(stable_features)]

#[inline(never)]
fn step_format(count: usize) {
    panic!("item {} is sold out", count);
}

#[inline(never)]
fn step_literal() {
    panic!("a literal");
}

#[inline(never)]
fn step_unwrap(text: &str) -> u32 {
    text.parse::<u32>().unwrap() + 1
}

#[inline(never)]
fn step_index(items: &[u32], index: usize) -> u32 {
    items[index]
}

#[inline(never)]
fn step_overflow(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { std::hint::black_box(step_overflow(depth + 1)) }
}

fn main() {
    let scene = std::env::args().last().unwrap();

    match scene.as_str() {
        "format" => step_format(scene.len() + 1),
        "literal" => step_literal(),
        "unwrap" => println!("{}", step_unwrap(&scene)),
        "index" => println!("{}", step_index(&[1, 2], scene.len())),
        "overflow" => println!("{}", step_overflow(0)),
        _ => std::process::abort(),
    }
}
