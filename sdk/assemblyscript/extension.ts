import { readPending } from "./call";
import {
  AuthenticateRequest,
  AuthenticateResponse,
  AuthorizeRequest,
  AuthorizeResponse,
  Call,
  CommandRequest,
  CommandResponse,
  DeliverRequest,
  DeliverResponse,
  InitRequest,
  InitResponse,
  Interception,
  InterceptRequest,
  InterceptResponse,
  Message,
  TickRequest,
  TickResponse,
} from "./contract";
import { write } from "./weir";
import { encode, NO_BYTES, Reader } from "./wire";

/**
 * An extension. Implement init, and the hooks that it declares. A hook that throws
 * lets nothing through, and the broker replaces its instance.
 *
 * The broker runs a pool of instances, each with its own memory and one call at a
 * time. Any call may reach any instance, so keep what they share in Host's
 * key-value spaces.
 */
export abstract class Extension {
  /** Checks the configuration and declares the hooks. Throw to refuse the start. */
  abstract init(request: InitRequest): InitResponse;

  /** Decides who may connect. */
  authenticate(_request: AuthenticateRequest): AuthenticateResponse {
    throw new Error(missing("authenticate"));
  }

  /** Decides who may publish and subscribe to what. */
  authorize(_request: AuthorizeRequest): AuthorizeResponse {
    throw new Error(missing("authorize"));
  }

  /** Decides the fate of a message on the interceptFilters, before it is stored. */
  intercept(_message: Message): Interception {
    throw new Error(missing("intercept"));
  }

  /** Takes stored messages and client events. */
  deliver(_request: DeliverRequest): DeliverResponse {
    throw new Error(missing("deliver"));
  }

  /** Does periodic work, every tickIntervalMs, and reports health. */
  tick(_request: TickRequest): TickResponse {
    throw new Error(missing("tick"));
  }

  /** Answers an operator, with one of the declared commands. */
  command(_request: CommandRequest): CommandResponse {
    throw new Error(missing("command"));
  }

  /** Is the last call to this instance. It needs no declaration. */
  close(): void {}
}

function missing(hook: string): string {
  return `the extension declares a hook, but has no method ${hook}`;
}

let registered: Extension | null = null;

/** Names the module's extension. Call it at the top level of the main file. */
export function register(extension: Extension): void {
  registered = extension;
}

/** Tells the broker the version and encoding of the ABI. The main file exports it. */
export function weir_abi_1_protobuf(): void {}

/** Takes the broker's calls. The main file exports it. */
export function handle(op: Call, length: i32): i32 {
  const extension = registered;
  if (extension === null)
    throw new Error("no extension is registered; call register, and build with --exportStart _initialize");
  const response = answer(extension, op, new Reader(readPending(length)));
  write(response.dataStart, response.length);
  return 0;
}

function answer(extension: Extension, op: Call, request: Reader): Uint8Array {
  switch (op) {
    case Call.Init:
      return encode(extension.init(new InitRequest().decode(request)));
    case Call.Authenticate:
      return encode(extension.authenticate(new AuthenticateRequest().decode(request)));
    case Call.Authorize:
      return encode(extension.authorize(new AuthorizeRequest().decode(request)));
    case Call.Intercept:
      return encode(intercept(extension, new InterceptRequest().decode(request).messages));
    case Call.Deliver:
      return encode(extension.deliver(new DeliverRequest().decode(request)));
    case Call.Tick:
      return encode(extension.tick(new TickRequest().decode(request)));
    case Call.Command:
      return encode(extension.command(new CommandRequest().decode(request)));
    case Call.Close:
      extension.close();
      return NO_BYTES;
    default:
      throw new Error(`this extension's SDK does not know call ${op}`);
  }
}

function intercept(extension: Extension, messages: Message[]): InterceptResponse {
  const response = new InterceptResponse();
  for (let i = 0; i < messages.length; i++) response.results.push(extension.intercept(messages[i]));
  return response;
}
