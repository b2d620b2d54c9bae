//! Names an inline script or style in a Content-Security-Policy, by its SHA-256 (FIPS 180-4).
//!
//! A crate for this would add several to every user's build.

/// `'sha256-…'`
pub(super) fn policy_source(text: &str) -> String {
    format!("'sha256-{}'", base64(&sha256(text.as_bytes())))
}

fn sha256(message: &[u8]) -> Vec<u8> {
    let primes: Vec<u128> = (2..).filter(|&n| (2..n).all(|d| n % d != 0)).take(64).collect();
    let mut state: [u32; 8] = std::array::from_fn(|index| root_fraction(primes[index], 2));
    let constants: [u32; 64] = std::array::from_fn(|index| root_fraction(primes[index], 3));

    let mut padded = [message, &[0x80]].concat();
    padded.resize((padded.len() + 8).next_multiple_of(64) - 8, 0);
    padded.extend((message.len() as u64 * 8).to_be_bytes());
    for block in padded.chunks(64) {
        let mut working = state;
        for (word, constant) in schedule(block).into_iter().zip(constants) {
            let [a, b, c, d, e, f, g, h] = working;
            let mix = |x: u32, [p, q, r]: [u32; 3]| {
                x.rotate_right(p) ^ x.rotate_right(q) ^ x.rotate_right(r)
            };
            let first = sum(&[h, mix(e, [6, 11, 25]), (e & f) ^ (!e & g), constant, word]);
            let second = sum(&[mix(a, [2, 13, 22]), (a & b) ^ (a & c) ^ (b & c)]);
            working = [sum(&[first, second]), a, b, c, sum(&[d, first]), e, f, g];
        }
        state = std::array::from_fn(|index| sum(&[state[index], working[index]]));
    }
    state.into_iter().flat_map(u32::to_be_bytes).collect()
}

fn schedule(block: &[u8]) -> Vec<u32> {
    let mut words: Vec<_> = block.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect();
    let mix = |x: u32, [p, q, r]: [u32; 3]| x.rotate_right(p) ^ x.rotate_right(q) ^ (x >> r);
    for at in 16..64 {
        let (early, late) = (mix(words[at - 15], [7, 18, 3]), mix(words[at - 2], [17, 19, 10]));
        words.push(sum(&[words[at - 16], early, words[at - 7], late]));
    }
    words
}

fn sum(terms: &[u32]) -> u32 {
    terms.iter().fold(0, |sum, &term| sum.wrapping_add(term))
}

/// The first 32 bits after the point of a root of `prime`.
fn root_fraction(prime: u128, degree: u32) -> u32 {
    let scaled = prime << (32 * degree);
    let bits = (0..36).rev().map(|bit| 1u128 << bit);
    bits.fold(0, |root, bit| if (root | bit).pow(degree) <= scaled { root | bit } else { root })
        as u32
}

fn base64(bytes: &[u8]) -> String {
    let digits: Vec<_> = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']).collect();
    let mut text = String::new();
    for group in bytes.chunks(3) {
        let byte = |index| group.get(index).map_or(0, |&byte| usize::from(byte));
        let bits = byte(0) << 16 | byte(1) << 8 | byte(2);
        let digit = |index: usize| digits[bits >> (18 - 6 * index) & 63];
        text.extend((0..4).map(|index| if index <= group.len() { digit(index) } else { '=' }));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::policy_source;

    /// The padding needs a block of its own from 56 bytes on.
    #[test]
    fn digests_equal_those_of_openssl() {
        let expected = [
            (0, "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="),
            (55, "n0OQ+NMMLdkuyfCVtl4rmumwqSWlJY4kHJ8ekQ9zQxg="),
            (56, "s1Q5pKxvCUi21vnjxq8PX1kM4g8b3nCQ73lwaG7Gc4o="),
            (64, "/+BU/nrgy23GXDr5th1SCfQ5hR20PQulmXM33xVGaOs="),
            (1000, "Qe3s5C1j6Nm/UVqbppMuHCDLyfWl0TRkWttdsblzfqM="),
        ];
        for (length, digest) in expected {
            assert_eq!(policy_source(&"a".repeat(length)), format!("'sha256-{digest}'"));
        }
    }
}
