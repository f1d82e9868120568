import { notifications } from "@mantine/notifications";
import { ApiError } from "../api/client";
import { asSentence } from "../format";

export function notifyDone(message: string): void {
  notifications.show({ message, color: "teal", role: "status" });
}

/** Stays until it is closed, since the remedy may take some reading. */
export function notifyFailure(error: Error): void {
  const remedy = error instanceof ApiError ? error.remedy : "";
  notifications.show({ title: asSentence(error.message), message: asSentence(remedy), color: "red", autoClose: false });
}

export function notifyWarnings(warnings: string[]): void {
  for (const warning of warnings)
    notifications.show({ message: asSentence(warning), color: "yellow", autoClose: false });
}
