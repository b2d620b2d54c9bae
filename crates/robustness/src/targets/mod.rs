//! One module for each kind of input. Its `run` returns whether the input got past its parser.

pub mod baseline;
pub mod config;
pub mod elf;
pub mod link_output;
pub mod map;
pub mod object;
pub mod report;
pub mod script;
pub mod stack;
pub mod startup;
pub mod stored;

use size_check_analysis::By;

const EVERY_KIND: [By; 4] = [By::Symbol, By::Section, By::File, By::Library];
