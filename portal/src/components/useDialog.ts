import { useRef, useState } from "react";

/** What a dialog is about, while it is open. Closing gives the focus back to whatever opened it. */
export function useDialog<Subject = true>() {
  const [subject, setSubject] = useState<Subject | null>(null);
  const opener = useRef<Element | null>(null);
  return {
    subject,
    open: (about: Subject) => {
      opener.current = document.activeElement;
      setSubject(about);
    },
    close: () => {
      setSubject(null);
      if (opener.current instanceof HTMLElement) opener.current.focus();
    },
  };
}
