// What the lists and the pages of single items both show.
import { call, type Schemas } from "../../api";
import { words } from "../../lib/format";
import { Badge, Button, confirm, Name, perform, Status, type Tone } from "../../ui";

export type Integration = Schemas["Integration"];

export const parent = { label: "Extensions and integrations", href: "#/extensions" };

const tones: Record<Integration["state"], Tone> = { running: "good", retrying: "bad", paused: "warning", removed: "neutral" };

export function IntegrationState({ integration: { state } }: { integration: Integration }) {
  return <Status tone={tones[state]}>{words(state)}</Status>;
}

export const roleOf = ({ sink, source }: Integration) => (sink && source ? "Sink and source" : source ? "Source" : "Sink");

export function PauseButton({ integration: { name, state, sink, source }, small }: { integration: Integration; small?: boolean }) {
  if (state === "removed") return null;
  const path = { name };
  const resume = () => perform(() => call("POST /integrations/{name}/resume", { path }), "The integration is resumed.");
  const body = (
    <>
      <Name wrap text={name} /> stops on every node until it is resumed, also across restarts. {sink && "Its messages wait in storage. "}
      {source && "It brings none in."}
    </>
  );
  const run = () => call("POST /integrations/{name}/pause", { path });
  const pause = () => confirm({ title: "Pause the integration?", body, action: "Pause", run, done: "The integration is paused." });
  return (
    <Button small={small} icon={state === "paused" ? "play" : "pause"} onClick={state === "paused" ? resume : pause}>
      {state === "paused" ? "Resume" : "Pause"}
    </Button>
  );
}

export function Health({ problem }: { problem?: string }) {
  return problem ? <Status tone="bad">Unhealthy</Status> : <Status tone="good">Healthy</Status>;
}

export function Hooks({ names }: { names: string[] }) {
  return <>{names.map((name) => [<Badge key={name}>{name}</Badge>, " "])}</>;
}
