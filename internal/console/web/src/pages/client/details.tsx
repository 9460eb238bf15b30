import { clock, duration, visible } from "../../lib/format";
import { mostUserProperties, preview } from "../../lib/payload";
import { Button, CopyButton, Facts, Name, Notice, PayloadView } from "../../ui";
import { draft, draftOf, userPropertiesOf } from "./model/draft";
import type { Message } from "./model/messages";

/** A text area with more is slow to type in. */
const longestEditable = 64 << 10;

export function MessageDetails({ message, onClose }: { message: Message; onClose: () => void }) {
  const { topic, time, direction, payload, qos, retain, duplicate, failure, properties = {} } = message;
  const { contentType, responseTopic, correlationData, messageExpiryInterval: expiry, payloadFormatIndicator } = properties;
  const pairs = userPropertiesOf(message);
  const text = (value?: string) => value && <Name wrap text={value} />;
  const edit = () => {
    draft.set(draftOf(message));
    document.querySelector<HTMLElement>(".client-publish textarea")?.focus();
  };
  return (
    <section class="client-details" aria-label="Selected message">
      <header>
        <h3>
          <Name wrap text={topic} />
        </h3>
        <CopyButton label="Copy the topic" text={topic} />
        {payload.length <= longestEditable && <Button kind="quiet" small icon="edit" label="Edit and publish again" onClick={edit} />}
        <Button kind="quiet" small icon="close" label="Close the message" onClick={onClose} />
      </header>
      {failure && <Notice tone="bad">{failure}</Notice>}
      <div class="client-details-body">
        <PayloadView data={payload} />
        <Facts
          facts={[
            [direction === "sent" ? "Sent" : "Received", clock(time, { milliseconds: true })],
            ["Delivery", [`QoS ${qos}`, retain && "retained", duplicate && "may be a repeat"].filter(Boolean).join(", ")],
            ["Content type", text(contentType)],
            ["Marked as", payloadFormatIndicator && "UTF-8"],
            ["Expires in", expiry !== undefined && duration(expiry)],
            ["Response topic", text(responseTopic)],
            ["Correlation", correlationData && text(preview(correlationData))],
            ...pairs
              .slice(0, mostUserProperties)
              .map(([name, value]) => [visible(name, 100), <Name wrap text={value} />] satisfies [string, unknown]),
            ["And", pairs.length > mostUserProperties && `${pairs.length - mostUserProperties} more user properties`],
          ]}
        />
      </div>
    </section>
  );
}
