// The card with the messages: its filters, its list, and the one that is selected.
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { asApiError } from "../../api";
import { bytes, count, plural } from "../../lib/format";
import { oneOf, setParams, useRoute } from "../../lib/router";
import { useStore } from "../../lib/store";
import { Button, Empty, SearchField, Segmented, toast, Toolbar, type Choices } from "../../ui";
import { whenConnected } from "./connection";
import { MessageDetails } from "./details";
import { MessageList } from "./list";
import { firstDraft, outgoingOf } from "./model/draft";
import { log, paint, painted } from "./model/inbox";
import { mostBytes, mostMessages, searchedBytes, type Message } from "./model/messages";
import { subscriptionTo } from "./model/profiles";
import { session, type State } from "./model/session";

const directions: Choices<string> = [
  ["", "All"],
  ["received", "Received"],
  ["sent", "Sent"],
];

export function Messages({ state }: { state: State }) {
  const { params } = useRoute();
  const { filter = "" } = params;
  const direction = oneOf(params.direction, ["received", "sent"]);
  const [paused, setPaused] = useState(false);
  const [selected, select] = useState<Message>();
  useLayoutEffect(() => {
    log.filter(filter, direction);
    paint();
  }, [filter, direction]);
  const clear = () => {
    log.clear();
    select(undefined);
    paint();
  };
  return (
    <section class="card client-messages" aria-label="Messages">
      <Toolbar>
        <SearchField
          label="Filter the messages"
          placeholder="Text, or a filter with + or #"
          value={filter}
          onChange={(text) => setParams({ filter: text })}
        />
        <Segmented label="Direction" choices={directions} value={direction ?? ""} onChange={(chosen) => setParams({ direction: chosen })} />
        <span class="spacer" />
        <Button
          icon={paused ? "play" : "pause"}
          label={paused ? "Resume the list" : "Pause the list"}
          pressed={paused}
          onClick={() => setPaused(!paused)}
        />
        <Button icon="trash" label="Clear the list" onClick={clear} />
      </Toolbar>
      <MessageList
        paused={paused}
        onResume={() => setPaused(false)}
        selected={selected}
        onSelect={select}
        empty={() => <Nothing state={state} paused={paused} />}
      />
      <Tally />
      {selected && <MessageDetails key={selected.id} message={selected} onClose={() => select(undefined)} />}
    </section>
  );
}

async function sendFirstMessage() {
  if (![...session.subscriptions.wanted.values()].some(({ matches }) => matches(firstDraft.topic))) {
    await session.subscribe(subscriptionTo("hello/#"));
  }
  await whenConnected(() => session.publish(outgoingOf(firstDraft, 4))).catch((error: unknown) => toast(asApiError(error).message, "bad"));
}

function Nothing({ state, paused }: { state: State; paused: boolean }) {
  if (log.total > 0) {
    const all = <Button onClick={() => setParams({ filter: undefined, direction: undefined })}>Show all</Button>;
    return (
      <Empty icon="search" title="No message matches" action={all}>
        Text is looked for in topics, and in the first {bytes(searchedBytes)} of payloads.
      </Empty>
    );
  }
  if (paused) return <Empty icon="pause" title="The list is paused" />;
  const first = (
    <Button kind="primary" icon="send" busy={state.is === "connecting"} onClick={sendFirstMessage}>
      Send a first message
    </Button>
  );
  return (
    <Empty title={state.is === "connected" ? "Waiting for messages" : "No messages yet"} action={first}>
      What you send, and what your subscriptions bring, appears here. Try it: publish to <code>{firstDraft.topic}</code> and see it come
      back.
    </Empty>
  );
}

function Tally() {
  useStore(painted);
  const [rate, setRate] = useState(0);
  useEffect(() => {
    let last = { received: session.received, time: performance.now() };
    const timer = setInterval(() => {
      const now = { received: session.received, time: performance.now() };
      setRate(Math.round((1000 * (now.received - last.received)) / (now.time - last.time)));
      last = now;
    }, 1000);
    return () => clearInterval(timer);
  }, []);
  const { total, rows, forgotten } = log;
  return (
    <p class="client-tally">
      <span>
        {rows.length < total && `${count(rows.length)} of `}
        {plural(total, "message")}
        {forgotten > 0 && ` · ${count(forgotten)} older ones are gone: it keeps ${count(mostMessages)}, or ${bytes(mostBytes)}`}
      </span>
      {rate > 1 && <span>{count(rate)} a second</span>}
    </p>
  );
}
