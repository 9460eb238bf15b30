import "./retained.css";
import { usePages, useQuery } from "../../api";
import { plural } from "../../lib/format";
import { href, setParams, useRoute } from "../../lib/router";
import { Admin, Button, Card, Empty, Name, Page, PagedTable, PayloadPreview, SearchField, Toolbar } from "../../ui";
import { ClearButton, Message } from "./message";
import { Tree } from "./tree";

export default function Retained() {
  const { topic, branch, filter = "" } = useRoute().params;
  const total = useQuery("GET /stats", {}, { every: 5000 }).data?.total.retained;
  return (
    <Page
      title="Retained"
      about={`${total ? plural(total, "message") : "Messages"} that new subscribers get at once, the latest of each topic.`}
    >
      <div class="retained">
        <Card flush>
          <Toolbar>
            <SearchField
              label="Topic filter"
              placeholder="Topic filter, such as plant/+/status"
              value={filter}
              onChange={(filter) => setParams({ filter })}
            />

            <Admin>{filter && <ClearButton filter={filter}>Delete all matches</ClearButton>}</Admin>
          </Toolbar>
          {filter ? <Matches filter={filter} /> : <Tree topic={topic} branch={branch} />}
        </Card>
        <div class="retained-detail">{topic ? <Message key={topic} topic={topic} /> : <Branch prefix={branch} />}</div>
      </div>
    </Page>
  );
}

function Matches({ filter }: { filter: string }) {
  const { params } = useRoute();
  const pages = usePages("GET /retained", { query: { filter } }, { every: 10_000 });
  const pageOf = ({ topic }: { topic: string }) => href(["retained"], { ...params, topic });
  const wider = `${filter.replace(/\/$/, "")}/#`;
  return (
    <PagedTable
      label="Retained messages"
      pages={pages}
      rowKey={(message) => message.topic}
      rowHref={pageOf}
      empty={
        <Empty
          icon="search"
          title="No retained topic matches"
          action={!filter.endsWith("#") && <Button href={href(["retained"], { filter: wider })}>Look under it</Button>}
        >
          A filter matches whole levels: <code>+</code> stands for any one, and <code>#</code> for all that follow.
        </Empty>
      }
      columns={[
        { header: "Topic", grow: true, cell: (message) => <Name text={message.topic} href={pageOf(message)} /> },
        { header: "Payload", grow: true, minor: true, cell: (message) => <PayloadPreview message={message} /> },
      ]}
    />
  );
}

function Branch({ prefix }: { prefix?: string }) {
  if (!prefix) {
    return (
      <Card flush class="retained-hint">
        <Empty icon="retained" title="Choose a topic">
          Its message and properties appear here.
        </Empty>
      </Card>
    );
  }
  const filter = `${prefix}#`;
  const actions = [
    <Button href={href(["retained"], { filter })}>List its messages</Button>,
    <Admin>
      <ClearButton filter={filter}>Delete them all</ClearButton>
    </Admin>,
  ];
  return (
    <Card flush class="retained-hint">
      <Empty icon="retained" title="Messages are retained under this topic" action={actions}>
        <Name wrap text={filter} />
      </Empty>
    </Card>
  );
}
