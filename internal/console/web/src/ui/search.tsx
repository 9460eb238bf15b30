import { oneOf, setParams, useRoute } from "../lib/router";
import { SearchField, SelectField } from "./fields";

/** The API's query parameters that a list can be searched by. The first is the usual one. */
type SearchFields<T extends string> = Record<T, readonly [label: string, placeholder: string]>;

/** Keeps a search in the URL, and returns it with its two controls for a toolbar. */
export function useSearch<T extends string>(label: string, fields: SearchFields<T>) {
  const { params } = useRoute();
  const names = Object.keys(fields) as T[];
  const by = oneOf(params.by, names) ?? names[0]!;
  const text = params.q ?? "";
  const controls = (
    <>
      <SelectField
        bare
        label="Search by"
        choices={names.map((name) => [name, fields[name][0]] as const)}
        value={by}
        onChange={(by) => setParams({ by })}
      />
      <SearchField label={label} placeholder={fields[by][1]} value={text} onChange={(q) => setParams({ q })} />
    </>
  );
  return { by, text, controls };
}
