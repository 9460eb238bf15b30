// The dialogs for a saved connection.
import { useLayoutEffect, useState } from "preact/hooks";
import { useLoaded } from "../../api";
import {
  Button,
  CheckField,
  confirm,
  Dialog,
  Disclosure,
  Form,
  FormDialog,
  insist,
  Name,
  openDialog,
  SelectField,
  TextField,
  useFields,
  wholeNumberProblem,
  type Choices,
} from "../../ui";
import { brokerUrls, urlProblem } from "./model/address";
import { longestInterval } from "./model/draft";
import type { QoS } from "./model/messages";
import { deleteProfile, profiles, type Profile } from "./model/profiles";
import { session } from "./model/session";
import { stringProblem, topicProblem } from "./model/topics";

export const versions: Choices<Profile["version"]> = [
  [5, "MQTT 5"],
  [4, "MQTT 3.1.1"],
  [3, "MQTT 3.1"],
];

export const qosChoices: Choices<QoS> = [
  [0, "QoS 0"],
  [1, "QoS 1"],
  [2, "QoS 2"],
];

export function openSettings(profile: Profile) {
  openDialog((close) => <Settings profile={profile} onClose={close} />);
}

const typedOf = (p: Profile) => ({
  ...p,
  keepAlive: String(p.keepAlive),
  sessionExpiry: String(p.sessionExpiry),
  willDelay: String(p.willDelay),
});

/** Throws what is wrong with its fields. */
function profileOf(typed: ReturnType<typeof typedOf>): Profile {
  const url = typed.url.trim();
  const modern = typed.version === 5;
  insist({
    url: url && urlProblem(url),
    clientId:
      typed.clientId || typed.cleanStart ? stringProblem(typed.clientId) : "A session that is resumed needs a client ID of its own.",
    username: stringProblem(typed.username),
    password: stringProblem(typed.password),
    keepAlive: wholeNumberProblem(typed.keepAlive, 0, 65_535),
    sessionExpiry: modern && wholeNumberProblem(typed.sessionExpiry, 0, longestInterval),
    willTopic: (typed.willTopic || typed.willPayload) && topicProblem(typed.willTopic),
    willPayload: stringProblem(typed.willPayload),
    willDelay: modern && wholeNumberProblem(typed.willDelay, 0, longestInterval),
  });
  return {
    ...typed,
    url,
    name: typed.name.trim() || (url ? new URL(url).host : typed.clientId || typed.username || "This broker"),
    hasPassword: typed.password !== "",
    keepAlive: Number(typed.keepAlive),
    sessionExpiry: Number(typed.sessionExpiry) || 0,
    willDelay: Number(typed.willDelay) || 0,
  };
}

function Settings({ profile, onClose }: { profile: Profile; onClose: () => void }) {
  const [typed, field] = useFields(typedOf(profile));
  const own = useLoaded("listeners", brokerUrls).data?.map((url) => url.href) ?? [];
  const isSaved = profiles.value.some(({ id }) => id === profile.id);
  const modern = typed.version === 5;
  const submit = () => {
    session.use(profileOf(typed));
    onClose();
    void session.connect();
  };
  const buttons = () => (
    <>
      {isSaved && <Button kind="quiet" icon="trash" label="Delete the connection" onClick={() => askToDelete(profile)} />}
      <span class="spacer" />
      <Button onClick={onClose}>Cancel</Button>
      <Button submit kind="primary">
        Save and connect
      </Button>
    </>
  );
  return (
    <Dialog wide title={isSaved ? "Edit the connection" : "New connection"} onClose={onClose}>
      <Form onSubmit={submit} buttons={buttons}>
        <div class="columns">
          <TextField label="Name" autofocus {...field("name")} />
          <SelectField label="Version" choices={versions} {...field("version")} />
        </div>
        <TextField
          label="URL"
          mono
          placeholder={own[0] ?? "wss://weir.example.com/mqtt"}
          hint={
            own.length > 0 && `Leave it empty for this broker.${own.length > 1 ? ` It also listens at ${own.slice(1).join(", ")}.` : ""}`
          }
          {...field("url")}
        />
        <div class="columns">
          <TextField label="Client ID" mono placeholder="A random one" {...field("clientId")} />
          <TextField label="User name" mono {...field("username")} />
          <TextField
            label="Password"
            type="password"
            autocomplete="new-password"
            placeholder={profile.hasPassword && !profile.password ? "Not kept: enter it again" : undefined}
            {...field("password")}
          />
        </div>
        <KeepPassword {...field("keepPassword")} />
        <Disclosure title="Session" open={!profile.cleanStart || profile.sessionExpiry > 0}>
          <CheckField label="Clean start" hint="Discard what the broker has kept for this client ID." {...field("cleanStart")} />
          <div class="columns">
            <TextField label="Keep-alive, in seconds" {...field("keepAlive")} />
            {modern && (
              <TextField label="Session expiry, in seconds" hint="With 0, it ends with the connection." {...field("sessionExpiry")} />
            )}
          </div>
        </Disclosure>
        <Disclosure title="Will" open={profile.willTopic !== ""}>
          <TextField label="Will topic" mono hint="The broker publishes the will if the connection breaks." {...field("willTopic")} />
          <TextField label="Will payload" mono rows={2} {...field("willPayload")} />
          <div class="columns">
            <SelectField label="Will QoS" choices={qosChoices} {...field("willQoS")} />
            {modern && <TextField label="Will delay, in seconds" {...field("willDelay")} />}
          </div>
          <CheckField label="Retain the will" {...field("willRetain")} />
        </Disclosure>
      </Form>
    </Dialog>
  );
}

function KeepPassword(props: { value: boolean; onChange: (keep: boolean) => void }) {
  const hint = props.value
    ? "It is stored unencrypted: anyone who uses this browser can read it."
    : "Otherwise it is asked for again after a reload.";
  return <CheckField label="Keep the password in this browser" hint={hint} {...props} />;
}

function askToDelete({ id, name }: Profile) {
  const run = () => {
    deleteProfile(id);
    session.use(profiles.value[0]);
    return Promise.resolve();
  };
  const body = (
    <>
      This browser forgets <Name wrap text={name} />, with its password and its subscriptions.
    </>
  );
  confirm({ title: "Delete the connection?", body, action: "Delete", run });
}

/** Resolves to whether the profile in use has been given one. */
export function askPassword(): Promise<boolean> {
  return new Promise((resolve) => openDialog((close) => <PasswordPrompt onClose={close} onAnswer={resolve} />));
}

function PasswordPrompt({ onClose, onAnswer }: { onClose: () => void; onAnswer: (given: boolean) => void }) {
  const [password, setPassword] = useState("");
  const [keepPassword, setKeep] = useState(false);
  useLayoutEffect(() => () => onAnswer(false), []);
  const submit = () => {
    insist({ password: stringProblem(password) });
    session.use({ ...session.profile.value, password, keepPassword });
    return Promise.resolve(onAnswer(true));
  };
  return (
    <FormDialog title={`Connect to ${session.profile.value.name}`} action="Connect" onSubmit={submit} onClose={onClose}>
      <TextField label="Password" name="password" type="password" required autofocus value={password} onChange={setPassword} />
      <KeepPassword value={keepPassword} onChange={setKeep} />
    </FormDialog>
  );
}
