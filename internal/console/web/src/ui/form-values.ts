// A form's values, and the objections to them that need no API.
import { useState } from "preact/hooks";
import { ApiError, asApiError } from "../api";
import { count } from "../lib/format";

/** Returns what gives a field its props: <TextField label="Topic" {...field("topic")} />. */
export function bindFields<T extends object>(values: T, change: (changed: Partial<T>) => void) {
  return <K extends keyof T & string>(name: K) => ({
    name,
    value: values[name],
    onChange: (value: T[K]) => change({ [name]: value } as unknown as Partial<T>),
  });
}

export function useFields<T extends object>(initial: T) {
  const [values, setValues] = useState(initial);
  const change = (changed: Partial<T>) => setValues((old) => ({ ...old, ...changed }));
  return [values, bindFields(values, change), change] as const;
}

/** Takes what is wrong with each field, by its name. If anything is, it throws, and a Form shows each under its field. */
export function insist(problems: Record<string, string | false | undefined>) {
  const found = Object.entries(problems).filter((pair): pair is [string, string] => Boolean(pair[1]));
  if (found.length > 0) throw new ApiError(422, found.map(([, problem]) => problem).join(" "), Object.fromEntries(found));
}

export function wholeNumberProblem(text: string, least: number, most: number): string | undefined {
  const fits = /^\s*\d+\s*$/.test(text) && Number(text) >= least && Number(text) <= most;
  return fits ? undefined : `Enter a whole number from ${count(least)} to ${count(most)}.`;
}

/** Reads the field of this name, which may be empty, or throws as insist does. */
export function jsonObject(name: string, text: string): Record<string, unknown> | undefined {
  if (text.trim() === "") return undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    insist({ [name]: `It is not JSON: ${asApiError(error).message}` });
  }
  insist({ [name]: (typeof value !== "object" || value === null || Array.isArray(value)) && "It must be a JSON object, in braces." });
  return value as Record<string, unknown>;
}
