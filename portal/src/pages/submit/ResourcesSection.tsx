import { CloseButton, Group, NativeSelect, Select, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";
import { useApi } from "../../api/queries";
import type { Partition, Reply } from "../../api/types";
import { Section } from "../../components/Section";
import { Failure } from "../../components/states";
import { formatDuration, formatMib } from "../../format";
import type { DraftProps } from "./draft";
import { readingOfMemory, readingOfTime } from "./readings";

/** The options that have a field of their own. */
const FIELDS = [
  "job-name",
  "partition",
  "time",
  "gpus-per-node",
  "cpus-per-task",
  "mem",
  "nodes",
  "account",
  "qos",
  "modules",
];

function orDefault(choices: (string | { value: string; label: string })[]) {
  return [{ value: "", label: "Default" }, ...choices];
}

interface Field {
  value: string;
  onChange: (event: { target: { value: string } }) => void;
}

function optionsOf({ draft, change }: DraftProps) {
  const get = (name: string) => (typeof draft.options[name] === "string" ? draft.options[name] : "");
  const set = (name: string, value: string | true) => change({ options: { ...draft.options, [name]: value } });
  const field = (name: string): Field => ({ value: get(name), onChange: (event) => set(name, event.target.value) });
  return { get, set, field };
}

/** Each count of each type that one of the partition's hosts could give. */
function GpuField({ partition, value, onChange }: Field & { partition?: Partition }) {
  const stocks = useApi<Reply<"getDevices">>("/devices").data?.types ?? [];
  const types = partition?.devices.filter(({ kind }) => kind === "gpu") ?? [];
  const counts = (most: number) => Array.from({ length: most }, (_, index) => index + 1);
  const groups = types.flatMap(({ type, most_on_a_host }) => {
    const free = stocks.find((stock) => stock.type === `gpu:${type ?? ""}`)?.free;
    const items = counts(most_on_a_host).map((count) => ({
      value: `${type ?? ""}:${count}`,
      label: `${count} × ${type ?? ""}`,
    }));
    return type === null ? [] : [{ group: free === undefined ? type : `${type}, ${free} free`, items }];
  });
  const anyType = counts(Math.max(0, ...types.map((type) => type.most_on_a_host))).map((count) => ({
    value: `${count}`,
    label: `${count} of any type`,
  }));
  const offered = [{ value: "", label: "Default" }, ...anyType];
  // A choice that was made for another partition stays visible, since it is still what will be sent.
  if (![...offered, ...groups.flatMap(({ items }) => items)].some((item) => item.value === value))
    offered.push({ value, label: value });
  return (
    <NativeSelect
      label="GPUs on each host"
      description={types.length === 0 && "This partition has none"}
      data={[...offered, ...groups]}
      value={value}
      onChange={onChange}
    />
  );
}

function OtherOptions({ draft, change }: DraftProps) {
  const { set, field } = optionsOf({ draft, change });
  const known = useApi<Reply<"listJobOptions">>("/job-options", {}, { staleTime: Infinity }).data?.options ?? [];
  const about = (name: string) => known.find((option) => option.name === name);
  const added = Object.keys(draft.options).filter((name) => !FIELDS.includes(name));
  const remove = (name: string) =>
    change({ options: Object.fromEntries(Object.entries(draft.options).filter(([other]) => other !== name)) });
  return (
    <>
      {added.map((name) => (
        <Group key={name} gap="xs" wrap="nowrap">
          {draft.options[name] === true ? (
            <Text size="sm" flex={1}>
              <b>--{name}</b> <span className="quiet">{about(name)?.help}</span>
            </Text>
          ) : (
            <TextInput
              flex={1}
              label={`--${name}`}
              description={about(name)?.help}
              placeholder={about(name)?.value ?? ""}
              {...field(name)}
            />
          )}
          <CloseButton aria-label={`Remove --${name}`} onClick={() => remove(name)} />
        </Group>
      ))}
      <Select
        key={added.length}
        aria-label="Add another option"
        placeholder="Add another option, such as array or dependency"
        searchable
        nothingFoundMessage="sbatch has no such option"
        data={known.map(({ name }) => name).filter((name) => !FIELDS.includes(name) && !added.includes(name))}
        renderOption={({ option }) => (
          <span>
            --{option.value} <span className="quiet">{about(option.value)?.help}</span>
          </span>
        )}
        value={null}
        onChange={(name) => name && set(name, about(name)?.value === null ? true : "")}
      />
    </>
  );
}

export function ResourcesSection(props: DraftProps) {
  const { get, field } = optionsOf(props);
  const partitionList = useApi<Reply<"listPartitions">>("/partitions");
  const partitions = partitionList.data?.partitions ?? [];
  const accounts = useApi<Reply<"getAccess">>("/access").data?.accounts.filter(({ member }) => member) ?? [];
  const partition = partitions.find((one) => (get("partition") ? one.name === get("partition") : one.default));
  const account = accounts.find((one) => (get("account") ? one.account === get("account") : one.default));
  const longest = partition?.max_time_seconds;
  return (
    <Section title="Resources">
      <Stack gap="sm">
        <Text size="sm" c="dimmed">
          What you leave empty comes from the script's #SBATCH lines, or else from the cluster's defaults.
        </Text>
        <Failure error={partitionList.error} />
        <SimpleGrid cols={{ base: 1, xs: 2, sm: 3 }} verticalSpacing="sm">
          <TextInput label="Job name" {...field("job-name")} />
          <NativeSelect
            label="Partition"
            data={orDefault(partitions.map(({ name }) => name))}
            {...field("partition")}
          />
          <TextInput
            label="Time limit"
            placeholder="hours:minutes:seconds"
            description={readingOfTime(get("time")) ?? (longest != null && `Up to ${formatDuration(longest)}`)}
            {...field("time")}
          />
          <GpuField partition={partition} {...field("gpus-per-node")} />
          <TextInput
            label="CPUs for each task"
            inputMode="numeric"
            description={partition && `Up to ${partition.most_cpus_on_a_host}`}
            {...field("cpus-per-task")}
          />
          <TextInput
            label="Memory on each host"
            placeholder="Such as 8G"
            description={
              readingOfMemory(get("mem")) ?? (partition && `Up to ${formatMib(partition.most_memory_on_a_host_mib)}`)
            }
            {...field("mem")}
          />
          <TextInput
            label="Hosts"
            inputMode="numeric"
            description={partition && `Up to ${partition.host_count}`}
            {...field("nodes")}
          />
          {accounts.length > 0 && (
            <NativeSelect label="Account" data={orDefault(accounts.map((one) => one.account))} {...field("account")} />
          )}
          {account && account.qos.length > 0 && (
            <NativeSelect label="QOS" data={orDefault(account.qos)} {...field("qos")} />
          )}
        </SimpleGrid>
        <OtherOptions {...props} />
      </Stack>
    </Section>
  );
}
