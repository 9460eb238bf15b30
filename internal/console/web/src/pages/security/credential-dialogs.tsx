import { useState } from "preact/hooks";
import { asApiError, call, type Schemas } from "../../api";
import { plural } from "../../lib/format";
import { Command, confirm, FileField, FormDialog, insist, jsonObject, Name, openDialog, TextField, useFields } from "../../ui";

type Credential = Schemas["Credential"];

const largestImport = 16 << 20;
const exampleGrant = '{\n  "publish": ["devices/{username}/#"],\n  "subscribe": ["commands/{username}/#"]\n}';
const exampleFile = 'username,client_id,password,grant\nalice,,s3cret,\n,pump-7,hunter2,"{""publish"": [""pumps/7/#""]}"';

/** Without a credential, it adds one. */
export function openEditor(extension: string, credential?: Credential) {
  openDialog((close) => <Editor extension={extension} old={credential} onClose={close} />);
}

async function exists(query: { extension: string; username: string; client_id: string }) {
  try {
    await call("GET /credentials/entry", { query });
    return true;
  } catch (error) {
    if (asApiError(error).status === 404) return false;
    throw error;
  }
}

function Editor({ extension, old, onClose }: { extension: string; old?: Credential; onClose: () => void }) {
  const oldGrant = old?.grant ? JSON.stringify(old.grant, null, 2) : "";
  const [typed, field] = useFields({ username: old?.username ?? "", client_id: old?.client_id ?? "", password: "", grant: oldGrant });
  const submit = async () => {
    const { username, client_id, password } = typed;
    const grant = typed.grant === oldGrant ? undefined : (jsonObject("grant", typed.grant) ?? {});
    // The API would change that one without a word.
    insist({
      username: !old && (await exists({ extension, username, client_id })) && "There is such a credential already. Edit that one.",
    });
    await call("PUT /credentials/entry", { query: { extension }, body: { username, client_id, password: password || undefined, grant } });
    return old ? "The credential is changed." : "The credential is added.";
  };
  return (
    <FormDialog title={old ? "Edit the credential" : "Add a credential"} action={old ? "Save" : "Add"} onSubmit={submit} onClose={onClose}>
      <div class="columns">
        <TextField label="User name" mono placeholder="any" autofocus={!old} disabled={Boolean(old)} {...field("username")} />
        <TextField label="Client ID" mono placeholder="any" disabled={Boolean(old)} {...field("client_id")} />
      </div>
      <TextField
        label="Password"
        type="password"
        autocomplete="new-password"
        required={!old}
        autofocus={Boolean(old)}
        hint={old ? "Leave it empty to keep the old one. Clients that are connected stay so." : "Only its hash is stored."}
        {...field("password")}
      />
      <TextField
        label="Grant"
        mono
        rows={5}
        placeholder={exampleGrant}
        hint="Optional: what its clients may do, as JSON."
        {...field("grant")}
      />
    </FormDialog>
  );
}

export function askToDelete(extension: string, { username, client_id }: Credential) {
  const body = (
    <>
      The password for <Name wrap text={[username, client_id].filter(Boolean).join(" with the client ID ")} /> stops working. Clients that
      are connected stay so.
    </>
  );
  const run = () => call("DELETE /credentials/entry", { query: { extension, username, client_id } });
  confirm({ title: "Delete the credential?", body, action: "Delete", run, done: "The credential is deleted." });
}

export function openImport(extension: string) {
  openDialog((close) => <Import extension={extension} onClose={close} />);
}

function Import({ extension, onClose }: { extension: string; onClose: () => void }) {
  const [file, setFile] = useState<File>();
  const submit = async () => {
    insist({ file: file!.size > largestImport && "It is larger than 16 MiB. Split it." });
    // The broker gets the bytes, as it knows more encodings than UTF-8.
    const contents = await file!.arrayBuffer().catch(() => insist({ file: "It has changed since it was chosen. Choose it again." }));
    const { count } = await call("POST /credentials/import", { query: { extension }, body: new Blob([contents!], { type: "text/csv" }) });
    return `Imported ${plural(count, "credential")}.`;
  };
  return (
    <FormDialog title="Import credentials" action="Import" onSubmit={submit} onClose={onClose}>
      <p class="dialog-text">
        Up to 10,000, all or none. A row changes a credential of the same name, where its cells are not empty. There may be a column{" "}
        <code>password_hash</code> in place of <code>password</code>.
      </p>
      <Command text={exampleFile} />
      <FileField label="CSV file" name="file" accept=".csv,.tsv,.txt,text/csv" value={file} onChange={setFile} />
    </FormDialog>
  );
}
