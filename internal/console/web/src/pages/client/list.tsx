// The messages, newest first. Only the rows in view exist, and they stand still while someone scrolls through them.
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { bytes, clock, plural, visible } from "../../lib/format";
import { preview } from "../../lib/payload";
import { useStore } from "../../lib/store";
import { Badge, Button, classes, Icon } from "../../ui";
import { log, paint, painted } from "./model/inbox";
import type { Message } from "./model/messages";

/** Below this width, a row has two lines. */
const narrowWidth = 620;
const spareRows = 4;

interface ListProps {
  paused: boolean;
  onResume: () => void;
  selected?: Message;
  onSelect: (message?: Message) => void;
  empty: () => ComponentChildren;
}

export function MessageList({ paused, onResume, selected, onSelect, empty }: ListProps) {
  useStore(painted);
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [{ width, height }, setSize] = useState({ width: narrowWidth, height: 0 });
  const [top, setTop] = useState(0);
  const still = paused || top > 0;
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setSize(entry!.contentRect));
    observer.observe(scroller.current!);
    return () => {
      observer.disconnect();
      log.hold(false);
    };
  }, []);
  useLayoutEffect(() => {
    log.hold(still);
    paint();
  }, [still]);

  const { rows, waiting } = log;
  const rowHeight = width < narrowWidth ? 52 : 32;
  const first = Math.max(0, Math.floor(top / rowHeight) - spareRows);
  const end = Math.min(rows.length, Math.ceil((top + height) / rowHeight) + spareRows);
  const inView = first < end ? rows.slice(rows.length - end, rows.length - first).reverse() : [];
  const placeOf = (message: Message) => rows.length - 1 - rows.indexOf(message);

  // The list is shorter once a message is open below it.
  useLayoutEffect(() => {
    if (!selected || !rows.includes(selected)) return;
    const element = scroller.current!;
    const offset = placeOf(selected) * rowHeight;
    element.scrollTop = Math.min(offset, Math.max(element.scrollTop, offset + rowHeight - element.clientHeight));
    setTop(element.scrollTop);
  }, [selected, height]);

  const move = (event: KeyboardEvent) => {
    if (event.key === "Escape") return onSelect(undefined);
    const page = Math.floor(height / rowHeight);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const from = selected && rows.includes(selected) ? placeOf(selected) : Math.ceil(top / rowHeight) - 1;
    const to = Math.max(0, Math.min(rows.length - 1, from + step));
    onSelect(rows[rows.length - 1 - to]);
  };
  const toNewest = () => {
    scroller.current!.scrollTop = 0;
    onResume();
  };
  return (
    <div class="client-list">
      <div
        ref={scroller}
        class={classes("client-rows", width < narrowWidth && "narrow")}
        role="listbox"
        aria-label="Messages, newest first"
        aria-activedescendant={selected && inView.includes(selected) ? id : undefined}
        tabIndex={rows.length > 0 ? 0 : -1}
        onScroll={(event) => setTop(event.currentTarget.scrollTop)}
        onKeyDown={move}
      >
        <div style={{ height: rows.length * rowHeight, paddingTop: inView.length > 0 ? first * rowHeight : 0, "--row": `${rowHeight}px` }}>
          {/* While they flow, a row's element outlasts its message, so that a click lands however fast they come. */}
          {inView.map((message, i) => (
            <div
              key={still ? message.id : -1 - i}
              role="option"
              id={message === selected ? id : undefined}
              aria-selected={message === selected}
              aria-posinset={first + i + 1}
              aria-setsize={rows.length}
              class={classes("client-row", message.direction, `colour-${message.colour ?? 0}`)}
              onClick={() => onSelect(message)}
            >
              <Cells message={message} />
            </div>
          ))}
        </div>
      </div>
      {rows.length === 0 && empty()}
      {waiting > 0 && (
        <span class="client-newer">
          <Button kind="primary" small onClick={toNewest}>
            {plural(waiting, "new message")}
          </Button>
        </span>
      )}
    </div>
  );
}

function Cells({ message }: { message: Message }) {
  const { time, direction, topic, payload, qos, retain, failure } = message;
  const start = useMemo(() => preview(payload, 120), [payload]);
  return (
    <>
      <span class="client-direction" role="img" aria-label={direction} title={direction}>
        <Icon name={direction === "sent" ? "out" : "in"} />
      </span>
      <span class="client-time">{clock(time, { milliseconds: true })}</span>
      <span class="client-topic">{visible(topic, 120)}</span>
      <span class="client-preview">{start}</span>
      <span class="client-marks">
        {failure && <Badge tone="bad">failed</Badge>}
        {retain && <Badge tone="info">retained</Badge>}
        {payload.length >= 1024 && <span>{bytes(payload.length)}</span>}
        <span>QoS {qos}</span>
      </span>
    </>
  );
}
