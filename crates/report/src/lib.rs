//! The tables, Markdown and JSON that size-check prints.
