import "./trace.css";
import { useEffect, useMemo, useState } from "preact/hooks";
import { bytes, clock, count, dateTime, visible, words } from "../../lib/format";
import {
  Badge,
  Button,
  Card,
  ClientLink,
  Dialog,
  download,
  Empty,
  Facts,
  Icon,
  MessagePayload,
  Name,
  Notice,
  openDialog,
  PayloadPreview,
  Status,
  Toolbar,
} from "../../ui";
import { mostLines, useTrace, type Line } from "./follow";

const states = { starting: ["warning", "Starting"], running: ["good", "Live"], stopped: ["neutral", "Stopped"] } as const;

export function TraceView({ clientId, filter }: { clientId?: string; filter?: string }) {
  const [on, setOn] = useState(true);
  const { lines, state, error, clear } = useTrace({ client_id: clientId, filter }, on);
  const [refusal, setRefusal] = useState<string>();
  useEffect(() => {
    if (state !== "stopped" || !on) return;
    setRefusal(error?.message);
    setOn(false);
  }, [state]);
  const toggle = () => {
    setRefusal(undefined);
    setOn(!on);
  };
  const save = () =>
    download(
      "trace.jsonl",
      lines
        .toReversed()
        .map((line) => `${JSON.stringify({ ...line, serial: undefined })}\n`)
        .join(""),
    );
  const [tone, label] = states[state];
  return (
    <Card flush>
      <Toolbar>
        <Status tone={tone}>{label}</Status>
        <span class="trace-key">
          <span class="trace-in">
            <Icon name="out" />
          </span>
          From the client
          <span class="trace-out">
            <Icon name="in" />
          </span>
          To the client
        </span>
        <span class="spacer" />
        {lines.length === mostLines && <span class="faint">The latest {mostLines} lines</span>}
        <Button small icon={on ? "stop" : "play"} onClick={toggle}>
          {on ? "Stop" : "Start"}
        </Button>
        <Button small disabled={lines.length === 0} onClick={clear}>
          Clear
        </Button>
        <Button small icon="download" label="Download the trace" disabled={lines.length === 0} onClick={save} />
      </Toolbar>
      {refusal && <Notice tone="bad">{refusal}</Notice>}
      {lines.length > 0 ? (
        <ol class="trace" aria-label="Trace, newest first">
          {lines.map((line) => (
            <TraceLine key={line.serial} line={line} withClient={!clientId} />
          ))}
        </ol>
      ) : (
        <Empty icon="overview" title={on ? "Nothing has happened yet" : "The trace is stopped"}>
          Packets and the broker's decisions appear here as they happen, newest first.
        </Empty>
      )}
    </Card>
  );
}

const alarming = new Set(["refused", "denied", "dropped", "skipped", "missing"]);

function TraceLine({ line, withClient }: { line: Line; withClient: boolean }) {
  // A line never changes, and hundreds of them are drawn several times a second.
  return useMemo(() => {
    const isPacket = line.kind === "in" || line.kind === "out";
    const remarks = [
      line.qos !== undefined && isPacket && `QoS ${line.qos}`,
      line.packet_id && `#${line.packet_id}`,
      line.count && `${count(line.count)} lines`,
      line.cause && words(line.cause),
      line.detail,
    ];
    return (
      <li>
        <button onClick={() => openDialog((close) => <LineDialog line={line} onClose={close} />)}>
          <time class="mono faint">{clock(line.time, { milliseconds: true })}</time>
          <span class={`trace-name trace-${line.kind}`} title={directions[line.kind]}>
            {isPacket ? (
              [<Icon name={line.kind === "in" ? "out" : "in"} />, line.name]
            ) : (
              <Badge tone={alarming.has(line.name) ? "bad" : "neutral"}>{words(line.name)}</Badge>
            )}
          </span>
          <span class="trace-text">
            {withClient && line.client_id && <strong class="mono">{visible(line.client_id)}</strong>}
            {line.topic && <span class="mono">{visible(line.topic)}</span>}
            <span class="muted">{visible(remarks.filter(Boolean).join(" · "))}</span>
            {isPacket && <PayloadPreview message={line} />}
          </span>
        </button>
      </li>
    );
  }, [line]);
}

const directions = { in: "From the client", out: "To the client", decision: "A decision of the broker", note: "A note about the trace" };

function LineDialog({ line, onClose }: { line: Line; onClose: () => void }) {
  return (
    <Dialog wide title={words(line.name)} onClose={onClose}>
      <Facts
        facts={[
          ["Kind", directions[line.kind]],
          ["Time", dateTime(line.time)],
          ["Node", line.node],
          ["Client", line.client_id && <ClientLink id={line.client_id} />],
          ["Topic", line.topic && <Name wrap text={line.topic} />],
          ["QoS", line.qos],
          ["Packet ID", line.packet_id],
          ["Flags", [line.retain && "Retain", line.dup && "Duplicate"].filter(Boolean).join(", ")],
          ["Size", line.size !== undefined && bytes(line.size)],
          ["Cause", line.cause && words(line.cause)],
          ["Detail", line.detail && visible(line.detail, 2000)],
        ]}
      />
      {line.size !== undefined && <MessagePayload message={line} />}
    </Dialog>
  );
}
