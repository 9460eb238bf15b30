import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { asApiError, type ApiError } from "../api";
import { FieldErrors } from "./fields";
import { Notice } from "./states";

interface FormProps {
  /** What it throws is shown: under the field that the API names, or else above the buttons. */
  onSubmit: () => unknown;
  buttons: (busy: boolean) => ComponentChildren;
  children?: ComponentChildren;
}

export function Form({ onSubmit, buttons, children }: FormProps) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (error) form.current?.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
  }, [error]);
  const submit = async (event: Event) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setError(undefined);
    try {
      await onSubmit();
    } catch (thrown) {
      setError(asApiError(thrown));
    }
    setBusy(false);
  };
  const named = Object.keys(error?.fields ?? {});
  const placed = named.length > 0 && named.every((name) => form.current?.querySelector(`.field [name="${CSS.escape(name)}"]`));
  return (
    <form ref={form} class="form" onSubmit={submit}>
      <FieldErrors.Provider value={error?.fields ?? {}}>{children}</FieldErrors.Provider>
      {error && !placed && <Notice tone="bad">{error.message}</Notice>}
      <div class="form-buttons">{buttons(busy)}</div>
    </form>
  );
}
