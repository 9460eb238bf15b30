//! Turns the broker's calls into those of an [`Extension`].

use crate::contract::*;
use crate::wire::{DELIMITED, Fields, Reader, Value};
use crate::{Extension, Result};

/// Makes one of the broker's calls, and appends the response to `out`.
pub fn answer<E: Extension>(slot: &mut Option<E>, call: Call, data: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if call == Call::Init {
        let (extension, response) = E::init(Fields::decode(data)?)?;
        *slot = Some(extension);
        response.encode(out);
        return Ok(());
    }
    let extension = slot.as_mut().ok_or("called before Init")?;
    match call {
        Call::Authenticate => extension.authenticate(Fields::decode(data)?)?.encode(out),
        Call::Authorize => extension.authorize(Fields::decode(data)?)?.encode(out),
        Call::Intercept => intercept(extension, data, out)?,
        Call::Deliver => extension.deliver(Fields::decode(data)?)?.encode(out),
        Call::Tick => extension.tick(Fields::decode(data)?)?.encode(out),
        Call::Command => extension.command(Fields::decode(data)?)?.encode(out),
        Call::Close => extension.close()?,
        _ => return Err("this extension's SDK does not know the call".into()),
    }
    Ok(())
}

/// Takes a batch one message at a time, in buffers that are reused: allocating
/// would cost more than most hooks do.
fn intercept(extension: &mut impl Extension, data: &[u8], out: &mut Vec<u8>) -> Result<()> {
    const MESSAGES: u64 = 1;
    const RESULTS: u64 = 1;
    // results: {outcome: KEEP}
    const KEPT: &[u8; 4] = b"\x0a\x02\x08\x01";
    let mut batch = Reader(data);
    let mut message = Message::default();
    while !batch.0.is_empty() {
        let tag = batch.varint()?;
        if tag != MESSAGES << 3 | u64::from(DELIMITED) {
            batch.skip(tag as u8 & 7)?;
            continue;
        }
        message.reset();
        message.read(&mut batch)?;
        match extension.intercept(&message)? {
            Interception { outcome: InterceptionOutcome::Keep, .. } => out.extend_from_slice(KEPT),
            other => other.write_tagged(RESULTS, out),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Shouter;

    impl Extension for Shouter {
        fn init(_: InitRequest) -> Result<(Self, InitResponse)> {
            Ok((Shouter, InitResponse::hooks([Hook::Intercept])))
        }

        fn intercept(&mut self, message: &Message) -> Result<Interception> {
            if message.topic == "quiet" {
                return Ok(Interception::keep());
            }
            let payload = message.payload.to_ascii_uppercase();
            Ok(Interception::replace(Message { payload, ..message.clone() }))
        }
    }

    fn call<R: Fields>(slot: &mut Option<Shouter>, call: Call, request: impl Fields) -> Result<R> {
        let (mut data, mut out) = (Vec::new(), Vec::new());
        request.encode(&mut data);
        answer(slot, call, &data, &mut out)?;
        Ok(R::decode(&out)?)
    }

    #[test]
    fn a_message_inherits_nothing_from_the_one_before() {
        let full = |payload: &str| Message {
            topic: "a".into(),
            payload: payload.repeat(200).into(),
            retain: true,
            expiry_seconds: Some(1),
            user_properties: vec![Pair::new("k", "v")],
            ..Default::default()
        };
        let request = InterceptRequest { messages: vec![full("x"), Message::default()] };
        let response: InterceptResponse = call(&mut Some(Shouter), Call::Intercept, request).unwrap();
        assert_eq!(response.results, [full("X"), Message::default()].map(Interception::replace));
    }

    #[test]
    fn a_kept_message_is_answered_as_any_other() {
        let request = InterceptRequest { messages: vec![Message { topic: "quiet".into(), ..Default::default() }; 2] };
        let response: InterceptResponse = call(&mut Some(Shouter), Call::Intercept, request).unwrap();
        assert_eq!(response.results, [Interception::keep(), Interception::keep()]);
    }

    #[test]
    fn only_init_comes_first_and_a_missing_hook_is_an_error() {
        let mut slot = None;
        let tick = |slot: &mut _| call::<TickResponse>(slot, Call::Tick, TickRequest {}).unwrap_err().to_string();
        assert_eq!(tick(&mut slot), "called before Init");
        let response: InitResponse = call(&mut slot, Call::Init, InitRequest::default()).unwrap();
        assert_eq!(response.hooks, [Hook::Intercept]);
        assert!(tick(&mut slot).ends_with("no fn tick"));
    }
}
