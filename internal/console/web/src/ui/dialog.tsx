import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { refresh } from "../api";
import { Store, useStore } from "../lib/store";
import { Button, classes } from "./button";
import { Form } from "./form";
import { toast } from "./toast";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children?: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    return () => element.close(); // which gives the focus back
  }, []);
  return (
    <dialog ref={dialog} class={classes("dialog", wide && "wide")} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
      <span class="dialog-close">
        <Button kind="quiet" small icon="close" label="Close" onClick={onClose} />
      </span>
    </dialog>
  );
}

interface FormDialogProps extends DialogProps {
  /** The button's text: a verb. */
  action: string;
  danger?: boolean;
  /** Makes the change. Then the dialog closes and the page is read again. A string that it returns becomes a toast. */
  onSubmit: () => Promise<unknown>;
}

export function FormDialog({ action, danger, onSubmit, children, ...dialog }: FormDialogProps) {
  const submit = async () => {
    const said = await onSubmit();
    if (typeof said === "string") toast(said);
    dialog.onClose();
    refresh();
  };
  const buttons = (busy: boolean) => (
    <>
      <Button onClick={dialog.onClose}>Cancel</Button>
      <Button submit kind={danger ? "danger" : "primary"} busy={busy}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog {...dialog}>
      <Form onSubmit={submit} buttons={buttons}>
        {children}
      </Form>
    </Dialog>
  );
}

type Opened = (close: () => void) => ComponentChildren;

const opened = new Store<Opened | undefined>(undefined);

/** Shows a dialog from an event handler: openDialog((close) => <Dialog onClose={close} … />). It replaces any other. */
export function openDialog(dialog: Opened) {
  opened.set(dialog);
}

export const closeDialog = () => opened.set(undefined);

interface Confirmation {
  title: string;
  /** What will happen, and to what. */
  body: ComponentChildren;
  action: string;
  run: () => Promise<unknown>;
  /** The toast afterwards. */
  done?: string;
}

/** Asks before a destructive change, and makes it. */
export function confirm({ title, body, action, run, done }: Confirmation) {
  openDialog((close) => (
    <FormDialog title={title} action={action} danger onSubmit={async () => run().then((said) => done ?? said)} onClose={close}>
      <div class="dialog-text">{body}</div>
    </FormDialog>
  ));
}

export function Dialogs() {
  const dialog = useStore(opened);
  return <div key={dialog}>{dialog?.(() => opened.value === dialog && closeDialog())}</div>;
}
