import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(value: T) {
    if (Object.is(value, this.current)) return;
    this.current = value;
    for (const listener of [...this.listeners]) listener();
  }

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

/** Returns the store's value, and renders again when it changes. */
export function useStore<T>(store: Store<T>): T {
  const [, setRenders] = useState(0);
  const shown = store.value;
  useLayoutEffect(() => {
    const render = () => setRenders((count) => count + 1);
    if (store.value !== shown) render();
    return store.subscribe(render);
  }, [store]);
  return shown;
}

/** A store that is kept in the browser and shared by its tabs. Where storage is denied, it lasts as long as the page. */
export function savedStore<T>(name: string, initial: T): Store<T> {
  const key = `weir.${name}`;
  const read = () => {
    try {
      return (JSON.parse(localStorage.getItem(key) ?? "null") as T | null) ?? initial;
    } catch {
      return initial;
    }
  };
  const store = new Store(read());
  store.subscribe(() => {
    try {
      if (store.value === initial) localStorage.removeItem(key);
      else localStorage.setItem(key, JSON.stringify(store.value));
    } catch {
      // The value still serves this page.
    }
  });
  addEventListener("storage", (event) => event.key === key && store.set(read()));
  return store;
}
