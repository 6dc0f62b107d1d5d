// As values.c, for Rust.
#![feature(bench_black_box)]
#![allow(stable_features)]
#![allow(dead_code)]
use std::hint::black_box;

struct Point {
    x: i32,
    y: f64,
}

struct Meters(u8);

enum Shape {
    Empty,
    Circle(u32),
    Square { side: u16 },
}

enum Color {
    Red,
    Green,
}

static GREETING: &str = "hello";

#[inline(never)]
fn step_fault(label: &str) {
    /* => step_fault label "héllo" */
    unsafe { std::ptr::write_volatile(black_box(8usize) as *mut u8, 1) };
    black_box(label);
}

fn main() {
    /* => main text "owned" */
    /* => main numbers Vec(size=3) = {1, 2, 3} */
    /* => main words Vec(size=1) = {"one"} */
    /* => main slice &[i32](size=2) = {2, 3} */
    /* => main point values::Point {x: -1, y: 0.5} */
    /* => main meters values::Meters (7) */
    /* => main tuple (1, true, 120 'x') */
    /* => main array [4, 5] */
    /* => main shapes [values::Shape::Empty, values::Shape::Circle(2), values::Shape::Square {side: 3}] */
    /* => main color values::Color::Green */
    /* => main some core::option::Option<i64>::Some(-5) */
    /* => main none core::option::Option<alloc::string::String>::None */
    /* => main niche core::option::Option<alloc::string::String>::Some("in") */
    /* => main failed core::result::Result<u8, &str>::Err("no") */
    /* => main huge -170141183460469231731687303715884105728 */
    let text = String::from("owned");
    let numbers = vec![1, 2, 3];
    let words = vec![String::from("one")];
    let slice = &numbers[1..];
    let point = Point { x: -1, y: 0.5 };
    let meters = Meters(7);
    let tuple = (1, true, 'x');
    let array = [4u8, 5];
    let shapes = [Shape::Empty, Shape::Circle(2), Shape::Square { side: 3 }];
    let color = Color::Green;
    let some = Some(-5i64);
    let none: Option<String> = None;
    let niche = Some(String::from("in"));
    let failed: Result<u8, &str> = Err("no");
    let huge = i128::MIN;
    let all = (
        (&text, &numbers, &words, &slice, &point, &meters, &tuple, &array),
        (&shapes, &color, &some, &none, &niche, &failed, &huge, &GREETING),
    );

    black_box(&all);
    step_fault(black_box("héllo"));
    black_box(&all);
}
