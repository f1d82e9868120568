import { Alert, Button, Group, List, NativeSelect, Stack, TagsInput, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { CircleAlert, CircleCheck } from "lucide-react";
import { useMemo } from "react";
import { call } from "../../api/client";
import { useApi } from "../../api/queries";
import type { ModuleRefusal, Reply } from "../../api/types";
import { Section } from "../../components/Section";
import { Failure, Loaded } from "../../components/states";
import { Warnings } from "../../components/Warnings";
import { formatCount } from "../../format";
import type { DraftProps } from "./draft";

const SUGGESTIONS_SHOWN = 50;

function WaysOut({ refusal, draft, change }: DraftProps & { refusal: ModuleRefusal }) {
  const ways = [
    ...refusal.leave_out.map((names) => ({
      label: `Leave out ${names.join(" and ")}`,
      changes: { modules: draft.modules.filter((request) => !names.includes(request)) },
    })),
    ...refusal.swaps.map((swap) => ({
      label: `Put ${swap.with} under ${swap.under}`,
      changes: { swaps: [...draft.swaps, swap.option] },
    })),
  ];
  const advice = [
    ...refusal.ask_for.map((other) => `Ask for ${other}`),
    ...refusal.install.map((missing) => `An admin could install ${missing}`),
    ...refusal.swaps.flatMap((swap) => swap.notes),
  ];
  return (
    <>
      <Group gap="xs">
        {ways.map(({ label, changes }) => (
          <Button key={label} variant="default" size="xs" onClick={() => change(changes)}>
            {label}
          </Button>
        ))}
      </Group>
      {advice.map((line) => (
        <Text key={line} size="sm">
          {line}
        </Text>
      ))}
    </>
  );
}

function Solution({ draft, change }: DraftProps) {
  const json = { modules: draft.modules, swaps: draft.swaps, partition: draft.options.partition || undefined };
  const query = useQuery({
    queryKey: ["/modules/solve", json],
    queryFn: ({ signal }) => call<Reply<"solveModules">>("POST", "/modules/solve", { json, signal }),
    staleTime: 60_000,
  });
  return (
    <Loaded query={query}>
      {(solution) =>
        "reasons" in solution ? (
          <Alert
            color="red"
            icon={<CircleAlert size={18} />}
            title="These cannot be loaded together"
            className="failure"
          >
            <Stack gap="xs">
              {solution.reasons.map(({ chains }, index) => (
                <List key={index} size="sm" listStyleType="disc">
                  {chains.map((chain) => (
                    <List.Item key={chain}>{chain}</List.Item>
                  ))}
                </List>
              ))}
              <WaysOut refusal={solution} draft={draft} change={change} />
            </Stack>
          </Alert>
        ) : (
          <>
            <Alert
              color="teal"
              role="status"
              icon={<CircleCheck size={18} />}
              title={`The job will load ${formatCount(solution.modules.length, "module")}`}
            >
              {solution.modules.join(", ")}
            </Alert>
            <Warnings warnings={[...solution.warnings, ...solution.waived, ...solution.notes]} />
          </>
        )
      }
    </Loaded>
  );
}

export function ModulesSection({ draft, change }: DraftProps) {
  const catalogue = useApi<Reply<"listModules">>("/modules", {}, { staleTime: 60_000 });
  const { modules, recipes = [] } = catalogue.data ?? {};
  const choices = useMemo(
    () => [
      ...new Set(modules?.flatMap(({ name, versions }) => [name, ...versions.map((version) => `${name}/${version}`)])),
    ],
    [modules],
  );
  return (
    <Section title="Modules">
      <Stack gap="sm">
        <Failure error={catalogue.error} />
        <TagsInput
          label="Modules to load"
          description={
            modules?.length === 0
              ? "Your login shell finds no modules on this cluster."
              : "Give only names, and versions that work together are found for you."
          }
          placeholder="Type a name"
          data={choices}
          limit={SUGGESTIONS_SHOWN}
          splitChars={[" ", ","]}
          value={draft.modules}
          onChange={(chosen) => change({ modules: chosen, swaps: [] })}
        />
        {draft.modules.length > 0 && <Solution draft={draft} change={change} />}
        {recipes.length > 0 && (
          <NativeSelect
            label="Recipe"
            description="A set of modules that was saved earlier"
            data={[{ value: "", label: "None" }, ...recipes]}
            value={String(draft.options.modules ?? "")}
            onChange={(event) => change({ options: { ...draft.options, modules: event.target.value } })}
          />
        )}
      </Stack>
    </Section>
  );
}
