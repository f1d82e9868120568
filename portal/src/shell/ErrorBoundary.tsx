import { Button } from "@mantine/core";
import { RefreshCw } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Empty } from "../components/states";

/** Catches a page that cannot be shown: most often one whose file was replaced by an upgrade of the server. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override render() {
    if (!this.state.failed) return this.props.children;
    return (
      <Empty
        icon={RefreshCw}
        title="This page could not be shown"
        action={<Button onClick={() => location.reload()}>Load it again</Button>}
      >
        The connection may have dropped, or Muster may have been upgraded since this tab was opened.
      </Empty>
    );
  }
}
