//! Searches bytes for a value.

use memchr::memmem;

/// Every offset of `needle`, also where one overlaps the next.
pub(crate) fn occurrences<const N: usize>(
    bytes: &[u8],
    needle: [u8; N],
) -> impl Iterator<Item = usize> {
    let finder = memmem::Finder::new(&needle).into_owned();
    let mut from = 0;
    std::iter::from_fn(move || {
        let found = from + finder.find(&bytes[from..])?;
        from = found + 1;
        Some(found)
    })
}
