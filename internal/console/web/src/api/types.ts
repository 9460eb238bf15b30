// Routes, their arguments and their answers, all derived from the OpenAPI document.
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

type Operations = {
  [P in keyof paths]: {
    [M in "get" | "put" | "post" | "delete"]: paths[P][M] extends { responses: unknown }
      ? { route: P extends `/api/v1${infer Rest}` ? `${Uppercase<M>} ${Rest}` : never; operation: paths[P][M] }
      : never;
  }["get" | "put" | "post" | "delete"];
}[keyof paths];

type ByRoute = { [O in Operations as O["route"]]: O["operation"] };

/** A method and a path, such as "GET /sessions/{client_id}". */
export type ApiRoute = keyof ByRoute;

type Content<T> = T extends { content: infer C } ? C[keyof C] : undefined;

/** A body is JSON, except that a Blob is sent as it is, with its own type. */
type Body<O> = O extends { requestBody: infer B }
  ? { body: Content<B> | Blob }
  : { body?: O extends { requestBody?: infer B } ? Content<B> | Blob : never };

export type Args<R extends ApiRoute> = Omit<ByRoute[R]["parameters"], "header" | "cookie"> & Body<ByRoute[R]>;

export type Answer<R extends ApiRoute> = ByRoute[R]["responses"] extends { 200: infer Ok } ? Content<Ok> : undefined;

/** The arguments may be left out if none is required. */
export type ArgsAnd<R extends ApiRoute, Options> =
  object extends Args<R> ? [args?: Args<R>, options?: Options] : [args: Args<R>, options?: Options];

export type ListRoute = { [R in ApiRoute]: Answer<R> extends { items: unknown[] } ? R : never }[ApiRoute];

export type Item<R extends ListRoute> = Answer<R> extends { items: (infer T)[] } ? T : never;
