// Who may connect and what they may do, who was kept out, and who has changed what.
import { href, useRoute } from "../../lib/router";
import { Empty, Page, Tabs } from "../../ui";
import { Audit } from "./audit";
import { Blocked } from "./blocked";
import { Credentials } from "./credentials";
import { Policies } from "./policies";
import "./security.css";
import { Tokens } from "./tokens";
import { Unauthorized } from "./unauthorized";

const views = [
  { name: "unauthorized", label: "Unauthorized attempts", View: Unauthorized },
  { name: "blocked", label: "Blocked clients", View: Blocked },
  { name: "credentials", label: "Credentials", View: Credentials },
  { name: "policies", label: "Policy tester", View: Policies },
  { name: "tokens", label: "API tokens", View: Tokens },
  { name: "audit", label: "Audit log", View: Audit },
];

export default function Security() {
  const [, current = "unauthorized"] = useRoute().path;
  const view = views.find(({ name }) => name === current);
  return (
    <Page title="Security">
      <Tabs tabs={views.map(({ name, label }) => ({ label, href: href(["security", name]), current: name === current }))} />
      {view ? <view.View /> : <Empty icon="search" title="There is no such view" />}
    </Page>
  );
}
