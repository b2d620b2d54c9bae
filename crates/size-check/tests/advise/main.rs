//! `advise`. Each code's test follows the printed change, links again, and holds the figure against
//! the real saving.

mod c_code;
mod c_library;
mod cargo;
mod layout;
mod reports;
mod support;
