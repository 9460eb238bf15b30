//! Rejects messages whose payload is too large, or is not in the expected format,
//! before they are stored. An empty retained message passes, since it only clears
//! its topic.

use serde::Deserialize;
use serde::de::IgnoredAny;
use weir_sdk::{Extension, Hook, InitRequest, InitResponse, Interception, Message, Result};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Validator {
    topics: Vec<String>,
    format: Format,
    max_bytes: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Text,
    Any,
}

impl Default for Validator {
    fn default() -> Self {
        Validator { topics: vec!["#".into()], format: Format::Json, max_bytes: 64 * 1024 }
    }
}

impl Extension for Validator {
    fn init(request: InitRequest) -> Result<(Self, InitResponse)> {
        let validator: Validator = request.decode_config()?;
        let response =
            InitResponse { intercept_filters: validator.topics.clone(), ..InitResponse::hooks([Hook::Intercept]) };
        Ok((validator, response))
    }

    fn intercept(&mut self, message: &Message) -> Result<Interception> {
        let payload = message.payload.as_slice();
        if payload.len() > self.max_bytes {
            return Ok(Interception::reject(format!("the payload is over {} bytes", self.max_bytes)));
        }
        let is_text = || payload.is_ascii() || std::str::from_utf8(payload).is_ok();
        let is_json = || is_text() && serde_json::from_slice::<IgnoredAny>(payload).is_ok();
        Ok(match self.format {
            _ if payload.is_empty() && message.retain => Interception::keep(),
            Format::Json if !is_json() => Interception::reject("the payload is not JSON"),
            Format::Text if !is_text() => Interception::reject("the payload is not UTF-8"),
            _ => Interception::keep(),
        })
    }
}

weir_sdk::export!(Validator);

#[cfg(test)]
mod tests {
    use weir_sdk::{InterceptionOutcome, testing};

    use super::*;

    #[test]
    fn keeps_only_what_fits() -> Result<()> {
        let cases: [(&str, &[u8], bool, bool); 9] = [
            ("{}", br#"{"t": 21.5}"#, false, true),
            ("{}", br#"{"t": 21.5"#, false, false),
            ("{}", b"\"\xff\"", false, false),
            ("{}", b"", false, false),
            ("{}", b"", true, true),
            (r#"{"format": "text"}"#, b"on", false, true),
            (r#"{"format": "text"}"#, b"\xff", false, false),
            (r#"{"format": "any", "max_bytes": 1}"#, b"\xff", false, true),
            (r#"{"format": "any", "max_bytes": 1}"#, b"on", false, false),
        ];
        for (config, payload, retain, kept) in cases {
            let message = Message { payload: payload.into(), retain, ..Default::default() };
            let outcome = testing::init::<Validator>(config)?.intercept(&message)?.outcome;
            assert_eq!(outcome == InterceptionOutcome::Keep, kept, "{config} {message:?}");
        }
        Ok(())
    }
}
