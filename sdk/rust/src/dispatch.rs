//! Turns the broker's calls into those of an [`Extension`].

use crate::contract::*;
use crate::wire::{DELIMITED, Fields, Parsed, Reader, Value};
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
/// would cost more than most hooks do. The broker's compiler makes slow code of a
/// large function, so this stays apart from its caller and from its rare cases.
#[inline(never)]
fn intercept(extension: &mut impl Extension, data: &[u8], out: &mut Vec<u8>) -> Result<()> {
    const MESSAGES: u64 = 1;
    // results: {outcome: KEEP}
    const KEPT: &[u8; 4] = b"\x0a\x02\x08\x01";
    let mut batch = Reader(data);
    let mut message = Message::default();
    let mut last: Option<Parts> = None;
    while !batch.0.is_empty() {
        let tag = batch.varint()?;
        if tag != MESSAGES << 3 | u64::from(DELIMITED) {
            batch.skip(tag as u8 & 7)?;
            continue;
        }
        let data = batch.delimited()?;
        let parts = Parts::of(data);
        match (&parts, &last) {
            // A batch is one client's burst, in which little but the payloads differs.
            (Some(new), Some(old)) if same(new.topic, old.topic) && same(new.rest, old.rest) => {
                message.payload.clear();
                message.payload.extend_from_slice(new.payload);
            }
            _ => {
                read_anew(&mut message, data)?;
                last = parts;
            }
        }
        match extension.intercept(&message)? {
            Interception { outcome: InterceptionOutcome::Keep, .. } => out.extend_from_slice(KEPT),
            other => write_result(other, out),
        }
    }
    Ok(())
}

#[inline(never)]
fn read_anew(message: &mut Message, data: &[u8]) -> Parsed {
    message.reset();
    message.merge(data)
}

#[inline(never)]
fn write_result(result: Interception, out: &mut Vec<u8>) {
    const RESULTS: u64 = 1;
    result.write_tagged(RESULTS, out);
}

/// An encoded message that starts with its topic and its payload, as the broker's do.
struct Parts<'a> {
    topic: &'a [u8],
    payload: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Parts<'a> {
    #[inline(always)]
    fn of(data: &'a [u8]) -> Option<Self> {
        const TOPIC: u8 = 1 << 3 | DELIMITED;
        const PAYLOAD: u8 = 2 << 3 | DELIMITED;
        let [TOPIC, rest @ ..] = data else { return None };
        let mut from = Reader(rest);
        let topic = from.delimited().ok()?;
        let [PAYLOAD, rest @ ..] = from.0 else { return None };
        from.0 = rest;
        Some(Parts { topic, payload: from.delimited().ok()?, rest: from.0 })
    }
}

/// In WASM, `==` takes slices byte by byte.
#[inline(always)]
fn same(mut a: &[u8], mut b: &[u8]) -> bool {
    let (Some(a_end), Some(b_end)) = (a.last_chunk(), b.last_chunk()) else { return a == b };
    let mut differ = (a.len() ^ b.len()) as u64 | (u64::from_le_bytes(*a_end) ^ u64::from_le_bytes(*b_end));
    while let (Some((a_word, a_rest)), Some((b_word, b_rest))) = (a.split_first_chunk(), b.split_first_chunk()) {
        differ |= u64::from_le_bytes(*a_word) ^ u64::from_le_bytes(*b_word);
        (a, b) = (a_rest, b_rest);
    }
    differ == 0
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
    fn a_burst_is_read_as_single_messages_are() {
        let burst = |topic: &str, client_id: &str, payload: &str| Message {
            topic: topic.into(),
            client_id: client_id.into(),
            payload: payload.into(),
            user_properties: vec![Pair::new("k", "v")],
            ..Default::default()
        };
        let messages = [
            ("a", "c", "1"),
            ("a", "c", "22"),
            ("a", "c", ""),
            ("a", "c", "3"),
            ("b", "c", "4"),
            ("b", "d", "5"),
            ("", "d", "6"),
            ("b", "d", "7"),
        ]
        .map(|(topic, client_id, payload)| burst(topic, client_id, payload));
        let request = InterceptRequest { messages: messages.to_vec() };
        let response: InterceptResponse = call(&mut Some(Shouter), Call::Intercept, request).unwrap();
        assert_eq!(response.results, messages.map(Interception::replace));
    }

    #[test]
    fn a_difference_is_found_anywhere() {
        for length in 0..26 {
            let plain = vec![b'a'; length];
            assert!(same(&plain, &plain.clone()) && !same(&plain, &vec![b'a'; length + 1]));
            for place in 0..length {
                let mut other = plain.clone();
                other[place] = b'b';
                assert!(!same(&plain, &other), "at {place} of {length}");
            }
        }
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
