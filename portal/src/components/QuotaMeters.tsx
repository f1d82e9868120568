import { Stack, Text } from "@mantine/core";
import { useApi } from "../api/queries";
import type { Reply } from "../api/types";
import { formatCount, formatMib, formatNumber } from "../format";
import { Meter } from "./Meter";
import { Loaded } from "./states";

function Meters({ quota }: { quota: Reply<"getQuota"> }) {
  const counted = quota.gpus_within + quota.gpus_beyond;
  const quotas = quota.accounts.flatMap(({ account, quota_gpus: most }) => (most === null ? [] : [{ account, most }]));
  return (
    <Stack gap="sm">
      {quotas.length === 0 && (
        <Text size="sm" c="dimmed">
          You have no GPU quota, so you may use whatever is free. You hold{" "}
          {formatCount(counted + quota.gpus_outside, "GPU")}.
        </Text>
      )}
      {quotas.map(({ account, most }) => (
        <Meter
          key={account}
          label={quotas.length > 1 ? `GPUs, charging ${account}` : "GPUs"}
          used={counted}
          most={most}
        />
      ))}
      {quotas.length > 0 && quota.jobs_beyond.length === 0 && (
        <Text size="sm" c="dimmed">
          Beyond the quota, jobs run only on idle GPUs and are the first to be preempted.
        </Text>
      )}
      {quota.jobs_beyond.length > 0 && (
        <Text size="sm" c="dimmed" lineClamp={3}>
          Beyond the quota, and so the first to be preempted: job {quota.jobs_beyond.join(", ")}.
        </Text>
      )}
      {quota.limits.map(({ description, measure, used, most }, index) =>
        used === null ? (
          <Text key={index} size="sm">
            Limit: {description}
          </Text>
        ) : (
          <Meter
            key={index}
            label={`Limit: ${description}`}
            used={used}
            most={most}
            format={measure === "memory_mib" ? formatMib : formatNumber}
          />
        ),
      )}
    </Stack>
  );
}

/** What the user holds, against their quota and limits. */
export function QuotaMeters() {
  return <Loaded query={useApi<Reply<"getQuota">>("/quota")}>{(quota) => <Meters quota={quota} />}</Loaded>;
}
