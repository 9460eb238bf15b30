import type { ComponentChildren } from "preact";
import type { Pages } from "../api";
import { count } from "../lib/format";
import { navigate } from "../lib/router";
import { Button, classes } from "./button";
import { Loaded } from "./states";
import { None } from "./text";

export interface Column<T> {
  /** Without one, it is the column of a row's buttons. */
  header?: string;
  /** A dash stands for undefined and "". */
  cell: (item: T) => ComponentChildren;
  number?: boolean;
  /** Shares the spare width, and cuts what does not fit. The others are as wide as their text. */
  grow?: boolean;
  /** Left out on a phone. */
  minor?: boolean;
}

interface TableProps<T> {
  /** Its name for screen readers. */
  label: string;
  /** A column may be false, to leave it out. */
  columns: (Column<T> | false)[];
  rowKey: (item: T, index: number) => string;
  /** Where a click on the row leads. For the keyboard, also put a link or a button in a cell. */
  rowHref?: (item: T) => string;
  onRowClick?: (item: T) => void;
  /** Shown in place of a table without rows. */
  empty?: ComponentChildren;
}

export function Table<T>({ label, columns, items, rowKey, rowHref, onRowClick, empty }: TableProps<T> & { items: T[] }) {
  if (items.length === 0) return <>{empty}</>;
  const shown = columns.filter((column) => column !== false);
  const growing = shown.filter((column) => column.grow);
  const classOf = (c: Column<T>) => classes(c.number && "number", c.grow && "grow", c.minor && "minor", !c.header && "actions");
  const open = rowHref ? (item: T) => navigate(rowHref(item)) : onRowClick;
  const isPlainClick = (event: MouseEvent) => !(event.target as Element).closest("a, button, input, label") && !getSelection()?.toString();
  return (
    <div class="table-scroll">
      <table
        class={classes("table", open && "clickable")}
        aria-label={label}
        style={{ "--growing": growing.length, "--growing-on-phone": growing.filter((column) => !column.minor).length }}
      >
        <thead>
          <tr>
            {shown.map((column) => (
              <th class={classOf(column)} scope="col">
                {column.header ?? <span class="for-readers">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item, index) => (
            <tr key={rowKey(item, index)} onClick={open && ((event) => isPlainClick(event) && open(item))}>
              {shown.map((column) => {
                const value = column.cell(item);
                return <td class={classOf(column)}>{column.header && (value === undefined || value === "") ? <None /> : value}</td>;
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A list from usePages, with all its states. */
export function PagedTable<T>({ pages, ...table }: TableProps<T> & { pages: Pages<T> }) {
  const { data, offset, toPrevious, toNext } = pages;
  const shown = data?.items.length ?? 0;
  return (
    <div class="paged" aria-busy={pages.loading}>
      <Loaded query={pages}>{({ items }) => <Table {...table} items={items} />}</Loaded>
      {(toPrevious ?? toNext) && (
        <nav class="pager" aria-label="Pages">
          <span class="muted">{offset !== undefined && shown > 0 && `${count(offset + 1)}–${count(offset + shown)}`}</span>
          <Button small icon="left" disabled={!toPrevious} onClick={toPrevious}>
            {offset === undefined ? "Back" : "Previous"}
          </Button>
          <Button small icon="right" disabled={!toNext} onClick={toNext}>
            Next
          </Button>
        </nav>
      )}
    </div>
  );
}
