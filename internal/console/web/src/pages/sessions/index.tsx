import { useRoute } from "../../lib/router";
import { SessionList } from "./list";
import { Session } from "./session";

export default function Sessions() {
  const [, id, tab] = useRoute().path;
  return id === undefined ? <SessionList /> : <Session key={id} id={id} tab={tab} />;
}
