import "@mantine/core/styles.css";
import "@mantine/notifications/styles.css";
import "./shell/theme.css";
import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/queries";
import { LoginGate } from "./shell/LoginGate";
import { readableColors, theme } from "./shell/theme";

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <MantineProvider theme={theme} cssVariablesResolver={readableColors} defaultColorScheme="auto">
        <QueryClientProvider client={queryClient}>
          <Notifications />
          <LoginGate />
        </QueryClientProvider>
      </MantineProvider>
    </StrictMode>,
  );
}
