//! An authenticator for Weir that admits the users in its configuration.

use std::collections::BTreeMap;

use serde::Deserialize;
use weir_sdk::{AuthenticateRequest, AuthenticateResponse, Extension, Hook};
use weir_sdk::{InitRequest, InitResponse, Result, same_secret};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Passwords {
    users: BTreeMap<String, String>,
}

impl Extension for Passwords {
    fn init(request: InitRequest) -> Result<(Self, InitResponse)> {
        let passwords: Passwords = request.decode_config()?;
        if passwords.users.is_empty() {
            return Err("config.users: name at least one, as {NAME: PASSWORD}".into());
        }
        if let Some((name, _)) = passwords.users.iter().find(|(_, password)| password.is_empty()) {
            return Err(format!("config.users.{name}: the password is empty").into());
        }
        Ok((passwords, InitResponse::hooks([Hook::Authenticate])))
    }

    fn authenticate(&mut self, request: AuthenticateRequest) -> Result<AuthenticateResponse> {
        let known = self.users.get(&request.client.username);
        let Some(password) = known.filter(|_| request.auth_method.is_empty()) else {
            // Not one of ours: a later authenticator in the chain may know it.
            return Ok(AuthenticateResponse::next());
        };
        if !same_secret(password, &request.password) {
            return Ok(AuthenticateResponse::deny("wrong password"));
        }
        Ok(AuthenticateResponse::allow())
    }
}

weir_sdk::export!(Passwords);

#[cfg(test)]
mod tests {
    use weir_sdk::{Decision, testing};

    use super::*;

    #[test]
    fn decides_by_the_password() -> Result<()> {
        let mut passwords: Passwords = testing::init(r#"{"users": {"pump": "secret"}}"#)?;
        for (user, password, want) in [
            ("pump", "secret", Decision::Allow),
            ("pump", "guess", Decision::Deny),
            ("valve", "secret", Decision::Next),
        ] {
            let response = passwords.authenticate(testing::login(user, password))?;
            assert_eq!(response.decision, want, "{user} with {password}");
        }
        Ok(())
    }
}
