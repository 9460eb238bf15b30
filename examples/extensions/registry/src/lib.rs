//! An authenticator that asks a device registry over HTTP.
//!
//! It posts `{"client_id", "username", "password"}` to the configured `url`. The
//! registry answers 2xx to admit the device, 401 or 403 to refuse it, and 404 if it
//! has never heard of it. A 2xx with a body narrows what the device may do:
//! `{"publish": [FILTER], "subscribe": [FILTER]}`.

use serde::Deserialize;
use serde_json::json;
use weir_sdk::{AuthenticateRequest, AuthenticateResponse, Extension, Grant, Hook, HttpRequest};
use weir_sdk::{InitRequest, InitResponse, Pair, Result, TopicRules, host};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Registry {
    url: String,
}

#[derive(Deserialize)]
struct Device {
    publish: Option<Vec<String>>,
    subscribe: Option<Vec<String>>,
}

impl Extension for Registry {
    fn init(request: InitRequest) -> Result<(Self, InitResponse)> {
        let registry: Registry = request.decode_config()?;
        if !registry.url.starts_with("http://") && !registry.url.starts_with("https://") {
            return Err("config.url: must start with http:// or https://".into());
        }
        Ok((registry, InitResponse::hooks([Hook::Authenticate])))
    }

    fn authenticate(&mut self, request: AuthenticateRequest) -> Result<AuthenticateResponse> {
        let client = request.client;
        if client.username.is_empty() || !request.auth_method.is_empty() {
            return Ok(AuthenticateResponse::next());
        }
        let Ok(password) = String::from_utf8(request.password) else {
            return Ok(AuthenticateResponse::deny("the password is not text"));
        };
        let body = json!({"client_id": client.id, "username": client.username, "password": password});
        let reply = host::http(&HttpRequest {
            method: "POST".into(),
            url: self.url.clone(),
            headers: vec![Pair::new("Content-Type", "application/json")],
            body: body.to_string().into(),
            // A redirect would take the password along, or end at a page that says 200.
            no_redirects: true,
            ..Default::default()
        })?;
        Ok(match reply.status {
            200..300 if reply.body.is_empty() => AuthenticateResponse::allow(),
            200..300 => AuthenticateResponse::grant(grant(&reply.body)?),
            401 | 403 => AuthenticateResponse::deny("the registry refused it"),
            404 => AuthenticateResponse::next(),
            status => AuthenticateResponse::unavailable(format!("the registry answered {status}")),
        })
    }
}

fn grant(body: &[u8]) -> Result<Grant> {
    let device: Device = serde_json::from_slice(body)
        .map_err(|_| "the registry's answer is not a JSON object with lists of topic filters")?;
    Ok(Grant {
        publish: device.publish.map(TopicRules::only),
        subscribe: device.subscribe.map(TopicRules::only),
        ..Default::default()
    })
}

weir_sdk::export!(Registry);

#[cfg(test)]
mod tests {
    use weir_sdk::{Decision, HttpResponse, testing};

    use super::*;

    fn answer(status: u32, body: &'static str) -> Result<AuthenticateResponse> {
        testing::mock_http(move |_| Ok(HttpResponse { status, body: body.into(), ..Default::default() }));
        let mut registry: Registry = testing::init(r#"{"url": "https://registry.example.com"}"#)?;
        registry.authenticate(testing::login("pump", "secret"))
    }

    #[test]
    fn the_status_decides() -> Result<()> {
        use Decision::*;
        for (status, want) in [(204, Allow), (403, Deny), (404, Next), (500, Unavailable)] {
            assert_eq!(answer(status, "")?.decision, want, "{status}");
        }
        Ok(())
    }

    #[test]
    fn the_body_narrows_the_grant() -> Result<()> {
        let grant = answer(200, r#"{"publish": ["a/#"]}"#)?.grant.unwrap();
        assert_eq!(grant.publish, Some(TopicRules::only(["a/#"])));
        assert!(answer(200, "<html>Sign in to the network</html>").is_err());
        Ok(())
    }
}
