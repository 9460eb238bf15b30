// The integrations and the extensions: how each is doing, and what an operator can do about it.
import { useQuery } from "../../api";
import { useRoute } from "../../lib/router";
import { Page } from "../../ui";
import { ExtensionPage } from "./extension";
import { IntegrationPage } from "./integration";
import { ExtensionList, IntegrationList } from "./lists";

export default function Extensions() {
  const [, kind, name] = useRoute().path;
  if (name && kind === "integrations") return <IntegrationPage key={name} name={name} />;
  if (name && kind === "loaded") return <ExtensionPage key={name} name={name} />;
  return <Lists />;
}

function Lists() {
  const integrations = useQuery("GET /integrations", {}, { every: 2000 });
  const extensions = useQuery("GET /extensions", {}, { every: 5000 });
  return (
    <Page title="Extensions and integrations">
      <IntegrationList query={integrations} />
      <ExtensionList query={extensions} />
    </Page>
  );
}
