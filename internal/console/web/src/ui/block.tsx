import { useState } from "preact/hooks";
import { call } from "../api";
import { plural, visible } from "../lib/format";
import { FormDialog, openDialog } from "./dialog";
import { SelectField, TextField, type Choices } from "./fields";

/** What is known of a client. The address may have a port. */
interface Suspect {
  client_id?: string;
  username?: string;
  address?: string;
}

type Kind = keyof Suspect;

const kinds: Choices<Kind> = [
  ["client_id", "Client ID"],
  ["username", "User name"],
  ["address", "Address"],
];

export const blockSpans: Choices<string> = [
  ["10m", "10 minutes"],
  ["1h", "1 hour"],
  ["1d", "1 day"],
  ["7d", "7 days"],
  ["", "Until it is lifted"],
];

export function openBlockDialog(suspect: Suspect) {
  const address = suspect.address?.replace(/^(?:\[(.*)\]|([\d.]+)):\d+$/, "$1$2");
  openDialog((close) => <BlockDialog suspect={{ ...suspect, address }} onClose={close} />);
}

function BlockDialog({ suspect, onClose }: { suspect: Suspect; onClose: () => void }) {
  const choices = kinds
    .filter(([kind]) => suspect[kind])
    .map(([kind, label]) => [kind, `${label}: ${visible(suspect[kind]!, 60)}`] as const);
  const [kind, setKind] = useState(choices[0]?.[0] ?? "client_id");
  const [span, setSpan] = useState("1h");
  const [reason, setReason] = useState("");
  const block = async () => {
    const made = await call("POST /blocked", { body: { kind, value: suspect[kind] ?? "", for: span || undefined, reason } });
    return `Blocked. ${plural(made.disconnected, "connection was", "connections were")} closed.`;
  };
  return (
    <FormDialog title="Block this client?" action="Block" danger onSubmit={block} onClose={onClose}>
      <p class="dialog-text">Every client that matches is disconnected, and refused on every node. Its session and backlog stay.</p>
      <SelectField label="Block by" choices={choices} value={kind} onChange={setKind} />
      <SelectField label="For" name="for" choices={blockSpans} value={span} onChange={setSpan} />
      <TextField label="Reason" name="reason" hint="For other operators. The client is not told." value={reason} onChange={setReason} />
    </FormDialog>
  );
}
