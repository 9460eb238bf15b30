import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { ApiError, asApiError, call } from "../api";
import { login, loginEnded } from "../api/state";
import { navigate, useRoute } from "../lib/router";
import { useStore } from "../lib/store";
import { Button, Command, Form, Notice, TextField } from "../ui";
import { Logo } from "../ui/icon";

async function logIn(secret: string) {
  // Anything else cannot be sent in a header.
  if (!/^[ -~]+$/.test(secret)) throw new ApiError(401, "That is not a token.");
  login.set(await call("POST /login", {}, { secret }));
  loginEnded.set("");
}

export async function logOut() {
  await call("DELETE /login", {}, { signal: AbortSignal.timeout(5000) }).catch(() => undefined); // then it expires by itself
  login.set(null);
  location.reload(); // to forget all that the pages hold
}

/** Takes a one-time link's code out of the address bar and logs in with it. It returns true until that is done. */
export function useLoginLink(): boolean {
  const { path } = useRoute();
  const code = path[0] === "login" ? (path[1] ?? "") : undefined;
  const [redeeming, setRedeeming] = useState(false);
  useLayoutEffect(() => {
    if (code === undefined) return;
    setRedeeming(true);
    navigate("#/", { replace: true });
    void logIn(code)
      .catch((thrown: unknown) => {
        const { status, message } = asApiError(thrown);
        if (!login.value)
          loginEnded.set(status === 401 ? "That link has been used, or has expired. Get a new one, or use a token." : message);
      })
      .then(() => setRedeeming(false));
  }, [code]);
  return redeeming || code !== undefined;
}

export function Login() {
  const [token, setToken] = useState("");
  const ended = useStore(loginEnded);
  useEffect(() => {
    document.title = "Log in · Weir";
    document.querySelector("input")?.focus();
  }, []);
  const exposed = !isSecureContext;
  return (
    <main class="login">
      <div class="login-box">
        <Logo />
        <h1>Log in to Weir</h1>
        {ended && <Notice tone="warning">{ended}</Notice>}
        <Form
          onSubmit={() => logIn(token.trim())}
          buttons={(busy) => (
            <Button submit kind="primary" busy={busy}>
              Log in
            </Button>
          )}
        >
          <TextField
            label="Token"
            type="password"
            autocomplete="current-password"
            mono
            required
            value={token}
            onChange={setToken}
            hint={exposed && "This page is not served over TLS, so the token crosses the network in the clear."}
          />
        </Form>
      </div>
      <div class="login-help">
        <p>No token at hand? Open the link that the broker printed as it started, or get a new one:</p>
        <Command text="weir ctl console link" />
        <p>
          The first token is in the broker's data folder, in the file <code>admin-token</code>.
        </p>
      </div>
    </main>
  );
}
