//! Links small firmware images for tests.
