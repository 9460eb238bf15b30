import { useIsAdmin, usePages, useQuery, type Schemas } from "../../api";
import { bytes, count } from "../../lib/format";
import { href, setParams, useRoute } from "../../lib/router";
import { Card, ClientLink, Empty, Loaded, Name, Page, PagedTable, SearchField, Stat, Stats, Status, Table, Toolbar } from "../../ui";
import { SessionState } from "../sessions/list";
import { RemoveButton } from "./changes";

type SharedGroup = Schemas["SharedGroup"];

const strategies = {
  round_robin: ["In turn", "Members get its messages in turn."],
  by_publisher: ["By publisher", "Each publisher's messages go to one member, which keeps their order."],
} as const;

const toneOf = ({ connected, member_count }: SharedGroup) => (connected === 0 ? "bad" : connected < member_count ? "warning" : "good");

export function Groups() {
  const { q = "" } = useRoute().params;
  const pages = usePages("GET /groups", { query: { contains: q } }, { every: 5000 });
  const pageOf = (group: SharedGroup) => href(["subscriptions", "groups", group.name]);
  const empty = q ? (
    <Empty icon="search" title="No group matches" />
  ) : (
    <Empty icon="subscriptions" title="No shared groups yet">
      Clients that subscribe to <code>$share/NAME/FILTER</code> form a group, and each message goes to one of them.
    </Empty>
  );
  return (
    <Card flush>
      <Toolbar>
        <SearchField label="Search groups" value={q} onChange={(q) => setParams({ q })} />
      </Toolbar>
      <PagedTable
        label="Shared groups"
        pages={pages}
        empty={empty}
        rowKey={(group) => group.name}
        rowHref={pageOf}
        columns={[
          { header: "Group", grow: true, cell: (group) => <Name text={group.name} href={pageOf(group)} /> },
          {
            header: "Connected",
            cell: (group) => (
              <Status tone={toneOf(group)}>
                {count(group.connected)} of {count(group.member_count)}
              </Status>
            ),
          },
          { header: "Strategy", minor: true, cell: (group) => strategies[group.strategy][0] },
          { header: "In flight", number: true, minor: true, cell: (group) => count(group.in_flight) },
          { header: "Waiting", number: true, cell: ({ waiting }) => (waiting === undefined ? undefined : count(waiting)) },
        ]}
      />
    </Card>
  );
}

export function Group({ name }: { name: string }) {
  const query = useQuery("GET /groups", { query: { contains: name.slice(0, 1000), limit: 1000 } }, { every: 2000 });
  const group = query.data?.items.find((found) => found.name === name);
  return (
    <Page title={name} parent={{ label: "Shared groups", href: "#/subscriptions/groups" }} about={group && strategies[group.strategy][1]}>
      <Loaded query={query}>
        {() =>
          group ? (
            <Members group={group} />
          ) : (
            <Card flush>
              <Empty icon="subscriptions" title="There is no such group">
                A group ends when its last member leaves.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function Members({ group }: { group: SharedGroup }) {
  const isAdmin = useIsAdmin();
  const { waiting, waiting_bytes = 0, members, member_count } = group;
  return (
    <>
      <Stats>
        <Stat
          label="Connected"
          value={count(group.connected)}
          tone={group.connected === 0 ? "bad" : undefined}
          note={`of ${count(member_count)}`}
        />
        <Stat label="In flight" value={count(group.in_flight)} note="not yet acknowledged" />
        <Stat
          label="Waiting"
          value={waiting === undefined ? "–" : count(waiting)}
          note={waiting === undefined ? "storage does not answer" : bytes(waiting_bytes)}
        />
      </Stats>
      <Card flush title="Members" about={members.length < member_count && `The first ${members.length}, by client ID.`}>
        <Table
          label="Members"
          items={members}
          rowKey={(member) => member.client_id}
          columns={[
            { header: "Client ID", grow: true, cell: (member) => <ClientLink id={member.client_id} /> },
            { header: "State", cell: (member) => <SessionState session={member} /> },
            { header: "In flight", number: true, minor: true, cell: (member) => count(member.in_flight) },
            isAdmin && { cell: (member) => <RemoveButton clientId={member.client_id} filter={group.name} /> },
          ]}
        />
      </Card>
    </>
  );
}
