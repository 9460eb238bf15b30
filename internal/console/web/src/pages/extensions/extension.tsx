import { useState } from "preact/hooks";
import { call, refresh, sentence, useIsAdmin, useQuery, type Schemas } from "../../api";
import { count, visible } from "../../lib/format";
import {
  Badge,
  Button,
  Card,
  Dialog,
  Disclosure,
  Empty,
  Form,
  jsonObject,
  Loaded,
  Name,
  Notice,
  openDialog,
  Page,
  PayloadView,
  Remark,
  Table,
  TextField,
  Time,
} from "../../ui";
import { Health, Hooks, parent } from "./parts";

type Extension = Schemas["Extension"];

const encode = (text: string) => new TextEncoder().encode(text);

export function ExtensionPage({ name }: { name: string }) {
  const query = useQuery("GET /extensions", {}, { every: 5000 });
  const shares = query.data?.items.filter((extension) => extension.name === name) ?? [];
  const [first] = shares;
  const ailing = shares.filter(({ problem }) => problem);
  return (
    <Page
      title={name}
      parent={parent}
      status={first && <Health problem={ailing[0]?.problem} />}
      about={first && <Hooks names={first.hooks} />}
    >
      {ailing.map(({ node, problem = "" }) => (
        <Notice key={node} tone="bad" title={`On node ${node}:`}>
          {sentence(visible(problem, 2000))}
        </Notice>
      ))}
      <Loaded query={query}>
        {() =>
          first ? (
            [<Nodes shares={shares} />, <Commands extension={first} />]
          ) : (
            <Empty icon="search" title="There is no extension of this name" />
          )
        }
      </Loaded>
    </Page>
  );
}

function Nodes({ shares }: { shares: Extension[] }) {
  return (
    <Card flush title="On each node" about="A failure is a call that erred, ran out of time or gave an invalid answer.">
      <Table
        label="On each node"
        items={shares}
        rowKey={({ node }) => node}
        columns={[
          { header: "Node", grow: true, cell: (e) => <Name text={e.node} /> },
          { header: "Health", cell: (e) => <Health problem={e.problem} /> },
          { header: "Version", minor: true, cell: (e) => e.version && <Name text={e.version} /> },
          { header: "Loaded", minor: true, cell: (e) => <Time at={e.loaded} /> },
          { header: "Calls", number: true, minor: true, cell: (e) => count(e.calls) },
          { header: "Failures", number: true, cell: (e) => count(e.failures) },
          { header: "Reloads", number: true, minor: true, cell: (e) => count(e.reloads) },
          { header: "Failed reloads", number: true, minor: true, cell: (e) => count(e.failed_reloads) },
        ]}
      />
    </Card>
  );
}

function Commands({ extension }: { extension: Extension }) {
  const isAdmin = useIsAdmin();
  const open = (command: Schemas["Command"]) => openDialog((close) => <Call name={extension.name} command={command} onClose={close} />);
  return (
    <Card flush title="Commands">
      <Table
        label="Commands"
        items={extension.commands}
        rowKey={({ name }) => name}
        columns={[
          { header: "Command", cell: (c) => <Name text={c.name} /> },
          { header: "Does", grow: true, minor: true, cell: (c) => c.summary && <Remark text={c.summary} /> },
          { header: "Effect", cell: (c) => (c.read_only ? <Badge>reads</Badge> : <Badge tone="warning">changes</Badge>) },
          {
            cell: (c) =>
              (c.read_only || isAdmin) && (
                <Button small onClick={() => open(c)}>
                  Run…
                </Button>
              ),
          },
        ]}
        empty={<Empty icon="client" title="It offers no commands" />}
      />
    </Card>
  );
}

function Call({ name, command, onClose }: { name: string; command: Schemas["Command"]; onClose: () => void }) {
  const [input, setInput] = useState("{}");
  const [output, setOutput] = useState<Uint8Array>();
  const submit = async () => {
    setOutput(undefined);
    // It goes as it was typed, since parsing would round long numbers.
    const body = new Blob([jsonObject("input", input) ? input : "{}"], { type: "application/json" });
    const answer = await call("POST /extensions/{name}/commands/{command}", { path: { name, command: command.name }, body });
    setOutput(encode(JSON.stringify(answer ?? null)));
    refresh();
  };
  const buttons = (busy: boolean) => (
    <Button submit kind={command.read_only ? "primary" : "danger"} busy={busy}>
      {command.read_only ? "Run" : "Run, and make the change"}
    </Button>
  );
  return (
    <Dialog wide title={`${name}: ${command.name}`} onClose={onClose}>
      {command.summary && <p class="dialog-text">{command.summary}</p>}
      <Form onSubmit={submit} buttons={buttons}>
        <TextField label="Input, as JSON" name="input" mono rows={4} autofocus value={input} onChange={setInput} />
        {command.input_schema && (
          <Disclosure title="The input's schema">
            <PayloadView data={encode(command.input_schema)} />
          </Disclosure>
        )}
      </Form>
      {output && <PayloadView data={output} />}
    </Dialog>
  );
}
