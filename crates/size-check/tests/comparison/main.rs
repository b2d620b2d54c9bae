//! One build against another: `diff`, baselines and `--against`.

#[cfg(unix)]
mod against;
mod baseline;
mod causes;
mod diff;
#[cfg(unix)]
mod isolation;
#[cfg(unix)]
mod repository;
