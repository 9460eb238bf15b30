import { useState } from "preact/hooks";
import { login } from "../api/state";
import { href } from "../lib/router";
import { useStore } from "../lib/store";
import { Button, classes, Icon, type IconName } from "../ui";
import { Logo } from "../ui/icon";
import { logOut } from "./login";
import { sections, type Section } from "./sections";
import { theme, type Theme } from "./theme";

const themes: [Theme, IconName, string][] = [
  ["system", "screen", "Theme of the system"],
  ["light", "sun", "Light theme"],
  ["dark", "moon", "Dark theme"],
];

export function Navigation({ current }: { current?: Section }) {
  const [open, setOpen] = useState(false);
  const who = useStore(login);
  const chosen = useStore(theme);
  return (
    <aside class={classes("sidebar", open && "open")}>
      <div class="sidebar-top">
        <a class="brand" href="#/">
          <Logo />
          Weir
        </a>
        <Button kind="quiet" icon={open ? "close" : "menu"} label="Menu" pressed={open} onClick={() => setOpen(!open)} />
      </div>
      <nav aria-label="Sections">
        {sections.map((section) => [
          section.heading && <span class="nav-heading">{section.heading}</span>,
          <a href={href([section.name])} aria-current={section === current ? "page" : undefined} onClick={() => setOpen(false)}>
            <Icon name={section.icon} />
            {section.label}
          </a>,
        ])}
      </nav>
      <footer>
        <div class="themes" role="group" aria-label="Theme">
          {themes.map(([name, icon, label]) => (
            <Button kind="quiet" small icon={icon} label={label} pressed={name === chosen} onClick={() => theme.set(name)} />
          ))}
        </div>
        <div class="account">
          <span>
            <strong>{who?.name}</strong>
            <span class="muted">{who?.role === "admin" ? "Administrator" : "Read-only"}</span>
          </span>
          <Button kind="quiet" small icon="logout" label="Log out" onClick={logOut} />
        </div>
      </footer>
    </aside>
  );
}
