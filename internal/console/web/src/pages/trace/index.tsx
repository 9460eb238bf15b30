import { useLayoutEffect, useState } from "preact/hooks";
import { setParams, useRoute } from "../../lib/router";
import { Button, Card, Empty, Page, TextField } from "../../ui";
import { TraceView } from "./view";

export default function Trace() {
  const { client_id = "", filter = "" } = useRoute().params;
  const [draft, setDraft] = useState({ client_id, filter });
  useLayoutEffect(() => setDraft({ client_id, filter }), [client_id, filter]);
  const submit = (event: Event) => {
    event.preventDefault();
    setParams(draft);
  };
  return (
    <Page title="Trace" about="Follow a topic or a client live: each packet, and what the broker decides about it.">
      <Card>
        <form class="trace-form" onSubmit={submit}>
          <TextField
            mono
            label="Topic filter"
            placeholder="sensors/#"
            value={draft.filter}
            onChange={(filter) => setDraft({ ...draft, filter })}
          />
          <TextField
            mono
            label="Client ID"
            placeholder="Any"
            value={draft.client_id}
            onChange={(client_id) => setDraft({ ...draft, client_id })}
          />
          <Button submit kind="primary" disabled={!draft.filter && !draft.client_id}>
            Follow
          </Button>
        </form>
      </Card>
      {client_id || filter ? (
        <TraceView key={JSON.stringify([client_id, filter])} clientId={client_id} filter={filter} />
      ) : (
        <Card flush>
          <Empty icon="search" title="Give a topic filter, a client ID or both">
            The client need not be connected yet. A trace slows no client, and never shows a password.
          </Empty>
        </Card>
      )}
    </Page>
  );
}
