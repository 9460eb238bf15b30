// An authenticator for Weir that admits the users in its configuration.

import {
  AuthenticateRequest,
  AuthenticateResponse,
  Decision,
  Extension,
  Hook,
  InitRequest,
  InitResponse,
  Json,
  register,
  sameSecret,
  toUtf8,
} from "../../../sdk/assemblyscript";

export { handle, weir_abi_1_protobuf } from "../../../sdk/assemblyscript";

class Passwords extends Extension {
  private users: Map<string, Uint8Array> = new Map<string, Uint8Array>();

  init(request: InitRequest): InitResponse {
    const users = Json.parse(request.config, "config").only(["users"]).get("users");
    const names = users.keys();
    if (names.length === 0) users.fail("name at least one, as {NAME: PASSWORD}");
    for (let i = 0; i < names.length; i++) {
      const password = users.get(names[i]);
      if (password.text() === "") password.fail("the password is empty");
      this.users.set(names[i], toUtf8(password.text()));
    }
    return { hooks: [Hook.Authenticate] };
  }

  authenticate(request: AuthenticateRequest): AuthenticateResponse {
    const name = request.client.username;
    if (!this.users.has(name) || request.authMethod !== "") {
      // Not one of ours: a later authenticator in the chain may know it.
      return { decision: Decision.Next };
    }
    if (!sameSecret(this.users.get(name), request.password)) {
      return { decision: Decision.Deny, reason: "wrong password" };
    }
    return { decision: Decision.Allow };
  }
}

register(new Passwords());
