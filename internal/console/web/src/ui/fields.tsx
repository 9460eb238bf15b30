import { createContext, type ComponentChildren } from "preact";
import { useContext, useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { classes } from "./button";
import { Icon } from "./icon";

/** The API's objections to a form, by field name. */
export const FieldErrors = createContext<Record<string, string>>({});

interface FieldProps<T> {
  label: string;
  /** The API's name for it. Within a Form, the API's objection then appears under it. */
  name?: string;
  hint?: ComponentChildren;
  error?: string;
  /** Keeps the label for screen readers only, as in a toolbar. */
  bare?: boolean;
  disabled?: boolean;
  value: T;
  onChange: (value: T) => void;
}

interface Control {
  id: string;
  name?: string;
  disabled?: boolean;
  "aria-invalid": boolean;
  "aria-describedby": string;
}

function Field(props: Omit<FieldProps<unknown>, "onChange"> & { children: (control: Control) => ComponentChildren }) {
  const { label, name, hint, bare, disabled, children } = props;
  const id = useId();
  const objections = useContext(FieldErrors);
  const error = props.error ?? objections[name ?? ""];
  return (
    <div class="field">
      <label for={id} class={classes(bare && "for-readers")}>
        {label}
      </label>
      {children({ id, name, disabled, "aria-invalid": Boolean(error), "aria-describedby": `${id}-note` })}
      {(error ?? hint) && (
        <p id={`${id}-note`} class={error ? "field-error" : "field-hint"} role={error ? "alert" : undefined}>
          {error ?? hint}
        </p>
      )}
    </div>
  );
}

interface TextFieldProps extends FieldProps<string> {
  type?: "text" | "password" | "number" | "datetime-local";
  placeholder?: string;
  required?: boolean;
  autofocus?: boolean;
  autocomplete?: string;
  mono?: boolean;
  /** Makes it a text area. */
  rows?: number;
}

export function TextField(props: TextFieldProps) {
  const { type = "text", placeholder, required, autofocus, autocomplete = "off", mono, rows, value, onChange } = props;
  const common = {
    class: classes("input", mono && "mono"),
    value,
    placeholder,
    required,
    autofocus,
    autocomplete,
    spellcheck: false,
    autocapitalize: "off" as const,
    onInput: (event: Event) => onChange((event.target as HTMLInputElement).value),
  };
  return (
    <Field {...props}>
      {(control) => (rows ? <textarea rows={rows} {...control} {...common} /> : <input type={type} {...control} {...common} />)}
    </Field>
  );
}

export function FileField(props: FieldProps<File | undefined> & { accept: string }) {
  const { accept, onChange } = props;
  return (
    <Field {...props}>
      {(control) => (
        <input
          {...control}
          class="input"
          type="file"
          accept={accept}
          required
          onChange={(event) => onChange(event.currentTarget.files?.[0])}
        />
      )}
    </Field>
  );
}

export type Choices<T> = readonly (readonly [value: T, label: string])[];

export function SelectField<T extends string | number>(props: FieldProps<T> & { choices: Choices<T> }) {
  const { choices, value, onChange } = props;
  return (
    <Field {...props}>
      {(control) => (
        <span class="select">
          <select {...control} class="input" value={value} onChange={(event) => onChange(choices[event.currentTarget.selectedIndex]![0])}>
            {choices.map(([choice, label]) => (
              <option value={choice}>{label}</option>
            ))}
          </select>
          <Icon name="down" />
        </span>
      )}
    </Field>
  );
}

export function CheckField({ label, name, hint, disabled, value, onChange }: FieldProps<boolean>) {
  return (
    <label class="check">
      <input type="checkbox" name={name} checked={value} disabled={disabled} onChange={(event) => onChange(event.currentTarget.checked)} />
      <span>
        {label}
        {hint && <span class="field-hint">{hint}</span>}
      </span>
    </label>
  );
}

/** A few choices side by side. */
export function Segmented<T extends string | number>({ label, choices, value, onChange }: FieldProps<T> & { choices: Choices<T> }) {
  const group = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={label}>
      {choices.map(([choice, text]) => (
        <label key={choice}>
          <input type="radio" name={group} checked={choice === value} onChange={() => onChange(choice)} />
          {text}
        </label>
      ))}
    </div>
  );
}

const typingPause = 200;

/** Reports its text once the typing pauses. The key "/" leads to a page's first. */
export function SearchField({ label, placeholder = label, value, onChange }: FieldProps<string> & { placeholder?: string }) {
  const [text, setText] = useState(value);
  const reported = useRef(value);
  const report = useRef(onChange);
  report.current = onChange;
  useLayoutEffect(() => {
    if (value !== reported.current) setText((reported.current = value));
  }, [value]);
  useEffect(() => {
    const timer = setTimeout(() => text !== reported.current && report.current((reported.current = text)), typingPause);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <span class="search">
      <Icon name="search" />
      <input
        class="input"
        type="search"
        aria-label={label}
        placeholder={placeholder}
        spellcheck={false}
        autocapitalize="off"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
    </span>
  );
}
