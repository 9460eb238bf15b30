//! Write extensions for the Weir MQTT broker, as WASM modules.
//!
//! ```
//! use weir_sdk::{AuthenticateRequest, AuthenticateResponse, Extension, Hook};
//! use weir_sdk::{InitRequest, InitResponse, Result};
//!
//! struct LocalOnly;
//!
//! impl Extension for LocalOnly {
//!     fn init(_: InitRequest) -> Result<(Self, InitResponse)> {
//!         Ok((LocalOnly, InitResponse::hooks([Hook::Authenticate])))
//!     }
//!
//!     fn authenticate(&mut self, request: AuthenticateRequest) -> Result<AuthenticateResponse> {
//!         Ok(match request.client.ip.as_str() {
//!             "127.0.0.1" => AuthenticateResponse::allow(),
//!             _ => AuthenticateResponse::deny("not on this machine"),
//!         })
//!     }
//! }
//!
//! weir_sdk::export!(LocalOnly);
//! ```
//!
//! Build it as a `cdylib` for `wasm32-unknown-unknown`. On any other target
//! [`host`] is a fake that `testing` steers, so `cargo test` needs no broker.
//!
//! The standard library has no clock, randomness or output on that target.
//! [`host`] has all three.
#![warn(missing_docs)]

#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod abi;
mod answers;
mod config;
#[rustfmt::skip]
mod contract;
#[cfg_attr(not(target_family = "wasm"), allow(dead_code, reason = "only abi calls it"))]
mod dispatch;
mod extension;
mod fields;
pub mod host;
#[rustfmt::skip]
mod services;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod text;
mod wire;

pub use contract::*;
pub use extension::Extension;
pub use text::{same_secret, url_escape, valid_level};

/// Any error. Its text goes to the broker's log, so keep secrets out of it.
pub type Error = Box<dyn std::error::Error>;

/// The result of a hook or a host service. A hook's error lets nothing through.
pub type Result<T> = std::result::Result<T, Error>;
