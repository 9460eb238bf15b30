// Code generated from sdk.proto by `go generate ./sdk`. DO NOT EDIT.

import { ask, Result } from "./call";
import {
  Call,
  LogRequest, LogResponse,
  MetricRequest, MetricResponse,
  GetRequest, GetResponse,
  PutRequest, PutResponse,
  DeleteRequest, DeleteResponse,
  ListRequest, ListResponse,
  HttpRequest, HttpResponse,
  RecheckRequest, RecheckResponse,
  PublishRequest, PublishResponse,
} from "./contract";

/** The broker's services. */
export class Host {
  /** LogRequest writes a line to the broker's log, under the extension's name. */
  static log(request: LogRequest): Result<LogResponse> {
    return ask(Call.Log, request, new LogResponse());
  }

  /** MetricRequest records a measurement. */
  static metric(request: MetricRequest): Result<MetricResponse> {
    return ask(Call.Metric, request, new MetricResponse());
  }

  /** GetRequest reads one key. */
  static get(request: GetRequest): Result<GetResponse> {
    return ask(Call.Get, request, new GetResponse());
  }

  /** PutRequest sets one key. The last write wins. */
  static put(request: PutRequest): Result<PutResponse> {
    return ask(Call.Put, request, new PutResponse());
  }

  /** DeleteRequest removes one key, which need not be set. */
  static delete(request: DeleteRequest): Result<DeleteResponse> {
    return ask(Call.Delete, request, new DeleteResponse());
  }

  /** ListRequest reads a page of the REPLICATED space, in key order. */
  static list(request: ListRequest): Result<ListResponse> {
    return ask(Call.List, request, new ListResponse());
  }

  /**
   * HttpRequest asks a host that the extension's configuration allows. The same
   * list binds redirects.
   */
  static http(request: HttpRequest): Result<HttpResponse> {
    return ask(Call.Http, request, new HttpResponse());
  }

  /**
   * RecheckRequest drops the cached Authorize answers of matching clients, and
   * authorizes their live and offline subscriptions again. A client must match
   * every field that is set, so an empty request matches all.
   */
  static recheck(request: RecheckRequest): Result<RecheckResponse> {
    return ask(Call.Recheck, request, new RecheckResponse());
  }

  /** PublishRequest publishes messages, with the extension as their origin. */
  static publish(request: PublishRequest): Result<PublishResponse> {
    return ask(Call.Publish, request, new PublishResponse());
  }
}
