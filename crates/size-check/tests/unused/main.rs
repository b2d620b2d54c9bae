//! `unused`, `why` and the rules that use the reference graph.

mod advice;
mod compiler;
mod decoders;
mod differential;
mod flags;
mod hidden;
mod lost;
mod objects;
mod refusals;
mod roots;
mod rules;
mod scale;
mod support;
mod textbook;
mod verdicts;
mod why;
