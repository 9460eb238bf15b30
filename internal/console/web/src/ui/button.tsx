import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useIsAdmin } from "../api/state";
import { Icon, type IconName } from "./icon";

interface ButtonProps {
  children?: ComponentChildren;
  kind?: "primary" | "danger" | "quiet";
  small?: boolean;
  icon?: IconName;
  /** Its name for screen readers and its tooltip. A button without text needs one. */
  label?: string;
  /** Makes it a link. */
  href?: string;
  submit?: boolean;
  disabled?: boolean;
  busy?: boolean;
  autofocus?: boolean;
  pressed?: boolean;
  onClick?: () => unknown;
}

export function Button({ children, kind, small, icon, label, href, submit, disabled, busy, autofocus, pressed, onClick }: ButtonProps) {
  const common = {
    class: classes("button", kind, small && "small", children === undefined && "icon-only"),
    "aria-label": label,
    title: label,
    onClick: busy ? (event: Event) => event.preventDefault() : () => void onClick?.(),
    children: [busy ? <span class="spinner" /> : icon && <Icon name={icon} />, children],
  };
  if (href) return <a href={href} {...common} />;
  return (
    <button
      type={submit ? "submit" : "button"}
      disabled={disabled}
      autofocus={autofocus}
      aria-busy={busy}
      aria-pressed={pressed}
      {...common}
    />
  );
}

export const classes = (...names: (string | false | undefined)[]) => names.filter(Boolean).join(" ");

/** Wraps what a read-only token must not see. */
export function Admin({ children }: { children: ComponentChildren }) {
  return useIsAdmin() ? <>{children}</> : null;
}

export function CopyButton({ text, label = "Copy" }: { text: string | (() => string); label?: string }) {
  const [copied, setCopied] = useState(false);
  const onClick = async () => {
    await copy(typeof text === "string" ? text : text());
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return <Button kind="quiet" small icon={copied ? "check" : "copy"} label={copied ? "Copied" : label} onClick={onClick} />;
}

async function copy(text: string) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A page served without TLS from another machine has no clipboard API.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

export function download(name: string, contents: BlobPart) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
