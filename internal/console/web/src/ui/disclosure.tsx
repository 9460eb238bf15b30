import type { ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { FieldErrors } from "./fields";
import { Icon } from "./icon";

/** What is seldom needed, folded away. It opens by itself when one of its fields has an error. */
export function Disclosure({ title, open, children }: { title: string; open?: boolean; children: ComponentChildren }) {
  const details = useRef<HTMLDetailsElement>(null);
  const errors = useContext(FieldErrors);
  useLayoutEffect(() => {
    if (open || details.current!.querySelector("[aria-invalid=true]")) details.current!.open = true;
  }, [open, Object.keys(errors).join()]);
  return (
    <details ref={details} class="disclosure">
      <summary>
        <Icon name="right" />
        {title}
      </summary>
      <div class="stack">{children}</div>
    </details>
  );
}
