import { useEffect, useRef, useState } from "preact/hooks";
import { useLoaded, type List, type Schemas } from "../../api";
import { fetchPage } from "../../api/pages";
import { visible } from "../../lib/format";
import { href } from "../../lib/router";
import { Button, Empty, Icon, Loaded, PayloadPreview } from "../../ui";

type Level = Schemas["TopicLevel"];

/** What the URL has chosen: a message by its topic, or a branch by its prefix. */
interface Chosen {
  topic?: string;
  branch?: string;
}

const pageSize = 100;
const naturally = new Intl.Collator("en", { numeric: true });

export function Tree(chosen: Chosen) {
  return (
    <nav class="tree" aria-label="Topics" onKeyDown={move}>
      <Levels prefix="" depth={0} chosen={chosen} />
    </nav>
  );
}

async function fetchLevels(prefix: string, wanted: number, signal: AbortSignal): Promise<List<Level>> {
  const found: List<Level> = { items: [] };
  do {
    const limit = Math.min(wanted - found.items.length, 1000);
    const { items, next } = await fetchPage<Level>("GET /retained/tree", { query: { prefix } }, found.next, limit, signal);
    found.items.push(...items);
    found.next = next;
  } while (found.next && found.items.length < wanted);
  // The API's order has 10 before 2. It is mended only in a whole level, where no later page can upset it.
  if (!found.next) found.items.sort((a, b) => naturally.compare(a.name, b.name));
  return found;
}

function Levels({ prefix, depth, chosen }: { prefix: string; depth: number; chosen: Chosen }) {
  const [wanted, setWanted] = useState(pageSize);
  const query = useLoaded(`${wanted}/${prefix}`, (signal) => fetchLevels(prefix, wanted, signal), { keep: true, every: 10_000 });
  return (
    <Loaded query={query}>
      {({ items, next }) =>
        items.length === 0 && depth === 0 ? (
          <Empty icon="retained" title="Nothing is retained">
            A message that is published with the retain flag appears here, as with <code>weir pub lamp/state on --retain</code>.
          </Empty>
        ) : (
          <ul style={{ "--depth": depth }}>
            {items.map((level) => (
              <Node key={level.name} level={level} depth={depth} chosen={chosen} only={items.length === 1} />
            ))}
            {next && (
              <li class="tree-more">
                <Button small busy={query.loading} onClick={() => setWanted(wanted + pageSize)}>
                  Show more
                </Button>
              </li>
            )}
          </ul>
        )
      }
    </Loaded>
  );
}

function Node({ level, depth, chosen, only }: { level: Level; depth: number; chosen: Chosen; only: boolean }) {
  const prefix = `${level.topic}/`;
  const [toggled, setToggled] = useState<boolean | undefined>(only || undefined);
  const leadsToChosen = (chosen.topic ?? chosen.branch ?? "").startsWith(prefix);
  if (toggled === undefined && leadsToChosen) setToggled(true);
  const open = level.has_children && (toggled ?? leadsToChosen);
  const current = level.retained ? chosen.topic === level.topic : chosen.branch === prefix;
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => void (current && link.current?.scrollIntoView({ block: "nearest" })), []);
  return (
    <li>
      <a
        ref={link}
        href={href(["retained"], level.retained ? { topic: level.topic } : { branch: prefix })}
        aria-current={current}
        aria-expanded={level.has_children ? open : undefined}
        onClick={() => setToggled(!open)}
      >
        {level.has_children ? <Icon name={open ? "down" : "right"} /> : <span class="icon" />}
        {level.name ? <span class="name">{visible(level.name)}</span> : <i class="faint">empty level</i>}
        {level.message && <PayloadPreview message={level.message} />}
      </a>
      {open && <Levels prefix={prefix} depth={depth + 1} chosen={chosen} />}
    </li>
  );
}

/** The arrow keys work as in a file manager. */
function move(event: KeyboardEvent) {
  const links = [...(event.currentTarget as Element).querySelectorAll("a")];
  const link = event.target as HTMLAnchorElement;
  const at = links.indexOf(link);
  if (at < 0 || event.altKey || event.metaKey || !event.key.startsWith("Arrow")) return;
  event.preventDefault();
  const expanded = link.getAttribute("aria-expanded");
  if ((event.key === "ArrowRight" && expanded === "false") || (event.key === "ArrowLeft" && expanded === "true")) link.click();
  else if (event.key === "ArrowLeft") link.closest("ul")?.closest("li")?.querySelector("a")?.focus();
  else links[event.key === "ArrowUp" ? at - 1 : at + 1]?.focus();
}
