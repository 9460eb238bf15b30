import { Page } from "../../ui";

export default function Retained() {
  return <Page title="Retained" />;
}
