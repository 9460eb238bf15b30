//! The part of the protobuf encoding that sdk.proto uses.

use std::fmt;

pub const VARINT: u8 = 0;
const FIXED64: u8 = 1;
pub const DELIMITED: u8 = 2;
const FIXED32: u8 = 5;

#[derive(Debug, PartialEq)]
pub struct Malformed;

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("malformed protobuf")
    }
}

impl std::error::Error for Malformed {}

pub type Parsed<T = ()> = Result<T, Malformed>;

/// The bytes that are still to be read.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn varint(&mut self) -> Parsed<u64> {
        match self.0 {
            [byte @ ..0x80, rest @ ..] => {
                self.0 = rest;
                Ok(u64::from(*byte))
            }
            [low, high @ ..0x80, rest @ ..] => {
                self.0 = rest;
                Ok(u64::from(low & 0x7f) | u64::from(*high) << 7)
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> Parsed<u64> {
        // Every message has a time, which takes six bytes. The broker meters each turn of a loop.
        if let Some((word, _)) = self.0.split_first_chunk() {
            let word = u64::from_le_bytes(*word);
            if word & 0x8080_8080_8080 == 0x0080_8080_8080 {
                self.0 = &self.0[6..];
                return Ok((0..6).fold(0, |value, i| value | ((word >> i) & (0x7f << (7 * i)))));
            }
        }
        let mut value = 0;
        for (i, byte) in self.0.iter().take(10).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * i);
            if *byte < 0x80 {
                self.0 = &self.0[i + 1..];
                return Ok(value);
            }
        }
        Err(Malformed)
    }

    #[inline(always)]
    pub fn take(&mut self, length: u64) -> Parsed<&'a [u8]> {
        let length = usize::try_from(length).map_err(|_| Malformed)?;
        let (taken, rest) = self.0.split_at_checked(length).ok_or(Malformed)?;
        self.0 = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub fn delimited(&mut self) -> Parsed<&'a [u8]> {
        let length = self.varint()?;
        self.take(length)
    }

    /// Passes over a field from a newer broker.
    pub fn skip(&mut self, wire: u8) -> Parsed {
        match wire {
            VARINT => self.varint().map(drop),
            FIXED64 => self.take(8).map(drop),
            DELIMITED => self.delimited().map(drop),
            FIXED32 => self.take(4).map(drop),
            _ => Err(Malformed),
        }
    }
}

#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Writes what `body` does behind its length, which mostly takes one byte.
#[inline]
pub fn put_delimited(out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.push(0);
    body(out);
    match out.len() - start - 1 {
        length @ ..0x80 => out[start] = length as u8,
        length => widen_length(out, start, length),
    }
}

fn widen_length(out: &mut Vec<u8>, start: usize, length: usize) {
    let mut prefix = Vec::new();
    put_varint(&mut prefix, length as u64);
    out.splice(start..=start, prefix);
}

/// A request, a response or a part of one.
pub trait Fields: Default {
    fn merge(&mut self, data: &[u8]) -> Parsed;
    fn encode(&self, out: &mut Vec<u8>);
    fn reset_fields(&mut self);

    fn decode(data: &[u8]) -> Parsed<Self> {
        let mut message = Self::default();
        message.merge(data)?;
        Ok(message)
    }
}

/// One value on the wire.
pub trait Value: Default + PartialEq {
    const WIRE: u8;
    fn read(&mut self, from: &mut Reader) -> Parsed;
    fn write(&self, out: &mut Vec<u8>);

    /// Goes back to the default, and keeps any buffer.
    fn reset(&mut self) {
        *self = Self::default();
    }

    #[inline]
    fn write_tagged(&self, number: u64, out: &mut Vec<u8>) {
        put_varint(out, number << 3 | u64::from(Self::WIRE));
        self.write(out);
    }
}

macro_rules! values {
    ($($type:ty: $wire:ident, |$from:ident| $read:expr, |$value:ident, $out:ident| $write:expr;)*) => {$(
        impl Value for $type {
            const WIRE: u8 = $wire;

            #[inline]
            fn read(&mut self, $from: &mut Reader) -> Parsed {
                *self = $read;
                Ok(())
            }

            fn write(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $write
            }
        }
    )*};
}

values! {
    bool: VARINT, |from| from.varint()? != 0, |v, out| out.push(u8::from(*v));
    u32: VARINT, |from| from.varint()? as u32, |v, out| put_varint(out, u64::from(*v));
    u64: VARINT, |from| from.varint()?, |v, out| put_varint(out, *v);
    i64: VARINT, |from| from.varint()? as i64, |v, out| put_varint(out, *v as u64);
    // The contract's only 32-bit signed type is sint32.
    i32: VARINT, |from| from.varint().map(|n| (n >> 1) as i32 ^ -((n & 1) as i32))?,
        |v, out| put_varint(out, u64::from(((v << 1) ^ (v >> 31)) as u32));
    f64: FIXED64, |from| f64::from_le_bytes(from.take(8)?.try_into().map_err(|_| Malformed)?),
        |v, out| out.extend(v.to_le_bytes());
}

impl Value for Vec<u8> {
    const WIRE: u8 = DELIMITED;

    #[inline(always)]
    fn read(&mut self, from: &mut Reader) -> Parsed {
        self.clear();
        self.extend_from_slice(from.delimited()?);
        Ok(())
    }

    fn write(&self, out: &mut Vec<u8>) {
        put_bytes(out, self);
    }

    fn reset(&mut self) {
        self.clear();
    }
}

impl Value for String {
    const WIRE: u8 = DELIMITED;

    fn read(&mut self, from: &mut Reader) -> Parsed {
        let bytes = from.delimited()?;
        self.clear();
        if is_ascii(bytes) {
            // SAFETY: ASCII is UTF-8, and much quicker to recognise.
            self.push_str(unsafe { std::str::from_utf8_unchecked(bytes) });
        } else {
            // An odd HTTP header must not fail a whole call.
            self.push_str(&String::from_utf8_lossy(bytes));
        }
        Ok(())
    }

    fn write(&self, out: &mut Vec<u8>) {
        put_bytes(out, self.as_bytes());
    }

    fn reset(&mut self) {
        self.clear();
    }
}

/// The standard library's takes short texts byte by byte.
#[inline(always)]
fn is_ascii(bytes: &[u8]) -> bool {
    let Some(last) = bytes.last_chunk() else { return bytes.is_ascii() };
    let mut all = u64::from_le_bytes(*last);
    let mut rest = bytes;
    while let Some((word, after)) = rest.split_first_chunk() {
        all |= u64::from_le_bytes(*word);
        rest = after;
    }
    all & 0x8080_8080_8080_8080 == 0
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

impl<T: Fields + PartialEq> Value for T {
    const WIRE: u8 = DELIMITED;

    fn read(&mut self, from: &mut Reader) -> Parsed {
        self.merge(from.delimited()?)
    }

    fn write(&self, out: &mut Vec<u8>) {
        put_delimited(out, |out| self.encode(out));
    }

    fn reset(&mut self) {
        self.reset_fields();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_varint_of_any_length_is_read_back() {
        for value in (0..64).flat_map(|bits| [1 << bits, 0x9e37_79b9_7f4a_7c15 >> bits]) {
            let mut data = Vec::new();
            put_varint(&mut data, value);
            data.extend([0xff; 8]);
            let mut reader = Reader(&data);
            assert_eq!((reader.varint(), reader.0), (Ok(value), &[0xff; 8][..]));
        }
    }

    #[test]
    fn a_byte_beyond_ascii_is_found_anywhere() {
        for length in 0..26 {
            assert!(is_ascii(&vec![0x7f; length]));
            for place in 0..length {
                let mut bytes = vec![b'a'; length];
                bytes[place] = 0x80;
                assert!(!is_ascii(&bytes), "at {place} of {length}");
            }
        }
    }
}
