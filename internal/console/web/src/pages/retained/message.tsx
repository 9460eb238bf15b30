import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { call, useQuery, type Schemas } from "../../api";
import { duration, plural } from "../../lib/format";
import { mostUserProperties } from "../../lib/payload";
import { href, setParams } from "../../lib/router";
import {
  Admin,
  Button,
  Card,
  ClientLink,
  confirm,
  CopyButton,
  Empty,
  Facts,
  Loaded,
  MessagePayload,
  Name,
  PayloadPreview,
  Time,
} from "../../ui";

/** A larger message is not read again and again. */
const largestWatched = 256 << 10;

export function Message({ topic }: { topic: string }) {
  const large = useRef(false);
  const query = useQuery("GET /retained/message", { query: { topic } }, { every: large.current ? undefined : 3000 });
  large.current ||= (query.data?.size ?? 0) > largestWatched;
  const top = useRef<HTMLDivElement>(null);
  // On a phone it is under the tree.
  useEffect(() => void (matchMedia("(width < 1000px)").matches && top.current?.scrollIntoView({ block: "nearest" })), [query.loading]);

  const remove = () =>
    confirm({
      title: "Delete this retained message?",
      body: (
        <>
          New subscribers no longer get a message at <Name wrap text={topic} />. Present ones are not told.
        </>
      ),
      action: "Delete",
      run: () => call("DELETE /retained/message", { query: { topic } }).then(() => setParams({ topic: undefined })),
      done: "The retained message is deleted.",
    });
  const actions = query.data && [
    <Button small href={href(["subscriptions"], { by: "topic", q: topic })}>
      Subscribers
    </Button>,
    <Admin>
      <Button small icon="trash" onClick={remove}>
        Delete
      </Button>
    </Admin>,
  ];
  return (
    <div ref={top}>
      <Card title="Message" actions={actions}>
        {query.error?.status === 404 ? (
          <Empty icon="retained" title="Nothing is retained at this topic">
            <Name wrap text={topic} />
          </Empty>
        ) : (
          <Loaded query={query}>{(message) => [<Properties message={message} />, <MessagePayload message={message} />]}</Loaded>
        )}
      </Card>
    </div>
  );
}

function Properties({ message }: { message: Schemas["RetainedMessage"] }) {
  const name = (text?: string) => text && <Name wrap text={text} />;
  const { client_id, origin, correlation_data_base64, expiry_seconds } = message;
  const pairs = message.user_properties ?? [];
  return (
    <Facts
      facts={[
        [
          "Topic",
          <span class="retained-topic">
            {name(message.topic)}
            <CopyButton label="Copy the topic" text={message.topic} />
          </span>,
        ],
        ["Published", <Time exact at={message.time} />],
        ["By", client_id ? <ClientLink id={client_id} /> : origin === "api" ? "The REST API" : name(origin)],
        ["User name", name(message.username)],
        ["QoS", message.qos],
        ["Expires in", expiry_seconds !== undefined && duration(expiry_seconds)],
        ["Content type", name(message.content_type)],
        ["Response topic", name(message.response_topic)],
        ["Correlation data", correlation_data_base64 && <PayloadPreview message={{ payload_base64: correlation_data_base64 }} />],
        [
          "User properties",
          pairs.length > 0 && pairs.slice(0, mostUserProperties).map((pair) => <div>{name(`${pair.name}: ${pair.value}`)}</div>),
        ],
        [
          "And",
          pairs.length > mostUserProperties && plural(pairs.length - mostUserProperties, "more user property", "more user properties"),
        ],
      ]}
    />
  );
}

export function ClearButton({ filter, children }: { filter: string; children: ComponentChildren }) {
  const clear = () =>
    confirm({
      title: "Delete all these retained messages?",
      body: (
        <>
          Every retained message that matches <Name wrap text={filter} /> is deleted. Subscribers are not told. This cannot be undone.
        </>
      ),
      action: "Delete all",
      run: async () => {
        const { count } = await call("DELETE /retained", { query: { filter } });
        setParams({ topic: undefined, branch: undefined });
        return `${plural(count, "retained message is", "retained messages are")} deleted.`;
      },
    });
  return (
    <Button icon="trash" onClick={clear}>
      {children}
    </Button>
  );
}
