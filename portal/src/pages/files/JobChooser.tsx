import { NativeSelect } from "@mantine/core";
import { useLocation } from "wouter";
import { useMe } from "../../api/me";
import { useApi } from "../../api/queries";
import type { Job } from "../../api/types";
import { folderLink, shown } from "./places";

/** Offers the user's running jobs, if there are any, as places to see the files from. */
export function JobChooser({ job }: { job: string | undefined }) {
  const [, navigate] = useLocation();
  const { user } = useMe();
  const jobs = useApi<{ jobs: Job[] }>("/jobs", { user, state: "RUNNING" }).data?.jobs ?? [];

  const choices = jobs.map(({ id, name, hosts }) => ({
    value: id,
    label: `Job ${id} on ${hosts ?? ""}: ${shown(name)}`,
  }));
  if (job && !jobs.some(({ id }) => id === job)) choices.push({ value: job, label: `Job ${job}` });
  if (choices.length === 0) return null;
  return (
    <NativeSelect
      aria-label="See files from"
      w={{ base: "100%", xs: 220 }}
      data={[{ value: "", label: "This login host" }, ...choices]}
      value={job ?? ""}
      onChange={({ target }) => navigate(folderLink({ job: target.value }))}
    />
  );
}
