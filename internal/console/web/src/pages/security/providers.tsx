// The extensions that keep credentials or decide by policies are known by their commands.
import { useQuery, type Schemas } from "../../api";
import { setParams, useRoute } from "../../lib/router";
import { SelectField } from "../../ui";

export type Extension = Schemas["Extension"];

const offers = (extension: Extension, command: string) => extension.commands.find(({ name }) => name === command);

export const keepsCredentials = (extension: Extension) => /"username"/.test(offers(extension, "get")?.input_schema ?? "");

export const editsCredentials = (extension: Extension) => offers(extension, "put") !== undefined;

export const hasPolicies = (extension: Extension) => Boolean(offers(extension, "explain") && offers(extension, "policies"));

/** The names of the extensions that pass a test, and the one that the URL picks, or else the first. */
export function useProviders(test: (extension: Extension) => boolean) {
  const query = useQuery("GET /extensions");
  const { extension } = useRoute().params;
  const all = query.data?.items.filter(test) ?? [];
  return { query, names: [...new Set(all.map(({ name }) => name))], chosen: all.find(({ name }) => name === extension) ?? all[0] };
}

export function ProviderChoice({ names, chosen }: { names: string[]; chosen: string }) {
  if (names.length < 2) return null;
  const choices = names.map((name) => [name, name] as const);
  return <SelectField bare label="Extension" choices={choices} value={chosen} onChange={(extension) => setParams({ extension })} />;
}
