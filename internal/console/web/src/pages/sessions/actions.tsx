import { useState } from "preact/hooks";
import { call } from "../../api";
import { plural } from "../../lib/format";
import { navigate } from "../../lib/router";
import { Button, confirm, FormDialog, Name, openBlockDialog, openDialog, SelectField, TextField, type Choices } from "../../ui";
import type { SessionDetail } from "./session";

export function Actions({ session }: { session: SessionDetail }) {
  const path = { client_id: session.client_id };
  const who = <Name wrap text={session.client_id} />;
  const undelivered = (session.backlog?.messages ?? 0) + session.in_flight;

  const disconnect = () =>
    confirm({
      title: "Disconnect this client?",
      body: (
        <>
          The connection of {who} is closed{session.will && ", and its will is published"}. It may connect again; to keep it out, block it.
        </>
      ),
      action: "Disconnect",
      run: () => call("POST /sessions/{client_id}/disconnect", { path }),
      done: "The client is disconnected.",
    });
  const remove = () =>
    confirm({
      title: "Delete this session?",
      body: (
        <>
          {who} loses its {session.connected && "connection and its "}subscriptions
          {undelivered > 0 && `, with ${plural(undelivered, "undelivered message")}`}. This cannot be undone.
        </>
      ),
      action: "Delete",
      run: () => call("DELETE /sessions/{client_id}", { path }).then(() => navigate("#/sessions")),
      done: "The session is deleted.",
    });
  const rewind = () => openDialog((close) => <RewindDialog id={session.client_id} onClose={close} />);

  return (
    <>
      {session.type === "application" && session.persistent && (
        <Button icon="rewind" onClick={rewind}>
          Rewind
        </Button>
      )}
      {session.connected && (
        <Button icon="disconnect" onClick={disconnect}>
          Disconnect
        </Button>
      )}
      <Button icon="block" onClick={() => openBlockDialog(session)}>
        Block
      </Button>
      <Button icon="trash" onClick={remove}>
        Delete
      </Button>
    </>
  );
}

const spans: Choices<string> = [
  ["10m", "10 minutes ago"],
  ["1h", "1 hour ago"],
  ["6h", "6 hours ago"],
  ["1d", "1 day ago"],
  ["", "A date and time"],
];

function RewindDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const [span, setSpan] = useState("10m");
  const [moment, setMoment] = useState("");
  const rewind = async () => {
    await call("POST /sessions/{client_id}/rewind", { path: { client_id: id }, body: { to: span || new Date(moment).toISOString() } });
    return "The rewind has begun.";
  };
  return (
    <FormDialog title="Rewind this application?" action="Rewind" danger onSubmit={rewind} onClose={onClose}>
      <p class="dialog-text">
        <Name wrap text={id} /> is sent its messages since that time again, as far as its stream still has them. New messages wait until
        that is done.
      </p>
      <SelectField label="Go back to" choices={spans} value={span} onChange={setSpan} />
      {!span && (
        <TextField
          required
          type="datetime-local"
          label="Date and time"
          name="to"
          hint="In this browser's time zone."
          value={moment}
          onChange={setMoment}
        />
      )}
    </FormDialog>
  );
}
