import { compact, visible } from "../../lib/format";
import { setParams, useRoute } from "../../lib/router";
import { useStore } from "../../lib/store";
import { Button, Card, CheckField, Disclosure, Form, insist, Name, SelectField, TextField, useFields, type Choices } from "../../ui";
import { whenConnected, type ConnectionProps } from "./connection";
import { painted } from "./model/inbox";
import { subscriptionTo, type Subscription } from "./model/profiles";
import { session } from "./model/session";
import type { Tracked } from "./model/subscriptions";
import { filterProblem, withoutShare } from "./model/topics";
import { qosChoices } from "./settings";

const retainHandlings: Choices<Subscription["retainHandling"]> = [
  [0, "Send them"],
  [1, "Send them if the subscription is new"],
  [2, "Do not send them"],
];

export function Subscriptions({ suggested, state, profile }: ConnectionProps & { suggested: string }) {
  const [typed, field] = useFields(subscriptionTo(suggested));
  const modern = profile.version === 5;
  const submit = async () => {
    const unshareable = modern && typed.noLocal && typed.filter.startsWith("$share/");
    insist({ filter: unshareable ? "A shared subscription cannot leave out its own messages." : filterProblem(typed.filter) });
    field("filter").onChange("");
    await session.subscribe(typed);
    await whenConnected();
  };
  return (
    <Card title="Subscriptions" flush class="client-subscriptions">
      <Form onSubmit={submit} buttons={() => null}>
        <div class="client-line">
          <TextField bare label="Topic filter" mono placeholder="plant/+/temp" {...field("filter")} />
          <SelectField bare label="Subscription QoS" choices={qosChoices} {...field("qos")} />
          <Button submit icon="plus" label="Subscribe" />
        </div>
        {modern && (
          <Disclosure title="Options">
            <CheckField label="No local" hint="Leave out what this client publishes." {...field("noLocal")} />
            <CheckField label="Retain as published" hint="Keep the publisher's retain flag." {...field("retainAsPublished")} />
            <SelectField label="Retained messages" choices={retainHandlings} {...field("retainHandling")} />
          </Disclosure>
        )}
      </Form>
      <List connected={state.is === "connected"} />
    </Card>
  );
}

function List({ connected }: { connected: boolean }) {
  useStore(painted);
  const { filter } = useRoute().params;
  return (
    <ul aria-label="Subscriptions">
      {[...session.subscriptions.wanted.values()].map((tracked) => {
        const own = withoutShare(tracked.filter);
        return (
          <li key={tracked.filter} class={`colour-${tracked.colour}`}>
            <button type="button" aria-pressed={filter === own} onClick={() => setParams({ filter: filter === own ? undefined : own })}>
              <span class={connected && tracked.granted !== undefined ? "client-dot" : "client-dot hollow"} />
              <Name text={tracked.filter} />
              <span class="faint">{summaryOf(tracked, connected)}</span>
            </button>
            <Button
              kind="quiet"
              small
              icon="close"
              label={`Unsubscribe from ${visible(tracked.filter)}`}
              onClick={() => session.unsubscribe(tracked.filter)}
            />
            {connected && tracked.refusal && (
              <p class="field-error" role="alert">
                {tracked.refusal}
              </p>
            )}
          </li>
        );
      })}
    </ul>
  );
}

function summaryOf({ qos, granted, refusal, received }: Tracked, connected: boolean) {
  if (connected && granted === undefined) return refusal ? "refused" : "subscribing…";
  return `${received > 0 ? `${compact(received)} · ` : ""}QoS ${granted ?? qos}`;
}
