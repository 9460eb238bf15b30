import { useState } from "preact/hooks";
import { call, listenerUrl, useQuery } from "../../api";
import { clock } from "../../lib/format";
import { Admin, Button, Card, Command, Name, PayloadPreview, perform, Status } from "../../ui";
import { useTrace } from "../trace/follow";

const mostShown = 4;

const sendTest = () =>
  perform(() => call("POST /publish", { body: { topic: "hello/weir", payload: "it works" } }), "Published to hello/weir.");

/** Takes a newcomer to a first message, and shows it. */
export function Welcome({ onClose }: { onClose: () => void }) {
  const listeners = useQuery("GET /listeners").data?.items ?? [];
  const listener = listeners.find(({ type }) => type === "tcp") ?? listeners[0];
  const url = listener && listenerUrl(listener);
  const where = !url || url === "mqtt://127.0.0.1:1883" ? "" : ` --url ${url.includes("[") ? `"${url}"` : url}`;
  const [watching, setWatching] = useState(true);
  const trace = useTrace({ filter: "#" }, watching);
  const messages = trace.lines.filter((line) => line.name === "routed").slice(0, mostShown);
  // A trace of everything should not outlast its purpose.
  if (watching && messages.length === mostShown) setWatching(false);

  return (
    <Card
      title="Send your first message"
      about={url && ["Any MQTT client can connect to ", <code>{url}</code>, "."]}
      actions={<Button kind="quiet" small icon="close" label="Close this guide" onClick={onClose} />}
    >
      <div class="columns welcome">
        <div>
          <h3>In one terminal, subscribe</h3>
          <Command text={`weir sub${where} "hello/#"`} />
          <h3>In another, publish</h3>
          <Command text={`weir pub${where} hello/weir "it works"`} />
          <p class="field-hint">
            After <code>make run</code>, the program is <code>bin/weir</code>. Where a password is needed, add{" "}
            <code>-u NAME --password-file FILE</code>.
          </p>
          <h3>Or stay in the browser</h3>
          <div class="row">
            <Admin>
              <Button kind="primary" icon="send" disabled={trace.state === "starting"} onClick={sendTest}>
                Publish a test message
              </Button>
            </Admin>
            <Button icon="client" href="#/client">
              Open the MQTT client
            </Button>
          </div>
        </div>
        <div class="arrivals" role="log" aria-label="Messages">
          {messages.length > 0 ? (
            <Status tone="good">It works: Weir has received {messages.length === 1 ? "this" : "these"}</Status>
          ) : (
            <p class="muted">{trace.error?.message ?? (trace.state === "running" && "Waiting for a message. It will appear here.")}</p>
          )}
          {messages.map((message) => (
            <div key={message.serial} class="arrival">
              <Name text={message.topic ?? ""} />
              <time class="faint">{clock(message.time)}</time>
              <PayloadPreview message={message} />
            </div>
          ))}
        </div>
      </div>
    </Card>
  );
}
