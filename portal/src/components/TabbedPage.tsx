import { Stack, Tabs } from "@mantine/core";
import type { ComponentType, ReactNode } from "react";
import { useSearchParams } from "wouter";
import { Page } from "./Page";

export interface Tab {
  name: string;
  label: string;
  content: ComponentType;
}

/** The chosen tab is in the address, so that it can be linked to. */
export function TabbedPage({
  title,
  description,
  tabs,
}: {
  title: string;
  description: ReactNode;
  tabs: [Tab, ...Tab[]];
}) {
  const [parameters, setParameters] = useSearchParams();
  const chosen = tabs.find(({ name }) => name === parameters.get("tab")) ?? tabs[0];
  return (
    <Page title={title} description={description}>
      <Tabs
        value={chosen.name}
        onChange={(tab) => setParameters(tab ? { tab } : {}, { replace: true })}
        keepMounted={false}
      >
        <Tabs.List mb="lg">
          {tabs.map(({ name, label }) => (
            <Tabs.Tab key={name} value={name} px={{ base: 8, xs: "md" }}>
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {tabs.map(({ name, content: Content }) => (
          <Tabs.Panel key={name} value={name}>
            <Stack gap="lg">
              <Content />
            </Stack>
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}
