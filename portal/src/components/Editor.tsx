import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import type { Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useRef } from "react";

const look = EditorView.theme({
  "&": { height: "100%", fontSize: "13px", background: "var(--mantine-color-body)" },
  "&.cm-focused": { outline: "1px solid var(--mantine-primary-color-filled)", outlineOffset: "-1px" },
  ".cm-scroller": { fontFamily: "var(--mantine-font-family-monospace)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "var(--mantine-color-text)", padding: "8px 0" },
  ".cm-gutters": { background: "var(--canvas)", color: "var(--mantine-color-dimmed)", borderColor: "var(--line)" },
  ".cm-panels": { background: "var(--canvas)", color: "inherit" },
  ".cm-button": { background: "var(--mantine-color-default)" },
  ".cm-textfield": { background: "var(--mantine-color-body)" },
});

const colors = HighlightStyle.define([
  { tag: [tags.comment, tags.meta], color: "var(--mantine-color-dimmed)" },
  { tag: [tags.keyword, tags.standard(tags.variableName)], color: "var(--mantine-color-indigo-light-color)" },
  { tag: tags.string, color: "var(--mantine-color-teal-light-color)" },
  { tag: [tags.number, tags.atom, tags.bool], color: "var(--mantine-color-yellow-light-color)" },
  { tag: [tags.definition(tags.variableName), tags.propertyName], color: "var(--mantine-color-blue-light-color)" },
]);

interface Props {
  label: string;
  /** The text to start from. Give the editor a new `key` to start again. */
  initialText: string;
  onChange: (text: string) => void;
  /** A language or key bindings, read once. */
  extensions?: Extension;
  height?: number | string;
}

/** CodeMirror in the portal's colours. Tab is left to the browser, so that the keyboard is never trapped. */
export function Editor({ label, initialText, onChange, extensions = [], height = "100%" }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const latest = useRef({ label, initialText, onChange, extensions });
  latest.current = { label, initialText, onChange, extensions };

  useEffect(() => {
    const view = new EditorView({
      parent: parent.current ?? undefined,
      doc: latest.current.initialText,
      extensions: [
        latest.current.extensions,
        look,
        lineNumbers(),
        history(),
        syntaxHighlighting(colors),
        keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
        EditorView.contentAttributes.of({ "aria-label": latest.current.label, tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) latest.current.onChange(state.sliceDoc());
        }),
      ],
    });
    return () => view.destroy();
  }, []);

  return <div ref={parent} style={{ height, minHeight: 0 }} />;
}
