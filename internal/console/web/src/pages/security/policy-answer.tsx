import { useMemo } from "preact/hooks";
import { sentence, useQuery, type Schemas } from "../../api";
import { duration, visible } from "../../lib/format";
import { Card, classes, Disclosure, Facts, Icon, Loaded, Name, PayloadView, Status, Table } from "../../ui";
import type { Typed } from "./policy-question";

type Rule = Schemas["PolicyRule"];

const mostLines = 2000;

const denies = ({ rule }: Rule) => /^deny\b/.test(rule);

export function Decision({ asked, decision }: { asked: Typed; decision: Schemas["PolicyDecision"] }) {
  const { allowed, reason, narrow, cache_seconds, rules, printed, input } = decision;
  const seen = useMemo(() => new TextEncoder().encode(JSON.stringify(input)), [input]);
  const filters = (list?: string[] | null) =>
    list?.length
      ? list.map((filter) => (
          <p key={filter}>
            <Name wrap text={filter} />
          </p>
        ))
      : undefined;
  return (
    <>
      <div class={`verdict tone-${allowed ? "good" : "bad"}`} role="status">
        <Icon name={allowed ? "ok" : "block"} />
        <div>
          <h2>{allowed ? "Allowed" : "Denied"}</h2>
          <p>
            It may {!allowed && "not "}
            {asked.action} to <Name wrap text={asked.topic} />
            {allowed ? ", unless its authenticator's grant refuses." : "."} {reason && sentence(visible(reason, 1000))}
          </p>
        </div>
      </div>
      <Table
        label="Rules that were tried"
        items={rules}
        rowKey={(r, i) => `${r.file} ${r.line} ${i}`}
        columns={[
          { header: "Rule", cell: (r) => <Name text={r.rule} /> },
          { header: "At", minor: true, cell: (r) => <span class="muted">{`${r.file}:${r.line}`}</span> },
          { header: "Outcome", cell: (r) => <Outcome rule={r} /> },
          { header: "Stopped by", grow: true, cell: (r) => r.stopped && <Name text={r.stopped.text} /> },
        ]}
      />
      <div class="card-body verdict-more">
        <Facts
          facts={[
            ["It receives only", filters(narrow?.allow)],
            ["It never receives", filters(narrow?.deny)],
            ["Reused for", cache_seconds !== undefined && duration(cache_seconds)],
            ["Printed", printed && <pre class="name wrap">{printed.join("\n")}</pre>],
          ]}
        />
        <Disclosure title="What the policies saw">
          <PayloadView data={seen} />
        </Disclosure>
      </div>
    </>
  );
}

function Outcome({ rule }: { rule: Rule }) {
  if (rule.held) return <Status tone={denies(rule) ? "bad" : "good"}>Holds</Status>;
  return <Status tone="neutral">{rule.stopped ? `Stops at line ${rule.stopped.line}` : "Does not hold"}</Status>;
}

/** The loaded files, with the lines marked at which rules held or stopped. */
export function Sources({ extension, rules }: { extension: string; rules: Rule[] }) {
  const files = useQuery("GET /policies", { query: { extension } });
  return (
    <Card title="Loaded files">
      <Loaded query={files}>
        {({ items }) =>
          items.map(({ file, source }) => {
            if (source === undefined)
              return (
                <p class="muted" key={file}>
                  {file}, with data
                </p>
              );
            const own = rules.filter((rule) => rule.file === file);
            return (
              <Disclosure key={file} title={file} open={own.length > 0 || items.length === 1}>
                <Source text={source} rules={own} />
              </Disclosure>
            );
          })
        }
      </Loaded>
    </Card>
  );
}

function Source({ text, rules }: { text: string; rules: Rule[] }) {
  const lines = text.trimEnd().split(/\r?\n/);
  const toneOf = (line: number) => {
    const held = rules.find((rule) => rule.held && rule.line === line);
    if (held) return denies(held) ? "tone-bad" : "tone-good";
    return rules.some((rule) => rule.stopped?.line === line) && "tone-neutral";
  };
  return (
    <pre class="policy-source" tabIndex={0}>
      {lines.slice(0, mostLines).map((line, i) => (
        <span class={classes(toneOf(i + 1), line.trimStart().startsWith("#") && "faint")}>{line}</span>
      ))}
      {lines.length > mostLines && <span class="faint">… and {lines.length - mostLines} more lines</span>}
    </pre>
  );
}
