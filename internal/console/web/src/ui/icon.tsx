const circle = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

const paths = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  sessions: "M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
  subscriptions: "M3 12h6c4 0 3-6 7-6h5M9 12c4 0 3 6 7 6h5M18 3l3 3-3 3M18 15l3 3-3 3",
  retained: "M6 4h12v17l-6-4-6 4z",
  drops: "M12 3c3 4 6 7.5 6 11.5a6 6 0 0 1-12 0C6 10.5 9 7 12 3",
  trace: "M4 6h.01M8 6h12M4 12h.01M8 12h8M4 18h.01M8 18h10",
  client: "M3 5h18v14H3zM7 9l3 3-3 3M13 15h4",
  security: "M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6z",
  extensions: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  cluster: "M4 4h16v7H4zM4 13h16v7H4zM8 7.5h.01M8 16.5h.01",
  ok: `${circle}M8.5 12.5l2.5 2.5 4.5-5.5`,
  info: `${circle}M12 11v5M12 8h.01`,
  error: `${circle}M12 7.5v5M12 16h.01`,
  warning: "M12 4l9.5 16h-19zM12 10v4M12 17h.01",
  block: `${circle}M5.7 5.7l12.6 12.6`,
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  check: "M5 13l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  left: "M14.5 6l-6 6 6 6",
  right: "M9.5 6l6 6-6 6",
  down: "M6 9.5l6 6 6-6",
  in: "M19 12H5M11 6l-6 6 6 6",
  out: "M5 12h14M13 6l6 6-6 6",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  edit: "M4 20l1-4L16.5 4.5l3 3L8 19zM14 7l3 3",
  play: "M7 5l12 7-12 7z",
  pause: "M8 5v14M16 5v14",
  stop: "M6 6h12v12H6z",
  send: "M21 3L10 14M21 3l-7 18-4-7-7-4z",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  refresh: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 4v4.5h-4.5",
  rewind: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5M12 8v4l3 2",
  disconnect: "M12 3v9M7 6a8 8 0 1 0 10 0",
  filter: "M4 7h16M7 12h10M10 17h4",
  key: "M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8M11 13l9-9M16 8l3 3",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  menu: "M4 7h16M4 12h16M4 17h16",
  logout: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  sun: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M17.5 17.5L19 19M5 19l1.5-1.5M17.5 6.5L19 5",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5",
  screen: "M3 5h18v11H3zM8 20h8M12 16v4",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}

export function Logo() {
  return (
    <svg class="logo" viewBox="0 0 32 32" aria-hidden="true">
      <rect width="32" height="32" rx="8" />
      <path d="M6 10h8c5 0 3 7 8 7h4M6 16h5c5 0 3 7 8 7h7" />
    </svg>
  );
}
