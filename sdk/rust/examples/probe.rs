//! The module that `../testdata/guest.yaml` is played against: the hooks and host
//! services that no example extension uses.

use weir_sdk::*;

struct Probe;

impl Extension for Probe {
    fn init(_: InitRequest) -> Result<(Self, InitResponse)> {
        Ok((Probe, InitResponse::hooks([Hook::Authorize, Hook::Deliver, Hook::Tick])))
    }

    fn authorize(&mut self, request: AuthorizeRequest) -> Result<AuthorizeResponse> {
        let narrow = Some(TopicRules::only([format!("{}/{}", request.topic, request.client.id)]));
        Ok(AuthorizeResponse { cache_ms: Some(0), narrow, ..AuthorizeResponse::allow() })
    }

    fn deliver(&mut self, request: DeliverRequest) -> Result<DeliverResponse> {
        let receipts = request.deliveries.into_iter().map(|delivery| match delivery.message {
            Some(message) => forward(message).unwrap_or_else(|error| Receipt::retry(error.to_string())),
            None => Receipt::reject("an event"),
        });
        Ok(DeliverResponse { receipts: receipts.collect() })
    }

    fn tick(&mut self, _: TickRequest) -> Result<TickResponse> {
        for entry in host::list(&ListRequest { prefix: "old/".into(), ..Default::default() })?.entries {
            host::delete(&DeleteRequest { space: Space::Replicated, key: entry.key.clone() })?;
            host::recheck(&RecheckRequest { identities: vec![entry.key], ..Default::default() })?;
        }
        let found = host::get(&GetRequest { space: Space::Replicated, key: "kept".into() })?.entry;
        let entry = found.map(|entry| Entry { key: "copy".into(), ..entry });
        host::put(&PutRequest { space: Space::Replicated, entry, ttl_ms: 0 })?;
        let kind = MetricRequestKind::Counter;
        host::metric(&MetricRequest { kind, name: "ticks".into(), value: 1.0, ..Default::default() })?;
        host::warn("ticked");
        let mut random = [0; 16];
        host::random(&mut random);
        let real = random != [0; 16] && host::now_unix_ms() > 1_700_000_000_000;
        Ok(TickResponse { problem: format!("real: {real}") })
    }
}

fn forward(message: Message) -> Result<Receipt> {
    let url = format!("https://{}", message.topic);
    let reply = host::http(&HttpRequest { method: "POST".into(), url, body: message.payload, ..Default::default() })?;
    let messages = vec![Message { topic: "replies".into(), payload: reply.body, ..Default::default() }];
    host::publish(&PublishRequest { messages, skip_invalid: false })?;
    Ok(Receipt::done())
}

export!(Probe);

// Cargo builds an example as a program.
fn main() {}
