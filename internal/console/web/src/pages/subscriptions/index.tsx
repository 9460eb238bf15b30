import { Page } from "../../ui";

export default function Subscriptions() {
  return <Page title="Subscriptions" />;
}
