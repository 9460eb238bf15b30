import { useState } from "preact/hooks";
import { clock } from "../../lib/format";
import { useStore } from "../../lib/store";
import { bindFields, Button, Card, CheckField, confirm, Disclosure, Form, Name, SelectField, TextField, type Choices } from "../../ui";
import { whenConnected } from "./connection";
import { draft, outgoingOf, propertiesOf, type Draft } from "./model/draft";
import type { Profile } from "./model/profiles";
import { session, type Outgoing } from "./model/session";
import { qosChoices } from "./settings";

const formats: Choices<Draft["format"]> = [
  ["text", "Text"],
  ["json", "JSON"],
  ["hex", "Hex"],
  ["base64", "Base64"],
];

export function Publish({ profile }: { profile: Profile }) {
  const typed = useStore(draft);
  const field = bindFields(typed, (change) => draft.set({ ...draft.value, ...change }));
  const [outcome, setOutcome] = useState("");
  const send = async (outgoing: Outgoing) => {
    await session.publish(outgoing);
    setOutcome(`${outgoing.qos === 0 ? "Sent" : "Acknowledged"} at ${clock(Date.now())}`);
  };
  const submit = async () => {
    setOutcome("");
    const outgoing = outgoingOf(draft.value, profile.version);
    const deletes = outgoing.retain && outgoing.payload.length === 0;
    await whenConnected(async () => (deletes ? askToDelete(outgoing.topic, () => send(outgoing)) : send(outgoing)));
  };
  const buttons = (busy: boolean) => (
    <>
      <span class="client-outcome muted" role="status">
        {outcome}
      </span>
      <Button submit kind="primary" icon="send" busy={busy}>
        Publish
      </Button>
    </>
  );
  const properties = Object.keys(propertiesOf(typed)).length;
  return (
    <Card title="Publish" class="client-publish">
      <div onKeyDown={submitOnControlEnter}>
        <Form onSubmit={submit} buttons={buttons}>
          <TextField label="Topic" mono {...field("topic")} />
          <TextField label="Payload" mono rows={4} {...field("payload")} />
          <div class="row">
            <SelectField bare label="Format" choices={formats} {...field("format")} />
            <SelectField bare label="QoS" choices={qosChoices} {...field("qos")} />
            <CheckField label="Retain" {...field("retain")} />
          </div>
          {profile.version === 5 && (
            <Disclosure title={properties > 0 ? `Properties (${properties})` : "Properties"}>
              <TextField label="Content type" mono placeholder="application/json" {...field("contentType")} />
              <TextField label="Response topic" mono {...field("responseTopic")} />
              <TextField label="Correlation data" mono {...field("correlationData")} />
              <TextField label="Expiry, in seconds" {...field("expiry")} />
              <CheckField label="Mark it as UTF-8" {...field("utf8")} />
              <UserProperties {...field("userProperties")} />
            </Disclosure>
          )}
        </Form>
      </div>
    </Card>
  );
}

function submitOnControlEnter(event: KeyboardEvent) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  (event.target as Element).closest("form")?.requestSubmit();
}

function askToDelete(topic: string, run: () => Promise<void>) {
  const body = (
    <>
      An empty message that is retained deletes the one that <Name wrap text={topic} /> has.
    </>
  );
  confirm({ title: "Delete the retained message?", body, action: "Publish", run });
}

function UserProperties({
  value: pairs,
  onChange,
}: {
  value: Draft["userProperties"];
  onChange: (pairs: Draft["userProperties"]) => void;
}) {
  return (
    <>
      {pairs.map(([name, value], i) => (
        <div class="client-line pair" key={i}>
          <TextField
            bare
            label={`Name ${i + 1}`}
            placeholder="Name"
            mono
            value={name}
            onChange={(text) => onChange(pairs.with(i, [text, value]))}
          />
          <TextField
            bare
            label={`Value ${i + 1}`}
            placeholder="Value"
            mono
            value={value}
            onChange={(text) => onChange(pairs.with(i, [name, text]))}
          />
          <Button kind="quiet" icon="close" label={`Remove user property ${i + 1}`} onClick={() => onChange(pairs.toSpliced(i, 1))} />
        </div>
      ))}
      <div>
        <Button small icon="plus" onClick={() => onChange([...pairs, ["", ""]])}>
          Add a user property
        </Button>
      </div>
    </>
  );
}
