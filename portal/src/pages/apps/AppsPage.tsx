import { Button, Group, Paper, SimpleGrid, Stack, Text, ThemeIcon, Title } from "@mantine/core";
import { AppWindow, NotebookPen, Play } from "lucide-react";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { Page } from "../../components/Page";
import { Section } from "../../components/Section";
import { Loaded } from "../../components/states";
import { useDialog } from "../../components/useDialog";
import { Sessions } from "./Sessions";
import { StartDialog, type App } from "./StartDialog";

/** No event tells that the time left has changed. */
const REFRESH_MS = 10_000;

function AppCard({ app, onStart }: { app: App; onStart: () => void }) {
  const Icon = app.name === "jupyter" ? NotebookPen : AppWindow;
  return (
    <Paper withBorder p="md">
      <Stack gap="sm" h="100%" align="flex-start">
        <Group gap="sm" wrap="nowrap">
          <ThemeIcon variant="light" size={36}>
            <Icon size={20} />
          </ThemeIcon>
          <Title order={2}>{app.title}</Title>
        </Group>
        <Text c="dimmed" size="sm" flex={1}>
          {app.description}
        </Text>
        <Button variant="light" aria-label={`Start ${app.title}`} leftSection={<Play size={16} />} onClick={onStart}>
          Start
        </Button>
      </Stack>
    </Paper>
  );
}

export default function AppsPage() {
  const query = useApi<Reply<"listApps">>("/apps", {}, { refetchInterval: REFRESH_MS });
  const starting = useDialog<App>();
  return (
    <Page title="Apps" description="Each runs as a job of yours, and nobody else can open it.">
      <Loaded query={query}>
        {(reply) => (
          <>
            {reply.apps.length === 0 && <Text c="dimmed">This cluster offers no apps.</Text>}
            <SimpleGrid cols={{ base: 1, xs: 2, lg: 3 }}>
              {reply.apps.map((app) => (
                <AppCard key={app.name} app={app} onStart={() => starting.open(app)} />
              ))}
            </SimpleGrid>
            <Section title="Your apps" flush>
              <Sessions {...reply} />
            </Section>
          </>
        )}
      </Loaded>
      {starting.subject && <StartDialog app={starting.subject} onClose={starting.close} />}
    </Page>
  );
}
