import { call, sentence, useQuery } from "../../api";
import { count, duration, plural, visible } from "../../lib/format";
import { href, navigate } from "../../lib/router";
import { Admin, Button, Card, confirm, Empty, Facts, Loaded, Name, Notice, Page, Stat, Stats, Time } from "../../ui";
import { DeadLetters } from "./dead-letters";
import { IntegrationState, parent, PauseButton, roleOf, type Integration } from "./parts";

export function IntegrationPage({ name }: { name: string }) {
  const query = useQuery("GET /integrations/{name}", { path: { name } }, { every: 2000 });
  const { data } = query;
  return (
    <Page
      title={name}
      parent={parent}
      status={data && <IntegrationState integration={data} />}
      actions={data && <Admin>{data.state === "removed" ? <Discard integration={data} /> : <PauseButton integration={data} />}</Admin>}
    >
      {query.error?.status === 404 ? (
        <Empty icon="search" title="There is no integration of this name" />
      ) : (
        <Loaded query={query}>{(integration) => <Details integration={integration} />}</Loaded>
      )}
    </Page>
  );
}

function Details({ integration: i }: { integration: Integration }) {
  const error = i.last_error && sentence(visible(i.last_error, 2000));
  const lastError = error && (
    <>
      {error}{" "}
      <span class="muted">
        <Time at={i.last_error_time} />
      </span>
    </>
  );
  return (
    <>
      {i.state === "retrying" && (
        <Notice tone="bad" title={i.sink ? "It is failing, and its messages wait in storage." : "It is failing."}>
          {lastError}
        </Notice>
      )}
      {i.state === "removed" && (
        <Notice tone="warning" title="It is no longer in the configuration.">
          Its backlog goes on being filled, in case it comes back.{" "}
          {i.reclaim_time && (
            <>
              It is deleted <Time at={i.reclaim_time} />.
            </>
          )}
        </Notice>
      )}
      {i.sink && (
        <Stats>
          <Stat label="Waiting" value={count(i.lag)} note={i.lag > 0 ? `the oldest for ${duration(i.lag_seconds)}` : "it keeps up"} />
          <Stat label="Delivered" value={count(i.delivered)} note="since the start" />
          <Stat label="Retried" value={count(i.retried)} note="since the start" />
          <Stat
            label="Dead letters"
            value={count(i.dead_letters)}
            tone={i.dead_letters > 0 ? "warning" : undefined}
            note={`${count(i.rejected)} rejected since the start`}
          />
          <Stat label="Dropped" value={count(i.dropped)} tone={i.dropped > 0 ? "bad" : undefined} note="since the start" />
        </Stats>
      )}
      <Card>
        <Facts
          facts={[
            ["Kind", roleOf(i)],
            [
              "Topics",
              i.topics?.map((topic) => (
                <p key={topic}>
                  <Name wrap text={topic} />
                </p>
              )),
            ],
            ["Client events", i.events?.join(", ")],
            ["Source", i.source && `${i.source_running ? "Running" : "Not running"}, after ${plural(i.source_restarts, "restart")}`],
            ["Last error", i.state !== "retrying" && lastError],
            [
              "Its extension",
              i.state !== "removed" && <a href={href(["extensions", "loaded", i.name])}>Health on each node, and commands</a>,
            ],
          ]}
        />
      </Card>
      {i.sink && <DeadLetters name={i.name} total={i.dead_letters} />}
    </>
  );
}

function Discard({ integration: { name, lag, dead_letters } }: { integration: Integration }) {
  const run = async () => {
    await call("DELETE /integrations/{name}", { path: { name } });
    navigate(parent.href);
  };
  const body = (
    <>
      What waits for <Name wrap text={name} /> is deleted for good: {plural(lag, "message")} and {plural(dead_letters, "dead letter")}.
    </>
  );
  return (
    <Button
      icon="trash"
      onClick={() => confirm({ title: "Discard the backlog?", body, action: "Discard", run, done: "The backlog is discarded." })}
    >
      Discard the backlog
    </Button>
  );
}
