//! Short ways to write the usual answers. Add to one with `..`:
//! `InitResponse { version: "1.0".into(), ..InitResponse::hooks([Hook::Tick]) }`.

use crate::contract::*;

impl InitResponse {
    /// Declares hooks.
    pub fn hooks(hooks: impl Into<Vec<Hook>>) -> Self {
        Self { hooks: hooks.into(), ..Self::default() }
    }
}

impl AuthenticateResponse {
    /// Lets the client in, to all topics.
    pub fn allow() -> Self {
        Self { decision: Decision::Allow, ..Self::default() }
    }

    /// Lets the client in, on the terms of a grant.
    pub fn grant(grant: Grant) -> Self {
        Self { grant: Some(grant), ..Self::allow() }
    }

    /// Refuses the client. Only the broker's log shows the reason.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { decision: Decision::Deny, reason: reason.into(), ..Self::default() }
    }

    /// Leaves the client to the next authenticator in the chain.
    pub fn next() -> Self {
        Self { decision: Decision::Next, ..Self::default() }
    }

    /// Tells the client to try again later.
    pub fn unavailable(reason: impl Into<String>) -> Self {
        Self { decision: Decision::Unavailable, ..Self::deny(reason) }
    }

    /// Sends the client `auth_data`. Its reply comes back with `state`.
    pub fn challenge(auth_data: Vec<u8>, state: Vec<u8>) -> Self {
        Self { decision: Decision::Challenge, auth_data, state, ..Self::default() }
    }
}

impl AuthorizeResponse {
    /// Permits the action.
    pub fn allow() -> Self {
        Self { decision: Decision::Allow, ..Self::default() }
    }

    /// Refuses the action.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { decision: Decision::Deny, reason: reason.into(), ..Self::default() }
    }
}

impl Interception {
    /// Stores the message as it is.
    pub fn keep() -> Self {
        Self { outcome: InterceptionOutcome::Keep, ..Self::default() }
    }

    /// Stores another message instead.
    pub fn replace(message: Message) -> Self {
        Self { outcome: InterceptionOutcome::Replace, replacement: Some(message), ..Self::default() }
    }

    /// Refuses the message.
    pub fn reject(reason: impl Into<String>) -> Self {
        Self { outcome: InterceptionOutcome::Reject, reason: reason.into(), ..Self::default() }
    }
}

impl Receipt {
    /// The target has it.
    pub fn done() -> Self {
        Self { outcome: ReceiptOutcome::Done, ..Self::default() }
    }

    /// Asks for it again, after the broker's back-off.
    pub fn retry(reason: impl Into<String>) -> Self {
        Self { outcome: ReceiptOutcome::Retry, reason: reason.into(), ..Self::default() }
    }

    /// Moves it to the dead letters.
    pub fn reject(reason: impl Into<String>) -> Self {
        Self { outcome: ReceiptOutcome::Reject, ..Self::retry(reason) }
    }
}

impl TopicRules {
    /// Allows these topic filters and nothing else.
    pub fn only(filters: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allow: filters.into_iter().map(Into::into).collect(), deny: Vec::new() }
    }
}

impl Pair {
    /// Makes a user property or a header.
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}
