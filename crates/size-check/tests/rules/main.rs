//! Each rule's fault and look-alikes, linked for real. A printed fix is applied as it is printed.

mod boot_header;
mod budgets;
mod data_init;
mod forbidden_symbol;
mod headers_loaded;
mod heap_overlap;
mod init_array;
mod levels;
mod load_outside_flash;
mod misplaced;
mod orphan_section;
mod outside_regions;
mod outside_slot;
mod region_overflow;
mod reserved_range;
mod script_mismatch;
mod shadowed_handler;
mod sparse_image;
mod stack_pointer;
mod stack_room;
mod startup;
mod stripped_symbols;
mod vector_table;
mod zeros_in_flash;
