import { Page } from "../../ui";

export default function MQTTclient() {
  return <Page title="MQTT client" />;
}
