import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "../api";
import { login, outage } from "../api/state";
import { useRoute } from "../lib/router";
import { useStore } from "../lib/store";
import { Button, Empty, Loading, Page } from "../ui";
import { closeDialog, Dialogs } from "../ui/dialog";
import { Toasts } from "../ui/toast";
import { Login, useLoginLink } from "./login";
import { Navigation } from "./navigation";
import { sections, type Section } from "./sections";

export function App() {
  const redeeming = useLoginLink();
  const loggedIn = useStore(login) !== null;
  if (redeeming) return <Loading />;
  return loggedIn ? <Shell /> : <Login />;
}

function Shell() {
  const { path } = useRoute();
  const section = sections.find(({ name }) => name === (path[0] ?? ""));
  const main = useRef<HTMLElement>(null);
  const lost = useStore(outage);
  useEffect(watchConnection, []);
  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);
  useLayoutEffect(() => closeDialog, [path.join("/")]);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    return () => main.current?.focus({ preventScroll: true });
  }, [section]);

  return (
    <div class="shell">
      <button class="skip button" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Navigation current={section} />
      <main ref={main} tabIndex={-1}>
        {lost && (
          <div class="outage" role="alert">
            <span class="spinner" />
            <span>
              <strong>Connection lost.</strong> {lost} What you see may be out of date. Trying again…
            </span>
          </div>
        )}
        {section ? <SectionPage key={section.name} section={section} /> : <NotFound />}
      </main>
      <Dialogs />
      <Toasts />
    </div>
  );
}

function SectionPage({ section }: { section: Section }) {
  const [loaded, setLoaded] = useState<{ Content?: Section["page"]; failure?: unknown }>({ Content: section.page });
  const [crash] = useErrorBoundary((error) => console.error(error)) as [unknown, unknown];
  useEffect(() => {
    section.load?.().then(
      (module) => setLoaded({ Content: module.default }),
      (failure: unknown) => setLoaded({ failure }),
    );
  }, []);
  if (!crash && !loaded.failure) return loaded.Content ? <loaded.Content /> : <Loading />;
  return (
    <Page title={section.label}>
      <Empty icon="error" title="This page could not be shown" action={<Button onClick={() => location.reload()}>Reload</Button>}>
        {crash instanceof Error ? crash.message : "The broker is away, or has been upgraded since the console was opened."}
      </Empty>
    </Page>
  );
}

function NotFound() {
  return (
    <Page title="Not found">
      <Empty icon="search" title="The console has no such page" action={<Button href="#/">Go to the overview</Button>} />
    </Page>
  );
}

/** Notices a broker that has gone or come back, and a login that has ended, on pages that ask for nothing. */
function watchConnection() {
  let asked = Date.now();
  let waiting = false;
  const timer = setInterval(() => {
    if (waiting || document.hidden || Date.now() - asked < (outage.value ? 0 : 5000)) return;
    waiting = true;
    call("GET /whoami", {}, { signal: AbortSignal.timeout(10_000) })
      .catch(() => undefined) // the client has noted what it means
      .finally(() => ([waiting, asked] = [false, Date.now()]));
  }, 1000);
  return () => clearInterval(timer);
}

function focusSearch(event: KeyboardEvent) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || (event.target as Element).closest("input, textarea, select, dialog")) return;
  const search = document.querySelector<HTMLElement>("main input[type=search]");
  if (search) event.preventDefault();
  search?.focus();
}
