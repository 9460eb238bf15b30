//! The broker's services, from `init` until `close`.

use std::fmt::Display;

#[cfg(target_family = "wasm")]
use crate::abi as broker;
pub use crate::services::*;
#[cfg(not(target_family = "wasm"))]
use crate::testing as broker;
use crate::wire::Fields;
use crate::{Call, LogRequest, Result};

pub(crate) fn ask<R: Fields>(call: Call, request: &impl Fields) -> Result<R> {
    let mut data = Vec::new();
    request.encode(&mut data);
    Ok(R::decode(&broker::call(call, &data)?)?)
}

/// The time, in milliseconds since the Unix epoch.
pub fn now_unix_ms() -> i64 {
    broker::now_unix_ms()
}

/// Fills a buffer with random bytes that are fit for secrets.
pub fn random(into: &mut [u8]) {
    broker::random(into);
}

/// Writes a line to the broker's log, if that is at the debug level.
pub fn debug(message: impl Display) {
    line(-4, message);
}

/// Writes a line to the broker's log.
pub fn info(message: impl Display) {
    line(0, message);
}

/// Writes a warning to the broker's log.
pub fn warn(message: impl Display) {
    line(4, message);
}

/// Writes an error to the broker's log.
pub fn error(message: impl Display) {
    line(8, message);
}

fn line(level: i32, message: impl Display) {
    // There is nowhere else to report a failure to log.
    let _ = log(&LogRequest { level, message: message.to_string(), fields: Vec::new() });
}
