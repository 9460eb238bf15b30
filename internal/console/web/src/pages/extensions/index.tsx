import { Page } from "../../ui";

export default function Extensions() {
  return <Page title="Extensions" />;
}
