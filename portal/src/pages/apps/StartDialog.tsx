import { NativeSelect, SimpleGrid, Textarea, TextInput } from "@mantine/core";
import { useLocalStorage } from "@mantine/hooks";
import { call } from "../../api/client";
import { useMe } from "../../api/me";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { FormDialog, type Fields } from "../../components/FormDialog";

export type App = Reply<"listApps">["apps"][number];

const TEXT_FIELDS = [
  { name: "account", label: "Account" },
  { name: "time", label: "Time limit", description: "Such as 4:00:00" },
  { name: "gpus", label: "GPUs", description: "Such as 1 or a100:2" },
  { name: "cpus-per-task", label: "CPUs", description: "Such as 4" },
  { name: "mem", label: "Memory", description: "Such as 16G" },
];
const OPTIONS = ["partition", ...TEXT_FIELDS.map(({ name }) => name)];

/** What the site has chosen for one of sbatch's options. */
function siteDefault(app: App, name: string): string {
  return app.options.find((option) => option.startsWith(`--${name}=`))?.slice(name.length + 3) ?? "Default";
}

export function StartDialog({ app, onClose }: { app: App; onClose: () => void }) {
  const partitions = useApi<Reply<"listPartitions">>("/partitions").data?.partitions.map(({ name }) => name) ?? [];
  const [last, remember] = useLocalStorage<Partial<Record<string, string>>>({
    key: `muster-app/${useMe().user}/${app.name}`,
    defaultValue: {},
    getInitialValueInEffect: false,
  });
  const start = async (field: Fields) => {
    const options = Object.fromEntries(OPTIONS.filter(field).map((name) => [name, field(name)]));
    await call("POST", `/apps/${app.name}/start`, { json: { options, setup: field("setup") } });
    remember({ ...options, setup: field("setup") });
  };
  return (
    <FormDialog title={`Start ${app.title}`} verb="Start" send={start} refreshes={["/apps"]} onClose={onClose}>
      <SimpleGrid cols={2} spacing="sm">
        <NativeSelect
          key={partitions.join()}
          name="partition"
          label="Partition"
          data={[{ value: "", label: siteDefault(app, "partition") }, ...partitions]}
          defaultValue={last.partition}
        />
        {TEXT_FIELDS.map((field) => (
          <TextInput
            key={field.name}
            {...field}
            placeholder={siteDefault(app, field.name)}
            defaultValue={last[field.name]}
          />
        ))}
      </SimpleGrid>
      <Textarea
        name="setup"
        label="Set-up"
        description="Shell lines that run first, such as module load python"
        rows={3}
        spellCheck={false}
        styles={{ input: { fontFamily: "var(--mantine-font-family-monospace)" } }}
        defaultValue={last.setup}
      />
    </FormDialog>
  );
}
