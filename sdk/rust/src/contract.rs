// Code generated from sdk.proto by `go generate ./sdk`. DO NOT EDIT.

use std::collections::BTreeMap;

use crate::fields::{enumeration, message};

enumeration! {
    /// Call numbers the methods of both services, for the WASM ABI and for a native
    /// plugin's stream.
    Call {
        /// Invalid.
        Unspecified = 0,
        /// Extension.Init.
        Init = 1,
        /// Extension.Close.
        Close = 2,
        /// Extension.Authenticate.
        Authenticate = 3,
        /// Extension.Authorize.
        Authorize = 4,
        /// Extension.Intercept.
        Intercept = 5,
        /// Extension.Deliver.
        Deliver = 6,
        /// Extension.Run.
        Run = 7,
        /// Extension.Tick.
        Tick = 8,
        /// Extension.Command.
        Command = 9,
        /// Host.Log.
        Log = 101,
        /// Host.Metric.
        Metric = 102,
        /// Host.Get.
        Get = 103,
        /// Host.Put.
        Put = 104,
        /// Host.Delete.
        Delete = 105,
        /// Host.List.
        List = 106,
        /// Host.Http.
        Http = 107,
        /// Host.Recheck.
        Recheck = 108,
        /// Host.Publish.
        Publish = 109,
    }
}

enumeration! {
    /// ClientType picks how a persistent session's backlog is stored.
    ClientType {
        /// The broker decides by the client ID.
        Unspecified = 0,
        /// One of many clients with little inbound traffic each: a bounded mailbox.
        Device = 1,
        /// One of few clients that must get very many messages: a stream of its own.
        Application = 2,
    }
}

enumeration! {
    /// Hook names a call that an extension may declare.
    Hook {
        /// Invalid.
        Unspecified = 0,
        /// Decides who may connect.
        Authenticate = 1,
        /// Decides who may publish and subscribe to what.
        Authorize = 2,
        /// Rewrites or rejects messages before they are stored.
        Intercept = 3,
        /// Takes stored messages and client events, as a sink.
        Deliver = 4,
        /// Runs a source's loop. Not for WASM.
        Run = 5,
        /// Does periodic work and reports health.
        Tick = 6,
        /// Answers operators.
        Command = 7,
    }
}

enumeration! {
    /// Decision is the answer of an authenticator or an authorizer.
    Decision {
        /// Invalid, and treated as an error.
        Unspecified = 0,
        /// Let the client in, or let it do this.
        Allow = 1,
        /// Refuse.
        Deny = 2,
        /// Authenticate only: ask the next extension in the chain. After a challenge
        /// it means DENY.
        Next = 3,
        /// Cannot tell now. A connecting client gets "server unavailable" (0x88).
        Unavailable = 4,
        /// Authenticate only: send auth_data to the client in an AUTH packet, and call
        /// this extension again with the reply. Refuses a client that named no
        /// Authentication Method.
        Challenge = 5,
    }
}

enumeration! {
    /// Refusal picks the reason code for a client that is denied.
    Refusal {
        /// BAD_CREDENTIALS if the client sent a user name or password, and otherwise
        /// NOT_AUTHORIZED.
        Unspecified = 0,
        /// 0x86.
        BadCredentials = 1,
        /// 0x87.
        NotAuthorized = 2,
        /// 0x8A.
        Banned = 3,
        /// 0x85.
        BadClientId = 4,
        /// 0x8C.
        BadAuthMethod = 5,
        /// 0x97.
        QuotaExceeded = 6,
    }
}

enumeration! {
    /// Action is what a client wants to do with a topic.
    Action {
        /// Invalid.
        Unspecified = 0,
        /// Publish a message, or leave a will.
        Publish = 1,
        /// Subscribe to a filter.
        Subscribe = 2,
    }
}

enumeration! {
    /// EventKind says what happened to a client.
    EventKind {
        /// Invalid.
        Unspecified = 0,
        /// Its CONNECT was accepted.
        Connected = 1,
        /// Its connection ended.
        Disconnected = 2,
        /// It was granted a subscription.
        Subscribed = 3,
        /// It ended a subscription.
        Unsubscribed = 4,
        /// Its CONNECT was refused.
        Refused = 5,
    }
}

enumeration! {
    /// Space picks one of an extension's two private key-value spaces.
    Space {
        /// Invalid.
        Unspecified = 0,
        /// Durable, and shared by every node.
        Replicated = 1,
        /// In memory, shared by the instances on one node. An entry may go at any time.
        Cache = 2,
    }
}

enumeration! {
    /// Outcome says whether the message goes on.
    InterceptionOutcome {
        /// Invalid; the message is rejected.
        Unspecified = 0,
        /// Store the message as it is.
        Keep = 1,
        /// Store replacement instead.
        Replace = 2,
        /// Refuse the message.
        Reject = 3,
    }
}

enumeration! {
    /// Outcome says whether the item is finished.
    ReceiptOutcome {
        /// Invalid; the item is retried.
        Unspecified = 0,
        /// The target has it.
        Done = 1,
        /// Try again, before anything later from the same publisher.
        Retry = 2,
        /// The target will never take it: move it to the dead letters.
        Reject = 3,
    }
}

enumeration! {
    /// Kind says how value is applied.
    MetricRequestKind {
        /// Invalid.
        Unspecified = 0,
        /// Add it.
        Counter = 1,
        /// Set it.
        Gauge = 2,
        /// Observe it.
        Histogram = 3,
    }
}

message! {
    /// Message is an MQTT application message. The broker sets the fields from
    /// client_id on, and ignores them in a message that it is given.
    Message {
        /// The topic name, without wildcards.
        topic: String = 1,
        /// Any bytes. An empty retained payload clears the topic's retained message.
        payload: Vec<u8> = 2,
        /// 0, 1 or 2.
        qos: u32 = 3,
        /// Whether the message is kept for later subscribers.
        retain: bool = 4,
        /// The Payload Format Indicator: the payload is UTF-8 text.
        payload_is_utf8: bool = 5,
        /// The Message Expiry Interval. Absent: the message does not expire.
        expiry_seconds: Option<u32> = 6,
        /// The Content Type, such as "application/json". Empty: none.
        content_type: String = 7,
        /// The Response Topic. Empty: none.
        response_topic: String = 8,
        /// The Correlation Data. Empty: none.
        correlation_data: Vec<u8> = 9,
        /// The User Properties, in order. A name may repeat.
        user_properties: Vec<Pair> = 10,
        /// The publisher's client ID. Empty if no client published the message.
        client_id: String = 11,
        /// The publisher's user name.
        username: String = 12,
        /// When the broker accepted the message.
        time_unix_ms: i64 = 13,
        /// The extension that published the message. Empty for a client.
        origin: String = 14,
        /// Opaque, and the same in every attempt to deliver this message, so that a
        /// receiver can drop repeats. Empty until the message is stored.
        id: String = 15,
    }
}

message! {
    /// Pair is an MQTT User Property or an HTTP header.
    Pair {
        /// Need not be unique in its list.
        name: String = 1,
        /// Any UTF-8 text.
        value: String = 2,
    }
}

message! {
    /// Client describes a connection, or the last connection of an offline session.
    Client {
        /// The client ID, which the broker assigned if the client sent none.
        id: String = 1,
        /// The user name in CONNECT. Empty if there was none.
        username: String = 2,
        /// The IP address, from the PROXY header if a trusted proxy sent one.
        ip: String = 3,
        /// The TCP port that goes with ip.
        port: u32 = 4,
        /// The name of the listener that accepted the connection.
        listener: String = 5,
        /// 3 for MQTT 3.1, 4 for 3.1.1, 5 for 5.0.
        protocol_version: u32 = 6,
        /// The name that the client asked for in its TLS handshake (SNI).
        server_name: String = 7,
        /// The verified client certificate. Absent if there is none.
        cert: Option<Certificate> = 8,
        /// What authentication granted, with identity and type filled in. Absent in
        /// Authenticate.
        grant: Option<Grant> = 9,
    }
}

message! {
    /// Certificate summarises an X.509 certificate that the listener has verified.
    Certificate {
        /// The subject's common name.
        cn: String = 1,
        /// The subject alternative names: DNS names, e-mail addresses, IP addresses
        /// and URIs, in that order.
        sans: Vec<String> = 2,
        /// The SHA-256 of the DER form, in lower-case hex without separators.
        fingerprint: String = 3,
        /// The chain above this certificate, nearest first. Set on the leaf only.
        issuers: Vec<Certificate> = 4,
        /// The whole certificate. Set in Authenticate only.
        der: Vec<u8> = 5,
    }
}

message! {
    /// Grant is what an authenticator says about a client that it allows. It is
    /// stored with the session, and may take up to 1 MiB encoded.
    Grant {
        /// Who the client is. Empty: its user name, or else its certificate's CN.
        identity: String = 1,
        /// Unspecified: the broker decides by the client ID.
        r#type: ClientType = 2,
        /// Free-form facts for authorizers.
        attributes: BTreeMap<String, String> = 3,
        /// A token's claims, as a JSON object. Empty: none.
        claims: String = 4,
        /// The topics that the client may publish to, its will included. Absent: all.
        publish: Option<TopicRules> = 5,
        /// The filters that the client may subscribe to. Absent: all.
        subscribe: Option<TopicRules> = 6,
        /// How fast the client may publish and be sent to. Absent: the broker's own limits.
        limits: Option<RateLimits> = 7,
        /// When the client is disconnected, unless it re-authenticates. 0: never.
        expires_unix_ms: i64 = 8,
    }
}

message! {
    /// TopicRules are MQTT topic filters, without $share/group/ and without
    /// placeholders. As in MQTT, "#" does not match topics that start with "$". One
    /// invalid filter voids the whole answer.
    TopicRules {
        /// A topic must match one of these, and a subscription must lie wholly within
        /// one. Empty: nothing is allowed.
        allow: Vec<String> = 1,
        /// These win over allow. A subscription that lies wholly within one is
        /// refused; one that only overlaps it is granted, less the matching topics.
        deny: Vec<String> = 2,
    }
}

message! {
    /// RateLimits bound what one client publishes and is sent. 0 leaves the broker's own limit, if any.
    RateLimits {
        /// PUBLISH packets from the client a second.
        messages_per_second: u32 = 1,
        /// Bytes of those packets a second.
        bytes_per_second: u64 = 2,
        /// PUBLISH packets to the client a second.
        messages_out_per_second: u32 = 3,
        /// Bytes of those packets a second.
        bytes_out_per_second: u64 = 4,
    }
}

message! {
    /// InitRequest is the first call to an instance. An error refuses the start.
    InitRequest {
        /// The extension's name in the broker's configuration.
        name: String = 1,
        /// The extension's own configuration as JSON; "{}" if it has none.
        config: String = 2,
        /// The contents of the extension's configured files, by configured path. A file
        /// in a configured folder is under that folder's path, a slash and its own.
        files: BTreeMap<String, Vec<u8>> = 3,
        /// This node's name in its cluster. Empty: it is the only node.
        node: String = 4,
        /// The topic filters that the broker's configuration sends to it.
        deliver_filters: Vec<String> = 5,
        /// The kinds of client event that the broker's configuration sends to it.
        deliver_events: Vec<EventKind> = 6,
        /// The topic filters within which it may publish. Empty: it may not.
        publish_filters: Vec<String> = 7,
    }
}

message! {
    /// InitResponse declares what the extension wants to be called for.
    InitResponse {
        /// The broker calls these and no others.
        hooks: Vec<Hook> = 1,
        /// The extension's own version, for operators.
        version: String = 2,
        /// With INTERCEPT: the topic filters whose messages it gets.
        intercept_filters: Vec<String> = 3,
        /// With DELIVER: the topic filters whose messages it gets, unless the broker's
        /// configuration names others.
        deliver_filters: Vec<String> = 4,
        /// With DELIVER: the kinds of client event that it gets, unless the broker's
        /// configuration names others.
        deliver_events: Vec<EventKind> = 5,
        /// With RUN: run on one node at a time, under a lease, instead of on each.
        run_on_one_node: bool = 6,
        /// With TICK: the time between calls.
        tick_interval_ms: u32 = 7,
        /// With COMMAND: the operations that it offers.
        commands: Vec<CommandInfo> = 8,
    }
}

message! {
    /// CloseRequest is the last call to an instance: finish and release everything.
    CloseRequest {
    }
}

message! {
    /// CloseResponse says that the instance has drained.
    CloseResponse {
    }
}

message! {
    /// AuthenticateRequest is a CONNECT, or a later step of MQTT 5 authentication.
    AuthenticateRequest {
        /// Who is asking. Only cert, ip, port and listener are more than its own claim.
        client: Client = 1,
        /// The password in CONNECT. Empty if there was none. Never log it.
        password: Vec<u8> = 2,
        /// The MQTT 5 Authentication Method. Empty: none. Answer NEXT to a method that
        /// you do not know.
        auth_method: String = 3,
        /// The Authentication Data of this step. Never log it.
        auth_data: Vec<u8> = 4,
        /// The state of the challenge that this step replies to.
        state: Vec<u8> = 5,
        /// How many challenges this exchange has had: 0 in its first call.
        step: u32 = 6,
        /// Whether a connected client started this exchange.
        reauthentication: bool = 7,
        /// The User Properties in CONNECT.
        user_properties: Vec<Pair> = 8,
        /// The Clean Start, or Clean Session, flag.
        clean_start: bool = 9,
    }
    secret password, auth_data
}

message! {
    /// AuthenticateResponse is an authenticator's answer.
    AuthenticateResponse {
        /// Required.
        decision: Decision = 1,
        /// With ALLOW. Absent: the defaults of every field.
        grant: Option<Grant> = 2,
        /// With DENY.
        refusal: Refusal = 3,
        /// With DENY, NEXT or UNAVAILABLE: why, for the broker's log if the client is
        /// refused. The client never sees it.
        reason: String = 4,
        /// With CHALLENGE or ALLOW: Authentication Data for a client that named a
        /// method, up to 65,535 bytes.
        auth_data: Vec<u8> = 5,
        /// With CHALLENGE: up to 65,535 bytes that come back with the client's reply.
        /// They stay in the broker.
        state: Vec<u8> = 6,
    }
}

message! {
    /// AuthorizeRequest asks about something that the client's Grant allows.
    AuthorizeRequest {
        /// Who is asking. It may be offline, when subscriptions are rechecked.
        client: Client = 1,
        /// What it wants to do.
        action: Action = 2,
        /// A topic name with any alias resolved, or a filter without $share/group/.
        topic: String = 3,
        /// The message's QoS, or the subscription's highest.
        qos: u32 = 4,
        /// The message's retain flag.
        retain: bool = 5,
        /// The group of a shared subscription.
        share_group: String = 6,
    }
}

message! {
    /// AuthorizeResponse is an authorizer's answer.
    AuthorizeResponse {
        /// ALLOW, DENY or UNAVAILABLE. All but ALLOW refuse.
        decision: Decision = 1,
        /// Why not, for the broker's log.
        reason: String = 2,
        /// How long this connection may reuse the answer. Absent: until a reload or a
        /// Recheck. 0: not at all.
        cache_ms: Option<u32> = 3,
        /// With an allowed subscription: it receives only topics that these allow.
        /// Absent: all that its filter matches. A shared subscription is refused unless
        /// they allow all of it.
        narrow: Option<TopicRules> = 4,
    }
}

message! {
    /// InterceptRequest holds authorized messages that are not stored yet.
    InterceptRequest {
        /// In each publisher's order.
        messages: Vec<Message> = 1,
    }
}

message! {
    /// InterceptResponse says what becomes of each message.
    InterceptResponse {
        /// One for each message, in order. Any other count rejects them all.
        results: Vec<Interception> = 1,
    }
}

message! {
    /// Interception is the fate of one message.
    Interception {
        /// Required.
        outcome: InterceptionOutcome = 1,
        /// With REPLACE: the whole new message.
        replacement: Option<Message> = 2,
        /// With REJECT: why, for the broker's log.
        reason: String = 3,
    }
}

message! {
    /// Event is something that happened to a client.
    Event {
        /// What happened.
        kind: EventKind = 1,
        /// To whom.
        client: Client = 2,
        /// When.
        time_unix_ms: i64 = 3,
        /// With SUBSCRIBED and UNSUBSCRIBED: the topic filter.
        filter: String = 4,
        /// With DISCONNECTED and REFUSED: why, such as "keep_alive_timeout".
        cause: String = 5,
        /// Opaque, and the same in every attempt to deliver this event.
        id: String = 6,
    }
}

message! {
    /// Delivery is one item for a sink. Exactly one of message and event is set.
    Delivery {
        /// A stored message.
        message: Option<Message> = 1,
        /// A client event.
        event: Option<Event> = 2,
        /// How many earlier attempts are known to have failed.
        retries: u32 = 3,
    }
}

message! {
    /// DeliverRequest is a batch for a sink. Each item comes at least once; an error
    /// means RETRY for all of them.
    DeliverRequest {
        /// In each publisher's order.
        deliveries: Vec<Delivery> = 1,
    }
}

message! {
    /// DeliverResponse says what became of each item.
    DeliverResponse {
        /// One for each delivery, in order. Any other count retries them all.
        receipts: Vec<Receipt> = 1,
    }
}

message! {
    /// Receipt is the fate of one delivery.
    Receipt {
        /// Required.
        outcome: ReceiptOutcome = 1,
        /// With RETRY or REJECT: why, for operators.
        reason: String = 2,
        /// With RETRY: the least time to wait. 0: the broker's own back-off.
        retry_after_ms: u32 = 3,
    }
}

message! {
    /// RunRequest starts a source's loop. The call lasts until the broker cancels it;
    /// one that ends sooner is made again after a back-off.
    RunRequest {
        /// Grows each time the lease changes hands. 0 without run_on_one_node.
        lease_epoch: u64 = 1,
    }
}

message! {
    /// RunResponse says that the loop has stopped.
    RunResponse {
    }
}

message! {
    /// TickRequest asks for periodic work, such as refreshing keys.
    TickRequest {
    }
}

message! {
    /// TickResponse is the extension's health.
    TickResponse {
        /// What is wrong, for operators. Empty: healthy.
        problem: String = 1,
    }
}

message! {
    /// CommandInfo declares an operation for operators.
    CommandInfo {
        /// Unique within the extension.
        name: String = 1,
        /// One line that says what it does.
        summary: String = 2,
        /// Whether it changes nothing, so that a read-only operator may call it.
        read_only: bool = 3,
        /// A JSON Schema for its input. Empty: any JSON.
        input_schema: String = 4,
    }
}

message! {
    /// CommandRequest calls a declared operation.
    CommandRequest {
        /// The name in its CommandInfo.
        name: String = 1,
        /// JSON.
        input: String = 2,
    }
}

message! {
    /// CommandResponse is an operation's result.
    CommandResponse {
        /// JSON.
        output: String = 1,
        /// Why the input was refused, for the operator. Empty: it succeeded.
        problem: String = 2,
    }
}

message! {
    /// LogRequest writes a line to the broker's log, under the extension's name.
    LogRequest {
        /// As in Go's log/slog: -4 debug, 0 info, 4 warning, 8 error.
        level: i32 = 1,
        /// The line's text.
        message: String = 2,
        /// The line's structured fields.
        fields: Vec<Pair> = 3,
    }
}

message! {
    /// LogResponse is empty.
    LogResponse {
    }
}

message! {
    /// MetricRequest records a measurement.
    MetricRequest {
        /// The same in every request with this name.
        kind: MetricRequestKind = 1,
        /// Lower-case letters, digits and underscores. The broker adds a prefix.
        name: String = 2,
        /// The measurement.
        value: f64 = 3,
        /// Few distinct values each: never a client ID or a topic.
        labels: BTreeMap<String, String> = 4,
    }
}

message! {
    /// MetricResponse is empty.
    MetricResponse {
    }
}

message! {
    /// Entry is a key with its value.
    Entry {
        /// Not empty.
        key: String = 1,
        /// Any bytes.
        value: Vec<u8> = 2,
    }
}

message! {
    /// GetRequest reads one key.
    GetRequest {
        /// Where to look.
        space: Space = 1,
        /// What to look for.
        key: String = 2,
    }
}

message! {
    /// GetResponse holds what was found.
    GetResponse {
        /// Absent if the key is not set.
        entry: Option<Entry> = 1,
    }
}

message! {
    /// PutRequest sets one key. The last write wins.
    PutRequest {
        /// Where to write.
        space: Space = 1,
        /// What to write.
        entry: Option<Entry> = 2,
        /// With CACHE: when to forget the entry. 0: only to make room.
        ttl_ms: u64 = 3,
    }
}

message! {
    /// PutResponse says that the write is done, and durable in REPLICATED.
    PutResponse {
    }
}

message! {
    /// DeleteRequest removes one key, which need not be set.
    DeleteRequest {
        /// Where to remove it.
        space: Space = 1,
        /// What to remove.
        key: String = 2,
    }
}

message! {
    /// DeleteResponse says that the key is gone.
    DeleteResponse {
    }
}

message! {
    /// ListRequest reads a page of the REPLICATED space, in key order.
    ListRequest {
        /// Only keys that start with this.
        prefix: String = 1,
        /// Only keys that sort after this, such as the last of the page before.
        after: String = 2,
        /// The most entries to return. 0: the broker's choice.
        limit: u32 = 3,
    }
}

message! {
    /// ListResponse is a page of entries.
    ListResponse {
        /// In key order.
        entries: Vec<Entry> = 1,
        /// Whether another page follows.
        more: bool = 2,
    }
}

message! {
    /// HttpRequest asks a host that the extension's configuration allows. The same
    /// list binds redirects.
    HttpRequest {
        /// Empty: GET.
        method: String = 1,
        /// An absolute http or https URL.
        url: String = 2,
        /// The request's headers.
        headers: Vec<Pair> = 3,
        /// The request's body.
        body: Vec<u8> = 4,
        /// Shortens the configured time-out. 0: leave it.
        timeout_ms: u32 = 5,
        /// Return a redirect as the reply. Following one can turn a POST into a GET
        /// of some other page, whose success means nothing.
        no_redirects: bool = 6,
    }
}

message! {
    /// HttpResponse is the server's reply, whatever its status.
    HttpResponse {
        /// The HTTP status code.
        status: u32 = 1,
        /// The reply's headers.
        headers: Vec<Pair> = 2,
        /// The whole body. One over the configured size is an error.
        body: Vec<u8> = 3,
    }
}

message! {
    /// RecheckRequest drops the cached Authorize answers of matching clients, and
    /// authorizes their live and offline subscriptions again. A client must match
    /// every field that is set, so an empty request matches all.
    RecheckRequest {
        /// One of these client IDs.
        client_ids: Vec<String> = 1,
        /// One of these identities.
        identities: Vec<String> = 2,
        /// All of these attributes.
        attributes: BTreeMap<String, String> = 3,
        /// Only this node's connections and its share of the offline sessions. Set it in
        /// what every node does by itself, such as Tick.
        this_node_only: bool = 4,
    }
}

message! {
    /// RecheckResponse says that the recheck has begun.
    RecheckResponse {
    }
}

message! {
    /// PublishRequest publishes messages, with the extension as their origin.
    PublishRequest {
        /// Delivered in this order.
        messages: Vec<Message> = 1,
        /// Leave out each message that the broker will never take, as one that is too
        /// large or outside the publish filters, instead of failing the call. An error
        /// is then worth a retry.
        skip_invalid: bool = 2,
    }
}

message! {
    /// PublishResponse says that every message is stored, but for those that it
    /// lists. After an error, any of them may have been.
    PublishResponse {
        /// With skip_invalid: the messages that were left out, in order.
        skipped: Vec<Skipped> = 1,
    }
}

message! {
    /// Skipped is a message that the broker will never take.
    Skipped {
        /// Its place in the request, from 0.
        index: u32 = 1,
        /// What is wrong with it, for operators.
        reason: String = 2,
    }
}
