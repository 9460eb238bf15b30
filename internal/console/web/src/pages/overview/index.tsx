import "./overview.css";
import { useState } from "preact/hooks";
import { useQuery, type Schemas } from "../../api";
import { bytes, count, plural, rate } from "../../lib/format";
import { oneOf, useRoute } from "../../lib/router";
import { Failure, Loading, Notice, Page, Stat, Stats } from "../../ui";
import { Charts, spanNames, spans } from "./charts";
import { Health } from "./health";
import { secondsOf, useLivePoints } from "./live";
import { Nodes } from "./nodes";
import { Welcome } from "./welcome";

export default function Overview() {
  const { data, error } = useQuery("GET /stats", {}, { every: 2000 });
  return (
    <Page title="Overview">
      {data && error && error.status !== 0 && (
        <Notice tone="bad" title="These figures are out of date.">
          {error.message}
        </Notice>
      )}
      {data ? <Dashboard stats={data} /> : error ? <Failure error={error} /> : <Loading />}
    </Page>
  );
}

function Dashboard({ stats }: { stats: Schemas["Stats"] }) {
  const { total } = stats;
  const span = oneOf(useRoute().params.span, spanNames) ?? "live";
  const { length, step } = spans[span];
  const history = useQuery("GET /history", { query: { span: `${length}s`, step: `${step}s` } }, { every: Math.min(step * 500, 60_000) });
  const live = useLivePoints(stats);
  // It stays once the broker is no longer empty, to show the message that it asked for.
  const [welcome, setWelcome] = useState(total.sessions === 0 && total.messages_in === 0 && total.retained === 0);

  const latest =
    live.findLast(({ time }) => secondsOf(stats.time) - secondsOf(time) < 5) ?? (span === "live" ? history.data?.items.at(-1) : undefined);
  const flow = (label: string, messages?: number, size = 0) => (
    <Stat
      label={label}
      value={messages === undefined ? "–" : rate(messages)}
      unit={messages === undefined ? "" : "/s"}
      note={`${bytes(size)}/s`}
    />
  );
  return (
    <>
      {welcome && <Welcome onClose={() => setWelcome(false)} />}
      <Health stats={stats} />
      <Stats>
        <Stat
          label="Connections"
          value={count(total.connections)}
          note={`of ${plural(total.sessions, "session")}`}
          href="#/sessions?state=connected"
        />
        {flow("Messages in", latest?.messages_in, latest?.bytes_in)}
        {flow("Messages out", latest?.messages_out, latest?.bytes_out)}
        <Stat label="Subscriptions" value={count(total.subscriptions)} note="of all sessions" href="#/subscriptions" />
        <Stat label="Retained" value={count(total.retained)} note={total.retained === 1 ? "message" : "messages"} href="#/retained" />
        <Stat
          label="Backlog"
          value={bytes(total.backlog_bytes)}
          note={total.backlog_budget_bytes > 0 && `of ${bytes(total.backlog_budget_bytes)}`}
        />
      </Stats>
      <Charts span={span} now={stats.time} history={history} live={live} />
      <Nodes />
    </>
  );
}
