import { useRoute } from "../../lib/router";
import { Page, Tabs } from "../../ui";
import { Group, Groups } from "./groups";
import { AllSubscriptions } from "./list";

export default function Subscriptions() {
  const [, tab, name] = useRoute().path;
  const ofGroups = tab === "groups";
  if (ofGroups && name) return <Group name={name} />;
  const tabs = [
    { label: "All subscriptions", href: "#/subscriptions", current: !ofGroups },
    { label: "Shared groups", href: "#/subscriptions/groups", current: ofGroups },
  ];
  return (
    <Page title="Subscriptions" about="Who gets which topics, whether connected or offline.">
      <Tabs tabs={tabs} />
      {ofGroups ? <Groups /> : <AllSubscriptions />}
    </Page>
  );
}
