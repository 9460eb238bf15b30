export { ApiError, asApiError, call, sentence, stream } from "./client";
export { listenerUrl } from "./listeners";
export { usePages, type List, type Pages } from "./pages";
export { useLoaded, useQuery, type Query } from "./query";
export { refresh, useIsAdmin } from "./state";
export type { Schemas } from "./types";
