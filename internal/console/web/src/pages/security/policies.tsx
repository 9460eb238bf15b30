// The policy tester: may this client do this, and why? The question is in the URL, so it can be shared.
import { call, useLoaded } from "../../api";
import { useRoute } from "../../lib/router";
import { Card, Command, Empty, Loaded } from "../../ui";
import { Decision, Sources } from "./policy-answer";
import { QuestionForm, questionOf, typedOf } from "./policy-question";
import { hasPolicies, ProviderChoice, useProviders } from "./providers";

export function Policies() {
  const { query, names, chosen } = useProviders(hasPolicies);
  return <Loaded query={query}>{() => (chosen ? <Tester extension={chosen.name} names={names} /> : <NoPolicies />)}</Loaded>;
}

function NoPolicies() {
  return (
    <Card flush>
      <Empty icon="security" title="No policies are loaded" action={<Command text="acl: {policies: policies/}" />}>
        So a client may use every topic that its authenticator grants it. To start with a ready policy, run{" "}
        <code>weir policy init client-id</code> and add this to the configuration file.
      </Empty>
    </Card>
  );
}

function Tester({ extension, names }: { extension: string; names: string[] }) {
  const asked = typedOf(useRoute().params);
  const key = JSON.stringify([extension, asked]);
  const explain = async (signal: AbortSignal) =>
    call("POST /policies/explain", { query: { extension }, body: questionOf(asked) }, { signal });
  const decision = useLoaded(key, explain, { enabled: asked.topic !== "" });
  return (
    <div class="tester">
      <Card title="May this client…" actions={<ProviderChoice names={names} chosen={extension} />}>
        <QuestionForm extension={extension} asked={asked} />
      </Card>
      <div class="stack">
        <Card flush>
          {asked.topic ? (
            <Loaded query={decision}>{(data) => <Decision asked={asked} decision={data} />}</Loaded>
          ) : (
            <Empty icon="security" title="Ask the policies">
              Describe a client and a topic, and see which rule decides. Nothing is published, and the client need not exist.
            </Empty>
          )}
        </Card>
        <Sources extension={extension} rules={decision.data?.rules ?? []} />
      </div>
    </div>
  );
}
