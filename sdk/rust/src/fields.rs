//! How the fields of a message are read and written, and the macros in which the
//! generated contract is written.

use std::collections::BTreeMap;

use crate::wire::{DELIMITED, Malformed, Parsed, Reader, VARINT, Value, put_delimited, put_varint};

/// A single, optional, repeated or map field.
pub trait Field: Default {
    fn read_field(&mut self, wire: u8, from: &mut Reader) -> Parsed;
    fn write_field(&self, number: u64, out: &mut Vec<u8>);

    fn reset_field(&mut self) {
        *self = Self::default();
    }
}

impl<T: Value> Field for T {
    #[inline]
    fn read_field(&mut self, wire: u8, from: &mut Reader) -> Parsed {
        if wire != T::WIRE {
            return Err(Malformed);
        }
        self.read(from)
    }

    #[inline]
    fn write_field(&self, number: u64, out: &mut Vec<u8>) {
        if *self != T::default() {
            self.write_tagged(number, out);
        }
    }

    fn reset_field(&mut self) {
        self.reset();
    }
}

impl<T: Value> Field for Option<T> {
    fn read_field(&mut self, wire: u8, from: &mut Reader) -> Parsed {
        self.get_or_insert_default().read_field(wire, from)
    }

    #[inline]
    fn write_field(&self, number: u64, out: &mut Vec<u8>) {
        if let Some(value) = self {
            value.write_tagged(number, out);
        }
    }
}

impl<T: Value> Field for Vec<T> {
    fn read_field(&mut self, wire: u8, from: &mut Reader) -> Parsed {
        let mut read_one = |wire, from: &mut Reader| {
            let last = self.len();
            self.push(T::default());
            self[last].read_field(wire, from)
        };
        if T::WIRE != VARINT || wire != DELIMITED {
            return read_one(wire, from);
        }
        let mut packed = Reader(from.delimited()?);
        while !packed.0.is_empty() {
            read_one(VARINT, &mut packed)?;
        }
        Ok(())
    }

    fn write_field(&self, number: u64, out: &mut Vec<u8>) {
        if T::WIRE != VARINT {
            self.iter().for_each(|item| item.write_tagged(number, out));
        } else if !self.is_empty() {
            put_varint(out, number << 3 | u64::from(DELIMITED));
            put_delimited(out, |out| self.iter().for_each(|item| item.write(out)));
        }
    }
}

impl<T: Value> Field for BTreeMap<String, T> {
    fn read_field(&mut self, wire: u8, from: &mut Reader) -> Parsed {
        if wire != DELIMITED {
            return Err(Malformed);
        }
        let (mut key, mut value) = (String::new(), T::default());
        each_field(from.delimited()?, |number, wire, from| match number {
            1 => key.read_field(wire, from),
            2 => value.read_field(wire, from),
            _ => from.skip(wire),
        })?;
        self.insert(key, value);
        Ok(())
    }

    fn write_field(&self, number: u64, out: &mut Vec<u8>) {
        for (key, value) in self {
            put_varint(out, number << 3 | u64::from(DELIMITED));
            put_delimited(out, |out| {
                key.write_tagged(1, out);
                value.write_tagged(2, out);
            });
        }
    }
}

#[inline]
pub fn each_field(data: &[u8], mut read: impl FnMut(u64, u8, &mut Reader) -> Parsed) -> Parsed {
    let mut from = Reader(data);
    while !from.0.is_empty() {
        let tag = from.varint()?;
        read(tag >> 3, tag as u8 & 7, &mut from)?;
    }
    Ok(())
}

macro_rules! message {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $field:ident: $type:ty = $number:literal,)*
    } $(secret $($secret:ident),*)?) => {
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl crate::wire::Fields for $name {
            fn merge(&mut self, data: &[u8]) -> crate::wire::Parsed {
                crate::fields::each_field(data, |number, wire, from| match number {
                    $($number => crate::fields::Field::read_field(&mut self.$field, wire, from),)*
                    _ => from.skip(wire),
                })
            }

            fn encode(&self, _out: &mut Vec<u8>) {
                $(crate::fields::Field::write_field(&self.$field, $number, _out);)*
            }

            fn reset_fields(&mut self) {
                $(crate::fields::Field::reset_field(&mut self.$field);)*
            }
        }

        /// Leaves out passwords.
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                let _secrets: &[&str] = &[$($(stringify!($secret)),*)?];
                let mut shown = f.debug_struct(stringify!($name));
                $(if !_secrets.contains(&stringify!($field)) {
                    shown.field(stringify!($field), &self.$field);
                })*
                shown.finish()
            }
        }
    };
}

macro_rules! enumeration {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$value_doc:meta])* $value:ident = $number:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$value_doc])* $value = $number,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self::from(0)
            }
        }

        /// A value from a newer broker is `Unspecified`.
        impl From<u32> for $name {
            fn from(number: u32) -> Self {
                match number {
                    $($number => Self::$value,)*
                    _ => Self::Unspecified,
                }
            }
        }

        impl crate::wire::Value for $name {
            const WIRE: u8 = crate::wire::VARINT;

            fn read(&mut self, from: &mut crate::wire::Reader) -> crate::wire::Parsed {
                from.varint().map(|number| *self = Self::from(number as u32))
            }

            fn write(&self, out: &mut Vec<u8>) {
                crate::wire::put_varint(out, *self as u64);
            }
        }
    };
}

pub(crate) use {enumeration, message};

#[cfg(test)]
mod tests {
    use crate::wire::{Fields, Malformed};
    use crate::*;

    fn sample(name: &str) -> Vec<u8> {
        let mut lines = include_str!("../../testdata/messages.txt").lines();
        let hex = lines.find_map(|line| line.strip_prefix(name)).unwrap().trim();
        let byte = |i| u8::from_str_radix(&hex[i..i + 2], 16).unwrap();
        (0..hex.len()).step_by(2).map(byte).collect()
    }

    fn round_trip<M: Fields>(name: &str) -> M {
        let data = sample(name);
        let message = M::decode(&data).unwrap();
        let mut written = Vec::new();
        message.encode(&mut written);
        assert_eq!(written, data, "{name}");
        assert_eq!(M::decode(&data[..data.len() - 1]).err(), Some(Malformed));
        survives_damage::<M>(&data);
        message
    }

    /// A damaged message is refused, or reads the same once it is written.
    fn survives_damage<M: Fields>(sound: &[u8]) {
        let rewrite = |data: &[u8]| {
            let mut written = Vec::new();
            M::decode(data).map(|message| message.encode(&mut written)).map(|()| written)
        };
        let mut state = 1u64;
        let mut below = |limit: usize| {
            state = state * 48271 % 0x7fff_ffff;
            state as usize % limit
        };
        for _ in 0..2000 {
            let mut data = sound.to_vec();
            for _ in 0..=below(3) {
                let at = below(data.len());
                data.splice(at..at + below(2), (below(3) > 0).then_some(below(256) as u8));
            }
            if let Ok(written) = rewrite(&data) {
                assert_eq!(rewrite(&written), Ok(written), "{data:02x?}");
            }
        }
    }

    #[test]
    fn a_field_of_the_wrong_wire_type_is_refused() {
        for data in [b"\x0a\x00", b"\x10\x00", b"\x18\x00", b"\x20\x00"] {
            assert_eq!(MetricRequest::decode(data).err(), Some(Malformed), "{data:02x?}");
        }
    }

    #[test]
    fn agrees_with_googles_library() {
        assert_eq!(round_trip::<InitRequest>("InitRequest").files["b"], [0, 0xff, 2]);
        assert_eq!(round_trip::<InitResponse>("InitResponse").version, "é\0😀");
        assert_eq!(round_trip::<AuthorizeResponse>("AuthorizeResponse").cache_ms, Some(0));
        assert_eq!(round_trip::<LogRequest>("LogRequest").level, -4);
        assert_eq!(round_trip::<MetricRequest>("MetricRequest").value, 1.5);
        let login = round_trip::<AuthenticateRequest>("AuthenticateRequest");
        assert_eq!(login.client.grant.unwrap().expires_unix_ms, -2);
        let batch = round_trip::<DeliverRequest>("DeliverRequest");
        assert_eq!(batch.deliveries[0].retries, u32::MAX);
    }

    #[test]
    fn passes_over_what_a_newer_broker_adds() {
        let newer = b"\xa0\x06\x01\xaa\x06\x02hi\xb1\x0612345678\xbd\x061234\x10\x63\x1a\x01t";
        let request = AuthorizeRequest::decode(newer).unwrap();
        assert_eq!((request.action, request.topic.as_str()), (Action::Unspecified, "t"));
    }

    #[test]
    fn debug_leaves_out_passwords() {
        let request = AuthenticateRequest { password: vec![77], step: 88, ..Default::default() };
        let shown = format!("{request:?}");
        assert!(shown.contains("88") && !shown.contains("77"), "{shown}");
    }
}
