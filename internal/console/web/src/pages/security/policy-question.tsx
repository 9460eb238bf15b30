import { useLayoutEffect, useState } from "preact/hooks";
import { asApiError, call, refresh, type Schemas } from "../../api";
import { href, isAt, navigate, route, type Params } from "../../lib/router";
import { Button, CheckField, Disclosure, Form, jsonObject, Segmented, SelectField, TextField, useFields, type Choices } from "../../ui";

const blank = {
  action: "publish",
  topic: "",
  qos: "0",
  retain: "",
  client_id: "",
  username: "",
  identity: "",
  type: "device",
  ip: "",
  listener: "",
  cert: "",
  claims: "",
  attributes: "",
};

/** The question as its form and its URL have it. */
export type Typed = typeof blank;

const actions: Choices<string> = [
  ["publish", "Publish"],
  ["subscribe", "Subscribe"],
];
const levels: Choices<string> = ["0", "1", "2"].map((qos) => [qos, `QoS ${qos}`]);
const types: Choices<string> = [
  ["device", "Device"],
  ["application", "Application"],
];

export function typedOf(params: Params): Typed {
  return Object.fromEntries(Object.entries(blank).map(([name, value]) => [name, params[name] ?? value])) as Typed;
}

/** It throws what is not JSON, and leaves the rest for the API to check. */
export function questionOf({ qos, retain, cert, claims, attributes, ...texts }: Typed) {
  return {
    ...texts,
    qos: Number(qos),
    retain: texts.action === "publish" && retain !== "",
    cert: jsonObject("cert", cert),
    claims: jsonObject("claims", claims),
    attributes: jsonObject("attributes", attributes),
  } as Schemas["PolicyQuestion"];
}

function factsOf({
  username = "",
  identity = "",
  type,
  address = "",
  listener = "",
  certificate,
  grant,
}: Schemas["SessionDetail"]): Partial<Typed> {
  const json = (value: unknown) => (value ? JSON.stringify(value) : "");
  const { common_name: cn, fingerprint, names: sans, issuers } = certificate ?? {};
  const cert = certificate && { cn, fingerprint, sans, issuers: issuers?.map((name) => ({ cn: name })) };
  const ip = address.replace(/:\d+$/, "").replace(/^\[|\]$/g, "");
  return { username, identity, type, ip, listener, cert: json(cert), claims: json(grant.claims), attributes: json(grant.attributes) };
}

export function QuestionForm({ extension, asked }: { extension: string; asked: Typed }) {
  const [typed, field, change] = useFields(asked);
  const [note, setNote] = useState("");
  useLayoutEffect(() => change(asked), [JSON.stringify(asked)]);
  const submit = async () => {
    const { path, params } = route.value;
    // Asking here first puts a refusal under its field, and keeps it out of the history.
    await call("POST /policies/explain", { query: { extension }, body: questionOf(typed) });
    if (!isAt(path)) return;
    const given = Object.entries(typed).filter(([name, value]) => value !== blank[name as keyof Typed]);
    navigate(href(path, { extension: params.extension, ...Object.fromEntries(given) }));
    refresh();
  };
  const fill = async () => {
    try {
      const session = await call("GET /sessions/{client_id}", { path: { client_id: typed.client_id } });
      change(factsOf(session));
      setNote(session.certificate?.issuers ? "Filled in, but for the fingerprints of its issuers." : "Filled in from its session.");
    } catch (thrown) {
      const error = asApiError(thrown);
      setNote(error.status === 404 ? "It has no session." : error.message);
    }
  };
  const buttons = (busy: boolean) => (
    <Button submit kind="primary" busy={busy}>
      Test
    </Button>
  );
  const publishes = typed.action === "publish";
  const more = [typed.identity, typed.ip, typed.listener, typed.cert, typed.claims, typed.attributes].some(Boolean);
  return (
    <Form onSubmit={submit} buttons={buttons}>
      <div class="row">
        <Segmented label="Action" choices={actions} {...field("action")} />
        <SelectField bare label="QoS" choices={levels} {...field("qos")} />
      </div>
      <TextField label={publishes ? "Topic" : "Topic filter"} mono required placeholder="devices/pump-7/flow" {...field("topic")} />
      {publishes && <CheckField label="Retained" value={typed.retain !== ""} onChange={(on) => change({ retain: on ? "yes" : "" })} />}
      <TextField label="Client ID" mono {...field("client_id")} />
      <TextField label="User name" mono {...field("username")} />
      <div class="row">
        <Button small disabled={!typed.client_id} onClick={fill}>
          Fill in from its session
        </Button>
        <span class="field-hint" role="status">
          {note}
        </span>
      </div>
      <Disclosure title="More about the client" open={more}>
        <TextField label="Identity" mono placeholder="Its user name, or its CN" {...field("identity")} />
        <SelectField label="Type" choices={types} {...field("type")} />
        <TextField label="IP address" mono {...field("ip")} />
        <TextField label="Listener" mono {...field("listener")} />
        <TextField label="Certificate" mono rows={2} placeholder='{"cn": "pump-7", "issuers": [{"cn": "Device CA"}]}' {...field("cert")} />
        <TextField label="Claims" mono rows={2} placeholder='{"site": "north"}' {...field("claims")} />
        <TextField label="Attributes" mono rows={2} placeholder='{"role": "operator"}' {...field("attributes")} />
      </Disclosure>
    </Form>
  );
}
