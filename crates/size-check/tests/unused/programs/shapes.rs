//! Trait objects, formatting, a thread and unwinding, all of which leave only pointers behind.

use std::collections::HashMap;
use std::fmt::Debug;

#[derive(Debug)]
struct Circle(#[allow(dead_code)] f64);

fn main() {
    let mut shapes: HashMap<String, Box<dyn Debug + Send>> = HashMap::new();
    for argument in std::env::args() {
        let radius = std::panic::catch_unwind(|| argument.parse().expect("it is a number"));
        shapes.insert(argument, Box::new(Circle(radius.unwrap_or(1.0))));
    }
    std::thread::spawn(move || println!("{shapes:#?}")).join().expect("it prints");
}
