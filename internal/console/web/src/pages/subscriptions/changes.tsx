import { useState } from "preact/hooks";
import { call } from "../../api";
import { Button, CheckField, confirm, FormDialog, Name, openDialog, SelectField, TextField, type Choices } from "../../ui";

const levels: Choices<number> = [
  [0, "0 – at most once"],
  [1, "1 – at least once"],
  [2, "2 – exactly once"],
];

export function AddButton({ clientId }: { clientId: string }) {
  return (
    <Button small icon="plus" onClick={() => openDialog((close) => <AddDialog clientId={clientId} onClose={close} />)}>
      Add a subscription
    </Button>
  );
}

function AddDialog({ clientId, onClose }: { clientId: string; onClose: () => void }) {
  const [body, setBody] = useState({ filter: "", qos: 1, no_local: false, retain_as_published: false, skip_retained: false });
  const field = <K extends keyof typeof body>(name: K) => ({
    name,
    value: body[name],
    onChange: (value: (typeof body)[K]) => setBody({ ...body, [name]: value }),
  });
  const add = async () => {
    await call("POST /sessions/{client_id}/subscriptions", { path: { client_id: clientId }, body });
    return "The subscription is added.";
  };
  return (
    <FormDialog title="Add a subscription" action="Subscribe" onSubmit={add} onClose={onClose}>
      <p class="dialog-text">
        <Name wrap text={clientId} /> needs the permission for it. It is not told, and some libraries ignore messages that they did not
        subscribe to.
      </p>
      <TextField required mono label="Topic filter" placeholder="sensors/+/temperature" {...field("filter")} />
      <SelectField label="QoS" choices={levels} {...field("qos")} />
      <CheckField label="Leave out its own messages" {...field("no_local")} />
      <CheckField label="Pass each message's retain flag on" {...field("retain_as_published")} />
      <CheckField label="Do not send what is retained now" {...field("skip_retained")} />
    </FormDialog>
  );
}

export function RemoveButton({ clientId, filter }: { clientId: string; filter: string }) {
  const remove = () =>
    confirm({
      title: "Remove this subscription?",
      body: (
        <>
          <Name wrap text={clientId} /> no longer gets <Name wrap text={filter} />. It is not told, and may subscribe again.
        </>
      ),
      action: "Unsubscribe",
      run: () => call("DELETE /sessions/{client_id}/subscriptions/{filter}", { path: { client_id: clientId, filter } }),
      done: "The subscription is removed.",
    });
  return <Button kind="quiet" small icon="trash" label="Remove the subscription" onClick={remove} />;
}
