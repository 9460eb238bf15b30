import { Page } from "../../ui";

export default function Cluster() {
  return <Page title="Cluster" />;
}
