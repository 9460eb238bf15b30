import { usePages } from "../../api";
import { causeOf, causes } from "../../lib/causes";
import { setParams, useRoute } from "../../lib/router";
import { Card, Empty, Page, PagedTable, SearchField, SelectField, Toolbar, type Choices } from "../../ui";
import { dropColumns, dropKey } from "./columns";

const choices: Choices<string> = [["", "Any cause"], ...Object.entries(causes).map(([name, { label }]) => [name, label] as const)];

export default function Drops() {
  const { client_id = "", cause = "", topic = "" } = useRoute().params;
  const pages = usePages("GET /drops", { query: { client_id, cause, topic_prefix: topic } }, { every: 5000 });
  const empty =
    client_id || cause || topic ? (
      <Empty icon="search" title="No drop matches" />
    ) : (
      <Empty icon="ok" title="Nothing has been dropped">
        A message that no subscription takes is no drop. A <a href="#/trace">trace</a> shows those.
      </Empty>
    );
  return (
    <Page title="Drops" about="Messages that were refused or not delivered in the last day, for whom and why.">
      <Card flush>
        <Toolbar>
          <SearchField label="Whole client ID" value={client_id} onChange={(client_id) => setParams({ client_id })} />
          <SearchField label="Topic starts with" value={topic} onChange={(topic) => setParams({ topic })} />
          <SelectField bare label="Cause" choices={choices} value={cause} onChange={(cause) => setParams({ cause })} />
          {cause && <span class="muted">{causeOf(cause).advice}</span>}
        </Toolbar>
        <PagedTable
          label="Drops"
          pages={pages}
          columns={dropColumns(pages.data?.items ?? [], { withClient: true })}
          rowKey={dropKey}
          empty={empty}
        />
      </Card>
    </Page>
  );
}
