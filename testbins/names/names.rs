// Each "short:" comment gives the short name of a function here.
struct Holder<T>(T);

trait Speak {
    fn speak(&self) -> usize;
}

impl<T> Speak for Holder<T> {
    // short: <names::Holder as names::Speak>::speak
    fn speak(&self) -> usize {
        std::mem::size_of::<T>()
    }
}

// short: names::apply
fn apply<F: Fn(u8) -> u8>(function: F) -> u8 {
    function(1)
}

fn main() {
    let pointer: fn(u8) -> u8 = |value| value;

    println!("{}", Holder((vec![1u8], pointer)).speak() + apply(pointer) as usize);
}
