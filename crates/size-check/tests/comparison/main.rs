//! One build against another: `diff`, baselines and `--against`.

#[cfg(unix)]
mod against;
mod baseline;
mod causes;
mod diff;
#[cfg(unix)]
mod history;
#[cfg(unix)]
mod isolation;
#[cfg(unix)]
mod linked_repository;
#[cfg(unix)]
mod repository;
#[cfg(unix)]
mod store;
#[cfg(unix)]
mod store_keys;
