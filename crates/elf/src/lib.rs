//! Linked ELF files as plain types.
