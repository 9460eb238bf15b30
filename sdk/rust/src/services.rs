// Code generated from sdk.proto by `go generate ./sdk`. DO NOT EDIT.

use crate::contract::*;
use crate::{Result, host::ask};

/// LogRequest writes a line to the broker's log, under the extension's name.
pub fn log(request: &LogRequest) -> Result<LogResponse> {
    ask(Call::Log, request)
}

/// MetricRequest records a measurement.
pub fn metric(request: &MetricRequest) -> Result<MetricResponse> {
    ask(Call::Metric, request)
}

/// GetRequest reads one key.
pub fn get(request: &GetRequest) -> Result<GetResponse> {
    ask(Call::Get, request)
}

/// PutRequest sets one key. The last write wins.
pub fn put(request: &PutRequest) -> Result<PutResponse> {
    ask(Call::Put, request)
}

/// DeleteRequest removes one key, which need not be set.
pub fn delete(request: &DeleteRequest) -> Result<DeleteResponse> {
    ask(Call::Delete, request)
}

/// ListRequest reads a page of the REPLICATED space, in key order.
pub fn list(request: &ListRequest) -> Result<ListResponse> {
    ask(Call::List, request)
}

/// HttpRequest asks a host that the extension's configuration allows. The same
/// list binds redirects.
pub fn http(request: &HttpRequest) -> Result<HttpResponse> {
    ask(Call::Http, request)
}

/// RecheckRequest drops the cached Authorize answers of matching clients, and
/// authorizes their live and offline subscriptions again. A client must match
/// every field that is set, so an empty request matches all.
pub fn recheck(request: &RecheckRequest) -> Result<RecheckResponse> {
    ask(Call::Recheck, request)
}

/// PublishRequest publishes messages, with the extension as their origin.
pub fn publish(request: &PublishRequest) -> Result<PublishResponse> {
    ask(Call::Publish, request)
}
