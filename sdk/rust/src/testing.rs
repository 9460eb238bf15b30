//! A fake broker for unit tests. Each thread, and so each test, has its own.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::contract::*;
use crate::wire::Fields;
use crate::{Extension, Result};

/// Answers an extension's HTTP requests.
pub type Server = Box<dyn FnMut(HttpRequest) -> Result<HttpResponse>>;

/// What the services of [`host`](crate::host) read and record. Reach it with [`with_host`].
#[derive(Default)]
pub struct FakeHost {
    /// The clock, which stands still unless the test sets it.
    pub now_unix_ms: i64,
    /// Without one, every HTTP request fails.
    pub http: Option<Server>,
    /// The replicated key-value space.
    pub replicated: BTreeMap<String, Vec<u8>>,
    /// The cache: each value, and when it expires, if it does.
    pub cache: BTreeMap<String, (Vec<u8>, Option<i64>)>,
    /// The lines logged.
    pub log: Vec<LogRequest>,
    /// The measurements recorded.
    pub metrics: Vec<MetricRequest>,
    /// The messages published.
    pub published: Vec<Message>,
    /// The rechecks asked for.
    pub rechecks: Vec<RecheckRequest>,
}

thread_local!(static HOST: RefCell<FakeHost> = RefCell::default());

/// Reads or changes this test's fake broker.
pub fn with_host<T>(look: impl FnOnce(&mut FakeHost) -> T) -> T {
    HOST.with_borrow_mut(look)
}

/// Starts an extension with a configuration in JSON.
pub fn init<E: Extension>(config: &str) -> Result<E> {
    let request = InitRequest { name: "test".into(), config: config.into(), ..Default::default() };
    Ok(E::init(request)?.0)
}

/// Has `server` answer the extension's HTTP requests.
pub fn mock_http(server: impl FnMut(HttpRequest) -> Result<HttpResponse> + 'static) {
    with_host(|host| host.http = Some(Box::new(server)));
}

/// Makes the request of a client whose ID is its user name.
pub fn login(username: &str, password: &str) -> AuthenticateRequest {
    let client = Client { id: username.into(), username: username.into(), ..Default::default() };
    AuthenticateRequest { client, password: password.into(), ..Default::default() }
}

pub(crate) fn now_unix_ms() -> i64 {
    with_host(|host| host.now_unix_ms)
}

/// The standard library seeds each of these hashers from the system.
pub(crate) fn random(into: &mut [u8]) {
    use std::hash::{BuildHasher, RandomState};
    into.fill_with(|| RandomState::new().hash_one(()) as u8);
}

pub(crate) fn call(call: Call, request: &[u8]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    with_host(|host| host.answer(call, request, &mut out))?;
    Ok(out)
}

const NO_SPACE: &str = "name a space: Replicated or Cache";

impl FakeHost {
    fn answer(&mut self, call: Call, data: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match call {
            Call::Log => self.log.push(Fields::decode(data)?),
            Call::Metric => self.metrics.push(Fields::decode(data)?),
            Call::Recheck => self.rechecks.push(Fields::decode(data)?),
            Call::Publish => self.published.extend(PublishRequest::decode(data)?.messages),
            Call::Get => self.get(Fields::decode(data)?)?.encode(out),
            Call::Put => self.put(Fields::decode(data)?)?,
            Call::Delete => self.delete(Fields::decode(data)?)?,
            Call::List => self.list(Fields::decode(data)?).encode(out),
            Call::Http => {
                let server = self.http.as_mut().ok_or("no HTTP in this test; call testing::mock_http")?;
                server(Fields::decode(data)?)?.encode(out);
            }
            _ => return Err(format!("{call:?} is not a service of the fake host").into()),
        }
        Ok(())
    }

    fn get(&self, GetRequest { space, key }: GetRequest) -> Result<GetResponse> {
        let value = match space {
            Space::Replicated => self.replicated.get(&key),
            Space::Cache => self
                .cache
                .get(&key)
                .filter(|(_, expiry)| expiry.is_none_or(|expiry| self.now_unix_ms < expiry))
                .map(|(value, _)| value),
            Space::Unspecified => return Err(NO_SPACE.into()),
        };
        Ok(GetResponse { entry: value.cloned().map(|value| Entry { key, value }) })
    }

    fn put(&mut self, request: PutRequest) -> Result<()> {
        let Entry { key, value } = request.entry.filter(|entry| !entry.key.is_empty()).ok_or("the key is empty")?;
        let expiry = (request.ttl_ms > 0).then(|| self.now_unix_ms.saturating_add_unsigned(request.ttl_ms));
        match request.space {
            Space::Replicated => drop(self.replicated.insert(key, value)),
            Space::Cache => drop(self.cache.insert(key, (value, expiry))),
            Space::Unspecified => return Err(NO_SPACE.into()),
        }
        Ok(())
    }

    fn delete(&mut self, request: DeleteRequest) -> Result<()> {
        match request.space {
            Space::Replicated => drop(self.replicated.remove(&request.key)),
            Space::Cache => drop(self.cache.remove(&request.key)),
            Space::Unspecified => return Err(NO_SPACE.into()),
        }
        Ok(())
    }

    fn list(&self, request: ListRequest) -> ListResponse {
        let limit = if request.limit == 0 { usize::MAX } else { request.limit as usize };
        let mut found = self
            .replicated
            .iter()
            .filter(|(key, _)| key.starts_with(&request.prefix) && **key > request.after)
            .map(|(key, value)| Entry { key: key.clone(), value: value.clone() });
        ListResponse { entries: found.by_ref().take(limit).collect(), more: found.next().is_some() }
    }
}
