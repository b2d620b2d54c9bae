//! Tests of the public interface, in one binary so that they link once.

mod dialects;
mod errors;
mod expressions;
mod includes;
mod limits;
mod link_failure;
mod map;
mod map_inputs;
mod properties;
mod support;
mod symbols;
mod syntax;
