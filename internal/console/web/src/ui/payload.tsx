import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { bytes } from "../lib/format";
import { bytesOf, hexDump, jsonTokens, preview, textOf, type Encoded } from "../lib/payload";
import { Button, CopyButton, download } from "./button";
import { Segmented, type Choices } from "./fields";

type View = "json" | "text" | "hex";

const longestText = 64 << 10;
const longestHex = 8 << 10;
/** The pixels that 16 bytes in a line need. */
const wideHex = 580;
/** Beyond so many tokens, JSON is laid out but not coloured. */
const mostColoured = 4000;

/** A payload as JSON, text or hex, shortened if it is long. Give its whole size if data is only its start. */
export function PayloadView({ data, size = data.length }: { data: Uint8Array; size?: number }) {
  const [chosen, choose] = useState<View>();
  const box = useRef<HTMLDivElement>(null);
  const [narrow, setNarrow] = useState(false);
  useLayoutEffect(() => setNarrow(box.current !== null && box.current.clientWidth < wideHex), [data]);
  const text = useMemo(() => textOf(data, longestText), [data]);
  const json = useMemo(() => (text !== undefined && size <= longestText ? jsonTokens(text) : undefined), [text, size]);
  const view = (chosen !== "json" && chosen) || (json ? "json" : text === undefined ? "hex" : "text");
  const shown = Math.min(data.length, view === "hex" ? longestHex : longestText);
  const body = useMemo(() => {
    if (view === "hex") return hexDump(data.subarray(0, shown), narrow ? 8 : 16);
    if (view === "text" || !json) return text ?? new TextDecoder().decode(data.subarray(0, shown));
    if (json.length > mostColoured) return json.map((token) => token.text).join("");
    return json.map(({ kind, text }) => (kind === "plain" ? text : <span class={`json-${kind}`}>{text}</span>));
  }, [data, view, narrow]);

  if (size === 0) return <p class="muted">The payload is empty.</p>;
  const choices: Choices<View> = [...(json ? [["json", "JSON"] as const] : []), ["text", "Text"], ["hex", "Hex"]];
  const whole = data.length >= size;
  return (
    <div ref={box} class="payload">
      <div class="payload-bar">
        <Segmented label="Show the payload as" choices={choices} value={view} onChange={choose} />
        <span class="muted">{shown < size ? `The first ${bytes(shown)} of ${bytes(size)}` : bytes(size)}</span>
        {whole && text !== undefined && <CopyButton label="Copy the payload" text={() => new TextDecoder().decode(data)} />}
        {whole && (
          <Button kind="quiet" small icon="download" label="Download the payload" onClick={() => download("payload", data.slice())} />
        )}
      </div>
      <pre class={`payload-${view}`} tabIndex={0} aria-label="Payload">
        {body}
      </pre>
    </div>
  );
}

/** PayloadView for a message of the API. */
export function MessagePayload({ message }: { message: Encoded & { size?: number } }) {
  const data = useMemo(() => bytesOf(message), [message.payload, message.payload_base64]);
  return <PayloadView data={data} size={message.size} />;
}

/** The start of a payload on one line, for a table. */
export function PayloadPreview({ message }: { message: Encoded }) {
  const start = { payload: message.payload?.slice(0, 400), payload_base64: message.payload_base64?.slice(0, 400) };
  return <span class="name muted">{preview(bytesOf(start))}</span>;
}
