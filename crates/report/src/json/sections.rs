//! What `sections` adds to an image.

use serde::Serialize;
use size_check_base::{Address, Size};

#[derive(Serialize)]
pub struct Listing {
    pub segments: Vec<Segment>,
    pub sections: Vec<Section>,
}

#[derive(Serialize)]
pub struct Segment {
    pub index: usize,
    #[serde(rename = "type")]
    pub kind: String,
    pub flags: String,
    pub run_address: Address,
    pub load_address: Address,
    pub file_size: Size,
    pub memory_size: Size,
    /// How many of its file bytes are the ELF headers and the padding after them.
    pub header_size: Size,
    /// For every type but LOAD: why it takes no memory of its own.
    pub costs_nothing: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Section {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub size: Size,
    pub segment: Option<usize>,
    pub run_address: Address,
    pub run_region: Option<String>,
    pub load_address: Option<Address>,
    pub load_region: Option<String>,
}
