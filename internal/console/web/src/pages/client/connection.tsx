// The state of the connection, and the buttons that change it.
import { clock } from "../../lib/format";
import { href } from "../../lib/router";
import { useStore } from "../../lib/store";
import { Button, ClientLink, Notice, SelectField, Status, type Tone } from "../../ui";
import { newProfile, profiles, type Profile } from "./model/profiles";
import { session, type State } from "./model/session";
import { askPassword, openSettings, versions } from "./settings";

export interface ConnectionProps {
  state: State;
  profile: Profile;
}

const statuses: Record<State["is"], [Tone, string]> = {
  idle: ["neutral", "Not connected"],
  connecting: ["warning", "Connecting"],
  connected: ["good", "Connected"],
  reconnecting: ["warning", "Reconnecting"],
  failed: ["bad", "Not connected"],
};

/** Connects if need be, and then does what it is given. A password that was not kept is asked for first. */
export async function whenConnected(action?: () => Promise<unknown>) {
  const { hasPassword, password } = session.profile.value;
  if (hasPassword && !password && !(await askPassword())) return;
  if ((await session.connect()) || session.state.value.is === "reconnecting") await action?.();
}

export function ConnectionStatus({ state }: { state: State }) {
  const [tone, word] = statuses[state.is];
  return (
    <span role="status" aria-label="Connection">
      <Status tone={tone}>{word}</Status>
    </span>
  );
}

export function ConnectionSummary({ state, profile }: ConnectionProps) {
  const version = versions.find(([number]) => number === profile.version)?.[1];
  const user = profile.username && ` · user ${profile.username}`;
  const password = profile.hasPassword && (profile.keepPassword ? " · password kept in this browser" : " · password not kept");
  return (
    <p class="client-summary muted">
      {state.is === "connected" ? state.url : profile.url || "This broker, over WebSocket"} · {version}
      {state.is === "connected" && <> · {profile.url ? state.clientId : <ClientLink id={state.clientId} />}</>}
      {state.is === "connected" && state.resumed && " · session resumed"}
      {user}
      {password}
    </p>
  );
}

export function ConnectionControls({ state, profile }: ConnectionProps) {
  const all = [profile, ...useStore(profiles).filter(({ id }) => id !== profile.id)].sort((a, b) => a.name.localeCompare(b.name));
  const running = state.is !== "idle" && state.is !== "failed";
  return (
    <>
      <div class="client-profiles">
        <SelectField
          bare
          label="Saved connection"
          choices={all.map(({ id, name }) => [id, name])}
          value={profile.id}
          onChange={(chosen) => session.use(all.find(({ id }) => id === chosen)!)}
        />
      </div>
      <Button icon="edit" label="Edit the connection" onClick={() => openSettings(profile)} />
      <Button icon="plus" label="New connection" onClick={() => openSettings(newProfile(""))} />
      {state.is === "connected" && profile.willTopic && (
        <Button onClick={() => session.disconnect({ abruptly: true })}>Drop and send the will</Button>
      )}
      <Button
        kind={running ? undefined : "primary"}
        icon="disconnect"
        onClick={running ? () => session.disconnect() : () => whenConnected()}
      >
        {running ? "Disconnect" : "Connect"}
      </Button>
    </>
  );
}

export function ConnectionNotice({ state, profile }: ConnectionProps) {
  if (state.is === "reconnecting") {
    return (
      <Notice tone="warning" title="The MQTT connection is lost.">
        {state.why} Trying again…
      </Notice>
    );
  }
  if (state.is === "connected" && state.lostAt) {
    const dismiss = (
      <Button kind="quiet" small icon="close" label="Dismiss" onClick={() => session.state.set({ ...state, lostAt: undefined })} />
    );
    return (
      <Notice title="Connected again." action={dismiss}>
        There was no connection from {clock(state.lostAt)} to {clock(state.since)}.{" "}
        {state.resumed
          ? "The broker kept the session, with its QoS 1 and 2 messages."
          : "What was published in that time is not in the list."}
      </Notice>
    );
  }
  if (state.is !== "failed") return null;
  const edit = (
    <Button small onClick={() => openSettings(profile)}>
      {state.aboutAccess ? "Enter credentials" : "Settings"}
    </Button>
  );
  return (
    <Notice tone="bad" title={state.title} action={edit}>
      {state.why} {state.aboutAccess && !profile.url && <a href={href(["security", "unauthorized"])}>See why it was refused.</a>}
    </Notice>
  );
}
