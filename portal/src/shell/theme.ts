import { createTheme, type CSSVariablesResolver } from "@mantine/core";

export const theme = createTheme({
  primaryColor: "indigo",
  primaryShade: 7,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  fontFamily: 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif',
  headings: {
    fontWeight: "600",
    sizes: { h1: { fontSize: "1.5rem" }, h2: { fontSize: "1rem" }, h3: { fontSize: "0.875rem" } },
  },
  colors: {
    dark: [
      "#e4e7ee",
      "#c3c8d4",
      "#a0a7b8",
      "#737b8f",
      "#353b4a",
      "#2a2f3c",
      "#20242f",
      "#181b24",
      "#11131a",
      "#0b0d12",
    ],
  },
  components: {
    Modal: {
      defaultProps: { centered: true, closeButtonProps: { "aria-label": "Close" } },
      styles: { title: { fontWeight: 600, overflowWrap: "anywhere" } },
    },
    Checkbox: { defaultProps: { radius: "sm" } },
    Drawer: {
      defaultProps: { closeButtonProps: { "aria-label": "Close" } },
      styles: { title: { fontWeight: 600, overflowWrap: "anywhere" } },
    },
    InputWrapper: { defaultProps: { inputWrapperOrder: ["label", "input", "description", "error"] } },
    Notification: { defaultProps: { withBorder: true, closeButtonProps: { "aria-label": "Close" } } },
    Table: { defaultProps: { horizontalSpacing: "md", verticalSpacing: "xs" } },
  },
});

/** Several of Mantine's text colours fall short of the 4.5:1 contrast that WCAG AA asks for. */
export const readableColors: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-text": "#1b2030",
    "--mantine-color-dimmed": "#596174",
    "--mantine-color-placeholder": "#6c7486",
    "--mantine-color-error": "#b42318",
    "--mantine-color-anchor": "#364fc7",
    "--mantine-color-indigo-light-color": "#364fc7",
    "--mantine-color-gray-light-color": "#4a5163",
    "--mantine-color-red-light-color": "#b42318",
    "--mantine-color-red-light": "#ffeeee",
    "--mantine-color-yellow-light": "#fff4dc",
    "--mantine-color-red-text": "#b42318",
    "--mantine-color-red-filled": "#c92a2a",
    "--mantine-color-teal-light-color": "#066649",
    "--mantine-color-yellow-light-color": "#7d4e00",
    "--mantine-color-blue-light-color": "#14589a",
  },
  dark: {
    "--mantine-color-placeholder": "#8f97a9",
    "--mantine-color-error": "#ff8787",
    "--mantine-color-anchor": "#91a7ff",
    "--mantine-color-red-filled": "#c92a2a",
  },
});
