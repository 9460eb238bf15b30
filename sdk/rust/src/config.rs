//! Reads an extension's configuration by the rules of the Go SDK's DecodeConfig.

use std::fmt::{self, Display};

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};
use serde_json::Value;

use crate::InitRequest;

impl InitRequest {
    /// Reads the configuration into a type that derives `Deserialize`. Give it
    /// `#[serde(deny_unknown_fields)]`, so that a misspelt key is an error.
    ///
    /// Values come from YAML and from variables, so the password `1234` fills a
    /// string, `"8"` a number, and one value a list. An error names the key, and
    /// never quotes a value, which may be a secret.
    pub fn decode_config<T: DeserializeOwned>(&self) -> crate::Result<T> {
        let text = if self.config.is_empty() { "{}" } else { &self.config };
        let value = serde_json::from_str(text).map_err(|error| format!("config: not JSON: {error}"))?;
        Ok(T::deserialize(Setting { key: "config".into(), value })?)
    }
}

#[derive(Debug)]
struct Problem {
    key: Option<String>,
    what: String,
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.key.as_deref().unwrap_or("config"), self.what)
    }
}

impl std::error::Error for Problem {}

impl de::Error for Problem {
    fn custom<T: Display>(what: T) -> Self {
        Problem { key: None, what: what.to_string() }
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("must be {expected}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self::custom(format_args!("must be one of: {}", expected.join(", ")))
    }

    fn unknown_field(key: &str, expected: &'static [&'static str]) -> Self {
        Self::custom(format_args!("unknown key {key:?}; the keys here are: {}", expected.join(", ")))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format_args!("the key {key:?} is missing"))
    }
}

struct Setting {
    key: String,
    value: Value,
}

impl Setting {
    /// Reads the setting as `convert` makes it.
    fn read_as<'de, V: Visitor<'de>>(mut self, visitor: V, convert: fn(Value) -> Value) -> Result<V::Value, Problem> {
        self.value = convert(self.value);
        self.deserialize_any(visitor)
    }

    fn entries(key: &str, map: serde_json::Map<String, Value>) -> impl Iterator<Item = (String, Setting)> {
        map.into_iter().map(move |(name, value)| {
            let key = format!("{key}.{name}");
            (name, Setting { key, value })
        })
    }
}

fn at<T>(key: String, result: Result<T, Problem>) -> Result<T, Problem> {
    result.map_err(|problem| Problem { key: problem.key.or(Some(key)), ..problem })
}

fn to_text(value: Value) -> Value {
    if value.is_number() || value.is_boolean() { value.to_string().into() } else { value }
}

fn from_text(value: Value) -> Value {
    value.as_str().and_then(|text| text.parse().ok()).unwrap_or(value)
}

fn to_list(value: Value) -> Value {
    match value {
        Value::Array(_) => value,
        Value::Null => Value::Array(Vec::new()),
        one => Value::Array(vec![one]),
    }
}

macro_rules! lenient {
    ($($convert:ident: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            self.read_as(visitor, $convert)
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Setting {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let Setting { key, value } = self;
        let result = match value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(on) => visitor.visit_bool(on),
            Value::String(text) => visitor.visit_string(text),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(number), _) => visitor.visit_u64(number),
                (_, Some(number)) => visitor.visit_i64(number),
                _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            Value::Array(items) => {
                let item = |(i, value)| Setting { key: format!("{key}[{i}]"), value };
                SeqDeserializer::new(items.into_iter().enumerate().map(item)).deserialize_any(visitor)
            }
            Value::Object(map) => visitor.visit_map(MapDeserializer::new(Self::entries(&key, map))),
        };
        at(key, result)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Problem> {
        let result = match self.value {
            Value::String(name) => visitor.visit_enum(name.into_deserializer()),
            Value::Object(map) => {
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(Self::entries(&self.key, map))))
            }
            _ => return self.deserialize_any(visitor),
        };
        at(self.key, result)
    }

    lenient! {
        to_text: deserialize_str deserialize_string;
        to_list: deserialize_seq;
        from_text: deserialize_bool deserialize_f32 deserialize_f64
            deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
            deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64;
    }

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct tuple tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Problem> for Setting {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
