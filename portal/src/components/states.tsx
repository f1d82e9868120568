import { Alert, Button, Center, Loader, Stack, Text, ThemeIcon } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { ApiError } from "../api/client";
import { Sentence } from "./Sentence";

export function Loading() {
  return (
    <Center p="xl" role="status" aria-label="Loading" className="appears-late">
      <Loader size="sm" />
    </Center>
  );
}

/** An error's cause and remedy. Shows nothing if there is no error. */
export function Failure({ error, retry }: { error: Error | null; retry?: () => void }) {
  if (!error) return null;
  return (
    <Alert
      color="red"
      icon={<CircleAlert size={18} />}
      title={<Sentence>{error.message}</Sentence>}
      className="failure"
    >
      {error instanceof ApiError && <Sentence>{error.remedy}</Sentence>}
      {retry && (
        <Button variant="default" size="xs" mt="xs" display="block" onClick={retry}>
          Try again
        </Button>
      )}
    </Alert>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** What would appear here, or how to make it appear. */
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <Stack align="center" gap={6} px="md" py="xl" ta="center">
      <ThemeIcon variant="light" size={44} radius="xl" mb={4}>
        <Icon size={22} />
      </ThemeIcon>
      <Text fw={600}>{title}</Text>
      {children && (
        <Text c="dimmed" size="sm" maw={420}>
          {children}
        </Text>
      )}
      {action && <Center mt="xs">{action}</Center>}
    </Stack>
  );
}

/** Shows a query's reply through `children`, or else that it is loading or why it failed. */
export function Loaded<Reply>({
  query,
  children,
}: {
  query: UseQueryResult<Reply>;
  children: (reply: Reply) => ReactNode;
}) {
  return (
    <>
      <Failure error={query.error} retry={() => void query.refetch()} />
      {query.data === undefined ? !query.error && <Loading /> : children(query.data)}
    </>
  );
}
