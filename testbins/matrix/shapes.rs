// What Rust adds to debug information: generics, closures, trait methods and deep inlining.
use std::collections::BTreeMap;

trait Shape {
    fn area(&self) -> usize;
}

struct Square(usize);

impl Shape for Square {
    fn area(&self) -> usize {
        self.0 * self.0
    }
}

mod tally {
    #[inline(never)]
    pub fn distinct<Key: Ord>(keys: &[Key]) -> usize {
        let mut counts = super::BTreeMap::new();

        for key in keys {
            *counts.entry(key).or_insert(0) += 1;
        }
        counts.len()
    }
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let shapes: Vec<Box<dyn Shape>> = words.iter().map(|word| Box::new(Square(word.len())) as _).collect();

    println!("{} {}", tally::distinct(&words), shapes.iter().map(|shape| shape.area()).sum::<usize>());
}
