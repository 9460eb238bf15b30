//! Safe uses of text that a client chose.

/// Reports whether text can be put into a topic filter as exactly one literal
/// level. Check a client ID or user name with it first: a client named `+` would
/// otherwise widen `devices/NAME/#` to every device.
pub fn valid_level(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('$') && !text.contains(['+', '#', '/', '\0'])
}

/// Compares passwords in a time that does not tell where they differ.
pub fn same_secret(a: impl AsRef<[u8]>, b: impl AsRef<[u8]>) -> bool {
    let (a, b) = (a.as_ref(), b.as_ref());
    let differences = a.iter().zip(b).fold(0, |sum, (a, b)| std::hint::black_box(sum | (a ^ b)));
    differences == 0 && a.len() == b.len()
}

/// Escapes text for a URL's query. As a segment of a path, also refuse the text
/// `.` and `..`, which no escape makes literal.
pub fn url_escape(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'-' | b'.' | b'_' | b'~' => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_is_one_and_literal() {
        assert!(valid_level("pump-é$"));
        for text in ["", "+", "a#", "a/b", "$SYS", "a\0"] {
            assert!(!valid_level(text), "{text:?}");
        }
    }

    #[test]
    fn a_prefix_is_not_the_secret() {
        assert!(same_secret("abc", "abc"));
        assert!(!same_secret("abc", "ab") && !same_secret("", "a") && !same_secret("abc", "xbc"));
    }

    #[test]
    fn escaped_text_stays_one_value() {
        assert_eq!(url_escape("a-1/é?b=c& #"), "a-1%2F%C3%A9%3Fb%3Dc%26%20%23");
    }
}
