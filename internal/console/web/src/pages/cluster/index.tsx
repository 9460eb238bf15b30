// The nodes and, where there is a cluster, its Kafka.
import { useQuery } from "../../api";
import { href, useRoute } from "../../lib/router";
import { Empty, Page, Tabs } from "../../ui";
import { Alone } from "./alone";
import { Applications } from "./applications";
import { Brokers, Groups, Topics } from "./kafka";
import { Listeners, Nodes } from "./nodes";

const views = [
  { name: "nodes", label: "Nodes" },
  { name: "topics", label: "Kafka topics" },
  { name: "groups", label: "Consumer groups" },
];

export default function Cluster() {
  const [, current = "nodes"] = useRoute().path;
  const brokers = useQuery("GET /kafka/brokers", {}, { every: 30_000 });
  const alone = brokers.error?.status === 409;
  return (
    <Page title="Cluster">
      <Tabs tabs={views.map(({ name, label }) => ({ label, href: href(["cluster", name]), current: name === current }))} />
      {current === "nodes" && [<Nodes />, <Listeners />]}
      {alone && <Alone />}
      {!alone && current === "topics" && [<Topics />, <Brokers query={brokers} />]}
      {!alone && current === "groups" && [<Groups />, <Applications />]}
      {!views.some(({ name }) => name === current) && <Empty icon="search" title="There is no such view" />}
    </Page>
  );
}
