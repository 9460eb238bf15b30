// An MQTT client in the browser. It connects as any other client does, and never with the console's login.
import { useLayoutEffect } from "preact/hooks";
import { useRoute } from "../../lib/router";
import { useStore } from "../../lib/store";
import { Page } from "../../ui";
import "./client.css";
import { ConnectionControls, ConnectionNotice, ConnectionStatus, ConnectionSummary } from "./connection";
import { Messages } from "./messages";
import { draft } from "./model/draft";
import { session } from "./model/session";
import { topicProblem } from "./model/topics";
import { Publish } from "./publish";
import { Subscriptions } from "./subscriptions";

export default function Client() {
  const state = useStore(session.state);
  const profile = useStore(session.profile);
  const { topic = "" } = useRoute().params;
  useLayoutEffect(() => {
    if (!topicProblem(topic)) draft.set({ ...draft.value, topic });
  }, [topic]);
  return (
    <Page title="MQTT client" status={<ConnectionStatus state={state} />} actions={<ConnectionControls state={state} profile={profile} />}>
      <ConnectionSummary state={state} profile={profile} />
      <ConnectionNotice state={state} profile={profile} />
      <div class="client">
        <div class="stack">
          <Subscriptions key={topic} suggested={topic} state={state} profile={profile} />
          <Publish profile={profile} />
        </div>
        <Messages state={state} />
      </div>
    </Page>
  );
}
